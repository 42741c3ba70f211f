#pragma once

#include <string>
#include <string_view>

#include "common/json/json.h"

namespace berth::hub {

// The objects of a manifest file: its documents, with each `kind: List` replaced by its items.
// Errors start with "line N: ".
Result<Json::Items> ReadObjects(std::string_view bytes);

// Names an object that has not been checked, as far as it can: Job "train".
std::string DescribeManifest(const Json& object);

}  // namespace berth::hub
