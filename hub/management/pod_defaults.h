#pragma once

#include "common/json/json.h"

namespace berth::hub {

// Gives each container the requests and limits that its pod will get from these LimitRanges, and
// checks it against their bounds. As in Kubernetes, a container's own limit stands as its request
// before a default does.
Status ApplyLimitRanges(const Json::Items& limit_ranges, Json& pod_spec);

}  // namespace berth::hub
