// NodeTable: nodes by rack or block, and the places in each.

#include <utility>

#include "hub/placement/node_table.h"

namespace berth::hub {
namespace {

constexpr size_t kSurveysMax = 8;
constexpr size_t kRowsChangedMax = 64;

// Counts each undecided row that the one resource does decide. It is a template as the type is
// private.
template <typename Survey>
void Decide(const NodeTable& table, Survey& survey) {
  using Basis = NodeTable::Basis;
  const PodNeed alone{{{survey.deciding, survey.most.at(survey.deciding)}}};
  const NodeTable::Gauge at_best(table, alone, Basis::kFree);
  const NodeTable::Gauge at_worst(table, {survey.most}, Basis::kFree);
  std::exchange(survey.undecided, {}).While([&](size_t row) {
    const uint32_t domain = survey.division->by_row[row];
    const int64_t places = domain != NodeTable::Division::kNone ? at_best.Places(row) : 0;
    if (places == 0) return true;
    if (at_worst.Places(row) == places) {
      survey.places[domain] += places;
    } else {
      survey.undecided.Put(row, true);
    }
    return true;
  });
  survey.rows_changed = 0;
}

}  // namespace

const NodeTable::Division& NodeTable::DividedBy(const Levels& levels) const {
  const auto [entry, is_new] = divisions_.try_emplace(levels);
  Division& division = entry->second;
  if (!is_new) return division;
  std::map<Domain, std::vector<size_t>> members;
  known_.While([&](size_t row) {
    Domain domain;
    for (const std::string& level : levels) {
      const auto& labels = rows_[row].labels;
      const auto found = std::ranges::find_if(
          labels, [&](const auto& label) { return label.first->first == level; });
      if (found == labels.end()) return true;
      domain.push_back(found->second->first);
    }
    members[std::move(domain)].push_back(row);
    return true;
  });
  division.by_row.assign(rows_.size(), Division::kNone);
  for (const auto& [domain, rows] : members) {
    for (const size_t row : rows)
      division.by_row[row] = static_cast<uint32_t>(division.domains.size());
    const Domain none;
    const Domain& before = division.domains.empty() ? none : division.domains.back();
    division.shared.push_back(std::ranges::mismatch(domain, before).in1 - domain.begin());
    division.domains.push_back(domain);
  }
  return division;
}

bool NodeTable::Survey::Covers(const NodeAmounts& asks) const {
  return std::ranges::equal(asks, most, [this](const auto& ask, const auto& limit) {
    return ask.second <= limit.second && ask.first == limit.first &&
           (ask.second == limit.second || ask.first != deciding);
  });
}

NodeTable::Survey NodeTable::SurveyFor(const PodNeed& need, const NodeSet& rows,
                                       const Division& division) const {
  const auto device =
      std::ranges::find_if(need.asks, [](const auto& ask) { return ask.first.contains('/'); });
  Survey survey{&division, rows, (device != need.asks.end() ? device : need.asks.begin())->first,
                need.asks, rows, std::vector<int64_t>(division.domains.size())};
  for (auto& [resource, each] : survey.most) {
    if (resource != survey.deciding) each += each / 8;
  }
  Decide(*this, survey);
  return survey;
}

void NodeTable::LeaveOutOfSurveys(size_t row) {
  for (Survey& survey : surveys_) {
    if (!survey.rows.Has(row) || survey.undecided.Has(row) ||
        survey.division->by_row[row] == Division::kNone)
      continue;
    const PodNeed alone{{{survey.deciding, survey.most.at(survey.deciding)}}};
    survey.places[survey.division->by_row[row]] -= Gauge(*this, alone, Basis::kFree).Places(row);
    survey.undecided.Put(row, true);
    ++survey.rows_changed;
  }
  std::erase_if(surveys_, [](const Survey& one) { return one.rows_changed > kRowsChangedMax; });
}

std::vector<int64_t> NodeTable::FreePlaces(const PodNeed& need, const NodeSet& rows,
                                           const Division& division) const {
  auto survey = std::ranges::find_if(surveys_, [&](const Survey& one) {
    return one.division == &division && one.Covers(need.asks) && one.rows.IsCopyOf(rows);
  });
  if (survey == surveys_.end()) {
    if (surveys_.size() == kSurveysMax) surveys_.erase(surveys_.begin());
    survey = surveys_.insert(surveys_.end(), SurveyFor(need, rows, division));
  }
  if (survey->rows_changed > 0) Decide(*this, *survey);
  if (survey->undecided.empty()) return survey->places;
  std::vector<int64_t> places =
      Gauge(*this, need, Basis::kFree).Places(survey->undecided, division);
  for (size_t i = 0; i < places.size(); ++i) places[i] += survey->places[i];
  return places;
}

}  // namespace berth::hub
