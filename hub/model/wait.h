#pragma once

#include <string>

#include "common/base/enum_names.h"

namespace berth::hub {

// Why a job has not been admitted.
struct Wait {
  // Named as Kueue's reasons for the condition QuotaReserved, but for kNoWorker.
  enum class Cause {
    kNone,
    kNoMatchingFlavor,
    kExceedsMaxQuota,
    kWaitingForQuota,
    kMisconfigured,
    kDeactivated,
    kNoWorker,
    kSuspended,
    kWaitingForVictims,
    kWaitingForPodsReady,
    kBackingOff,
  };

  Cause cause = Cause::kNone;
  std::string message;

  bool operator==(const Wait&) const = default;
};

// How many jobs are in line before it.
struct Position {
  size_t in_local_queue = 0;
  size_t in_cluster_queue = 0;

  bool operator==(const Position&) const = default;
};

inline constexpr auto kWaitCauseNames = NamesOf<Wait::Cause>(
    "PendingEvaluation", "NoMatchingFlavor", "ExceedsMaxQuota", "WaitingForQuota", "Misconfigured",
    "Deactivated", "WaitingForWorker", "Suspended", "WaitingForPreemptedWorkloads",
    "WaitingForPodsReady", "PendingEvaluation");

}  // namespace berth::hub
