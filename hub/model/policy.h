#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/time.h"
#include "hub/model/resources.h"

// The settings that bear on who is admitted. docs/admission.md explains each.
namespace berth::hub {

// How a pod's requests become what its queue is charged.
struct ResourceRules {
  struct Transformation {
    bool replaces = false;
    std::string multiply_by;  // Another of the pod's requests; empty for none.
    Resources outputs;        // For each unit of the input. These may be negative.
  };

  std::vector<std::string> excluded_prefixes;
  std::map<std::string, Transformation> transformations;  // By input.
  std::map<std::string, std::string> device_classes;      // The resource that each one counts as.
  bool ignores_undeclared = false;  // A resource that the queue has no quota for is then free.
};

// A queue may preempt another if its share, with the new job, is...
struct FairSharing {
  bool at_most_final_share = true;  // ...at most the other's without the victim;
  bool below_initial_share = true;  // ...or, failing that, below the other's with it.
};

// Among the LocalQueues of one ClusterQueue.
struct SharingByUsage {
  Duration half_life{};
  Duration sampling_interval = 5min;
  std::map<std::string, double> weights;  // By resource; 1 for one that is absent.
};

struct WaitForPodsReady {
  Duration timeout = 30min;
  std::optional<Duration> recovery_timeout = 30min;
  bool blocks_admission = false;
  bool loses_place = true;  // A job that timed out ranks as of its eviction.
  Duration backoff_base = 60s;
  Duration backoff_max = 1h;
  std::optional<int32_t> requeues_max;
};

struct AdmissionPolicy {
  ResourceRules resources;
  std::optional<FairSharing> fair_sharing;
  std::optional<SharingByUsage> sharing_by_usage;
  std::optional<WaitForPodsReady> pods_ready;
  bool cohorts_sort_by_priority = true;
};

}  // namespace berth::hub
