#pragma once

#include <vector>

#include "common/json/json.h"

namespace berth::hub {

// A webhook's answer, if it does not refuse.
struct Consent {
  Json::Items patch;  // JSON Patch operations.
  std::vector<std::string> warnings;

  // Adds the operations that turn the one object into the other.
  void Change(const Json& before, const Json& after, const std::string& pointer = "");
};

inline Error Refusal(std::string field, std::string message) {
  return {Code::kForbidden, std::move(message), std::move(field)};
}

inline std::string LabelField(std::string_view key) {
  return "metadata.labels[" + std::string(key) + "]";
}

}  // namespace berth::hub
