#pragma once

#include <string>
#include <vector>

#include "common/json/json.h"

namespace berth::cli {

// A JobFlow's steps from the first to the last, with lines from each to those that need it, and
// each one's state and worker.
std::vector<std::string> DrawFlow(const Json& flow);

}  // namespace berth::cli
