#pragma once

#include <map>
#include <string>

#include "common/system/files.h"

namespace berth::sim {

struct Verdict {
  std::string failure;  // Empty if every promise held.
  size_t digest = 0;    // Of all that happened.
  std::map<std::string, int64_t> counts;
};

// Three simulated minutes of users and faults; then all is healed, and must come to rest with every
// job ended, no quota held and nothing left. `folder` must be empty.
Verdict RunSeed(uint64_t seed, const Path& folder, bool traces);

}  // namespace berth::sim
