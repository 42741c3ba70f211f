#pragma once

#include "hub/model/admission.h"
#include "hub/model/shape.h"

namespace berth::hub {

// The admission, with what the checks add to its pods. An error names the check that contradicts
// another, a flavor, or the job's own node selector.
Result<AdmissionPtr> WithUpdates(Admission admission, const std::vector<CheckState>& checks,
                                 const Shape& shape);

}  // namespace berth::hub
