#pragma once

#include <optional>

#include "common/json/field.h"
#include "hub/model/topology.h"

namespace berth::hub {

Topology ReadTopology(const std::string& name, const Field& spec);
// From a pod template's annotations.
std::optional<TopologyRequest> ReadTopologyRequest(const Field& annotations);

}  // namespace berth::hub
