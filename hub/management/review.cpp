#include "hub/management/review.h"

namespace berth::hub {

void Consent::Change(const Json& before, const Json& after, const std::string& pointer) {
  if (before == after) return;
  if (!before.is_object() || !after.is_object())
    return patch.push_back(Json::Object({{"op", "add"}, {"path", pointer}, {"value", after}}));
  const auto inside = [&](const std::string& key) {
    std::string longer = pointer + "/";
    for (const char c : key) longer += c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
    return longer;
  };
  for (const auto& [key, value] : before.members()) {
    if (after.Find(key) == nullptr)
      patch.push_back(Json::Object({{"op", "remove"}, {"path", inside(key)}}));
  }
  for (const auto& [key, value] : after.members()) Change(before[key], value, inside(key));
}

}  // namespace berth::hub
