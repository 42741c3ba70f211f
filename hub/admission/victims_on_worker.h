#pragma once

#include "hub/admission/candidates.h"
#include "hub/admission/host.h"

namespace berth::hub {

inline constexpr size_t kWorkersSearchedMax = 8;
inline constexpr size_t kCandidatesSearchedMax = 4096;  // Of each queue.

// For a plan that has quota, now or by its victims, and no room on any worker. Replaces its victims
// by a set after which the job fits both its quota and one worker, and has that room kept. False,
// with the plan as it was, if the search finds none within its bounds.
bool FindVictimsOnOneWorker(const Preemptor& who, const Host::Request& request, Host& host,
                            Plan& plan);

}  // namespace berth::hub
