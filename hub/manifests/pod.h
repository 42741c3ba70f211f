#pragma once

#include <string>

#include "common/json/field.h"
#include "hub/model/workload.h"

// Pod templates, of any kind of job. Fields that admission has no use for are not looked at.
namespace berth::hub {

// `count` pods of a PodSpec. One pod's request is what the scheduler will take it to be, rounded up
// as Kueue does: CPU to thousandths, everything else to whole units.
PodSet ReadPodSet(std::string name, int32_t count, const Field& pod_spec);

// Adds what the flavors, the checks and the placement ask for to a pod template.
void InjectIntoPods(const PodSetAssignment& assignment, Json& pod_template);

// For pods whose affinity cannot be changed. They are pinned, by their node selector, to the one
// domain that holds all of theirs, and may use nodes that are kept for others.
PodSetAssignment WithoutAffinity(PodSetAssignment assignment);

}  // namespace berth::hub
