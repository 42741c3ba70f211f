#pragma once

#include "hub/fleet/kubeconfig_workers.h"
#include "hub/management/cluster_view.h"

namespace berth::hub {

// `source` is a MultiKueueCluster's kubeConfig, and `secret` the one that it names, if any.
Kubeconfig KubeconfigFrom(const Json& source, const Json& secret, const ClusterSettings& settings);

// The kubeconfig of each MultiKueueCluster, from its Secret or its file, as it is now.
Kubeconfigs KubeconfigsOfMultiKueueClusters(const ClusterView& view,
                                            const ClusterSettings& settings);

}  // namespace berth::hub
