#pragma once

#include "hub/admission/queue.h"

// Judging a whole line by the least that any of its jobs needs, without looking at them.
namespace berth::hub {

// False only if no job that is not parked could start or preempt.
bool HasHope(Queue& queue, const std::optional<FairSharing>& fair_sharing);

// A short line without hope is still gone through while another queue of its tree has some, as its
// jobs set quota aside in their turns. A long one would cost too much.
void ParkLongHopelessLines(Queue& queue, const std::optional<FairSharing>& fair_sharing);

}  // namespace berth::hub
