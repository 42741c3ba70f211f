#include "common/base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <format>

namespace berth {
namespace {

// The result is never null: absl::StrSplit returns no parts for a null view, and one for "".
absl::string_view ToAbseilView(std::string_view text) {
  return {text.empty() ? "" : text.data(), text.size()};
}

}  // namespace

std::string Quote(std::string_view text) {
  return std::format("\"{}\"", Printable(Truncate(text, 300)));
}

std::string Printable(std::string_view text) {
  std::string printable;
  printable.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == '\n' || byte == '\t') {
      printable += ' ';
    } else if (byte < 0x20 || byte == 0x7f) {
      printable += std::format("\\x{:02x}", byte);
    } else if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // The C1 controls, in UTF-8.
      printable += std::format("\\u{:04x}", next);
      ++i;
    } else {
      printable += text[i];
    }
  }
  return printable;
}

std::string Truncate(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xc0) == 0x80) --bytes;
  return std::string(text.substr(0, bytes)) + "...";
}

size_t Utf8PrefixLength(std::string_view text) {
  constexpr uint32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  size_t at = 0;
  while (at < text.size()) {
    if (uint64_t eight = 0; at + 8 <= text.size()) {
      std::memcpy(&eight, text.data() + at, 8);
      if ((eight & 0x8080808080808080) == 0) {
        at += 8;
        continue;
      }
    }
    const auto lead = static_cast<unsigned char>(text[at]);
    if (lead < 0x80) {
      ++at;
      continue;
    }
    const size_t length = std::countl_one(lead);
    if (length < 2 || length > 4 || at + length > text.size()) return at;
    uint32_t code = lead & (0x7f >> length);
    for (const char next : text.substr(at + 1, length - 1)) {
      if ((next & 0xc0) != 0x80) return at;
      code = code << 6 | (next & 0x3f);
    }
    if (code < kLeastOfLength[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
      return at;
    at += length;
  }
  return at;
}

std::string AsUtf8(std::string_view text) {
  std::string mended;
  while (true) {
    const size_t sound = Utf8PrefixLength(text);
    mended += text.substr(0, sound);
    if (sound == text.size()) return mended;
    const auto byte = static_cast<unsigned char>(text[sound]);
    mended += {static_cast<char>(0xc0 | byte >> 6), static_cast<char>(0x80 | (byte & 0x3f))};
    text.remove_prefix(sound + 1);
  }
}

std::string_view Trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(ToAbseilView(text));
  return {trimmed.data(), trimmed.size()};
}

std::string Lower(std::string_view text) { return absl::AsciiStrToLower(ToAbseilView(text)); }

std::vector<std::string> Split(std::string_view text, char separator) {
  return absl::StrSplit(ToAbseilView(text), separator);
}

std::string Count(int64_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string FormatReal(double value) {
  const bool is_fixed = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
  std::array<char, 32> buffer{};
  const auto format = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  return {buffer.data(),
          std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, format).ptr};
}

std::optional<int64_t> ParseInt(std::string_view text, int base) {
  int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> ParseReal(std::string_view text) {
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<bool> ParseBool(std::string_view text) {
  for (const char* word : {"1", "t", "T", "true", "True", "TRUE"}) {
    if (text == word) return true;
  }
  for (const char* word : {"0", "f", "F", "false", "False", "FALSE"}) {
    if (text == word) return false;
  }
  return std::nullopt;
}

}  // namespace berth
