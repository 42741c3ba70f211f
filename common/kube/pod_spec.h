#pragma once

#include "common/json/field.h"

// What the hub and the agent both need to know of a PodSpec.
namespace berth {

// One pod's request, as the scheduler counts it.
std::map<std::string, Quantity, std::less<>> RequestsOfPod(const Field& pod_spec);

// Adds to the pod's required node affinity: a node must also match one of `terms`, if there are
// any. `list` is matchExpressions or matchFields.
void RequireOfNodes(std::string_view list, const std::vector<Selector>& terms, Json& pod_spec);

}  // namespace berth
