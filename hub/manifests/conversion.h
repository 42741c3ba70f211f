#pragma once

#include <span>
#include "common/json/json.h"

namespace berth::hub {

// A topology assignment is compressed in v1beta2, and written out in v1beta1.
inline constexpr size_t kExpansionBytesMax = size_t{32} << 20;

// Rewrites objects of Kueue's between v1beta1 and v1beta2, status included. It checks nothing, and
// leaves an object that is already of `api_version` as it is. It fails only if together they would
// grow by more than kExpansionBytesMax, which going up to v1beta2 they cannot.
Status ConvertKueueObjects(std::span<Json> objects, std::string_view api_version);

}  // namespace berth::hub
