#pragma once

#include "common/base/time.h"

namespace berth {

// The wall clock as the process started, plus the time since. It never steps, so setting the
// machine's clock cannot make a timeout pass. Nor can the machine's sleep, which it does not count:
// it then lags the wall clock until the process restarts.
Instant Now();

// The machine's clock, for comparing with dates that others set, such as a certificate's.
Instant WallClock();

}  // namespace berth
