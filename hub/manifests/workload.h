#pragma once

#include "common/json/field.h"
#include "hub/model/workload.h"

// The adapter for Kueue's Workload.
namespace berth::hub {

// Its priority is the number that it states. Refuses a field that Berth does not honour.
WorkloadSpec ReadWorkload(const ObjectKey& key, const Field& workload);

// status.admission, to and from the model. Kueue's form has no place for the flavors' node labels
// and tolerations.
Admission ReadWorkloadAdmission(const Field& workload);
Json WorkloadAdmissionOf(const Admission& admission);

}  // namespace berth::hub
