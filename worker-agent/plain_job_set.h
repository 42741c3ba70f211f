#pragma once

#include "worker-agent/group_record.h"

namespace berth::agent {

// A JobSet in a cluster that has no controller for it.
extern const Dialect kJobSetDialect;

}  // namespace berth::agent
