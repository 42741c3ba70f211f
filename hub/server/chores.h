#pragma once

#include "hub/server/flags.h"

// What berth-hub can do in place of serving. Each prints its results.
namespace berth::hub {

// Gives false if a hub would refuse to take over.
Result<bool> RunPreflight(const Flags& flags);
Status RunUninstall(const Flags& flags);
Status RunRestore(const Flags& flags, const std::string& backup);

}  // namespace berth::hub
