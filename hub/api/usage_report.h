#pragma once

#include "hub/api/services.h"

namespace berth::hub {

// Resource-hours by queue.
Status ShowUsage(const Services& services, const Call& call);

}  // namespace berth::hub
