#pragma once

#include "hub/api/services.h"

// Kueue's visibility API. The management cluster's API server passes its requests on to the same
// routes that the hub's own users call.
namespace berth::hub {

Status DescribeVisibilityGroup(const Call& call);
Status DescribeVisibility(std::string_view version, const Call& call);
// Of a ClusterQueue or a LocalQueue.
Status ListPendingWorkloads(const Services& services, std::string_view version, const Call& call);

}  // namespace berth::hub
