#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace berth {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;
using Instant = std::chrono::sys_time<Duration>;

// Go's notation, such as "1h30m" or "2.5s". Negative values, and those past 290 years, are refused.
Result<Duration> ParseDuration(std::string_view text);
std::string FormatDuration(Duration duration);

// The short form of kubectl's AGE column: "45s", "3m10s", "26h", "12d".
std::string FormatAge(Duration age);

// RFC 3339. Both functions drop fractions of a second, and FormatTime writes UTC.
std::optional<Instant> ParseTime(std::string_view text);
std::string FormatTime(Instant instant);

}  // namespace berth
