#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hub/admission/quota.h"
#include "hub/model/objects.h"
#include "hub/model/policy.h"
#include "hub/model/shape.h"

// A shape, worked out against one queue, so that judging it takes no names and no allocation.
namespace berth::hub {

// A queue's resource groups.
struct Layout {
  struct Flavor {
    const ResourceFlavor* spec = nullptr;
    Few<Cell*, 3> cells;  // In the order of the group's resources.
  };
  struct Group {
    std::vector<std::string> resources;
    Few<Flavor, 2> flavors;  // At most 64.
  };

  Few<Group, 1> groups;
};

struct Needs {
  struct Ask {
    size_t resource = 0;  // In its group.
    Quantity each;
    Quantity all;  // For the full count.
  };
  // What one pod set takes from one group.
  struct Part {
    size_t pod_set = 0;
    size_t group = 0;
    uint64_t suitable = 0;  // A bit for each flavor that its pods may have.
    Few<Ask, 2> asks;
  };
  // The pod sets that may be admitted with fewer pods. A size is the sum of theirs.
  struct Elastic {
    struct Set {
      size_t pod_set = 0;
      int32_t least = 0;
    };

    Few<Set, 1> sets;  // In the order in which they are filled.
    int32_t least = 0;
    int32_t most = 0;  // Reclaimable pods included.
  };

  Few<int32_t, 4> counts;
  Few<Part, 1> parts;
  std::optional<Elastic> elastic;
  std::string uncovered;  // A resource that the queue has no quota for; empty if there is none.

  // With the elastic pod sets cut to `shrunk_to`, if that is given.
  int32_t ElasticSize(std::optional<int32_t> shrunk_to) const;
  int32_t CountOf(size_t pod_set, std::optional<int32_t> shrunk_to) const;
  Quantity AmountOf(const Part& part, const Ask& ask, std::optional<int32_t> shrunk_to) const;
  std::optional<int32_t> smallest() const {
    return elastic ? std::optional(elastic->least) : std::nullopt;
  }
};

// `only_flavor` is empty for any.
Needs NeedsOf(const Shape& shape, const Layout& layout, const ResourceRules& rules,
              const std::string& only_flavor);

// What one pod is charged. An amount that cannot be counted comes out as more than any quota.
Resources ChargedFor(const Resources& requests, const ResourceRules& rules);

// As in Kueue, a flavor with a Topology is kept for pods that ask for one, unless every flavor of
// the queue has one.
bool TopologySuits(const Layout& layout, const ResourceFlavor& flavor, const PodSet& pods);

// Null if there is none.
const Taint* UntoleratedTaint(const ResourceFlavor& flavor, const PodSet& pods);

}  // namespace berth::hub
