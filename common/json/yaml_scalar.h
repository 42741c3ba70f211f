#pragma once

#include <optional>
#include <string>

#include "common/json/json.h"

namespace berth {

// What an unquoted YAML scalar means to kubectl, which follows YAML 1.1: `yes` is true, `010` is 8,
// `1e3` is 1000, and `2026-01-01` is text. Nothing for infinity and NaN, which JSON cannot hold.
std::optional<Json> ResolvePlainScalar(const std::string& text);

}  // namespace berth
