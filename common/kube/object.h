#pragma once

#include <optional>

#include "common/base/time.h"
#include "common/json/json.h"

// What the status and metadata of any Kubernetes object have in common.
namespace berth {

Json Condition(std::string_view type, bool holds, std::string_view reason,
               const std::string& message, std::optional<Instant> since = std::nullopt);

// Null if the status has none of that type.
const Json& FindCondition(const Json& status, std::string_view type);
bool IsTrue(const Json& status, std::string_view type);
// Replaces the one of its type. lastTransitionTime moves only when the truth does.
void SetCondition(Json& status, Json condition, Instant now);

// A pod's.
constexpr bool IsFinalPhase(std::string_view phase) {
  return phase == "Succeeded" || phase == "Failed";
}

const std::string& UidOf(const Json& object);
bool IsDeleting(const Json& object);
// Null if it has no controller.
const Json& ControllerOf(const Json& object);

}  // namespace berth
