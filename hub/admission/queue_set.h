#pragma once

#include <absl/container/node_hash_map.h>

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <set>

#include "hub/admission/cohorts.h"
#include "hub/admission/host.h"
#include "hub/admission/loop_guard.h"
#include "hub/admission/queue.h"
#include "hub/admission/readings.h"
#include "hub/admission/volcano_tree.h"
#include "hub/model/queue_names.h"
#include "hub/model/records.h"
#include "hub/model/wait.h"

namespace berth::hub {

struct Preemptor;

struct QueueStatus {
  // Both are empty while the queue can admit.
  std::string inactive_reason;
  std::string inactive_message;
  int64_t pending = 0;
  int64_t reserving = 0;  // Those that are admitted too.
  int64_t admitted = 0;
  // These two have an entry for each quota of the ClusterQueue, used or not.
  Usage usage;
  Usage admitted_usage;
  Usage nominal;                           // Only for a ClusterQueue in a cohort.
  std::optional<double> share;             // Only under fair sharing.
  std::optional<Consumption> consumption;  // Only for a LocalQueue that shares by usage.
};

struct VolcanoQueueStatus {
  bool closed = false;
  std::string message;  // Why it admits nothing, if it does not.
  int64_t pending = 0;
  int64_t running = 0;
  Resources allocated;
  Resources guaranteed;
  Resources limit;
};

// What a job waits for.
struct Ticket {
  ObjectId job = 0;
  LocalKey queue;
  std::string priority_class;  // If there is one, it gives the priority, and not `demand`.
  Instant since;
  Demand demand;
  Wait obstacle;  // If it has a message, the job is pending but not in line.

  // These are for concurrent admission.
  bool holds_quota = false;
  AdmissionPtr running;               // Only a better flavor than this one's is wanted.
  std::set<std::string> not_flavors;  // It has these already, or may not ask for them.

  bool operator==(const Ticket&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Ticket& ticket) {
    const Demand& wish = ticket.demand;
    return Hash::combine(std::move(hash), ticket.queue, ticket.priority_class, wish.shape,
                         wish.priority, wish.refused_by, wish.avoids, ticket.obstacle.message,
                         ticket.running);
  }
};

// Every queue: its quota, what is charged to it, and who waits. It says which job may start next,
// and who must make way. Objects may arrive in any order; a job that names a missing one waits
// until it comes. docs/architecture.md says how a round goes.
class QueueSet {
 public:
  // For this long after a preemption, the preemptor's queue stands still and parked jobs stay
  // parked. So victims that stop promptly lead to the same decisions in whatever order they do, and
  // one that hangs holds up only its preemptor.
  static constexpr Duration kSettlingTime = 2s;

  struct Eviction {
    ObjectId job = 0;
    HoldId hold = 0;
    ObjectId preemptor = 0;
    std::string preemptors_queue;
    Ground ground = Ground::kPriority;
  };

  struct Changes {
    std::vector<ObjectKey> changed;  // The objects whose status has.
    std::vector<ObjectKey> removed;  // Those whose deletion is complete.
    std::vector<ConsumptionSaved> consumptions;
  };

  // The choices of flavors that a job in line has quota for, at its smallest size.
  struct Options {
    std::vector<Admission> admissions;
    bool others_lack_quota = false;
  };

  // Why a queue takes back quota that it gave.
  struct Recall {
    std::string reason;
    std::string message;
  };

  QueueSet(AdmissionPolicy policy, bool has_cluster)
      : policy_(std::move(policy)), checks_(has_cluster) {}

  // queue_config.cpp
  void Set(Namespace ns);
  void Set(ResourceFlavor flavor);
  void Set(ClusterQueue spec);
  void Set(const Cohort& cohort);
  void Set(const LocalQueue& spec);
  void Set(const PriorityClass& priority);
  void Set(const AdmissionCheck& check);
  void Set(MultiKueueConfig config);
  void Set(ProvisioningConfig config);
  void Set(const Topology& topology);
  // A ClusterQueue stays, admitting nothing, until nothing is charged to it. A flavor stays until
  // no ClusterQueue names it. Setting either again calls its deletion off.
  void Delete(const ObjectKey& key);

