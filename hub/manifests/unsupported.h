#pragma once

#include "common/json/field.h"

namespace berth::hub {

// Refuses a field of Kueue's that Berth does not honour, unless it is empty.
inline void Unsupported(const Field& field) {
  const Json& value = field.json();
  const bool empty = value == Json("") || value == Json::Array() || value == Json::Object();
  if (field.present() && !empty) field.Fail("is not supported by this version of Berth");
}

}  // namespace berth::hub
