#pragma once

#include <map>
#include <string>
#include <vector>

#include "hub/model/objects.h"

namespace berth::hub {

using VolcanoQueues = std::map<std::string, VolcanoQueue>;

// Volcano's queues as ClusterQueues and Cohorts. What a queue deserves is its nominal quota, its
// guarantee is the part of that which it does not lend, and its capability limits what it borrows.
// The root holds whatever no queue deserves, so the tree's quota is always just its capacity.
struct VolcanoTree {
  static constexpr size_t kResourcesMax = 64;
  static constexpr size_t kDepthMax = 32;

  struct Branch {
    std::string parent;  // Empty for the root. The root adopts those that it cannot reach.
    std::vector<std::string> children;
    bool closed = false;   // Itself, or by an ancestor.
    Resources guaranteed;  // Less than it asks, if there is not enough for all.
    Resources limit;       // By its capability, its ancestors', and the capacity.
    // Every queue has one, as jobs that started before it had children still count.
    ClusterQueue leaf;
    std::optional<Cohort> cohort;
  };

  VolcanoTree() = default;
  VolcanoTree(const VolcanoQueues& queues, const Resources& capacity);

  std::map<std::string, Branch> branches;  // With the root, whether or not `queues` has it.
};

}  // namespace berth::hub