  // changes.cpp. The jobs that hold quota of a queue that has been changed since the last call.
  std::set<ObjectId> TakeJobsToReview();
  void ReviewAllJobs();
  // Must end each step, and come before any of the questions below.
  Changes TakeChanges();

  // volcano_queues.cpp. Volcano's queues share the fleet's capacity, less the others' nominal
  // quota. A change takes effect at FollowVolcanoQueues, which must not come within a round. One
  // that is deleted stays as a ClusterQueue does.
  void Set(VolcanoQueue queue);
  void SetFleetCapacity(const Resources& reported);
  void FollowVolcanoQueues();
  bool has_volcano_queues() const { return !volcano_queues_.empty(); }
  bool volcano_tree_is_stale() const { return volcano_tree_is_stale_; }
  VolcanoQueueStatus StatusOfVolcanoQueue(const std::string& name) const;
  // Itself, or the highest of its ancestors that is closed. Empty if it is open.
  std::string ClosedBy(const std::string& volcano_queue) const;

  // seating.cpp. A ticket replaces the job's earlier one.
  void Enqueue(Ticket ticket);
  void Dequeue(ObjectId job);
  void Reserve(size_t jobs) { waiters_.reserve(jobs); }
  // It has a ticket, and holds no quota.
  bool IsWaiting(ObjectId job) const;
  // It waits for its victims, or for their room to show.
  bool HasClaim(ObjectId job) const;
  bool HasWaiting(Venue venue) const { return waiting_by_venue_[static_cast<size_t>(venue)] > 0; }
  // Best first: all the queue's under concurrent admission, or those worth leaving `running` for.
  static std::vector<std::string> FlavorsToPursue(const ClusterQueue& queue,
                                                  const Admission* running);

  // holds.cpp
  HoldId Hold(AdmissionPtr admission, HoldTerms terms);
  void Update(HoldId id, HoldTerms terms);
  void Release(HoldId id);
  // The job will not wait again.
  void Forget(ObjectId job) { guard_.Forget(job); }
  void Restore(const ConsumptionSaved& saved);
  // Must begin each step.
  void PassTime(Instant now);
  std::optional<Instant> NextDeadline() const;

  // rounds.cpp. A round looks at one job of each queue in a tree where something has changed. The
  // caller must begin the evictions before the next.
  bool HasRoundDue();
  std::vector<Eviction> PlayRound(Host& host);
  // A worker or the management cluster is back: look again at the jobs that only lacked that.
  void RetryUnplaced();

  // placing.cpp
  Options OptionsOf(ObjectId job) const;

  // queue_status.cpp
  // Empty if the queues have nothing against the job.
  Wait WhyWaiting(ObjectId job, const std::function<std::string(ObjectId)>& name_of) const;
  // Nothing for a job that is not in line.
  std::optional<Position> PositionOf(ObjectId job) const;
  QueueStatus StatusOf(const ObjectKey& key) const;
  std::optional<Recall> WhyRecalled(const Admission& admission, bool admitted) const;
  // Null unless both the LocalQueue and its ClusterQueue exist.
  const ClusterQueue* ClusterQueueOf(const std::string& ns, const std::string& local_queue) const;
  const ClusterQueue* ClusterQueueOf(const WorkloadSpec& job) const {
    return ClusterQueueOf(job.queue_namespace(), job.queue);
  }
  const ClusterQueue* FindQueue(const std::string& name) const;
  const ResourceFlavor* FindFlavor(const std::string& name) const;
  std::optional<int32_t> FindPriority(const std::string& name) const;
  const Checks& checks() const { return checks_; }
  const AdmissionPolicy& policy() const { return policy_; }
  // A few lines for each queue, for the log.
  std::vector<std::string> Dump(const std::function<std::string(ObjectId)>& name_of) const;

  // survey.cpp. Each cohort comes before what is within it.
  std::vector<QueueReading> Survey(bool with_locals) const;
  // In order, of a ClusterQueue or a LocalQueue. Nothing if there is no such queue.
  std::optional<std::vector<PendingEntry>> PendingIn(const ObjectKey& queue, size_t offset,
                                                     size_t limit) const;

  // picture.cpp. These two are empty for a job that is not in line.
  QuotaPicture PictureOf(ObjectId job, size_t holdings_max) const;
  // As it would be admitted on each of its flavors, whatever the quota.
  std::vector<Admission> WaysOf(ObjectId job, size_t most) const;

