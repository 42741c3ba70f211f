#include "common/protocol/capacity.h"

#include <algorithm>
#include <cmath>

namespace berth {

int64_t ToNodeAmount(std::string_view resource, Quantity amount) {
  const double exact = resource == "cpu" ? amount.RoundedUpToMilli().Approximately() * 1000
                                         : amount.RoundedUpToUnit().Approximately();
  return std::llround(std::clamp(exact, 0.0, static_cast<double>(kNodeAmountMax)));
}

Quantity FromNodeAmount(std::string_view resource, int64_t amount) {
  return resource == "cpu" ? Quantity::Units(amount).Fraction(1, 1000) : Quantity::Units(amount);
}

}  // namespace berth
