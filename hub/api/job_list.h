#pragma once

#include "hub/api/services.h"

namespace berth::hub {

// Jobs of every kind in brief, the newest first, filtered and counted from the engine's roster.
Status ListRoster(const Services& services, const Call& call);

}  // namespace berth::hub
