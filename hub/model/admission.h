#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/enum_names.h"
#include "common/base/selector.h"
#include "common/base/time.h"
#include "common/protocol/attempt.h"
#include "hub/model/resources.h"
#include "hub/model/scheduling.h"
#include "hub/model/topology.h"

// The quota that a job is granted, and the checks that stand between that and its start.
namespace berth::hub {

struct PodSetAssignment {
  std::string name;
  int32_t count = 0;
  // What its flavors and checks add to the pods. Copied, so that editing a flavor changes no
  // admitted job.
  Labels node_labels;
  std::vector<Toleration> tolerations;

  std::map<std::string, std::string> flavors;  // By resource.
  Resources usage;                             // Of all its pods, for each resource in `flavors`.
  bool shrunk = false;                         // The job would run more pods than `count`.
  Labels pod_labels;
  Labels pod_annotations;
  std::set<std::string> not_nodes;  // They were kept for another job as this one was placed.
  Levels levels;                    // Of its flavor's Topology, if it has one.
  std::vector<Domain> domains;      // Where it is pinned, once it has been placed. All are as deep.
  NodeAmounts devices;              // Of one pod.

  bool operator==(const PodSetAssignment&) const = default;
};

struct Admission {
  std::string cluster_queue;
  std::string ns;
  std::string local_queue;
  std::vector<PodSetAssignment> pod_sets;
  Usage usage;  // The sum of the pod sets'.
  Door door = Door::kDirect;
  int32_t priority = 0;    // It stands if the job's WorkloadPriorityClass is deleted.
  std::string variant;     // The flavor of the Variant that it was granted to.
  int32_t round = 0;       // That Variant's, if it had checks to pass.
  std::string provider;    // The worker where its ProvisioningRequests are made, if it has any.
  Duration fence_after{};  // Zero unless its agent is to stop it on losing the hub.

  void SumUsage();
  // Of so many pods of each pod set. One that is left out counts in full.
  Usage UsageOf(const std::vector<int32_t>& counts) const;
  int64_t pods() const;
  bool has_topology() const;
  bool operator==(const Admission&) const = default;
};

using AdmissionPtr = std::shared_ptr<const Admission>;

// Names one charge to a queue, within one run of the hub. 0 is none.
using HoldId = uint64_t;

// What a check adds to one set of pods.
struct PodSetUpdate {
  std::string pod_set;
  Labels labels;
  Labels annotations;
  Labels node_selector;
  std::vector<Toleration> tolerations;

  bool operator==(const PodSetUpdate&) const = default;
};

enum class CheckVerdict { kPending, kReady, kRetry, kRejected };
inline constexpr auto kVerdictNames =
    NamesOf<CheckVerdict>("Pending", "Ready", "Retry", "Rejected");

// What an outside controller says of one job.
struct CheckState {
  std::string name;
  CheckVerdict verdict = CheckVerdict::kPending;
  std::string message;
  Duration retry_after{};
  std::vector<PodSetUpdate> updates;
  int32_t retries = 0;  // The hub counts these.

  bool operator==(const CheckState&) const = default;
};

// One way in which a job pursues admission. Under concurrent admission it has one for each flavor,
// and otherwise a single one. It is on record only once it has checks, or has to hold quota without
// running.
struct Variant {
  std::string flavor;        // Empty for the single one.
  int32_t round = 0;         // Counts its reservations.
  AdmissionPtr reservation;  // Null before it has quota, and once an attempt has taken that over.
  Instant reserved_at;
  bool preempted_for = false;  // Others were evicted for this reservation.
  std::vector<CheckState> checks;
  // These two are for a flavor's. The single one's verdicts fall on the job as a whole.
  std::optional<Instant> retry_at;
  bool rejected = false;
  HoldId hold = 0;

  // Null if no check has that verdict.
  const CheckState* FindCheck(CheckVerdict verdict) const;
  bool cleared() const;  // It has a reservation, and every check is Ready.

  bool operator==(const Variant&) const = default;
};

// A LocalQueue's use of each resource, averaged with a weight that halves as it ages.
struct Consumption {
  std::map<std::string, double> amounts;
  Instant at;
};

}  // namespace berth::hub
