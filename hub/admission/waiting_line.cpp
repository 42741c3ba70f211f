#include "hub/admission/waiting_line.h"

#include "hub/admission/prefetch.h"

namespace berth::hub {
namespace {

size_t WayOf(const Demand& demand) {
  return static_cast<size_t>(demand.venue) * kDoorNames.names.size() +
         static_cast<size_t>(demand.door);
}

}  // namespace

WaitingLine::Groups::iterator WaitingLine::Find(const Demand& demand) {
  const Key key{demand.shape.get(), demand.priority};
  for (auto at = groups_.lower_bound(key); at != groups_.end() && at->first == key; ++at) {
    Prefetch(at->second.get());
    if (at->second->demand == demand) return at;
  }
  return groups_.end();
}

WaitingLine::Group& WaitingLine::Add(const Demand& demand, const Place& place,
                                     const WorkOut& work_out) {
  if (const auto known = Find(demand); known != groups_.end()) {
    Group& group = known->second->group;
    if (group.first < place) {
      group.rest.insert(group.rest.end(), place);
      return group;
    }
    Unlist(group);
    group.rest.insert(std::exchange(group.first, place));
    List(group);
    return group;
  }
  auto entry = std::make_unique<Entry>(Entry{{.first = place, .needs = work_out(demand)}, demand});
  Group& group = entry->group;
  group.demand = &entry->demand;
  groups_.emplace(Key{demand.shape.get(), demand.priority}, std::move(entry));
  ++groups_by_way_[WayOf(demand)];
  Tally(group.needs, 1);
  List(group);
  return group;
}

void WaitingLine::Remove(Group& group, const Place& place) {
  if (place != group.first) return static_cast<void>(group.rest.erase(place));
  Unlist(group);
  if (group.rest.empty()) {
    --groups_by_way_[WayOf(*group.demand)];
    Tally(group.needs, -1);
    groups_.erase(Find(*group.demand));
    return;
  }
  group.first = *group.rest.begin();
  group.rest.erase(group.rest.begin());
  List(group);
}

void WaitingLine::Unlist(const Group& group) {
  order_.erase(group.first);
  late_.erase(group.first);
}

void WaitingLine::List(Group& group) {
  order_.emplace(group.first, &group);
  if (parked_through_ && !(*parked_through_ < group.first)) late_.emplace(group.first, &group);
}

void WaitingLine::WorkOutAgain(const WorkOut& work_out) {
  amounts_.clear();
  for (const auto& [place, group] : order_) {
    group->needs = work_out(*group->demand);
    Tally(group->needs, 1);
  }
}

const WaitingLine::Group* WaitingLine::FirstOpen() const {
  if (!late_.empty()) return late_.begin()->second;
  const auto first = parked_through_ ? order_.upper_bound(*parked_through_) : order_.begin();
  return first == order_.end() ? nullptr : first->second;
}

void WaitingLine::ParkFirstOpen() {
  if (late_.empty()) {
    parked_through_ = FirstOpen()->first;
  } else {
    late_.erase(late_.begin());
  }
}

void WaitingLine::ParkAll() {
  Reopen();
  if (!order_.empty()) parked_through_ = order_.rbegin()->first;
}

void WaitingLine::Reopen() {
  parked_through_.reset();
  late_.clear();
}

void WaitingLine::Tally(const Needs& needs, int64_t change) {
  Few<std::pair<size_t, Quantity>, 4> least;  // By index in amounts_.
  for (const Needs::Part& part : needs.parts) {
    for (const Needs::Ask& ask : part.asks) {
      const size_t column = ColumnOf(part.group, ask.resource);
      if (column == amounts_.size()) amounts_.push_back({part.group, ask.resource});
      auto* known = std::ranges::find(least, column, &std::pair<size_t, Quantity>::first);
      if (known == least.end()) known = &least.emplace_back(column, Quantity());
      known->second = std::max(known->second, needs.AmountOf(part, ask, needs.smallest()));
    }
  }
  for (const auto& [column, amount] : least) {
    Amounts& amounts = amounts_[column];
    amounts.groups += change;
    const auto entry = amounts.groups_by_least.try_emplace(amount).first;
    entry->second += change;
    if (entry->second == 0) amounts.groups_by_least.erase(entry);
    if (amounts.groups > 0) amounts.least = amounts.groups_by_least.begin()->first;
  }
}

bool WaitingLine::AllGoTheWayOf(const Demand& demand) const {
  return groups_by_way_[WayOf(demand)] == groups_.size();
}

size_t WaitingLine::ColumnOf(size_t group, size_t resource) const {
  const auto is_it = [&](const Amounts& one) {
    return one.group == group && one.resource == resource;
  };
  return std::ranges::find_if(amounts_, is_it) - amounts_.begin();
}

Quantity WaitingLine::LeastOf(size_t group, size_t resource) const {
  const size_t column = ColumnOf(group, resource);
  const bool all_ask = column < amounts_.size() && !groups_.empty() &&
                       amounts_[column].groups == std::ssize(groups_);
  return all_ask ? amounts_[column].least : Quantity();
}

}  // namespace berth::hub
