#pragma once

#include <absl/strings/str_join.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

// A user's text in double quotes, safe to print and cut to a readable length.
std::string Quote(std::string_view text);

// Replaces control characters, so that another program's text cannot steer a terminal.
std::string Printable(std::string_view text);

// At most `bytes` bytes and an ellipsis, cut between UTF-8 characters.
std::string Truncate(std::string_view text, size_t bytes);

// The length of the well-formed UTF-8 at the start of `text`.
size_t Utf8PrefixLength(std::string_view text);

// Well-formed UTF-8: each byte that is not part of any is taken as Latin-1.
std::string AsUtf8(std::string_view text);

// The next four functions adapt Abseil's to std::string_view. Debian 12 builds Abseil with its own
// absl::string_view, which does not convert to or from the standard type.

// Removes leading and trailing ASCII whitespace.
std::string_view Trim(std::string_view text);
std::string Lower(std::string_view text);

// Keeps empty parts: splitting "" gives one.
std::vector<std::string> Split(std::string_view text, char separator);

template <typename Range>
std::string Join(const Range& parts, const std::string& separator) {
  return absl::StrJoin(parts, separator, [](std::string* out, const auto& part) { *out += part; });
}

// "1 job", "2 jobs".
std::string Count(int64_t count, std::string_view noun);

// The shortest digits that parse back to `value`, with an exponent only below 1e-4 and from 1e16.
// std::format's "{}" would write 100000 as 1e+05. Stored digests of manifests depend on this form.
std::string FormatReal(double value);

// The whole of `text` as a number, or nothing.
std::optional<int64_t> ParseInt(std::string_view text, int base = 10);
std::optional<double> ParseReal(std::string_view text);
// Go's spellings, as Kueue and Volcano take them.
std::optional<bool> ParseBool(std::string_view text);

}  // namespace berth
