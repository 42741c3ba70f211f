#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "common/protocol/capacity.h"

// Tolerations, as in Kubernetes.
namespace berth::hub {

struct Toleration {
  std::string key;  // Empty matches every key.
  bool any_value = false;
  std::string value;
  std::string effect;  // Empty matches every effect.
  std::optional<int64_t> seconds;

  bool Tolerates(const Taint& taint) const {
    return (effect.empty() || effect == taint.effect) && (key.empty() || key == taint.key) &&
           (any_value || value == taint.value);
  }
  auto operator<=>(const Toleration&) const = default;
};

}  // namespace berth::hub
