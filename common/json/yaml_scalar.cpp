#include "common/json/yaml_scalar.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.h"

namespace berth {
namespace {

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

std::optional<int64_t> ParseUnsigned(std::string_view digits) {
  int base = 10;
  if (digits.size() > 1 && digits[0] == '0') {
    const std::string prefix = Lower(digits.substr(0, 2));
    base = prefix == "0x" ? 16 : prefix == "0b" ? 2 : 8;
    digits.remove_prefix(base != 8 || prefix == "0o" ? 2 : 1);
  }
  return digits.starts_with('-') ? std::nullopt : ParseInt(digits, base);
}

std::optional<Json> ResolveNumber(std::string text) {
  if (text.starts_with('_')) return std::nullopt;
  std::erase(text, '_');
  const int sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.erase(0, 1);
  if (text.empty() || !(absl::ascii_isdigit(text[0]) || text[0] == '.')) return std::nullopt;
  if (const auto integer = ParseUnsigned(text)) return Json(sign * *integer);

  const std::optional<double> real = ParseReal(text);
  if (!real) return std::nullopt;
  if (*real == std::trunc(*real) && *real < 1e15) return Json(sign * static_cast<int64_t>(*real));
  return Json(sign * *real);
}

}  // namespace

std::optional<Json> ResolvePlainScalar(const std::string& text) {
  if (IsOneOf(text, {"", "~", "null", "Null", "NULL"})) return Json();
  if (IsOneOf(text, {"true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON"})) {
    return Json(true);
  }
  if (IsOneOf(text, {"false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF"})) {
    return Json(false);
  }
  if (text.size() <= 5 && IsOneOf(Lower(text), {".inf", "+.inf", "-.inf", ".nan"})) {
    return std::nullopt;
  }
  if (std::optional<Json> number = ResolveNumber(text)) return number;
  return Json(text);
}

}  // namespace berth
