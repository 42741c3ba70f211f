#pragma once

#include "common/kube/blocking_calls.h"
#include "hub/management/settings.h"

namespace berth::hub {

// Removes all that would make the cluster wait for a hub: the webhooks, the APIServices, the
// finalizers, and the Lease. The CRDs, their objects and the hub's identity stay. No hub may run.
Status Uninstall(BlockingCalls& calls, const ClusterSettings& settings);

}  // namespace berth::hub
