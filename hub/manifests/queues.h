#pragma once

#include "common/json/field.h"
#include "hub/model/objects.h"

// Kueue's queues, flavors and priority classes, and every other kind of configuration.
namespace berth::hub {

// For any kind but a job, in v1beta2 or v1beta1. Refuses an unknown field, and one that would
// change a decision if Berth honoured it.
ConfigObject ReadConfigObject(const ObjectKey& key, const Field& object);

}  // namespace berth::hub
