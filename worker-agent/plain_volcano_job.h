#pragma once

#include "worker-agent/group_record.h"

namespace berth::agent {

// Volcano's Job. Each of its pods has a Job of its own, and so its own host name and environment.
extern const Dialect kVolcanoDialect;

}  // namespace berth::agent
