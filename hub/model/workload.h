#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/enum_names.h"
#include "common/base/time.h"
#include "common/protocol/attempt.h"
#include "hub/model/admission.h"
#include "hub/model/objects.h"
#include "hub/model/shape.h"
#include "hub/model/sparse.h"

// A job as the core knows it. docs/architecture.md draws the states of an attempt.
namespace berth::hub {

// Where a job runs. It is fixed when the job is created.
enum class Venue : uint8_t {
  kWorker,
  kHome,     // A direct job, which an agent inside the hub creates in the management cluster.
  kInPlace,  // It is in the management cluster already, and is only let start there.
};
inline constexpr auto kVenueNames = NamesOf<Venue>("Worker", "Home", "InPlace");

// The management cluster as a worker, for Venue::kHome. No user's worker can have this name.
inline constexpr std::string_view kHomeWorker = "management_cluster";

// What the user asked for. The manifest itself stays in the ledger. A million of these may wait, so
// the small members lie together.
struct WorkloadSpec {
  ObjectId id = 0;
  std::string uid;
  Door door = Door::kDirect;
  Venue venue = Venue::kWorker;
  Kind kind = Kind::kJob;  // Unless it is bare.
  ObjectRef object;
  std::string queue;
  std::string priority_class;  // A WorkloadPriorityClass. If there is one, it gives the priority.
  int32_t priority = 0;
  // The management cluster has given `priority`, and `priority_class` only says from what.
  bool priority_is_fixed = false;
  bool in_volcano_queue = false;  // Otherwise `queue` is a LocalQueue.
  bool ends_if_evicted = false;   // By preemption or a drain. It is then not queued again.
  // They go with its objects on the worker, so those stay as long as it does.
  bool owns_volumes = false;
  ShapePtr shape;
  std::optional<Duration> ttl_after_finished;
  std::optional<Duration> max_execution_time;  // Over all its attempts.
  bool active = true;                          // Otherwise it is evicted, and does not wait.
  std::optional<LossPolicy> on_worker_lost;    // Otherwise its queue's.
  // Why it cannot be admitted, whatever the quota. It evicts nothing.
  Sparse<std::string> obstacle;
  Instant created_at;
  Sparse<std::vector<Reference>> references;  // Those that could be copied to its worker.
  // Jobs of its namespace that must succeed first. Each is NAME, or KIND/NAME.
  Sparse<std::vector<std::string>> after;

  // Empty unless the hub's own WorkloadPriorityClass decides its priority.
  std::string class_to_follow() const { return priority_is_fixed ? "" : priority_class; }
  bool is_bare() const { return object.kind == "Workload"; }
  ObjectKey key() const;
  std::string queue_namespace() const { return in_volcano_queue ? "" : object.ns; }
  bool SameAs(const WorkloadSpec& other) const;
};

enum class AttemptState {
  kReserved,    // Waiting to be recorded on its object in the management cluster.
  kDispatched,  // Ordered, and not yet seen on the worker.
  kRunning,     // Seen on the worker, with pods that may run.
  kKept,        // Finished. The object stays for a while, for its logs.
  kStopping,    // To be removed, with pods that may still run.
  kRemoving,    // To be removed, after its pods have ended.
  kAbandoned,   // To be removed if its lost worker returns.
  kGone,
};
inline constexpr auto kAttemptStateNames = NamesOf<AttemptState>(
    "Reserved", "Dispatched", "Running", "Kept", "Stopping", "Removing", "Abandoned", "Gone");

// It has been let start, and has neither ended nor been told to stop.
constexpr bool IsUnderWay(AttemptState state) {
  return state == AttemptState::kDispatched || state == AttemptState::kRunning;
}

constexpr bool HoldsQuota(AttemptState state) {
  return state == AttemptState::kReserved || IsUnderWay(state) || state == AttemptState::kStopping;
}

// Only such an attempt's reports can change its job. A job has at most one.
constexpr bool IsWanted(AttemptState state) {
  return state == AttemptState::kReserved || IsUnderWay(state) || state == AttemptState::kKept;
}

// Whether all its pods are ready, or have succeeded. Named as Kueue's reasons for PodsReady.
enum class Readiness { kStarting, kStarted, kRecovering, kRecovered };
inline constexpr auto kReadinessNames =
    NamesOf<Readiness>("WaitForStart", "Started", "WaitForRecovery", "Recovered");

constexpr bool IsReady(Readiness readiness) {
  return readiness == Readiness::kStarted || readiness == Readiness::kRecovered;
}

constexpr Readiness NextReadiness(Readiness was, bool ready) {
  using enum Readiness;
  if (IsReady(was) == ready) return was;
  return !ready ? kRecovering : was == kStarting ? kStarted : kRecovered;
}

// One try at running a job on one worker.
struct Attempt {
  int32_t number = 0;
  std::string worker;  // Empty for one in place.
  AttemptState state = AttemptState::kDispatched;
  AdmissionPtr admission;
  Instant started_at;
  std::optional<Instant> ended_at;  // When it gave its quota back.
  std::string note;                 // The worker's latest warning, or why it was stopped.
  Readiness readiness = Readiness::kStarting;
  Instant unready_since;
  // For each pod set, how many are still charged. Empty until it gives any back.
  std::vector<int32_t> pods_charged;
  size_t status_digest = 0;  // Of the status last mirrored from it.
  std::string status;        // That status, if it is to be mirrored on to the management cluster.

