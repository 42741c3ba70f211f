#pragma once

#include "hub/admission/needs.h"
#include "hub/model/wait.h"

namespace berth::hub {

// What keeps even the smallest size of a job out of a queue, in the user's names and numbers.
// Empty if there is room. The order of the pod sets decides between flavors, as in a first search.
Wait ExplainMisfit(const Shape& shape, const Needs& needs, const Layout& layout,
                   const std::set<std::string>& not_flavors);

// For a flavor that these pods cannot have.
Wait WhyUnsuitable(const Layout& layout, const ResourceFlavor& flavor, const PodSet& pods);

}  // namespace berth::hub
