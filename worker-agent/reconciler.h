#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "common/base/backoff.h"
#include "worker-agent/operation.h"
#include "worker-agent/remote_job.h"

namespace berth::agent {

// The agent's decisions. It is told what should exist and shown what does, and gives the operations
// that close the gap and the reports that are due. It has no socket or clock, and stores nothing: a
// new one recovers from the cluster's objects and the hub's orders.
//
// It removes nothing without an order or a fence, and runs one operation at a time for an attempt.
class Reconciler {
 public:
  static constexpr size_t kOperationsAtOnce = 12;
  // A new agent cannot know how long the hub has missed it. It has this long to learn.
  static constexpr Duration kFenceAfterStart = 30s;

  explicit Reconciler(uint64_t seed) : seed_(seed) {}

  void Obey(Order order);
  // Forgets the orders to run that are not yet carried out. Call it when the hub or the cluster
  // goes out of reach: by the time that it is back, the job may have run elsewhere.
  void DropUnstartedRuns();
  // The hub gives the worker up for lost as of this time at the earliest, and fences count from it.
  void SetKnownToHubAt(Instant time) { known_to_hub_at_ = time; }

  // What the watches show, of which there is one for each kind. They alone say that an
  // object is present, so that an older answer to a call can never overwrite a newer state.
  void BeginList(std::string_view kind);
  void Observe(const RemoteJob& job);
  void ObserveDeleted(RemoteJob job);
  void EndList(std::string_view kind);
  void Observe(const PodTrouble& trouble);

  // Each operation taken must be completed.
  std::vector<Operation> TakeOperations(Instant now);
  void Complete(Instant now, const AttemptId& id, const OperationResult& result);
  // When TakeOperations next has something, if nothing else happens first.
  std::optional<Instant> NextOperationAt() const;

  // The attempts that have changed since either was last called; and all of them.
  std::vector<Report> TakeReports();
  std::vector<Report> TakeInventory();

  bool has_removals() const;
  bool IsInUse(const std::string& ns, const Reference& companion) const {
    return uses_.contains({ns, companion});
  }
  // Whether it has an attempt that a watch has shown as that kind of object.
  bool HasSeenAny(std::string_view kind) const;

 private:
  using Turn = std::pair<Instant, uint64_t>;  // When, and then first come first served.

  struct Tracked {
    Report report;
    Backoff backoff;
    std::optional<Order> to_create;
    bool created = false;
    bool remove = false;
    std::string remote_uid;
    std::string seen_as;
    std::shared_ptr<const Advance> advance;
    bool has_pods = false;
    bool had_pods = false;
    bool listed = false;
    int doubtful_refusals = 0;
    std::optional<Turn> turn;
    std::optional<Operation::Kind> running;
    bool hurry = false;  // Something changed while an operation ran.
    Duration fence_after{};
    bool removing_by_fence = false;
    bool fenced_off = false;  // Its fence has been carried out.
    std::set<Reference> companions;
    std::vector<Reference> collecting;  // By the removal that is running.
  };

  static std::optional<Operation::Kind> NeededFor(const Tracked& attempt);

  using CompanionKey = std::pair<std::string, Reference>;  // With its namespace.

  // How it stands with each companion.
  struct Use {
    int users = 0;  // Attempts that are not to be removed.
    int collectors = 0;
  };

  void AddCompanions(Tracked& attempt, const std::vector<Reference>& more);
  void CountUse(const std::string& ns, const Reference& companion, int users, int collectors);
  void StopUsingCompanions(const Tracked& attempt);
  bool AwaitsCollection(const Tracked& attempt) const;
  Order OrderFor(Tracked& attempt);
  void SetFence(Tracked& attempt, Duration after);
  std::optional<Instant> NextFenceAt() const;
  void RaiseFences(Instant now);
  std::optional<Instant> NextTurnAt() const;

  Tracked& Track(const AttemptId& id, const ObjectRef& object);
  void Forget(const AttemptId& id);
  void Update(Tracked& attempt, Report report);
  void Schedule(Tracked& attempt, Instant when = {});
  void CompleteCreate(Instant now, Tracked& attempt, const OperationResult& result);
  void CompleteAdvance(Instant now, Tracked& attempt, const OperationResult& result, bool hurry);
  bool IsRefusal(Tracked& attempt, const OperationResult& result) const;
  bool IsNameBeingFreed(const OperationResult& result) const;

  uint64_t seed_;
  std::map<AttemptId, Tracked> attempts_;
  std::map<std::string, AttemptId> by_remote_uid_;
  std::map<Turn, AttemptId> agenda_;
  uint64_t turns_given_ = 0;
  size_t operations_running_ = 0;
  std::set<AttemptId> changed_;
  std::vector<Report> gone_;
  std::map<CompanionKey, Use> uses_;
  std::set<std::pair<Duration, AttemptId>> fences_;
  std::optional<Instant> started_at_;
  std::optional<Instant> known_to_hub_at_;
};

}  // namespace berth::agent
