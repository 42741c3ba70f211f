#pragma once

#include "hub/model/workload.h"

namespace berth::hub {

// A step in a job's life, for the metrics. Nothing is decided by it, and it is not stored.
struct Milestone {
  // Each says what `took` is the time since.
  enum class What {
    kQuotaReserved,  // It was queued.
    kChecksPassed,   // It was given quota.
    kAdmitted,       // It was queued.
    kCreated,        // It was sent to `party`, a worker.
    kReady,          // It was queued.
    kStarted,        // It was admitted. This comes with kReady.
    kEvicted,
    kPreempted,  // For a job of `party`, a ClusterQueue.
    kStopped,    // It was evicted. It has now given its quota back.
    kFinished,   // Not since, but the time that it ran for in all.
    kRemoved,    // The hub ordered `party`, a worker, to remove it.
  };

  What what = What::kAdmitted;
  ObjectId job = 0;
  AdmissionPtr admission;  // Null for a job that has no quota.
  Duration took{};
  std::string party;
  EvictionReason reason;
  bool is_first = false;  // Of its evictions for that reason.
};

}  // namespace berth::hub
