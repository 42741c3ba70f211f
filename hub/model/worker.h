#pragma once

#include <compare>
#include <optional>
#include <set>
#include <string>

#include "common/base/enum_names.h"
#include "common/base/selector.h"
#include "hub/model/resources.h"

namespace berth::hub {

// What makes a worker one, and so who runs its agent: the hub does, for all but the first.
enum class WorkerSource { kAgent, kFile, kMultiKueueCluster };
inline constexpr auto kWorkerSourceNames =
    NamesOf<WorkerSource>("Agent", "KubeconfigFile", "MultiKueueCluster");

// What an operator says of a worker.
struct WorkerSettings {
  Labels labels;
  int32_t priority = 0;  // Higher ones are filled first.
  bool cordoned = false;
  bool drains = false;  // It is cordoned, and its jobs are evicted.
  bool autoscaled = false;
  Resources ceiling;  // For the sum of its jobs' requests.

  bool operator==(const WorkerSettings&) const = default;
};

struct Worker {
  std::string name;
  WorkerSource source = WorkerSource::kAgent;
  bool retiring = false;  // Its source is gone. It takes no job, and stays for those that run.
  WorkerSettings settings;
};

// What becomes of a job whose worker is lost.
enum class LossPolicy : uint8_t { kRequeue, kWait, kFence };
inline constexpr auto kLossPolicyNames = NamesOf<LossPolicy>("Requeue", "Wait", "Fence");

// The workers that a job, a flavor or a queue may use: those that pass both tests.
struct WorkerLimit {
  std::set<std::string> names;  // Empty for any.
  Selector selector;

  bool is_set() const { return !names.empty() || !selector.requirements.empty(); }
  bool Allows(const std::string& name, const Labels& labels) const {
    return (names.empty() || names.contains(name)) && selector.Matches(labels);
  }
  auto operator<=>(const WorkerLimit&) const = default;
};

}  // namespace berth::hub
