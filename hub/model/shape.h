#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/selector.h"
#include "common/base/time.h"
#include "hub/model/resources.h"
#include "hub/model/scheduling.h"
#include "hub/model/topology.h"
#include "hub/model/worker.h"

namespace berth::hub {

// What a worker must serve, as its agent names it. It is empty for a Job.
struct KindNeed {
  std::string kind;
  std::string because;  // The field that calls for it, if it is not plain why.

  auto operator<=>(const KindNeed&) const = default;
};

// Pods that are alike.
struct PodSet {
  std::string name;
  int32_t count = 0;
  Resources requests;  // Of one pod. Each, times the count, is at most Quantity::Max().
  Labels node_selector;
  std::vector<Selector> node_affinity;  // If there are any, a node must match one.
  std::vector<Toleration> tolerations;
  std::optional<int32_t> min_count;  // It may be admitted with as few.
  int32_t rank = 0;                  // Of the sets with a min_count, a higher one is filled first.
  int32_t reclaimable = 0;           // Of `count`: those that no attempt will need again.
  WorkerLimit workers;
  std::optional<TopologyRequest> topology;
  Duration grace_period = 30s;  // What a pod may take to stop.
  KindNeed needs;
  std::vector<std::string> claims;  // The ResourceClaimTemplates that a pod names.
  NodeAmounts devices;  // What those come to. Only the shape that the queues are given has this.

  int32_t needed() const { return count - reclaimable; }

  auto operator<=>(const PodSet&) const = default;
};

// All that admission needs to know of a job. Jobs of equal shape get equal verdicts.
using Shape = std::vector<PodSet>;
using ShapePtr = std::shared_ptr<const Shape>;

// Orders by content, so that nothing depends on an address.
struct ShapeOrder {
  bool operator()(const ShapePtr& a, const ShapePtr& b) const { return a != b && *a < *b; }
};

// The pod sets with their names and counts, and nothing else.
ShapePtr OutlineOf(const Shape& shape);

// Would the quota that was granted for `before` still do for `after`?
bool StillCovers(const Shape& before, Shape after);

// Lets equal shapes share their memory.
class ShapePool {
 public:
  ShapePtr Share(const ShapePtr& shape);

 private:
  std::set<ShapePtr, ShapeOrder> shapes_;
  size_t sweep_at_ = 0;
};

}  // namespace berth::hub
