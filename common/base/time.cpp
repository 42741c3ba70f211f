#include "common/base/time.h"

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <re2/re2.h>

#include <algorithm>
#include <format>

#include "common/base/text.h"

namespace berth {

Result<Duration> ParseDuration(std::string_view text) {
  constexpr absl::Duration kDurationMax = absl::Seconds(9'200'000'000);
  // Go also spells microseconds "µs", which Abseil does not parse.
  const std::string ascii = absl::StrReplaceAll(std::string(text), {{"µs", "us"}});
  absl::Duration duration;
  // Abseil also accepts a sign and "inf".
  if (text.find_first_of("0123456789.") != 0 || !absl::ParseDuration(ascii, &duration))
    return Invalid(Quote(text) + " is not a duration; write it like 30s, 15m or 1h30m");
  if (duration > kDurationMax) return Invalid(Quote(text) + " is too long a duration");
  return absl::ToChronoMilliseconds(duration + absl::Microseconds(500));
}

std::string FormatDuration(Duration duration) {
  return duration == Duration::zero() ? "0s" : absl::FormatDuration(absl::FromChrono(duration));
}

std::string FormatAge(Duration age) {
  const int64_t seconds = std::max<int64_t>(0, age / 1s);
  if (age < 2min) return std::format("{}s", seconds);
  if (age < 10min) return FormatDuration(seconds * 1s);
  if (age < 3h) return std::format("{}m", age / 1min);
  if (age < 8h) return FormatDuration(age / 1min * 1min);
  if (age < 48h) return std::format("{}h", age / 1h);
  return std::format("{}d", age / 24h);
}

std::optional<Instant> ParseTime(std::string_view text) {
  // Abseil also accepts "infinite-future", unpadded fields, other forms of offset, and whitespace.
  static const RE2 kRfc3339(R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d))");
  const std::string copy(text);
  absl::Time time;
  if (!RE2::FullMatch(copy, kRfc3339) || !absl::ParseTime(absl::RFC3339_full, copy, &time, nullptr))
    return std::nullopt;
  return Instant(absl::ToUnixSeconds(time) * 1s);
}

std::string FormatTime(Instant instant) {
  return std::format("{:%FT%TZ}", std::chrono::floor<std::chrono::seconds>(instant));
}

}  // namespace berth
