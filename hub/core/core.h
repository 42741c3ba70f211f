#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <set>
#include <vector>

#include "hub/admission/queue_set.h"
#include "hub/core/events.h"
#include "hub/core/insight.h"
#include "hub/placement/placer.h"

namespace berth::hub {

// docs/placement.md explains each.
struct PlacementPolicy {
  bool packs = false;
  Duration unschedulable_timeout = 10min;
  Duration keep_nodes_after = 1min;
};

struct CoreSettings {
  Duration worker_lost_timeout = 15min;
  Duration keep_finished_for = 1h;         // On its worker.
  Duration retain_finished_for = 7 * 24h;  // On the hub, for a job that has no TTL of its own.
  bool has_cluster = false;                // A management cluster.
  AdmissionPolicy policy;
  PlacementPolicy placement;
  Duration fence_margin = 2min;
  int64_t jobs_per_namespace = 2'000'000;
};

std::optional<Instant> Earliest(std::initializer_list<std::optional<Instant>> times);

// Every decision of the hub. Time and events go in; records and orders come out. It has no clock,
// socket, thread or loop in hash order, so the same history gives the same effects.
class Core {
 public:
  explicit Core(const CoreSettings& settings);

  // Applies all of `events`, then the deadlines that have passed, and only then admits, so that
  // jobs which arrive together start in order of priority. `now` must not go back.
  Effects Step(Instant now, std::vector<Event> events);

  bool IsWaiting(ObjectId job) const { return queues_.IsWaiting(job); }
  // Nothing is decided about such jobs now.
  bool IsFrozen(Door door) const { return door == Door::kCluster && !cluster_in_reach_; }
  // Empty for a job that has been admitted, or has ended.
  Wait WhyWaiting(ObjectId job) const;
  // For a job that waits: how each worker stands to it, whatever its quota.
  std::vector<WorkerVerdict> VerdictsOn(ObjectId id) const;
  // For jobs that would be submitted together, right after a step. Their ids and UIDs are ignored.
  // It changes no job, and leaves nothing to be stored.
  std::vector<Forecast> Foresee(std::vector<WorkloadSpec> jobs);
  // Makes room for so many jobs.
  void Reserve(size_t jobs);
  // The workers and the queues, as lines for the log.
  std::vector<std::string> Dump() const;
  // Null once it has been forgotten.
  const Workload* FindJob(ObjectId job) const;
  int64_t CountUnfinishedDirectJobs() const;
  // Deleted ones too, by id.
  std::vector<const Workload*> ClusterJobs() const;
  // Its pods, with the devices that they claim among their requests.
  const ShapePtr& ShapeToCharge(const Workload& job) const;
  const QueueSet& queues() const { return queues_; }

  // Would a new job of this queue go to a worker? Null is for a queue that does not exist yet.
  bool Dispatches(const ClusterQueue* queue) const;
  bool Dispatches(const WorkloadSpec& job) const;
  QueueStatus StatusOfQueue(const ObjectKey& queue) const { return queues_.StatusOf(queue); }

  const WorkerState* FindWorker(const std::string& name) const { return workers_.Find(name); }
  const WorkerPool& workers() const { return workers_; }
  const Room& RoomOf(const std::string& worker) const { return placer_.RoomOf(worker); }
  bool HasAttempt(const std::string& worker, const AttemptId& id) const;
  // It has been ordered, and has yet to be seen.
  bool AwaitsCreation(const std::string& worker, const AttemptId& id) const;
  // Attempts whose objects may exist on the worker, finished or not.
  size_t CountAttemptsOn(const std::string& worker) const;
  std::map<AttemptState, int64_t> CountAttemptsByState(const std::string& worker) const;
  std::set<std::string> KindsOn(const std::string& worker) const;  // Of those, and of its strays.
  size_t CountRequestsOn(const std::string& worker) const;
  // A job there may not be queued again until it is known to have stopped.
  bool MustHearFrom(const std::string& worker) const;
  // Empty unless its worker is lost, and it waits for that.
  std::string WhyHeldForWorker(ObjectId job) const;
  std::vector<Stray> StraysOn(const std::string& worker) const;
  // Some jobs of an outdated ledger still wait for the workers to report.
  bool has_doubts() const { return !doubts_.jobs.empty(); }

