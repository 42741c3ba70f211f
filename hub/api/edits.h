#pragma once

#include "hub/api/services.h"

// The routes that change one thing about an object, wherever its truth is.
namespace berth::hub {

// A job that is not active gives its quota back, and leaves its line.
Status SetActive(const Services& services, bool active, const Call& call);
// Of a job that waits.
Status SetPriority(const Services& services, const Call& call);
// Of a ClusterQueue, a LocalQueue, or one of Volcano's queues.
Status SetStopPolicy(const Services& services, const Call& call);

}  // namespace berth::hub
