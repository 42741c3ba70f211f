#include "hub/placement/node_table.h"

#include <utility>

namespace berth::hub {
namespace {

int64_t AmountIn(const NodeAmounts& amounts, const std::string& resource) {
  const auto found = amounts.find(resource);
  return found == amounts.end() ? 0 : found->second;
}

// Kubernetes puts these on a node while it is not usable, and takes them off again.
bool IsPassing(const Taint& taint) { return taint.key.starts_with("node.kubernetes.io/"); }

}  // namespace

NodeTable::Gauge::Gauge(const NodeTable& table, const PodNeed& need, Basis basis) {
  asks_.reserve(need.asks.size());
  for (const auto& [resource, each] : need.asks) {
    const auto found = table.columns_.find(resource);
    if (found == table.columns_.end()) {
      asks_.clear();
      return;
    }
    const Column& column = found->second;
    const bool is_device = resource.contains('/');
    asks_.insert(is_device ? asks_.begin() : asks_.end(),
                 {&found->first, (basis == Basis::kEmpty ? column.allocatable : column.free).data(),
                  basis == Basis::kWithoutOurs ? column.ours.data() : nullptr, each});
  }
}

int64_t NodeTable::Gauge::Places(size_t row, const NodeAmounts* freed) const {
  int64_t places = asks_.empty() ? 0 : INT32_MAX;
  for (const Ask& ask : asks_) {
    const int64_t room = ask.RoomOf(row) + (freed != nullptr ? AmountIn(*freed, *ask.resource) : 0);
    if (room < ask.each) return 0;
    // Dividing is most of what a scan costs, and is seldom needed twice for a row.
    if (__int128_t{places} * ask.each > room) places = ask.each == 1 ? room : room / ask.each;
  }
  return places;
}

int64_t NodeTable::Gauge::Places(const NodeSet& rows, int64_t enough) const {
  if (asks_.empty()) return 0;
  const Ask scarcest = asks_[0];
  int64_t places = 0;
  rows.While([&](size_t row) {
    if (scarcest.RoomOf(row) >= scarcest.each) places += Places(row);
    return places < enough;
  });
  return places;
}

std::vector<int64_t> NodeTable::Gauge::Places(const NodeSet& rows, const Division& division) const {
  std::vector<int64_t> places(division.domains.size());
  if (asks_.empty()) return places;
  const Ask scarcest = asks_[0];
  rows.While([&](size_t row) {
    if (scarcest.RoomOf(row) >= scarcest.each && division.by_row[row] != Division::kNone)
      places[division.by_row[row]] += Places(row);
    return true;
  });
  return places;
}

double NodeTable::Gauge::Share(size_t row) const {
  double share = asks_.empty() ? 0 : INT32_MAX;
  for (const Ask& ask : asks_)
    share = std::min(share, static_cast<double>(ask.RoomOf(row)) / static_cast<double>(ask.each));
  return share;
}

std::optional<size_t> NodeTable::RowOf(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<size_t> NodeTable::RowFor(const std::string& name) {
  if (const std::optional<size_t> row = RowOf(name)) return row;
  if (spare_rows_.empty()) {
    if (rows_.size() == kNodesMax) return std::nullopt;
    spare_rows_.push_back(rows_.size());
    rows_.emplace_back();
    for (auto& [resource, column] : columns_) {
      for (std::vector<int64_t>* amounts : {&column.free, &column.allocatable, &column.ours})
        amounts->push_back(0);
    }
  }
  const size_t row = spare_rows_.back();
  spare_rows_.pop_back();
  rows_[row].name = name;
  by_name_[name] = row;
  return row;
}

NodeTable::Column* NodeTable::ColumnFor(const std::string& resource) {
  if (const auto found = columns_.find(resource); found != columns_.end()) return &found->second;
  if (columns_.size() == kResourcesMax) return nullptr;
  const std::vector<int64_t> zeros(rows_.size());
  return &(columns_[resource] = {zeros, zeros, zeros});
}

bool NodeTable::Apply(const NodeReport& report) {
  const std::optional<size_t> found = report.facts ? RowFor(report.name) : RowOf(report.name);
  if (!found) return false;
  const size_t row = *found;
  report.gone || report.facts ? ClearFacts(row) : LeaveOutOfSurveys(row);
  if (report.gone) {
    FreeIfUnused(row);
    return false;
  }
  if (report.facts) SetFacts(row, *report.facts);
  bool more_room = report.facts.has_value();
  for (auto& [resource, column] : columns_) {
    const int64_t free = column.allocatable[row] - AmountIn(report.used, resource);
    more_room = more_room || free > column.free[row];
    column.free[row] = free;
  }
  return more_room;
}

void NodeTable::SetFacts(size_t row, const NodeFacts& facts) {
  known_.Put(row, true);
  usable_.Put(row, facts.usable);
  for (const auto& [resource, amount] : facts.allocatable) {
    if (Column* const column = ColumnFor(resource)) column->allocatable[row] = amount;
  }
  for (const auto& [key, value] : facts.labels) {
    const auto of_key = labels_.try_emplace(key).first;
    const auto of_value = of_key->second.values.try_emplace(value).first;
    of_key->second.rows.Put(row, true);
    of_value->second.Put(row, true);
    rows_[row].labels.emplace_back(of_key, of_value);
  }
  for (const Taint& taint : facts.taints) {
    if (!taint.keeps_pods_off()) continue;
    const auto entry = taints_.try_emplace(taint).first;
    if (!entry->second.Has(row)) rows_[row].taints.push_back(entry);
    entry->second.Put(row, true);
  }
}

void NodeTable::ClearFacts(size_t row) {
  surveys_.clear();
  divisions_.clear();
  known_.Put(row, false);
  usable_.Put(row, false);
  for (auto& [resource, column] : columns_) column.allocatable[row] = column.free[row] = 0;
  for (const auto& [of_key, of_value] : std::exchange(rows_[row].labels, {})) {
    of_value->second.Put(row, false);
    if (of_value->second.empty()) of_key->second.values.erase(of_value);
    of_key->second.rows.Put(row, false);
    if (of_key->second.values.empty()) labels_.erase(of_key);
  }
  for (const auto& entry : std::exchange(rows_[row].taints, {})) {
    entry->second.Put(row, false);
    if (entry->second.empty()) taints_.erase(entry);
  }
}

void NodeTable::FreeIfUnused(size_t row) {
  if (known_.Has(row) || rows_[row].our_pods > 0) return;
  by_name_.erase(rows_[row].name);
  for (auto& [resource, column] : columns_) column.ours[row] = 0;
  spare_rows_.push_back(row);
}

void NodeTable::ForgetAllFacts() {
  NodeSet(known_).While([this](size_t row) {
    ClearFacts(row);
    FreeIfUnused(row);
    return true;
  });
}

void NodeTable::AddOurs(const std::string& node, const NodeAmounts& each, int64_t count) {
  const std::optional<size_t> row = count > 0 ? RowFor(node) : RowOf(node);
  if (!row) return;
  for (const auto& [resource, amount] : each) {
    if (Column* const column = ColumnFor(resource)) column->ours[*row] += amount * count;
  }
  rows_[*row].our_pods = std::max<int64_t>(rows_[*row].our_pods + count, 0);
  FreeIfUnused(*row);
}

NodeSet NodeTable::Matching(const Requirement& requirement) const {
  using enum Requirement::Operator;
  NodeSet hits;
  if (const auto of_key = labels_.find(requirement.key); of_key != labels_.end()) {
    const Values& values = of_key->second.values;
    if (requirement.op == kIn || requirement.op == kNotIn) {
      for (const std::string& value : requirement.values) {
        if (const auto found = values.find(value); found != values.end()) hits.Add(found->second);
      }
    } else if (requirement.op == kGt || requirement.op == kLt) {
      for (const auto& [value, rows] : values) {
        if (requirement.Matches({{requirement.key, value}})) hits.Add(rows);
      }
    } else {
      hits = of_key->second.rows;
    }
  }
  if (requirement.op != kNotIn && requirement.op != kDoesNotExist) return hits;
  NodeSet rest = known_;
  rest.Remove(hits);
  return rest;
}

NodeSet NodeTable::Suiting(const PodNeed& need, bool even_unusable) const {
  NodeSet rows = even_unusable ? known_ : usable_;
  for (const auto& [key, value] : need.node_selector) {
    const auto of_key = labels_.find(key);
    if (of_key == labels_.end() || !of_key->second.values.contains(value)) return {};
    rows.Keep(of_key->second.values.at(value));
  }
  for (const auto& [taint, tainted] : taints_) {
    const Taint& this_one = taint;
    const auto tolerates = [&](const Toleration& one) { return one.Tolerates(this_one); };
    if (std::ranges::none_of(need.tolerations, tolerates) && !(even_unusable && IsPassing(taint)))
      rows.Remove(tainted);
  }
  for (const std::string& name : need.not_nodes) {
    if (const std::optional<size_t> row = RowOf(name)) rows.Put(*row, false);
  }
  if (need.node_affinity.empty()) return rows;
  NodeSet by_any_term;
  for (const Selector& term : need.node_affinity) {
    NodeSet by_this = rows;
    for (const Requirement& requirement : term.requirements) by_this.Keep(Matching(requirement));
    by_any_term.Add(by_this);
  }
  return by_any_term;
}

Resources NodeTable::Total(Basis basis) const {
  Resources total;
  for (const auto& entry : columns_) {
    const Column& column = entry.second;
    Quantity sum;
    usable_.While([&](size_t row) {
      const int64_t amount = basis == Basis::kEmpty ? column.allocatable[row] : column.free[row];
      sum += FromNodeAmount(entry.first, std::max<int64_t>(amount, 0));
      return true;
    });
    total[entry.first] = sum;
  }
  return total;
}

}  // namespace berth::hub
