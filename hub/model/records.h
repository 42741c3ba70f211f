#pragma once

#include <string>
#include <variant>

#include "hub/model/workload.h"

// The facts that the core asks to have stored.
namespace berth::hub {

// How long a deleted job is remembered. In that time a watch can still resume past its deletion,
// and an object whose create landed late is known for what it is, and removed.
inline constexpr Duration kDeletedKeptFor = 10min;

struct ProgressSaved {
  ObjectId job = 0;
  Progress progress;
};

// Also records the attempt's object, from before it is created until the attempt is gone.
struct AttemptSaved {
  ObjectId job = 0;
  Attempt attempt;
  ObjectRef object;
};

struct StatusMirrored {
  ObjectId job = 0;
  int32_t attempt = 0;
  std::string status;
};

struct HistoryEntry {
  ObjectId job = 0;
  Instant at;
  bool warning = false;
  std::string reason;
  std::string message;
};

struct JobForgotten {
  ObjectId job = 0;
};

struct StraySaved {
  Stray stray;
};

struct StrayDropped {
  std::string worker;
  AttemptId id;
};

// With no amounts, it is forgotten.
struct ConsumptionSaved {
  std::string ns;
  std::string local_queue;
  Consumption consumption;
};

// Pods that have given their quota back, and how long they had it.
struct UsageMetered {
  std::string ns;  // The job's. An admission by one of Volcano's queues has none.
  AdmissionPtr admission;
  std::vector<int32_t> pods;  // For each pod set; empty for all.
  Instant from;
  Instant to;
};

using Record = std::variant<ProgressSaved, AttemptSaved, StatusMirrored, HistoryEntry, JobForgotten,
                            StraySaved, StrayDropped, ConsumptionSaved, UsageMetered>;

}  // namespace berth::hub
