#pragma once

#include "hub/api/sight.h"

namespace berth::hub {

// The hub's part of `berthctl doctor`: a verdict on each thing that the caller may see, and a
// remedy for each that is not well.
Status RunCheckup(const Services& services, const Call& call);

}  // namespace berth::hub
