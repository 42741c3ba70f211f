#include "common/system/clock.h"

namespace berth {

Instant Now() {
  static const Instant started = WallClock();
  static const auto steady_start = std::chrono::steady_clock::now();
  return started + std::chrono::floor<Duration>(std::chrono::steady_clock::now() - steady_start);
}

Instant WallClock() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

}  // namespace berth
