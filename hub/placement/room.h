#pragma once

#include <array>
#include <map>
#include <span>

#include "hub/placement/node_table.h"

namespace berth::hub {

// From best to worst.
enum class Fit {
  kNow,
  kByGrowing,  // The worker is autoscaled, or its nodes cannot be seen.
  kSoon,       // It may fit. That depends on where the pods that are not yet bound land.
  kLater,      // Not until some pods end.
  kNever,
};

// What room one worker has: its nodes, and the attempts that Berth has sent there.
//
// The worker's scheduler chooses each pod's node, and Berth cannot know which it will. So a gang
// fits only if it, and every pod that is not yet bound, would have a place whichever nodes they
// get, in whatever order. For pods that are alike that count is exact.
class Room {
 public:
  // Past this many kinds of pod that are not yet bound, any other gang waits for some to be.
  static constexpr size_t kUnboundKindsMax = 32;
  // A crew that would span more is pinned to the domains above them instead.
  static constexpr size_t kDomainsMax = 128;
  static constexpr size_t kWaysToPinMax = 32;

  // True if a gang might fit now that did not before.
  bool Apply(const CapacityReport& report);
  // `gang` has the pods that the attempt is charged for. With none, it is forgotten. One that is
  // `stopping` gets no more of them. True as above.
  bool SetAttempt(const AttemptId& id, Gang gang, bool stopping = false);

  // Nodes are being provisioned for so much, which counts as requested. With a `sign` of -1, no
  // more.
  void Promise(const Resources& total, int64_t sign);

  // It gives neither kByGrowing, nor any of the nodes in `kept`.
  Fit FitOf(const Gang& gang, const NodeSet& kept) const;
  bool CouldEverHold(const Gang& gang) const;

  // A gang that asks for domains, as it would best be pinned.
  struct Pinning {
    Fit fit = Fit::kNow;
    // Less is better: the levels that it climbs, the domains that it spans, the places left there.
    std::array<int64_t, 3> cost{};
    std::vector<std::vector<Domain>> domains;  // For each crew.
    Gang gang;
  };
  // It gives no kNever, and its kNow is not sure until FitOf has said the same of the pinned gang.
  // Unless `rival` is null, whatever is no better is kLater.
  Pinning Pin(const Gang& gang, const NodeSet& kept, const Pinning* rival) const;
  // The gang pinned to each domain that it requires and that Berth's own pods could leave room in,
  // the roomiest first. One that requires none is given back as it is.
  std::vector<Gang> WaysToPin(const Gang& gang, const NodeSet& kept) const;

  // For a gang that does not fit. It follows the worker's name, as in "has no node that...".
  std::string WhyNot(const Gang& gang, const NodeSet& kept) const;

  struct Bounds {
    NodeSet kept;
    Resources ceiling;
    bool grows = false;  // Then only the ceiling counts.
  };
  struct Clearing {
    std::vector<size_t> taken;  // Indexes of the candidates, none of which could be spared.
    NodeSet nodes;              // Where the gang would then go.
  };
  // How the gang could fit once `leaving` have gone, and as early a part of `candidates` as will
  // do. Any other attempt that is stopping is taken to be gone.
  std::optional<Clearing> Clear(const Gang& gang, const Bounds& bounds,
                                std::span<const AttemptId> leaving,
                                std::span<const AttemptId> candidates) const;
  // The nodes that are nearest to holding the gang, and will once Berth's own pods there have
  // ended. Empty if there are not enough.
  NodeSet NodesToWaitFor(const Gang& gang, const NodeSet& kept) const;

  // The scheduler's words, or empty.
  std::string WhyUnschedulable(const AttemptId& id) const;
  // The kinds of job that its cluster serves, beside Job.
  const std::set<std::string>& kinds() const { return kinds_; }
  bool Serves(const KindNeed& need) const {
    return need.kind.empty() || kinds_.contains(need.kind);
  }

  const NodeTable& nodes() const { return nodes_; }
  const Resources& requested() const { return requested_; }
  bool has_stopping() const { return !stopping_.empty(); }
  // Empty if the nodes are known.
  const std::string& blind() const { return blind_; }

 private:
  class Search;

  struct Tenant {
    Gang gang;
    bool stopping = false;
    BoundPods bound;
    std::string unschedulable;

    // For each crew.
    std::vector<int64_t> Unbound() const;
  };

  struct Unbound {
    int64_t pods = 0;
    int64_t stuck = 0;  // Of those, the ones that the scheduler has found no place for.
  };

  template <typename Change>
  void Edit(const AttemptId& id, Change change);
  void Count(const Tenant& tenant, int64_t sign);
  Fit FitAmongUnbound(const Gang& gang, const NodeSet& kept) const;
  std::vector<int64_t> PlacesByDomain(const Crew& crew, const NodeSet& kept,
                                      std::span<const Crew> beside) const;
  int64_t MostInOneDomain(const Crew& crew, const NodeSet& rows, NodeTable::Basis basis) const;
  NodeSet Open(const PodNeed& need, const NodeSet& kept) const;

  std::string blind_ = "its agent has not reported its nodes";
  std::set<std::string> kinds_;
  NodeTable nodes_;
  std::map<AttemptId, Tenant> tenants_;
  std::set<AttemptId> stopping_;
  std::map<PodNeed, Unbound> unbound_;
  Resources requested_;
};

}  // namespace berth::hub