 private:
  // While one flavor's reservation has cost others their place, no other flavor may, for this long.
  static constexpr Duration kBetweenPreemptions = 5min;

  // MultiKueue's reason for every eviction that a worker causes.
  static constexpr const char* kByWorker = "AdmissionCheck";

  static inline const EvictionReason kForLack{kByWorker, "Lacking"};

  class RoundHost;
  class RehearsalHost;

  // Where a job could start. One that runs in place has no worker.
  struct Spot {
    Host::Room room = Host::Room::kFound;
    Placer::Choice choice;

    bool found() const { return room == Host::Room::kFound; }
  };

  using JobName = std::pair<std::string, std::string>;  // A namespace and a name.

  struct ByName {
    using is_transparent = void;
    using Key = std::tuple<std::string_view, std::string_view, ObjectId>;

    static Key Of(const Key& key) { return key; }
    static Key Of(const Workload* job) {
      return {job->spec.object.ns, job->spec.object.name, job->spec.id};
    }
    bool operator()(const auto& a, const auto& b) const { return Of(a) < Of(b); }
  };

  using AttemptKey = std::pair<ObjectId, int32_t>;

  // A ProvisioningRequest that should exist.
  struct Request {
    std::string worker;
    AttemptId id;
    std::string flavor;
    std::string check;
    Resources promised;  // What it counts for on its worker, until an attempt does.

    bool operator==(const Request&) const = default;
  };

  // What only this process knows of a job.
  struct JobNotes {
    std::optional<Instant> deadline;
    bool outcome_recorded = false;  // In the management cluster.
    Instant requeued_at;            // When this process last put it back in line.
  };

  struct Job : Workload {
    Sparse<JobNotes> notes;
  };

  struct UidKeyed {
    using is_transparent = void;
    static std::string_view Of(std::string_view uid) { return uid; }
    static std::string_view Of(const Job* job) { return job->spec.uid; }
    size_t operator()(const auto& one) const { return std::hash<std::string_view>()(Of(one)); }
    bool operator()(const auto& a, const auto& b) const { return Of(a) == Of(b); }
  };

  // What is on one worker.
  struct Berths {
    absl::btree_set<AttemptKey> attempts;
    std::map<AttemptId, Stray> strays;
  };

  struct Doubts {
    std::set<ObjectId> jobs;
    std::optional<Instant> at_least_until;  // For workers that the ledger does not know to dial in.
    std::set<std::string> heard;
    // Of the other workers: one that is awaited, and one that is lost. Empty if there is none.
    std::optional<std::pair<std::string, std::string>> unheard;
  };

  // core.cpp: configuration and submission.
  void Apply(ConfigSet& event);
  void Apply(ConfigDeleted& event);
  void Apply(JobSubmitted& event);
  void Apply(JobDeleted& event);
  void Apply(JobRestored& event);
  void Apply(ConsumptionRestored& event) { queues_.Restore(event.saved); }
  void FollowEdit(Job& job, const WorkloadSpec& before);
  Job* FindByUid(std::string_view uid) const;  // Null if there is none.

  // admitting.cpp: who starts.
  void AdmitWaiting();
  void RetryUnplaced();
  bool CouldPlaceAny() const;
  void Grant(Host::Grant grant, Spot spot);
  // `hold` is that of the reservation which the attempt takes over, if there is one.
  void Admit(Job& job, Spot spot, AdmissionPtr admission, HoldId hold = 0);
  Demand DemandOf(const Job& job) const;
  std::optional<Ticket> TicketOf(const Job& job) const;

  // following.cpp: jobs that come after others.
  void ListAwaited(const Job& job);
  void IndexByName();
  void TellFollowersOf(const Job& job);
  void FollowPredecessors();
  void FollowPredecessorsOf(Job& job);
  std::vector<const Workload*> PredecessorsBy(const Job& job, const std::string& entry) const;
  Wait WhyAfter(const Job& job) const;

  // fleet_capacity.cpp: what Volcano's queues have to share.
  void FollowFleet();
  Resources CapacityOf(const std::string& name, const WorkerState& worker) const;
  bool OffersItsNodes(const std::string& worker) const;

