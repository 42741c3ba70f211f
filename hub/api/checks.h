#pragma once

#include "hub/api/services.h"

namespace berth::hub {

inline constexpr size_t kAnswerBytesMax = size_t{64} << 10;

// The route by which an outside controller answers an AdmissionCheck for a direct job.
Status AnswerCheck(const Services& services, const Call& call);

// The checks that a job has quota for, as that controller finds them. Null if there are none.
Json PresentChecks(const Workload& job);

}  // namespace berth::hub
