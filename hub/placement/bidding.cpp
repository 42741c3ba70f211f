// Room: whether a gang is sure of its places beside the pods that are not yet bound.

#include "hub/placement/room.h"

namespace berth::hub {
namespace {

// Pods that are to be bound, with the nodes that they may have.
struct Bid {
  const PodNeed* need = nullptr;
  int64_t count = 0;
  NodeSet nodes;
  NodeTable::Gauge gauge;
  bool is_new = false;
  bool stuck = false;
};

// There would be room for them all if each asked for the most that any does of each resource, and
// had only the nodes that all may have. Requests that differ a little then cost no more than equal
// ones.
bool AreSureAsTheLargest(const std::vector<Bid>& all, const NodeTable& table) {
  if (all.empty()) return true;
  PodNeed largest;
  NodeSet common = all[0].nodes;
  int64_t pods = 0;
  for (const Bid& bid : all) {
    for (const auto& [resource, each] : bid.need->asks) {
      int64_t& most = largest.asks[resource];
      most = std::max(most, each);
    }
    common.Keep(bid.nodes);
    pods += bid.count;
  }
  return NodeTable::Gauge(table, largest, NodeTable::Basis::kFree).Places(common, pods) >= pods;
}

// It has its places even if every other pod takes as many from it as such a pod can.
bool IsSureInAll(const Bid& bid, const std::vector<Bid>& all) {
  double most = 0;
  for (const Bid& other : all) {
    if (&other != &bid && !other.nodes.Meets(bid.nodes)) continue;
    most +=
        static_cast<double>(other.count) * static_cast<double>(other.need->Displaces(*bid.need));
  }
  const auto places = static_cast<int64_t>(std::min(most, 1e15));
  return bid.gauge.Places(bid.nodes, places) >= places;
}

// It has its places even if each node gets all the other pods that may have it. This sees that a
// small pod beside a large one often takes nothing from it. Room may be freed before they are
// bound, so a node that is too full for them now is not ruled out.
bool IsSureNodeByNode(const Bid& bid, const std::vector<Bid>& all) {
  int64_t missing = 0;
  for (const Bid& other : all) {
    if (*other.need == *bid.need) missing += other.count;
  }
  bid.nodes.While([&](size_t row) {
    if (bid.gauge.Places(row) == 0) return true;
    NodeAmounts change;
    for (const Bid& other : all) {
      if (!other.nodes.Has(row) || *other.need == *bid.need) continue;
      for (const auto& [resource, each] : other.need->asks) {
        const __int128_t less = change[resource] - __int128_t{other.count} * each;
        change[resource] = static_cast<int64_t>(std::max<__int128_t>(less, -kNodeAmountMax));
      }
    }
    missing -= bid.gauge.Places(row, &change);
    return missing > 0;
  });
  return missing <= 0;
}

}  // namespace

Fit Room::FitAmongUnbound(const Gang& gang, const NodeSet& kept) const {
  if (unbound_.size() > kUnboundKindsMax) return Fit::kSoon;
  const auto bid_for = [&](const PodNeed& need, int64_t count, NodeSet rows) {
    return Bid{&need, count, std::move(rows), {nodes_, need, NodeTable::Basis::kFree}};
  };
  std::vector<Bid> bids;
  bids.reserve(gang.size() + unbound_.size());
  NodeSet wanted;
  for (const Crew& crew : gang) {
    if (crew.count == 0) continue;
    Bid& bid = bids.emplace_back(bid_for(crew.need, crew.count, Open(crew.need, kept)));
    bid.is_new = true;
    wanted.Add(bid.nodes);
  }
  bool some_will_bind = false;
  for (const auto& [need, unbound] : unbound_) {
    Bid bid = bid_for(need, unbound.pods, nodes_.Suiting(need));
    bid.stuck = unbound.stuck == unbound.pods;
    some_will_bind = some_will_bind || (!bid.stuck && bid.nodes.Meets(wanted));
    // One that is stuck, and has no place now, can take none away.
    if (!bid.stuck || bid.gauge.Places(bid.nodes, 1) > 0) bids.push_back(std::move(bid));
  }
  if (AreSureAsTheLargest(bids, nodes_)) return Fit::kNow;
  for (const Bid& bid : bids) {
    if (!bid.is_new && (bid.stuck || !bid.nodes.Meets(wanted))) continue;
    if (!IsSureInAll(bid, bids) && !IsSureNodeByNode(bid, bids))
      return some_will_bind ? Fit::kSoon : Fit::kLater;
  }
  return Fit::kNow;
}

}  // namespace berth::hub
