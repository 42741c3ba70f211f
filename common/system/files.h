#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/system/descriptor.h"

namespace berth {

using Path = std::filesystem::path;

inline constexpr size_t kFileBytesMax = size_t{64} << 20;

// Errors name the file. A missing one gives kNotFound.
Result<std::string> ReadFile(const Path& file);
Result<std::string> ReadStandardInput();

// Replaces `file`, readable by its owner only. After a power cut it has the old or the new content.
Status WritePrivateFile(const Path& file, std::string_view content);

// Creates `folder` for its owner only if it is absent, and locks it until the descriptor is closed
// or the process ends. `holder` names the kind of program in the error when another has the lock.
Result<Descriptor> LockFolder(const Path& folder, std::string_view holder);

bool Exists(const Path& path);

// Nothing if the variable is unset or empty.
std::optional<std::string> Environment(const char* name);

// $XDG_DATA_HOME/berth/PROGRAM, or ~/.local/share/berth/PROGRAM.
Path DefaultDataFolder(std::string_view program);

}  // namespace berth
