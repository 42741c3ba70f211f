#pragma once

#include <string>
#include <string_view>

#include "common/base/result.h"

namespace berth {

// Checked UTF-8, with no byte-order mark and no lone CR, which yaml-cpp does not take for a line
// end.
Result<std::string> DecodeText(std::string_view bytes);

// The number of the line that `text` ends on.
int CountLines(std::string_view text);

}  // namespace berth
