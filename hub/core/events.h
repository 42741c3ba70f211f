#pragma once

#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "hub/core/milestone.h"
#include "hub/model/records.h"
#include "hub/placement/worker_pool.h"

// What goes into the core, and what comes out.
namespace berth::hub {

struct ConfigSet {
  ConfigObject object;
};

// Of an object that exists. A worker stays until its objects are seen gone; with `force` they are
// forgotten instead.
struct ConfigDeleted {
  ObjectKey key;
  bool force = false;
};

// A new job, or a new spec for a known one. An admitted job whose queue or number of pods changes
// is evicted.
struct JobSubmitted {
  WorkloadSpec spec;
};

struct JobDeleted {
  ObjectId job = 0;
  // Its name is free already, though its attempts have yet to be cleared away.
  bool at_once = false;
};

// These three come from the ledger, at start, after the workers. The first is for one that has
// joined.
struct WorkerRestored {
  std::string worker;
};

struct JobRestored {
  Workload workload;
};

struct StrayRestored {
  Stray stray;
};

// After them, if the ledger has missed some of the hub's history. Its direct jobs may since have
// run on any worker, so none starts before all have said what they hold.
struct LedgerOutdated {};

struct Observation {
  Report report;
  // From the report's receipt, if the hub signed it for this worker and attempt. It is needed only
  // for an attempt that the core does not have.
  AdmissionPtr vouched;
};

// The worker is ready, and these are all the attempts that it has.
struct WorkerSynced {
  std::string worker;
  uint64_t epoch = 0;
  std::string agent_version;
  std::vector<Observation> inventory;
};

struct WorkerReported {
  std::string worker;
  std::vector<Observation> observations;
};

struct CapacityChanged {
  std::string worker;
  CapacityReport report;
};

// Also says that a worker has joined, and has yet to connect.
struct WorkerOutOfReach {
  std::string worker;
  Reach reach = Reach::kDisconnected;
  std::string message;
  std::optional<Instant> last_contact;
};

// An operator vouches that the job does not run on its worker, which is out of reach.
struct JobReleased {
  ObjectId job = 0;
  std::string by;
};

// An outside controller's word on one reservation. It is void once the variant has had another.
struct CheckAnswered {
  ObjectId job = 0;
  std::string flavor;
  int32_t round = 0;
  CheckState check;
};

// From the ledger, or from a LocalQueue's status. It is ignored if the core has a record already.
struct ConsumptionRestored {
  ConsumptionSaved saved;
};

// The rest come from the management cluster, and may be repeated.

// A hub that has a cluster decides nothing until it has first been in reach, and nothing about the
// cluster's jobs while it is not.
struct ClusterReach {
  bool in_reach = false;
};

// The job's object now records this reserved attempt, so it may start.
struct AttemptRecorded {
  ObjectId job = 0;
  int32_t number = 0;
};

// The job's object records this attempt. It is adopted if it is later than any that the core knows.
// One that is kGone only uses its number up.
struct AttemptFound {
  ObjectId job = 0;
  Attempt attempt;
  Duration ran_before{};
};

// No pod of this attempt in place is left.
struct AttemptVacated {
  ObjectId job = 0;
  int32_t number = 0;
};

// The status of a job that runs in place, or of any whose object shows that it has finished.
struct StatusSeen {
  ObjectId job = 0;
  Outcome outcome = Outcome::kNone;
  int32_t succeeded = 0;
  std::string status;
  PodTally pods;
};

// With no reason, an attempt that never started is only called off.
struct JobEvicted {
  ObjectId job = 0;
  EvictionReason reason;
  std::string message;
};

// A new job takes over the quota that its prebuilt Workload has given up in the same step.
struct QuotaInherited {
  ObjectId job = 0;
  AdmissionPtr admission;
};

// What a Workload's status says that others write, or that a hub without its ledger has forgotten.
struct WorkloadSeen {
  ObjectId job = 0;
  Evictions evictions;  // While these trail the core's, the rest is from before the last eviction.
  std::vector<CheckState> checks;
  AdmissionPtr reservation;        // If it has quota, and is neither admitted nor evicted.
  std::optional<bool> pods_ready;  // Only a bare one's owner says so.
};

using Event =
    std::variant<ConfigSet, ConfigDeleted, JobSubmitted, JobDeleted, WorkerRestored, JobRestored,
                 StrayRestored, WorkerSynced, WorkerReported, WorkerOutOfReach, ClusterReach,
                 AttemptRecorded, AttemptFound, AttemptVacated, StatusSeen, JobEvicted,
                 QuotaInherited, WorkloadSeen, CheckAnswered, ConsumptionRestored, CapacityChanged,
                 JobReleased, LedgerOutdated>;

// An order, still without its manifest and receipt. It is void once the worker's epoch has passed.
struct Dispatch {
  std::string worker;
  uint64_t epoch = 0;
  Order order;
  // For an order to run.
  ObjectId job = 0;
  AdmissionPtr admission;
  std::shared_ptr<const ProvisioningConfig> provisioning;  // If it is for a ProvisioningRequest.
  // The companions that the ledger has. The engine fills it in.
  std::map<Reference, ObjectId> stored;
};

// What one step asks of its caller: store the first three, and only then send `dispatches`.
struct Effects {
  std::vector<Record> records;
  std::set<ObjectKey> changed;      // Queues and workers whose status differs now.
  std::vector<ObjectKey> removed;   // Objects whose deletion is complete, unless it was at once.
  std::vector<ObjectKey> expiring;  // Jobs whose deletion the core has begun by itself.
  std::vector<Dispatch> dispatches;
  std::set<ObjectId> cluster_jobs;    // Those that have changed.
  std::vector<std::string> warnings;  // For the operator's log.
  std::optional<Instant> wake_at;     // When to step again if no event comes first.
  std::vector<Milestone> milestones;
};

}  // namespace berth::hub
