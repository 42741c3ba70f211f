#pragma once

#include <format>
#include <string>

#include "common/base/text.h"

// A VolcanoQueue is admitted by as a ClusterQueue, a Cohort if it has children, and a LocalQueue of
// no namespace. The first two, and their one flavor, have names that no user's object may have.
namespace berth::hub {

inline constexpr std::string_view kStandInSuffix = ".queues.volcano.sh";
inline constexpr std::string_view kFleetFlavor = "fleet.queues.volcano.sh";
inline constexpr std::string_view kRootQueue = "root";

inline std::string StandInFor(std::string_view volcano_queue) {
  return std::format("{}{}", volcano_queue, kStandInSuffix);
}

inline bool IsStandIn(std::string_view name) { return name.ends_with(kStandInSuffix); }

inline std::string VolcanoQueueOf(std::string_view stand_in) {
  return std::string(stand_in.substr(0, stand_in.size() - kStandInSuffix.size()));
}

// As its user knows it: ClusterQueue "team", or Queue "default".
inline std::string DescribeQueue(std::string_view cluster_queue) {
  return IsStandIn(cluster_queue) ? "Queue " + Quote(VolcanoQueueOf(cluster_queue))
                                  : "ClusterQueue " + Quote(cluster_queue);
}

}  // namespace berth::hub
