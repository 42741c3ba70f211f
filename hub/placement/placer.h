#pragma once

#include "hub/placement/room.h"
#include "hub/placement/worker_pool.h"

namespace berth::hub {

// What one job asks of the fleet.
struct Wish {
  struct Limit {
    const WorkerLimit* workers = nullptr;
    std::string_view owner;  // As in "its flavor".
  };

  ObjectId job = 0;
  int32_t priority = 0;
  Instant since;
  Gang gang;
  WorkerPool::Eligible eligible = [](const std::string&, const WorkerState&) { return true; };
  const std::vector<std::string>* listed = nullptr;  // Its MultiKueueConfig's, best first.
  std::vector<Limit> limits;
  std::map<std::string, std::string> barred;  // Workers, each with words to follow its name.
  std::vector<std::string> avoids;            // Workers that it has had to leave, the latest last.
  bool heeds_room = true;
  bool provisions = false;     // Nodes are to be asked for, so any worker may grow.
  std::string provisioned_on;  // They have been, so only this worker will do.
  KindNeed needs;
};

// Chooses a worker by its room and by the operator's policy, and keeps nodes for the jobs that
// would otherwise never find them free. docs/placement.md has the rules.
class Placer {
 public:
  // For this long after a worker was last sent a job, one that may yet fit there does not overflow.
  static constexpr Duration kBindingTime = 10s;
  // Nodes are kept only for this long at a time, in case their job has come to lack quota too.
  static constexpr Duration kKeptFor = 1min;
  // Other jobs are steered around this many kept nodes. With more, they do not go there at all.
  static constexpr size_t kAvoidedNodesMax = 64;

  struct Choice {
    std::string worker;               // Empty if there is none.
    std::set<std::string> not_nodes;  // They are kept for others.
    bool any_was_free = false;        // Some eligible worker takes jobs, if not this one.
    std::optional<Instant> retry_at;
    std::vector<std::vector<Domain>> domains;  // For each pod set, if any is pinned.
  };

  // `has_claim` says whether a job is waiting for its victims.
  Placer(const WorkerPool& workers, std::function<bool(ObjectId)> has_claim)
      : workers_(workers), has_claim_(std::move(has_claim)) {}

  void Apply(const std::string& worker, const CapacityReport& report);
  // `gang` has the pods that the attempt is charged for; none once it holds no quota.
  void SetAttempt(const std::string& worker, const AttemptId& id, Gang gang, bool stopping = false);
  void Promise(const std::string& worker, const Resources& total, int64_t sign);
  void NoteSent(const std::string& worker, Instant now) { harbours_[worker].last_sent = now; }
  void Remove(const std::string& worker);
  const Room& RoomOf(const std::string& worker) const;

  // Of the workers that it avoids, only the first `returns_to` will do.
  Choice Choose(const Wish& wish, Instant now, size_t returns_to = SIZE_MAX) const;
  // Empty if no worker is eligible.
  std::string WhyNowhere(const Wish& wish) const;
  // With words to follow the worker's name.
  std::pair<Fit, std::string> WhyNot(const std::string& name, const WorkerState& worker,
                                     const Wish& wish) const;

  // The workers where evicting could help, best first.
  std::vector<std::string> WorkersToClear(const Wish& wish) const;
  std::optional<Room::Clearing> Clear(const Wish& wish, const std::string& worker,
                                      std::span<const AttemptId> leaving,
                                      std::span<const AttemptId> candidates) const;

  // Each replaces what is kept for the job.
  void Keep(const Wish& wish, const std::string& worker, NodeSet nodes, Instant now);
  // False if no worker would hold the job once the attempts that are stopping there have gone.
  bool KeepWhatIsBeingFreed(const Wish& wish, Instant now);
  // For a job that has quota and no room. A worker does this for one job, the first in line.
  void KeepNearestNodes(const Wish& wish, Instant now);
  // For a job that has nodes kept, and waits only for others' pods to be bound. The worker takes no
  // job that comes after it for a moment, or a stream of them would always leave some unbound.
  void HoldOthersBack(ObjectId job, Instant now);
  void StopKeeping(ObjectId job);

  void RetryAt(Instant time) { retry_at_ = std::min(time, retry_at_.value_or(time)); }
  // What has been kept for its time is stale. Those jobs are tried again, and may renew it.
  void PassTime(Instant now);
  bool DropStale();  // True if there was any.
  std::optional<Instant> NextDeadline() const;
  // True once after a job that found no room may have come to have some.
  bool TakeOpening() { return std::exchange(opened_, false); }

 private:
  struct Kept {
    int32_t priority = 0;
    Instant since;
    NodeSet nodes;
    Resources total;  // It is kept under the worker's ceiling too.
    std::optional<Instant> holds_back_until;
  };

  struct Harbour {
    Room room;
    std::map<ObjectId, Kept> kept;
    Instant last_sent;
  };

  struct Lease {
    std::string worker;
    std::optional<Instant> until;  // None once it is stale.
  };

  const Harbour& HarbourOf(const std::string& worker) const;
  void ForEachCandidate(const Wish& wish, const WorkerPool::Visit& visit) const;
  bool Outranks(ObjectId job, const Kept& kept, const Wish& wish) const;
  NodeSet KeptFrom(const Wish& wish, const Harbour& harbour) const;
  std::optional<Instant> HeldBackUntil(const Wish& wish, const Harbour& harbour, Instant now) const;
  Resources CeilingFor(const Wish& wish, const WorkerState& worker, const Harbour& harbour) const;
  // With the resource that passes the ceiling, if any does.
  std::pair<Fit, std::string> FitUnderCeiling(const WorkerState& worker, const Harbour& harbour,
                                              const Wish& wish) const;
  bool KeepNearestNodesOn(const std::string& name, const WorkerState& worker, const Wish& wish,
                          Instant now);
  // Unless `pinning` is null, it is the best so far, and is replaced only by a better one. A worker
  // that has no better is kLater.
  Fit FitOn(const std::string& name, const WorkerState& worker, const Wish& wish,
            std::optional<Room::Pinning>* pinning = nullptr) const;
  // With no `avoided` worker, among those that it does not avoid.
  Choice ChooseAmong(const Wish& wish, Instant now, const std::string* avoided) const;
  std::set<std::string> NodesToAvoid(const Wish& wish, const Harbour& harbour) const;

  const WorkerPool& workers_;
  std::function<bool(ObjectId)> has_claim_;
  std::map<std::string, Harbour> harbours_;
  std::map<ObjectId, Lease> leases_;
  std::optional<Instant> retry_at_;
  bool opened_ = false;
};

}  // namespace berth::hub
