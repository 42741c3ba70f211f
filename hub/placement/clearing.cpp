// Room: the nodes that a gang could have if others left.

#include "hub/placement/room.h"

namespace berth::hub {

using Basis = NodeTable::Basis;

// Counts a gang's places as attempts are taken away and put back. Each change reads only the nodes
// that the attempt is on.
class Room::Search {
 public:
  Search(const Room& room, const Gang& gang, const Bounds& bounds) : room_(room) {
    for (const auto& [resource, wanted] : TotalOf(gang)) {
      if (bounds.ceiling.contains(resource))
        headroom_[resource] =
            bounds.ceiling.at(resource) - AmountOf(room.requested_, resource) - wanted;
    }
    if (bounds.grows) return;
    for (const Crew& crew : gang) {
      Tally tally{crew, room.Open(crew.need, bounds.kept), {room.nodes_, crew.need, Basis::kFree}};
      tally.spare = tally.gauge.Places(tally.rows, INT64_MAX);
      for (const Crew& other : gang) tally.spare -= CostTo(tally, other.need, other.count);
      for (const auto& [need, unbound] : room.unbound_)
        tally.spare -= CostTo(tally, need, unbound.pods);
      tallies_.push_back(std::move(tally));
    }
  }

  bool fits() const {
    return std::ranges::all_of(tallies_, [](const Tally& tally) { return tally.spare >= 0; }) &&
           std::ranges::none_of(headroom_,
                                [](const auto& entry) { return entry.second.is_negative(); });
  }

  // With a `sign` of -1 it is put back.
  void TakeAway(const AttemptId& id, int64_t sign) {
    const auto found = room_.tenants_.find(id);
    if (found == room_.tenants_.end() || found->second.gang.empty()) return;
    const Tenant& tenant = found->second;
    for (const auto& [resource, amount] : TotalOf(tenant.gang)) {
      if (headroom_.contains(resource)) headroom_[resource] += sign > 0 ? amount : -amount;
    }
    const std::vector<int64_t> unbound = tenant.Unbound();
    for (Tally& tally : tallies_) {
      for (size_t i = 0; i < unbound.size(); ++i)
        tally.spare += sign * CostTo(tally, tenant.gang[i].need, unbound[i]);
    }
    for (size_t i = 0; i < std::min(tenant.gang.size(), tenant.bound.size()); ++i) {
      for (const auto& [node, count] : tenant.bound[i])
        Free(node, tenant.gang[i].need, sign * count);
    }
  }

  // Those that are cleared for it first, and then as many others as it needs.
  NodeSet NodesToKeep() const {
    NodeSet keep;
    for (const Tally& tally : tallies_) {
      int64_t places = 0;
      for (const bool cleared : {true, false}) {
        tally.rows.While([&](size_t row) {
          const int64_t here = PlacesOn(tally, row);
          if (here == 0 || cleared != (here > tally.gauge.Places(row))) return true;
          if (places < tally.crew.count) keep.Put(row, true);
          places += here;
          return places < tally.crew.count;
        });
      }
    }
    return keep;
  }

 private:
  struct Tally {
    const Crew& crew;
    NodeSet rows;
    NodeTable::Gauge gauge;
    int64_t spare = 0;  // Places beyond those that it must have.
  };

  int64_t CostTo(const Tally& tally, const PodNeed& need, int64_t count) const {
    const bool own = &need == &tally.crew.need;
    if (count == 0 || (!own && !room_.nodes_.Suiting(need).Meets(tally.rows))) return 0;
    return count * std::min<int64_t>(need.Displaces(tally.crew.need), 1 << 20);
  }

  int64_t PlacesOn(const Tally& tally, size_t row) const {
    const auto freed = freed_.find(row);
    return tally.gauge.Places(row, freed != freed_.end() ? &freed->second : nullptr);
  }

  void Free(const std::string& node, const PodNeed& need, int64_t pods) {
    const std::optional<size_t> row = room_.nodes_.RowOf(node);
    if (!row) return;
    Recount(*row, -1);
    for (const auto& [resource, each] : need.asks) freed_[*row][resource] += pods * each;
    Recount(*row, 1);
  }

  void Recount(size_t row, int64_t sign) {
    for (Tally& tally : tallies_) {
      if (tally.rows.Has(row)) tally.spare += sign * PlacesOn(tally, row);
    }
  }

  const Room& room_;
  std::vector<Tally> tallies_;
  std::map<size_t, NodeAmounts> freed_;
  Resources headroom_;  // Under the ceiling, with the gang counted in.
};

std::optional<Room::Clearing> Room::Clear(const Gang& gang, const Bounds& bounds,
                                          std::span<const AttemptId> leaving,
                                          std::span<const AttemptId> candidates) const {
  Search search(*this, gang, bounds);
  std::set<AttemptId> gone = stopping_;
  for (const AttemptId& id : candidates) gone.erase(id);
  gone.insert(leaving.begin(), leaving.end());
  for (const AttemptId& id : gone) search.TakeAway(id, 1);
  size_t reached = 0;
  for (; reached < candidates.size() && !search.fits(); ++reached)
    search.TakeAway(candidates[reached], 1);
  if (!search.fits()) return std::nullopt;
  Clearing clearing;
  for (; reached > 0; --reached) {
    search.TakeAway(candidates[reached - 1], -1);
    if (search.fits()) continue;
    search.TakeAway(candidates[reached - 1], 1);
    clearing.taken.push_back(reached - 1);
  }
  std::ranges::reverse(clearing.taken);
  clearing.nodes = search.NodesToKeep();
  return clearing;
}

NodeSet Room::NodesToWaitFor(const Gang& gang, const NodeSet& kept) const {
  NodeSet chosen;
  for (const Crew& crew : gang) {
    const NodeTable::Gauge now(nodes_, crew.need, Basis::kFree);
    const NodeTable::Gauge in_time(nodes_, crew.need, Basis::kWithoutOurs);
    NodeSet rows = Open(crew.need, kept);
    rows.Remove(chosen);
    std::vector<std::pair<double, size_t>> nearest;
    rows.While([&](size_t row) {
      if (in_time.Places(row) > 0) nearest.emplace_back(-now.Share(row), row);
      return true;
    });
    std::ranges::sort(nearest);
    int64_t places = 0;
    for (size_t i = 0; i < nearest.size() && places < crew.count; ++i) {
      chosen.Put(nearest[i].second, true);
      places += in_time.Places(nearest[i].second);
    }
    if (places < crew.count) return {};
  }
  return chosen;
}

}  // namespace berth::hub