  // devices.cpp: what ResourceClaimTemplates come to.
  void FollowClaimTemplates(const std::string& ns);
  void CountDevices(const Job& job);
  Result<Shape> WithDevices(const WorkloadSpec& spec) const;
  void EvictIfDevicesChanged(Job& job);

  // placing.cpp: where.
  void Apply(CapacityChanged& event);
  WorkerPool::Eligible EligibleFor(Venue venue, const ClusterQueue* queue) const;
  WorkerPool::Eligible EligibleFor(const Job& job) const;
  std::vector<Wish::Limit> LimitsOf(const Job& job, const ClusterQueue* queue,
                                    const Admission& admission) const;
  Wish WishOf(const Job& job, const ClusterQueue* queue, const Admission& admission) const;
  Spot FindSpot(const Job& job, const ClusterQueue* queue, const Admission& admission,
                size_t returns_to = SIZE_MAX) const;
  Spot SeekSpot(const Job& job, const ClusterQueue* queue, const Admission& admission,
                size_t returns_to = SIZE_MAX);
  void KeepNodesIfDue(const Job& job, const ClusterQueue* queue, const Admission& admission);
  void ShowPlacer(const Job& job, Attempt& attempt);
  static KindNeed KindNeedOf(const Job& job);
  static bool HeedsRoom(const Job& job, const Admission& admission);
  AdmissionPtr AsPlaced(const Job& job, const Placer::Choice& choice, AdmissionPtr admission) const;
  std::optional<Instant> SchedulingDeadlineOf(const Job& job) const;
  void TimeOutUnschedulable(Job& job);
  void Avoid(Job& job, const std::string& worker);
  void MoveOn(Job& job, const std::string& from);
  void KeepAwayForLack(Job& job, Attempt& attempt, const std::string& what);
  void SettleJobsOn(const std::string& worker);

  // losses.cpp: the jobs of a worker that is lost.
  void Apply(JobReleased& event);
  LossPolicy LossPolicyOf(const Job& job, const Admission& admission) const;
  static LossPolicy LossPolicyOf(const Job& job, const ClusterQueue* queue);
  bool OutlastsLoss(const Job& job, const Attempt& attempt) const;
  std::optional<Instant> FenceDeadlineOf(const Job& job) const;
  void FollowLoss(Job& job);
  void LoseWorker(const std::string& worker);
  void LetGoOf(Job& job, Attempt& attempt, AttemptState state, const std::string& reason,
               const std::string& why);

  // doubts.cpp: the direct jobs of a ledger that is out of date.
  void Apply(LedgerOutdated& event);
  void FollowDoubts();
  Wait WhyDoubted() const;

  // provisioning.cpp: the checks that ProvisioningRequests answer.
  bool NeedsRequest(const Job& job, const std::string& check) const;
  bool NeedsRequests(const Job& job, const ClusterQueue* queue, const Admission& admission) const;
  void FollowProviders(Job& job);
  bool FailRequests(Job& job, const Admission& admission, const std::string& why);
  void SettleRequests(const Job& job);
  void OrderRequest(const Job& job, const Request& request);
  void OrderRequestsOn(const std::string& worker);
  void ObserveRequest(const std::string& worker, const Report& report);
  void RemoveUnlessInUse(const std::string& worker, const AttemptId& id, const ObjectRef& object);
  void ReviewSparedRequests(const std::string& job_uid);
  void FollowRequest(Job& job, const Request& request, const Report& report);

  // explaining.cpp
  Wait WhyReserved(const Job& job) const;
  Wait WhyUnplaced(const Job& job, const QueueSet::Options& choices) const;
  std::string NameOf(ObjectId job) const;
  // "job ml/train", unless the reader's owner may have no right to know that.
  std::string NameFor(const Job& reader, ObjectId job) const;

  // foreseeing.cpp
  Forecast ForecastOf(const Job& job, Prospect prospect, const Spot& spot) const;

  // milestones.cpp
  Milestone& Mark(const Job& job, Milestone::What what, AdmissionPtr admission,
                  std::optional<Instant> since = std::nullopt);
  static Instant QueuedAt(const Job& job) {
    return std::max(job.spec.created_at, job.notes->requeued_at);
  }
  // Before the attempt's state becomes `next`.
  void MarkChange(Job& job, Attempt& attempt, AttemptState next);
  void MarkEnd(const Job& job);
  void MarkEviction(const Job& job, const EvictionReason& reason);

