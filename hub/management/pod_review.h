#pragma once

#include "hub/management/job_review.h"
#include "hub/management/pod_group.h"
#include "hub/manifests/keys.h"
#include "worker-agent/remote_job.h"

// What the webhooks make of plain pods, and of the Deployments and StatefulSets that make them.
namespace berth::hub {

// Once a pod has one of these, it keeps it. By them the hub knows which quota the pod uses.
inline constexpr std::string_view kFixedPodLabels[] = {
    kManagedPodLabel, kQueuedPodLabel, kQueueLabel, agent::kJobUidLabel, agent::kPodSetLabel};
// These go from a Deployment or StatefulSet to its pods.
inline constexpr std::string_view kInheritedPodLabels[] = {kQueueLabel, kPriorityLabel,
                                                           kMaxExecutionTimeLabel};

Error PodsAreNotDispatched();

Result<Consent> ReviewNewPod(const Json& pod, const QueueFacts& queue);
Result<Consent> ReviewChangedPod(const Json& before, const Json& after);
// `before` is null for a new one.
Consent ReviewPodMaker(const Json& before, const Json& after);

}  // namespace berth::hub