  // rehearsal.cpp. Plays the turns of jobs that are in line, one after another. No job's state
  // changes: what each would get is set aside only until the rehearsal ends.
  class Rehearsal {
   public:
    explicit Rehearsal(QueueSet& queues) : queues_(queues) {}
    Rehearsal(const Rehearsal&) = delete;
    Rehearsal& operator=(const Rehearsal&) = delete;
    ~Rehearsal();

    // `host` is only asked; it is given nothing.
    Prospect Play(ObjectId job, Host& host);

   private:
    bool IsItsTurn(Queue& queue, ObjectId job) const;
    bool FindPlan(Queue& queue, Host& host);
    static std::vector<Queue*> RivalsOf(const Queue& queue);
    bool PlayRounds(const std::vector<Queue*>& players, Host& host);
    bool IsOutrun(std::vector<Queue*> players) const;
    Prospect Take(Turn& turn);

    QueueSet& queues_;
    bool any_started_ = false;
    Charges held_;
    Charges planned_;
    std::vector<Holder*> victims_;
  };

 private:
  struct Seat {
    WaitingLine* line = nullptr;
    WaitingLine::Group* group = nullptr;
    Place place;
  };

  // Tickets without their jobs and times, each with the number of waiters that share it.
  using Tickets = absl::node_hash_map<Ticket, int64_t>;

  struct Waiter {
    const Ticket& ticket() const { return shared->first; }

    Tickets::value_type* shared = nullptr;
    Local* local = nullptr;
    Queue* queue = nullptr;  // Null while it cannot join a line.
    Place place;             // It has the job and its time, in line or not.
    Few<Seat, 1> seats;      // One for each variant, but for one that has a claim.
    Holder* claim = nullptr;
  };

  // What is known of the admission that the host is being given, which saves looking it up by name.
  struct Giving {
    AdmissionPtr admission;
    Queue* queue = nullptr;
    Local* local = nullptr;
    const Charges* charges = nullptr;
  };

  struct Round {
    Host& host;
    std::vector<Queue*> turns;
    Charges set_aside;
    ObjectId set_aside_for = 0;
    std::vector<Eviction> evictions;
    std::vector<ObjectId> to_reseat;
    bool moved = false;
    bool gave = false;
  };

  // queue_config.cpp
  Queue& QueueNamed(const std::string& name);
  Local& LocalNamed(const LocalKey& key);
  void Link(Local& local, Queue* queue);
  void Reconfigure(Queue& queue);
  void ReconfigureThoseWithChecks();
  void FollowTopology(const std::string& name);
  void Refresh();
  void RefreshTrees();
  void LayOut(Queue& queue);
  std::optional<Inactivity> WhyInactive(const Queue& queue) const;
  void FinishDeleting(Queue& queue);
  void FinishDeletingFlavors();

  // changes.cpp
  void NoteChanged(Queue& queue);
  void NoteChanged(Local& local);

  // volcano_queues.cpp
  void DeleteVolcanoQueue(const std::string& name);
  void ForgetVolcanoQueue(const std::string& name);
  void NoteChangedWithAncestors(std::string name, std::vector<ObjectKey>& changed) const;
  const std::optional<FairSharing>& FairSharingOf(const Queue& queue) const;

  // seating.cpp
  Wait WhyOutOfLine(const Waiter& waiter) const;
  WaitingLine::WorkOut WorkOutFor(const Queue& queue) const;
  void GiveTicket(Waiter& waiter, Ticket ticket, Instant since);
  void TakeTicket(Waiter& waiter);
  void Unseat(Waiter& waiter);
  void TakeSeats(Waiter& waiter);
  void Reseat(Waiter& waiter);
  void ReseatAllOf(Local& local);
  void ReseatNamespace(const std::string& ns);
  void ReseatPriorityClass(const std::string& name);

  // holds.cpp
  Holder& NewHolder(AdmissionPtr admission, HoldTerms terms);
  void WorkOutCharges(Holder& holder);
  void Book(Holder& holder, int64_t sign);
  void BringUsageUpToDate(Local& local);
  bool admission_is_blocked() const;

  // survey.cpp
  size_t Read(const QuotaNode& node, bool with_locals, std::vector<QueueReading>& readings,
              const QueueReading* above) const;

