// Room: choosing racks and blocks.

#include <numeric>
#include <utility>

#include "hub/placement/room.h"

namespace berth::hub {
namespace {

using Basis = NodeTable::Basis;
using Division = NodeTable::Division;

// A domain at some level, as the run of the deepest domains that are in it.
struct Span {
  size_t first = 0;
  size_t end = 0;
  int64_t places = 0;
};

// The places in each of the deepest domains, summed as need be.
class Census {
 public:
  Census(const Division& division, std::vector<int64_t> places)
      : domains_(division.domains), shared_(division.shared), places_(std::move(places)) {}

  // The domains with `depth` levels that are inside these, and have any room.
  std::vector<Span> Inside(const std::vector<Span>& outer, size_t depth) const {
    std::vector<Span> spans;
    spans.reserve(places_.size());
    for (const Span& around : outer) {
      bool is_new = true;
      for (size_t i = around.first; i < around.end; ++i) {
        is_new = is_new || shared_[i] < depth;
        if (places_[i] == 0) continue;
        if (std::exchange(is_new, false)) spans.push_back({i});
        spans.back().end = i + 1;
        spans.back().places += places_[i];
      }
    }
    return spans;
  }

  std::vector<Span> All(size_t depth) const { return Inside({{0, domains_.size()}}, depth); }

  Domain NameOf(const Span& span, size_t depth) const {
    const Domain& deepest = domains_[span.first];
    return {deepest.begin(), deepest.begin() + static_cast<ptrdiff_t>(depth)};
  }

