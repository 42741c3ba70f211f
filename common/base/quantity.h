#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace berth {

// A Kubernetes resource quantity, held exactly as a count of billionths.
//
// Parse and Times give at most Max() in magnitude. The 128 bits hold ten billion times that, so no
// sum of values that fit in memory can wrap; + and - check it all the same.
class Quantity {
 public:
  constexpr Quantity() = default;
  static constexpr Quantity Units(int64_t units) { return Quantity(Nanos{units} * kUnit); }
  static constexpr Quantity Max() { return Units(std::numeric_limits<int64_t>::max()); }

  // Takes every spelling that Kubernetes does: "2", "500m", "1.5Gi", "12e6", "+.5k". As there,
  // anything finer than a billionth is rounded away from zero.
  static Result<Quantity> Parse(std::string_view text);

  // The shortest exact spelling with a decimal suffix: "1500m", "2", "12M".
  std::string Decimal() const;
  // The same, but with a binary suffix where one is exact and no longer: "1536Mi", "500M".
  std::string Binary() const;

  // Nothing if the product is past Max().
  std::optional<Quantity> Times(int64_t factor) const;
  // Rounded towards zero, to a billionth.
  std::optional<Quantity> Times(Quantity factor) const;
  // `part` of `whole` equal parts, rounded up to a billionth. Needs 0 <= part <= whole.
  Quantity Fraction(int32_t part, int32_t whole) const;
  Quantity RoundedUpToMilli() const { return RoundedUpTo(kUnit / 1000); }
  Quantity RoundedUpToUnit() const { return RoundedUpTo(kUnit); }

  Quantity& operator+=(Quantity other) {
    BERTH_CHECK(!__builtin_add_overflow(nanos_, other.nanos_, &nanos_));
    return *this;
  }
  Quantity& operator-=(Quantity other) {
    BERTH_CHECK(!__builtin_sub_overflow(nanos_, other.nanos_, &nanos_));
    return *this;
  }
  Quantity operator-() const { return Quantity(-nanos_); }
  friend Quantity operator+(Quantity a, Quantity b) { return a += b; }
  friend Quantity operator-(Quantity a, Quantity b) { return a -= b; }
  friend constexpr auto operator<=>(Quantity, Quantity) = default;

  // For shares and weights, which need not be exact.
  double Approximately() const { return static_cast<double>(nanos_) / 1e9; }
  // To the nearest thousandth, and at most Max(). `units` must not be negative.
  static Quantity Near(double units);

  bool is_zero() const { return nanos_ == 0; }
  bool is_negative() const { return nanos_ < 0; }

 private:
  using Nanos = __int128_t;
  static constexpr Nanos kUnit = 1'000'000'000;

  constexpr explicit Quantity(Nanos nanos) : nanos_(nanos) {}
  Quantity RoundedUpTo(Nanos step) const;

  Nanos nanos_ = 0;
};

}  // namespace berth
