#pragma once

#include <algorithm>
#include <cstdint>

#include "common/base/time.h"

namespace berth {

// Delays that double up to a limit. Each is drawn from the upper half of its span, so that peers
// that failed together do not retry together. The same seed gives the same delays.
class Backoff {
 public:
  Backoff(Duration first, Duration longest, uint64_t seed)
      : first_(first), longest_(longest), span_(first), state_(seed) {}

  Duration Next() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;  // Knuth's MMIX generator.
    const Duration half = span_ / 2;
    const Duration delay =
        span_ - Duration(static_cast<int64_t>(state_ >> 33) % (half.count() + 1));
    span_ = std::min(span_ * 2, longest_);
    return delay;
  }

  void Reset() { span_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration span_;
  uint64_t state_;
};

}  // namespace berth
