#pragma once

#include "common/json/json.h"

namespace berth {

// A JSON merge patch: an object is merged key by key, a null removes its key, and all else
// replaces.
inline void MergeInto(Json& target, const Json& patch) {
  for (const auto& [key, value] : patch.members()) {
    if (value.is_object()) {
      if (!target[key].is_object()) target.At(key) = Json::Object();
      MergeInto(target.At(key), value);
    } else {
      value.is_null() ? target.Erase(key) : static_cast<void>(target.At(key) = value);
    }
  }
}

}  // namespace berth
