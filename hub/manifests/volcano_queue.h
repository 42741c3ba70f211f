#pragma once

#include "common/json/field.h"
#include "hub/model/objects.h"

namespace berth::hub {

VolcanoQueue ReadVolcanoQueue(const std::string& name, const Field& object);

// Volcano keeps a queue's state in its status, so that is where an exported manifest has it.
void MoveStateToSpec(Json& queue);

// The one that a job is in unless it names another.
inline const ObjectKey kDefaultVolcanoQueue{Kind::kVolcanoQueue, "", "default"};
Json DefaultVolcanoQueue();

}  // namespace berth::hub
