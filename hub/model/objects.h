#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/base/enum_names.h"
#include "common/base/selector.h"
#include "common/base/time.h"
#include "hub/model/resources.h"
#include "hub/model/scheduling.h"
#include "hub/model/topology.h"
#include "hub/model/worker.h"

// What an operator configures, reduced to what decisions depend on.
namespace berth::hub {

enum class Kind {
  kJob,
  kNamespace,
  kResourceFlavor,
  kClusterQueue,
  kLocalQueue,
  kPriorityClass,
  kWorker,
  kCohort,
  kAdmissionCheck,
  kMultiKueueConfig,
  kMultiKueueCluster,
  kWorkload,  // A bare one. A Job's Workload is only a view of that Job.
  kTopology,
  kProvisioningConfig,
  kConfigMap,
  kClaimTemplate,
  kVolcanoQueue,
  kJobTemplate,
  kJobFlow,
  kJobSet,
  kVolcanoJob,  // The other kinds of job follow, unnamed, in the order of their descriptions.
};

constexpr bool IsJob(Kind kind) { return kind == Kind::kJob || kind >= Kind::kJobSet; }

constexpr bool IsVolcanos(Kind kind) {
  return kind == Kind::kVolcanoJob || (kind >= Kind::kVolcanoQueue && kind <= Kind::kJobFlow);
}

// True for the kinds that wait in a queue. The rest are configuration.
constexpr bool IsQueued(Kind kind) { return IsJob(kind) || kind == Kind::kWorkload; }

struct ObjectKey {
  Kind kind = Kind::kJob;
  std::string ns;  // Empty for a kind that has no namespace.
  std::string name;

  auto operator<=>(const ObjectKey&) const = default;
};

// Numbers objects of every kind in the order of their creation. It is never used again.
using ObjectId = int64_t;

struct Namespace {
  std::string name;
  Labels labels;
};

struct ResourceFlavor {
  std::string name;
  Labels node_labels;
  std::vector<Taint> node_taints;
  std::vector<Toleration> tolerations;
  WorkerLimit workers;
  std::string topology;  // Empty for none.
  Levels levels;         // That Topology's, which the queues fill in.
};

struct FlavorQuota {
  std::string flavor;
  Resources nominal;  // One entry for each resource of its group.
  // A resource that is absent from one of these has no such limit.
  Resources borrowing_limits;
  Resources lending_limits;

  bool operator==(const FlavorQuota&) const = default;
};

// Resources that a pod set takes from a single flavor.
struct ResourceGroup {
  std::vector<std::string> resources;
  std::vector<FlavorQuota> flavors;  // In order of preference.

  bool operator==(const ResourceGroup&) const = default;
};

enum class QueueingStrategy { kBestEffortFifo, kStrictFifo };

struct CheckRule {
  std::string check;
  std::vector<std::string> flavors;  // Empty for all.
};

enum class StopPolicy { kNone, kHold, kHoldAndDrain };

// Whom a job may preempt, by their priority beside its own.
enum class Preemptible { kNever, kLowerPriority, kLowerOrNewerEqualPriority, kAny };

struct Preemption {
  Preemptible within_queue = Preemptible::kNever;
  Preemptible within_cohort = Preemptible::kNever;
  // If set, it may preempt in the cohort even so as to borrow: lower priorities, up to this one.
  std::optional<int32_t> to_borrow_up_to;
};

// When the search for a flavor goes on past one that would do.
struct Fungibility {
  bool passes_borrowing = false;
  bool passes_preempting = true;
  bool would_rather_preempt = false;  // Than borrow.
};

// Whether a job pursues its flavors side by side, and whether it then moves to a better one.
enum class Concurrency { kNone, kTryPreferredFlavors, kRetainFirstAdmission };

struct ClusterQueue {
  std::string name;
  std::vector<ResourceGroup> groups;
  QueueingStrategy strategy = QueueingStrategy::kBestEffortFifo;
  std::optional<Selector> namespace_selector;  // As in Kueue, none admits no namespace.
  std::vector<CheckRule> checks;
  std::string cohort;  // Empty for none.
  double weight = 1;
  Preemption preemption;
  Fungibility fungibility;
  StopPolicy stop = StopPolicy::kNone;
  bool shares_by_usage = false;                  // Among its LocalQueues.
  Concurrency concurrency = Concurrency::kNone;  // Any other needs exactly one group.
  std::string last_flavor_to_move_to;            // Empty for any.
  WorkerLimit workers;
  LossPolicy on_worker_lost = LossPolicy::kRequeue;

  // These are only for one that stands for a VolcanoQueue.
  int32_t rank = 0;  // Among the children of its cohort, a higher one goes first.
  bool reclaimable = true;
  std::string held_because;  // If it admits nothing. It follows the queue's name.
};

struct Cohort {
  std::string name;
  std::string parent;  // Empty for none.
  std::vector<ResourceGroup> groups;
  double weight = 1;
  int32_t rank = 0;

  bool operator==(const Cohort&) const = default;
};

// docs/volcano.md says what each field does.
struct VolcanoQueue {
  std::string name;
  std::string parent;  // Empty only for the root.
  Resources guarantee;
  Resources deserved;
  Resources capability;  // A resource that is absent has no such limit.
  int32_t weight = 1;
  int32_t priority = 0;
  bool reclaimable = true;
  bool closed = false;
  QueueingStrategy strategy = QueueingStrategy::kBestEffortFifo;
  WorkerLimit workers;
  LossPolicy on_worker_lost = LossPolicy::kRequeue;
};

struct LocalQueue {
  std::string ns;
  std::string name;
  std::string cluster_queue;
  StopPolicy stop = StopPolicy::kNone;
  double weight = 1;
};

struct PriorityClass {
  std::string name;
  int32_t value = 0;
};

// One of MultiKueue's sends a queue's jobs to the workers of a MultiKueueConfig. Any other is
// answered for each job: by a controller outside the hub, or by a ProvisioningRequest.
struct AdmissionCheck {
  std::string name;
  std::string config;  // Empty if it names none.
  bool outside = false;
  std::optional<bool> active;  // As the outside controller has said, if it has.
  bool provisions = false;
};

struct ProvisioningConfig {
  enum class Merging { kNone, kIdenticalTemplates, kIdenticalNeeds };

  std::string name;
  std::string class_name;
  Labels parameters;
  std::vector<std::string> managed_resources;  // Empty for all.
  int32_t retries_max = 3;
  Duration backoff_base = 60s;
  Duration backoff_max = 30min;
  Labels selectors_from_details;  // For each key of the pods' node selector, the request's detail.
  Merging merging = Merging::kNone;

  // Are pods with these requests to be in the request?
  bool Manages(const Resources& requests) const {
    return managed_resources.empty() ||
           std::ranges::any_of(managed_resources,
                               [&](const std::string& one) { return requests.contains(one); });
  }
};

struct MultiKueueConfig {
  std::string name;
  std::vector<std::string> workers;  // Best first.
};

// A ResourceClaimTemplate: the devices that each pod which names it gets.
struct ClaimTemplate {
  std::string ns;
  std::string name;
  std::map<std::string, int64_t> devices;  // By DeviceClass.
  std::string fault;                       // Why they cannot be counted, if they cannot.
};

// An object of a kind that no decision depends on.
struct Inert {
  std::string name;
};

using ConfigObject = std::variant<Namespace, ResourceFlavor, ClusterQueue, LocalQueue,
                                  PriorityClass, Worker, Cohort, AdmissionCheck, MultiKueueConfig,
                                  Topology, ProvisioningConfig, ClaimTemplate, VolcanoQueue, Inert>;

}  // namespace berth::hub
