#pragma once

#include <functional>
#include <span>

#include "hub/admission/queue.h"

namespace berth::hub {

// Calls `decide` for each queue, in the order in which their turns are due. It may change the
// planned usage of the queue that it is given, and shares are worked out anew from that.
void InOrderOfRight(std::span<Queue*> queues, const AdmissionPolicy& policy,
                    const std::function<void(Queue&)>& decide);

}  // namespace berth::hub
