#pragma once

#include "common/json/field.h"
#include "hub/model/objects.h"

// The specs of the kinds that hold and share quota.
namespace berth::hub {

Status CheckQueueName(std::string_view name);  // Or a cohort's, or a flavor's.

ClusterQueue ReadClusterQueue(const std::string& name, const Field& spec, bool v1beta1);
Cohort ReadCohort(const std::string& name, const Field& spec);
LocalQueue ReadLocalQueue(const ObjectKey& key, const Field& spec);

}  // namespace berth::hub
