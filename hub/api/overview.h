#pragma once

#include "hub/api/services.h"

// The routes that sum the hub up, for `berthctl top`, the dashboard and Prometheus.
namespace berth::hub {

// Every queue and worker.
Status ShowOverview(const Services& services, const Call& call);
Status ShowTrends(const Services& services, const Call& call);
Status ShowMetrics(const Services& services, const Call& call);
// Who the caller is, and what the hub is.
Status ShowSelf(const Services& services, const Call& call);

}  // namespace berth::hub
