#pragma once

#include "hub/api/services.h"

// The routes by which an operator runs the fleet.
namespace berth::hub {

inline constexpr size_t kWorkerPatchBytesMax = size_t{64} << 10;

// Takes a merge patch of a worker's labels and spec, and stores it wherever their truth is.
Status PatchWorker(const Services& services, const Call& call);
// Queues a job again whose worker is out of reach.
Status ReleaseJob(const Services& services, const Call& call);

}  // namespace berth::hub
