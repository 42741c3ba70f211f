#pragma once

#include "common/json/field.h"
#include "hub/model/workload.h"

// ProvisioningRequestConfigs, and the requests that follow from them.
namespace berth::hub {

ProvisioningConfig ReadProvisioningConfig(const std::string& name, const Field& spec);

// Fills in the manifest and the PodTemplates of an order for a request. `stored` is the job or the
// bare Workload.
void CompleteRequest(const Json& stored, const Admission& admission,
                     const ProvisioningConfig& config, Order& order);

}  // namespace berth::hub