  std::optional<Instant> unschedulable_since;  // As far as this process knows.
  std::optional<Instant> told_to_go_at;        // Likewise.
  bool adopted = false;                        // From the management cluster, by this process.
  HoldId hold = 0;

  bool in_place() const { return worker.empty(); }
  // Whose nodes it is on.
  std::string_view place() const { return in_place() ? kHomeWorker : worker; }
};

inline size_t DigestOfStatus(std::string_view status) {
  return std::hash<std::string_view>()(status);
}

// In Kueue's terms.
struct EvictionReason {
  std::string reason;
  std::string cause;

  auto operator<=>(const EvictionReason&) const = default;
};

struct Evictions {
  EvictionReason last;
  std::string message;  // About the last.
  std::map<EvictionReason, int32_t> counts;
  int32_t requeues = 0;               // After its pods were not ready in time.
  std::optional<Instant> requeue_at;  // It stands aside until then.
  std::optional<Instant> ranked_at;   // It has its place in line as of then, not of its creation.
  std::vector<std::string> left;      // Workers that it had to leave, and so tries last, in order.
  // Workers that it keeps away from for now, each with the objects that it lacked.
  std::map<std::string, std::string> lacking;
  std::optional<Instant> lacking_until;
};

inline constexpr std::string_view kDependencyFailed = "DependencyFailed";

// What has become of a job.
struct Progress {
  int32_t attempts_made = 0;
  int32_t succeeded = 0;                        // The highest of any attempt.
  std::map<std::string, std::string> refusals;  // Each worker's own words.
  Outcome outcome = Outcome::kNone;
  std::optional<Instant> finished_at;
  std::string failure;  // Set if the hub, not a worker's Job controller, ended it.
  std::optional<Instant> deleting_since;
  std::optional<Instant> deleted_at;  // Users no longer see it.

  Duration ran_for{};                          // In attempts that are over.
  bool deactivated = false;                    // By the hub, for the last eviction's reason.
  std::shared_ptr<const Evictions> evictions;  // Null until the first.
  std::vector<Variant> variants;
  std::string failure_reason;         // Beside `failure`, as a condition's reason.
  std::vector<std::string> followed;  // Those of the spec's `after` that have succeeded.

  const Variant* FindVariant(std::string_view flavor) const;  // Null if it is not on record.
  bool has_reservation() const;
  bool finished() const { return outcome != Outcome::kNone; }

  bool operator==(const Progress&) const = default;
};

struct Workload {
  WorkloadSpec spec;
  Sparse<Progress> progress;
  std::vector<Attempt> attempts;  // Those not yet gone, oldest first.

  std::span<Variant> EditVariants() {
    return progress->variants.empty() ? std::span<Variant>() : progress.Edit().variants;
  }

  // Null if there is none. A job has at most one of either.
  const Attempt* wanted() const;
  const Attempt* charged() const;
  // The variant has a reservation, or is the one that runs. Only then do its checks decide
  // anything.
  bool HoldsQuotaBy(const Variant& variant) const;
  // MultiKueue sent it to a worker before the hub took over. No agent knows it, so the hub hears of
  // it as it does of one in place.
  bool IsMultiKueues(const Attempt& attempt) const {
    return attempt.in_place() && spec.venue == Venue::kWorker;
  }
};

// Where a job stands, in one word.
enum class JobState {
  kPending,
  kSuspended,
  kChecking,
  kReserved,
  kDispatched,
  kRunning,
  kStopping,
  kComplete,
  kFailed,
  kTerminating,
  kDeleted,
};
inline constexpr auto kJobStateNames =
    NamesOf<JobState>("Pending", "Suspended", "Checking", "Reserved", "Dispatched", "Running",
                      "Stopping", "Complete", "Failed", "Terminating", "Deleted");

// `latest` may be null. `active` is as its spec has it.
JobState StateOf(const Progress& progress, const Attempt* latest, bool active);
inline JobState StateOf(const Workload& job) {
  return StateOf(*job.progress, job.charged(), job.spec.active);
}

// A job that this hub once sent to a worker, and that its ledger does not know: the ledger was
// lost, or restored from before it. It is charged while it runs, and is never removed.
struct Stray {
  std::string worker;
  AttemptId id;
  ObjectRef object;
  AdmissionPtr admission;
  bool holds_quota = true;
  HoldId hold = 0;
};

}  // namespace berth::hub
