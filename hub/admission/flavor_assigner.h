#pragma once

#include "hub/admission/candidates.h"

namespace berth::hub {

// Chooses a flavor for each of a job's parts, then its victims if it needs any, and then a smaller
// size if nothing else will do. The search for each part starts at `resume_at`, if that is not
// empty. `plan` is overwritten, and its memory used again.
void MakePlan(const Preemptor& who, const Needs& needs, bool may_preempt,
              std::span<const size_t> resume_at, Plan& plan);

// The same, with no victims, for when those who are stopping now have gone.
void MakePlanForLater(const Preemptor& who, const Needs& needs, Plan& plan);

// The same, with the elastic pod sets cut to just this size.
void MakePlanOfSize(const Preemptor& who, const Needs& needs, bool may_preempt, int32_t size,
                    Plan& plan);

// The plan must have a flavor for each part. This fills in the pod sets and the usage.
Admission AdmissionBy(const Plan& plan, const Shape& shape, const Needs& needs,
                      const Layout& layout);

}  // namespace berth::hub
