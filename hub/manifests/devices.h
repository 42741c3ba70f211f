#pragma once

#include "common/json/field.h"
#include "hub/model/objects.h"

// Dynamic resource allocation.
namespace berth::hub {

// One whose devices cannot be counted is still taken, as other pods than Berth's may use it.
ClaimTemplate ReadClaimTemplate(const ObjectKey& key, const Field& spec);

// The names of the templates in a PodSpec. Refuses a claim that exists apart from the pod.
std::vector<std::string> ReadClaims(const Field& pod_spec);

// From the config's list of mappings: the resource that each DeviceClass counts as.
std::map<std::string, std::string> ReadDeviceClassMappings(const Field& list);

}  // namespace berth::hub