 private:
  const std::vector<Domain>& domains_;
  const std::vector<size_t>& shared_;
  std::vector<int64_t> places_;
};

// Null if none has so many.
const Span* Tightest(std::span<const Span> spans, int64_t count) {
  const Span* best = nullptr;
  for (const Span& span : spans) {
    if (span.places >= count && (best == nullptr || span.places < best->places)) best = &span;
  }
  return best;
}

// The roomiest, until one would hold the rest; and then the tightest that does. Empty if all would
// not do.
std::vector<Span> Fewest(std::vector<Span> spans, int64_t count) {
  std::ranges::sort(spans, {},
                    [](const Span& span) { return std::pair(-span.places, span.first); });
  for (size_t i = 0; i < spans.size(); count -= spans[i++].places) {
    if (spans[i].places < count) continue;
    spans[i] = *Tightest(std::span(spans).subspan(i), count);
    spans.resize(i + 1);
    return spans;
  }
  return {};
}

// Adds to `cost`. Nothing if the crew does not fit.
std::optional<std::vector<Domain>> ChooseDomains(const Census& census, const Crew& crew,
                                                 std::array<int64_t, 3>& cost) {
  const size_t wanted = crew.levels.size();
  std::vector<Span> chosen;
  size_t depth = wanted + 1;
  while (chosen.empty()) {
    if (depth == (crew.required ? wanted : 0)) return std::nullopt;
    const std::vector<Span> all = census.All(--depth);
    if (const Span* const one = Tightest(all, crew.count)) chosen = {*one};
  }
  cost[0] += static_cast<int64_t>(wanted - depth);
  for (; depth < wanted; ++depth) {
    std::vector<Span> inner = Fewest(census.Inside(chosen, depth + 1), crew.count);
    if (inner.size() > Room::kDomainsMax) {
      cost[1] += std::ssize(inner);
      break;
    }
    chosen = std::move(inner);
  }
  std::vector<Domain> domains;
  cost[1] += std::ssize(chosen);
  cost[2] -= crew.count;
  for (const Span& span : chosen) {
    cost[2] += span.places;
    if (depth > 0) domains.push_back(census.NameOf(span, depth));
  }
  return domains;
}

}  // namespace

// Pods that are not yet bound may all land in any domain that they can reach.
std::vector<int64_t> Room::PlacesByDomain(const Crew& crew, const NodeSet& kept,
                                          std::span<const Crew> beside) const {
  const Division& division = nodes_.DividedBy(crew.levels);
  const NodeSet open = Open(crew.need, kept);
  std::vector<int64_t> places = nodes_.FreePlaces(crew.need, open, division);
  const auto leave_room_for = [&](const PodNeed& need, int64_t count) {
    NodeSet rows = nodes_.Suiting(need);
    rows.Keep(open);
    const int64_t taken = count * std::min<int64_t>(need.Displaces(crew.need), 1 << 20);
    const std::vector<int64_t> theirs =
        NodeTable::Gauge(nodes_, need, Basis::kFree).Places(rows, division);
    for (size_t i = 0; i < places.size(); ++i) {
      if (theirs[i] > 0) places[i] = std::max<int64_t>(places[i] - taken, 0);
    }
  };
  for (const auto& [need, unbound] : unbound_) leave_room_for(need, unbound.pods);
  for (const Crew& other : beside) leave_room_for(other.need, other.count);
  return places;
}

int64_t Room::MostInOneDomain(const Crew& crew, const NodeSet& rows, Basis basis) const {
  const Division& division = nodes_.DividedBy(crew.levels);
  const std::vector<int64_t> places =
      basis == Basis::kFree ? nodes_.FreePlaces(crew.need, rows, division)
                            : NodeTable::Gauge(nodes_, crew.need, basis).Places(rows, division);
  return places.empty() ? 0 : std::ranges::max(places);
}

Room::Pinning Room::Pin(const Gang& gang, const NodeSet& kept, const Pinning* rival) const {
  if (unbound_.size() > kUnboundKindsMax) return {Fit::kSoon};
  Pinning pinning;
  for (const Crew& crew : gang) {
    std::optional<std::vector<Domain>> domains = std::vector<Domain>();
    if (!crew.levels.empty()) {
      const Census census(nodes_.DividedBy(crew.levels), PlacesByDomain(crew, kept, pinning.gang));
      domains = ChooseDomains(census, crew, pinning.cost);
    }
    if (!domains && !crew.required) {
      const std::vector<int64_t> places =
          nodes_.FreePlaces(crew.need, Open(crew.need, kept), nodes_.DividedBy(crew.levels));
      if (std::reduce(places.begin(), places.end()) < crew.count) return {Fit::kLater};
      domains.emplace();
    }
    if (!domains) {
      if (rival != nullptr) return {Fit::kLater};
      const bool binds = std::ranges::any_of(
          unbound_, [](const auto& one) { return one.second.stuck < one.second.pods; });
      const bool soon =
          binds && MostInOneDomain(crew, Open(crew.need, kept), Basis::kFree) >= crew.count;
      return {soon ? Fit::kSoon : Fit::kLater};
    }
    // One that only prefers, and was not sure of its room, is left for FitOf to judge.
    if (domains->empty() && !crew.levels.empty()) pinning.cost[0] += std::ssize(crew.levels) + 1;
    if (rival != nullptr && &crew == &gang.back() && rival->cost <= pinning.cost)
      return {Fit::kLater};
    pinning.gang.emplace_back(crew).PinTo(crew.levels, *domains);
    pinning.domains.push_back(*std::move(domains));
  }
  return pinning;
}

std::vector<Gang> Room::WaysToPin(const Gang& gang, const NodeSet& kept) const {
  std::vector<Gang> ways{gang};
  for (size_t c = 0; c < gang.size(); ++c) {
    const Crew& crew = gang[c];
    if (!crew.required || crew.levels.empty()) continue;
    const Division& division = nodes_.DividedBy(crew.levels);
    const NodeSet open = Open(crew.need, kept);
    const std::vector<int64_t> now =
        NodeTable::Gauge(nodes_, crew.need, Basis::kFree).Places(open, division);
    const std::vector<int64_t> in_time =
        NodeTable::Gauge(nodes_, crew.need, Basis::kWithoutOurs).Places(open, division);
    std::vector<std::pair<int64_t, size_t>> roomiest;
    for (size_t i = 0; i < now.size(); ++i) {
      if (in_time[i] >= crew.count) roomiest.emplace_back(-now[i], i);
    }
    std::ranges::sort(roomiest);
    for (const Gang& way : std::exchange(ways, {})) {
      for (size_t i = 0; i < roomiest.size() && ways.size() < kWaysToPinMax; ++i)
        ways.emplace_back(way)[c].PinTo(crew.levels, {division.domains[roomiest[i].second]});
    }
  }
  return ways;
}

}  // namespace berth::hub
