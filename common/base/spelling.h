#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth {

// The candidate that `typed` is most likely a slip for; empty if none is close.
std::string NearestTo(std::string_view typed, const std::vector<std::string>& candidates);

// "; did you mean "train"?", or nothing.
std::string DidYouMean(std::string_view typed, const std::vector<std::string>& candidates);

}  // namespace berth
