#pragma once

#include "common/json/json.h"
#include "hub/model/workload.h"

// A job as it is to run, once it has been admitted.
namespace berth::hub {

// Gives the job its flavors, what its checks add, and the size that it was admitted with.
void FitToAdmission(const std::vector<PodSetAssignment>& pod_sets, Json& job);

// What a worker is to create: the stored job, with the admission's flavors, and without what would
// keep it from running there or let it vanish before its outcome is recorded.
Json RemoteCopyOfJob(Json stored, const ObjectRef& object, const Admission& admission);

}  // namespace berth::hub