  // evicting.cpp: taking quota back.
  bool CanEvict(const Job& job) const;
  void Preempt(const QueueSet::Eviction& eviction);
  void FollowRecalls(Job& job);
  // Of the attempt, or else of the single variant's reservation.
  void Evict(Job& job, const EvictionReason& reason, const std::string& message);
  void NoteEviction(Job& job, const EvictionReason& reason, const std::string& message);
  void CallOff(Job& job, const std::string& why);
  void Deactivate(Job& job, const std::string& cause, const std::string& because);
  void ForgiveAll(Job& job);
  void EditEvictions(Job& job, const std::function<void(Evictions&)>& edit);

  // reservations.cpp: quota that is held ahead of an attempt.
  void Reserve(Job& job, AdmissionPtr admission, bool preempted_for);
  void Withdraw(Job& job, Variant& variant, const EvictionReason& reason,
                const std::string& message);
  void DropReservation(Job& job, Variant& variant);
  void SettleReservations(Job& job);
  Variant* BestCleared(Job& job) const;
  void StartCleared();
  bool TryToStart(Job& job);
  static Variant& VariantOf(Job& job, const std::string& flavor);

  // verdicts.cpp: what outside checks say.
  void Apply(CheckAnswered& event);
  void NoteAnswer(Job& job, const std::string& flavor, CheckState answer);
  const CheckState* EarlyObjectionTo(const Job& job) const;
  void ListChecks(Job& job, const Admission& admission);
  void FollowVerdicts(Job& job);
  void Reject(Job& job, Variant& variant, const std::string& because);
  void Retry(Job& job, Variant& variant, const CheckState& check);
  static void ResetChecks(Variant& variant);

  // pods.cpp: pods that become ready, and pods that end.
  void FollowPods(Job& job, Attempt& attempt, const PodTally& pods);
  void SetReady(Job& job, Attempt& attempt, bool ready);
  void Reclaim(Job& job, Attempt& attempt, size_t pod_set, int32_t left);
  void ReclaimBySpec(Job& job);
  std::optional<Instant> ReadinessDeadlineOf(const Job& job) const;
  void TimeOutUnready(Job& job);

  // cluster.cpp: what the management cluster shows.
  void Apply(ClusterReach& event);
  void Apply(AttemptRecorded& event);
  void Apply(AttemptFound& event);
  void Apply(AttemptVacated& event);
  void Apply(StatusSeen& event);
  void Apply(JobEvicted& event);
  void Apply(QuotaInherited& event);
  void Apply(WorkloadSeen& event);

  // lifecycle.cpp: the states of jobs and attempts.
  Attempt& BeginAttempt(Job& job, Attempt attempt);
  void Account(const Job& job, Attempt& attempt, AttemptState from, AttemptState to);
  void AddLoad(const std::string& worker, const Admission& admission, int64_t jobs,
               int64_t creating);
  HoldTerms TermsOf(const Job& job, const Attempt& attempt) const;
  HoldTerms TermsOf(const Job& job, const Admission& admission, Instant granted_at) const;
  void SetState(Job& job, Attempt& attempt, AttemptState state);
  void Stop(Job& job, Attempt& attempt, std::string why);
  void Finish(Job& job, Outcome outcome);
  void BeginDeletion(Job& job);
  void Settle(Job& job);
  void FailIfRefusedByAll(Job& job);
  void SettleWaiting(Job& job);
  bool HasWorkerLeftToTry(const Job& job) const;
  void Note(const Job& job);

  // deadlines.cpp: what time brings.
  std::optional<Instant> DeadlineOf(const Job& job) const;
  std::optional<Instant> ExecutionDeadlineOf(const Job& job) const;
  std::optional<Instant> DeadlineOfUnfinished(const Job& job) const;
  void PassDeadlineOfUnfinished(Job& job);
  void SetDeadline(Job& job);
  void PassDeadline(Job& job);
  void PassDeadlines();