  // rounds.cpp
  static void SetAside(const Plan& plan, Charges& set_aside);
  void Wake(Queue& queue);
  void WakeAll(Tree& tree);
  static void Reopen(Queue& queue);
  void ChooseTurns(Tree& tree, Round& round) const;
  static bool MayPreempt(const Queue& queue);
  void PlanTurn(Queue& queue, const Round& round);
  std::function<bool(ObjectId)> MayEvictFor(Queue& queue, Host& host);
  void Decide(Queue& queue, Round& round);
  void PassOver(Queue& queue, bool outrun, Round& round);
  void PassOverUnplaced(Queue& queue, Host::Room room, Round& round);
  void Give(Queue& queue, AdmissionPtr admission, const Charges& charges, ObjectId job,
            bool preempted_for, Round& round);
  AdmissionPtr AdmissionFor(const Queue& queue, const WaitingLine::Group& group, ObjectId job,
                            const Plan& plan) const;
  void NoteLackOfWorker(Queue& queue);
  void Conclude(Tree& tree, const Round& round);
  bool FinishSettling(Tree& tree) const;
  static bool ReopenForSecondLook(Tree& tree);

  // placing.cpp
  Host::Request RequestFor(Queue& queue, const Plan& plan) const;
  Host::Room FitToRoom(Queue& queue, Host& host);
  Host::Room FitAnyPlan(const Preemptor& who, Host& host);
  Host::Room TryEach(Queue& queue, const std::vector<Plan>& plans, size_t returns_to,
                     Host& host) const;
  bool MakeRoom(const Preemptor& who, std::vector<Plan>& plans, Host& host);
  bool ClearAWorker(const Preemptor& who, std::vector<Plan>& plans, Host& host);
  bool ShrinkToRoom(const Preemptor& who, const std::vector<Plan>& plans, Host& host) const;

  // claims.cpp
  bool CanStillPreempt(Queue& queue, const Round& round);
  bool HasVariantThatFits(Queue& queue, Host& host);
  void MakeClaim(Queue& queue, Round& round);
  void EndClaim(Holder& claim);
  bool FitsBesideItsVictims(const Holder& claim) const;
  bool IsStillValid(const Holder& claim) const;
  void Freshen(Holder& claim);
  bool WaitsForRoom(Holder& claim);
  void HonourClaims(Tree& tree, Round& round);
  static bool IsHeldUp(const Queue& queue, const Place& next);

  AdmissionPolicy policy_;
  Instant now_;
  std::map<std::string, ResourceFlavor> flavors_;
  std::set<std::string> terminating_flavors_;
  std::map<std::string, Levels> topologies_;
  Checks checks_;
  Cohorts cohorts_;
  std::map<std::string, Labels> namespaces_;
  std::map<std::string, int32_t> priorities_;
  std::map<std::string, Queue> queues_;
  absl::node_hash_map<LocalKey, Local> locals_;  // Never iterated.
  std::map<LocalKey, Local*> locals_in_order_;
  std::set<std::string> reconfigured_;
  std::set<std::string> to_review_;
  bool any_ever_stopped_ = false;

  VolcanoQueues volcano_queues_;
  std::set<std::string> leaving_volcano_queues_;
  Resources fleet_capacity_;
  Resources volcano_capacity_;
  VolcanoTree volcano_tree_;
  bool volcano_tree_is_stale_ = false;

  absl::node_hash_map<ObjectId, Waiter> waiters_;  // Never iterated.
  Tickets tickets_;                                // Likewise.
  std::map<std::string, std::set<ObjectId>> waiters_by_priority_class_;
  std::array<size_t, kVenueNames.names.size()> waiting_by_venue_{};

  absl::node_hash_map<HoldId, Holder> holders_;  // Never iterated.
  HoldId last_hold_ = 0;
  Giving giving_;
  std::map<HoldId, ObjectId> not_ready_;  // Only if they block admission.
  std::deque<std::pair<Instant, HoldId>> fresh_claims_;
  std::optional<Instant> next_sample_;
  LoopGuard guard_;

  std::deque<std::shared_ptr<Tree>> due_;
  std::vector<std::string> lacking_worker_;
  std::vector<Queue*> changed_queues_;
  std::vector<Local*> changed_locals_;
  std::vector<ObjectKey> removed_;
};

}  // namespace berth::hub
