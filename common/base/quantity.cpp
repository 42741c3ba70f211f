#include "common/base/quantity.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <format>

#include <cmath>
#include "common/base/text.h"

namespace berth {
namespace {

constexpr std::array<std::string_view, 10> kDecimalSuffixes = {"n", "u", "m", "",  "k",
                                                               "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 7> kBinarySuffixes = {"",   "Ki", "Mi", "Gi",
                                                             "Ti", "Pi", "Ei"};
constexpr size_t kSpellingMax = 256;
constexpr int64_t kNanoDigitsMax = 28;  // Max() has this many digits, in billionths.

// What a suffix multiplies by: 10^tens * 1024^kibis.
struct Scale {
  int64_t tens = 0;
  int kibis = 0;
};

std::optional<Scale> ParseSuffix(std::string_view suffix) {
  for (size_t i = 0; i < kDecimalSuffixes.size(); ++i) {
    if (suffix == kDecimalSuffixes[i]) return Scale{.tens = 3 * static_cast<int64_t>(i) - 9};
  }
  for (size_t i = 0; i < kBinarySuffixes.size(); ++i) {
    if (suffix == kBinarySuffixes[i]) return Scale{.kibis = static_cast<int>(i)};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  suffix.remove_prefix(suffix.size() > 2 && suffix[1] == '+' && absl::ascii_isdigit(suffix[2]) ? 2
                                                                                               : 1);
  const auto exponent = ParseInt(suffix);
  if (!exponent) return std::nullopt;
  return Scale{.tens = std::clamp<int64_t>(*exponent, -1000, 1000)};
}

// Works on decimal digits, because a long fraction times 2^60 passes 128 bits before it is rounded.
void MultiplyBy1024(std::string& digits) {
  int carry = 0;
  for (size_t i = digits.size(); i-- > 0;) {
    carry += (digits[i] - '0') * 1024;
    digits[i] = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  digits.insert(0, std::to_string(carry));
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// Divides `value` by `step` while that is exact and a larger suffix remains.
template <size_t N>
std::string Spell(__int128_t value, int step, const std::array<std::string_view, N>& suffixes) {
  if (value == 0) return "0";
  size_t suffix = 0;
  for (; value % step == 0 && suffix + 1 < N; ++suffix) value /= step;
  return std::format("{}{}", value, suffixes[suffix]);
}

}  // namespace

Result<Quantity> Quantity::Parse(std::string_view text) {
  std::string_view rest = Trim(text);
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  std::string digits(TakeDigits(rest));
  std::string_view fraction;
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    fraction = TakeDigits(rest);
  }
  digits += fraction;
  const std::optional<Scale> scale = ParseSuffix(rest);
  if (digits.empty() || !scale || text.size() > kSpellingMax) {
    return Invalid(Quote(text) + " is not a quantity; write it like 2, 500m, 1.5Gi or 12e6");
  }

  for (int i = 0; i < scale->kibis; ++i) MultiplyBy1024(digits);
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return Quantity();

  const int64_t length = std::ssize(digits);
  const int64_t whole_digits = length + scale->tens + 9 - std::ssize(fraction);
  Nanos nanos = 0;
  for (int64_t i = 0; i < std::min(whole_digits, kNanoDigitsMax + 1); ++i) {
    nanos = nanos * 10 + (i < length ? digits[i] - '0' : 0);
  }
  if (digits.find_first_not_of('0', std::max<int64_t>(whole_digits, 0)) != std::string::npos) {
    ++nanos;
  }
  if (nanos > Max().nanos_) {
    // Kubernetes caps a binary spelling, which makes "8Ei" a usual way to write "no limit".
    if (scale->kibis == 0) {
      return Invalid(std::format("{} is too large; the most is {}", Quote(text), Max().Decimal()));
    }
    nanos = Max().nanos_;
  }
  return Quantity(negative ? -nanos : nanos);
}

std::string Quantity::Decimal() const { return Spell(nanos_, 1000, kDecimalSuffixes); }

std::string Quantity::Binary() const {
  std::string decimal = Decimal();
  if (nanos_ % (kUnit * 1024) != 0) return decimal;
  std::string binary = Spell(nanos_ / kUnit, 1024, kBinarySuffixes);
  return binary.size() <= decimal.size() + 1 ? binary : decimal;
}

std::optional<Quantity> Quantity::Times(int64_t factor) const {
  Nanos product = 0;
  if (__builtin_mul_overflow(nanos_, Nanos{factor}, &product)) return std::nullopt;
  if (product > Max().nanos_ || product < -Max().nanos_) return std::nullopt;
  return Quantity(product);
}

Quantity Quantity::RoundedUpTo(Nanos step) const {
  const Nanos remainder = nanos_ % step;
  return Quantity(nanos_ - remainder + (remainder > 0 ? step : 0));
}

std::optional<Quantity> Quantity::Times(Quantity factor) const {
  Nanos whole = 0;
  if (__builtin_mul_overflow(nanos_, factor.nanos_ / kUnit, &whole)) return std::nullopt;
  const Nanos rest = factor.nanos_ % kUnit;
  Nanos product = 0;
  if (__builtin_add_overflow(whole, nanos_ / kUnit * rest + nanos_ % kUnit * rest / kUnit,
                             &product)) {
    return std::nullopt;
  }
  return Quantity(product).Times(1);
}

Quantity Quantity::Fraction(int32_t part, int32_t whole) const {
  if (part == whole) return *this;
  return Quantity(nanos_ / whole * part + (nanos_ % whole * part + whole - 1) / whole);
}

Quantity Quantity::Near(double units) {
  if (units >= Max().Approximately()) return Max();
  return Quantity(static_cast<Nanos>(std::round(units * 1000)) * (kUnit / 1000));
}

}  // namespace berth