  // lifecycle.cpp: orders and records.
  void OrderFor(const Job& job, const Attempt& attempt);
  void OrderRemoval(const std::string& worker, const AttemptId& id, const ObjectRef& object,
                    const std::vector<Reference>& companions = {});
  void Save(const Job& job);
  void Save(const Job& job, const Attempt& attempt);
  void Tell(const Job& job, std::string reason, std::string message);
  void Warn(const Job& job, std::string reason, std::string message);

  // workers.cpp: what workers report.
  std::vector<AttemptKey> AttemptsOn(const std::string& worker) const;  // Oldest first.
  void Apply(WorkerRestored& event);
  void Apply(WorkerSynced& event);
  void Apply(WorkerReported& event);
  void Apply(WorkerOutOfReach& event);
  void Observe(const std::string& worker, const Observation& observation);
  void Follow(Job& job, Attempt& attempt, const Report& report);
  void Mirror(Job& job, Attempt& attempt, const Report& report);
  void MirrorStatus(Job& job, Attempt& attempt, const std::string& status);
  void Vanish(Job& job, Attempt& attempt);
  void Refuse(Job& job, Attempt& attempt, const std::string& words);
  void ObserveUnrecorded(Job& job, const std::string& worker, const Observation& observation);

  // strays.cpp
  void Apply(StrayRestored& event);
  void ObserveStray(const std::string& worker, const Observation& observation);
  void AccountStray(Stray& stray, bool from, bool to);
  void DropStray(const std::string& worker, const AttemptId& id);
  void LetGoOfStraysOn(const std::string& worker);

  // worker_removal.cpp
  void ReconsiderRefused();
  void BeginRemoval(const std::string& worker);
  void RemoveWorker(const std::string& worker);

  // lifecycle.cpp
  static Attempt* FindAttempt(Job& job, int32_t number);
  static Attempt* FindAttemptOn(const std::string& worker, Job& job, int32_t number);
  static std::set<std::string> RefusersOf(const Job& job);
  // It is to run, now or later.
  static bool IsLive(const Job& job);

  CoreSettings settings_;
  Instant now_;
  bool deciding_;  // False until the management cluster has first been read.
  bool cluster_in_reach_ = false;
  Effects effects_;
  QueueSet queues_;
  WorkerPool workers_;
  Placer placer_;
  ShapePool shapes_;
  absl::node_hash_map<ObjectId, Job> jobs_;               // No decision follows its order.
  absl::flat_hash_set<Job*, UidKeyed, UidKeyed> by_uid_;  // Likewise.
  std::map<std::string, Berths> berths_;
  absl::btree_set<std::pair<Instant, ObjectId>> deadlines_;
  std::set<ObjectId> overdue_;  // Their deadlines passed while the cluster was out of reach.
  std::set<ObjectId> waiting_after_refusal_;
  std::set<ObjectId> objected_to_;  // See EarlyObjectionTo.
  // Jobs with a reservation that has passed its checks: those yet to be looked at, and those that
  // lacked a worker.
  std::set<ObjectId> cleared_;
  std::set<ObjectId> cleared_and_unplaced_;
  std::map<ObjectId, std::vector<Request>> requests_;
  // Others that workers have, and that may be in use. By their jobs' UIDs.
  std::map<std::string, std::map<std::pair<std::string, AttemptId>, ObjectRef>> spared_requests_;
  std::map<std::pair<std::string, std::string>, ClaimTemplate> claim_templates_;
  // The unfinished jobs that name any: their shapes with devices, or why those cannot be counted.
  std::map<ObjectId, Result<ShapePtr>> claimants_;
  std::set<std::string> leaving_workers_;
  Doubts doubts_;
  bool fleet_changed_ = false;
  // The entries of `after` that each job still waits for, and the other way round.
  std::map<ObjectId, std::vector<std::string>> awaited_;
  std::map<JobName, std::set<ObjectId>> followers_;
  std::set<ObjectId> followers_to_check_;
  // Every job, but only once some job has come after another.
  std::optional<absl::btree_set<const Workload*, ByName>> by_name_;
  std::map<ObjectId, std::map<std::string, int>> vanishings_;  // By worker, since the hub started.
};

}  // namespace berth::hub
