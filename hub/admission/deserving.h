#pragma once

#include "hub/admission/candidates.h"

// Between Volcano's queues. One of them deserves only the resources that it names, and so borrows
// all the others that its jobs ask for. Those must not decide who may take from whom.
//
// Each function looks at a queue and its ancestors, short of those that it shares with the other.
namespace berth::hub {

// The holder is within what its queue deserves, and none of what is lacking is the preemptor's due.
bool IsSafeFrom(const Shortage& shortage, const Holder& holder);

// The preemptor is within what its queue deserves, and the holder is not. `counted` says whether
// the planned usage has the preemptor's charges already.
bool MustYieldTo(const Shortage& shortage, const Holder& holder, bool counted);

// It has quota of its own, or an ancestor below the root has, that is not in use.
bool DeservesMore(const Queue& queue);

}  // namespace berth::hub
