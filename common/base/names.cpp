#include "common/base/names.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <format>

#include "common/base/text.h"

namespace berth {
namespace {

bool IsLowerOrDigit(char c) { return absl::ascii_islower(c) || absl::ascii_isdigit(c); }
bool IsLetterOrDigit(char c) { return absl::ascii_isalnum(c); }

// True if `text` is made of `plain` characters, with those of `inner` allowed between them.
bool IsWord(std::string_view text, bool (*plain)(char), std::string_view inner) {
  return !text.empty() && plain(text.front()) && plain(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return plain(c) || inner.contains(c); });
}

bool IsSubdomain(std::string_view text) {
  if (text.size() > 253) return false;
  for (size_t dot = text.find('.'); dot != std::string_view::npos; dot = text.find('.')) {
    if (!IsWord(text.substr(0, dot), IsLowerOrDigit, "-")) return false;
    text.remove_prefix(dot + 1);
  }
  return IsWord(text, IsLowerOrDigit, "-");
}

bool IsLabelWord(std::string_view text) {
  return text.size() <= 63 && IsWord(text, IsLetterOrDigit, "-_.");
}

Error Breaks(std::string_view text, std::string_view what, std::string_view rule) {
  return Invalid(std::format("{} is not a valid {}: use {}, with a letter or digit at each end",
                             Quote(text), what, rule));
}

}  // namespace

Status CheckDnsLabel(std::string_view text) {
  if (text.size() <= 63 && IsWord(text, IsLowerOrDigit, "-")) return {};
  return Breaks(text, "name", "at most 63 lower-case letters, digits and '-'");
}

Status CheckHostLabel(std::string_view text) {
  BERTH_TRY(CheckDnsLabel(text));
  return absl::ascii_isdigit(text[0]) ? Invalid(Quote(text) + " must start with a letter")
                                      : Status();
}

Status CheckDnsSubdomain(std::string_view text) {
  if (IsSubdomain(text)) return {};
  return Breaks(text, "name", "at most 253 lower-case letters, digits, '-' and '.'");
}

Status CheckQualifiedName(std::string_view text) {
  const size_t slash = text.find('/');
  const bool prefixed = slash != std::string_view::npos;
  if ((!prefixed || IsSubdomain(text.substr(0, slash))) &&
      IsLabelWord(prefixed ? text.substr(slash + 1) : text)) {
    return {};
  }
  return Breaks(text, "key",
                "an optional domain and '/', then at most 63 letters, digits, '-', '_' and '.'");
}

Status CheckLabelValue(std::string_view text) {
  if (text.empty() || IsLabelWord(text)) return {};
  return Breaks(text, "label value", "at most 63 letters, digits, '-', '_' and '.'");
}

}  // namespace berth
