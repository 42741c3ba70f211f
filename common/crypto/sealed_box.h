#pragma once

#include <optional>
#include <string>
#include <string_view>

// Secrets that others carry, and can neither read nor change: AES-256-GCM. A key is 32 bytes.
namespace berth {

std::string SealBox(std::string_view key, std::string_view content);
// Nothing unless it was sealed with this key, and is as it was.
std::optional<std::string> OpenBox(std::string_view key, std::string_view box);

}  // namespace berth
