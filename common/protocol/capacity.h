#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/quantity.h"
#include "common/base/selector.h"
#include "common/protocol/attempt.h"

// What an agent says about its cluster's nodes. Plain data, which the core uses too.
namespace berth {

// CPU is in thousandths, and all else in whole units. Each is from 0 to kNodeAmountMax.
using NodeAmounts = std::map<std::string, int64_t, std::less<>>;
inline constexpr int64_t kNodeAmountMax = int64_t{1} << 50;

// A node's devices of one DeviceClass are counted as a resource of this name.
inline std::string DeviceResource(const std::string& device_class) {
  return "deviceclass/" + device_class;
}

int64_t ToNodeAmount(std::string_view resource, Quantity amount);
Quantity FromNodeAmount(std::string_view resource, int64_t amount);

struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  bool keeps_pods_off() const { return effect == "NoSchedule" || effect == "NoExecute"; }
  auto operator<=>(const Taint&) const = default;
};

struct NodeFacts {
  Labels labels;
  std::vector<Taint> taints;
  bool usable = true;  // It is Ready, and not cordoned.
  NodeAmounts allocatable;

  bool operator==(const NodeFacts&) const = default;
};

struct NodeReport {
  std::string name;
  bool gone = false;
  std::optional<NodeFacts> facts;  // Only if they are new.
  NodeAmounts used;                // By every pod that is bound to it, Berth's too.

  bool operator==(const NodeReport&) const = default;
};

// For each of a job's pod sets, by node.
using BoundPods = std::vector<std::map<std::string, int32_t>>;

// Where an attempt's pods are. With neither of the last two, it has none to speak of.
struct PodsReport {
  AttemptId id;
  BoundPods bound;
  std::string unschedulable;  // The scheduler's words about one that it cannot place.

  bool operator==(const PodsReport&) const = default;
};

// Something that is wrong with a pod, such as ImagePullBackOff or OOMKilled.
struct PodWarning {
  AttemptId id;
  std::string reason;
  std::string message;

  bool operator==(const PodWarning&) const = default;
};

// What has changed since the last one.
struct CapacityReport {
  bool afresh = false;  // All that earlier ones said is void.
  std::string blind;    // Why the agent cannot tell what room there is; empty if it can.
  std::vector<NodeReport> nodes;
  std::vector<PodsReport> attempts;
  std::optional<std::set<std::string>>
      kinds;                         // Of job, that it serves beside Job; if that is news.
  std::vector<PodWarning> warnings;  // The first for each attempt and reason.

  bool operator==(const CapacityReport&) const = default;
};

}  // namespace berth
