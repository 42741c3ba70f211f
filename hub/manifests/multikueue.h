#pragma once

#include "common/json/field.h"
#include "hub/model/objects.h"

// The kinds by which MultiKueue says where jobs go.
namespace berth::hub {

MultiKueueConfig ReadMultiKueueConfig(const std::string& name, const Field& spec);
void CheckMultiKueueCluster(const Field& spec, bool v1beta1);

}  // namespace berth::hub
