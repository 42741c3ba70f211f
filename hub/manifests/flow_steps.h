#pragma once

#include <functional>

#include "hub/manifests/flow.h"

// Making a flow's jobs from its templates.
namespace berth::hub {

// By name, in the flow's namespace. It gives null if there is none.
using FindTemplate = std::function<Json(const std::string&)>;

// A job could be made from it as it is.
Status CheckJobTemplate(const Json& job_template);

// A Volcano job that has been checked. `flow` must have its namespace. A template that does not
// exist gives kNotFound.
Result<Json> JobOfStep(const Json& flow, const Flow& read, size_t step, const FindTemplate& find);
// Each step's job could be made now.
Status CheckSteps(const Json& flow, const FindTemplate& find);

}  // namespace berth::hub
