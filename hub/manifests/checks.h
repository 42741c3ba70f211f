#pragma once

#include "common/json/field.h"
#include "hub/model/admission.h"
#include "hub/model/objects.h"

// AdmissionChecks, and what their controllers say of a job.
namespace berth::hub {

// From a ClusterQueue's spec. `queue` must have its groups.
std::vector<CheckRule> ReadCheckRules(const Field& spec, const ClusterQueue& queue);

AdmissionCheck ReadAdmissionCheck(const std::string& name, const Field& object, bool v1beta1);
// All of its status that a decision depends on; null unless an outside controller writes that.
Json StatusToKeepOfCheck(const Json& object);

// An item of a Workload's status.admissionChecks, but for its time.
CheckState ReadCheckState(const Field& item);
Json CheckStateToJson(const CheckState& check);

}  // namespace berth::hub
