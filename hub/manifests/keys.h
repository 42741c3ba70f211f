#pragma once

#include <string_view>

#include "common/jobs/job_object.h"

// The labels and annotations that users and the hub share.
namespace berth::hub {

inline constexpr std::string_view kQueueLabel = "kueue.x-k8s.io/queue-name";
inline constexpr std::string_view kPriorityLabel = "kueue.x-k8s.io/priority-class";
inline constexpr std::string_view kMaxExecutionTimeLabel = "kueue.x-k8s.io/max-exec-time-seconds";
inline constexpr std::string_view kPrebuiltKey = "kueue.x-k8s.io/prebuilt-workload-name";
inline constexpr std::string_view kMinParallelismAnnotation = "kueue.x-k8s.io/job-min-parallelism";
inline constexpr std::string_view kCompletionsFollowAnnotation =
    "kueue.x-k8s.io/job-completions-equal-parallelism";
inline constexpr std::string_view kVariantFlavorAnnotation =
    "kueue.x-k8s.io/workload-allowed-resource-flavor";
// For a direct job, which has no Workload to be deactivated on.
inline constexpr std::string_view kActiveAnnotation = "berth.dev/active";
// It changes each time that a direct job is resumed after the hub itself had suspended it.
inline constexpr std::string_view kResumedAnnotation = "berth.dev/resumed";
// The jobs that must have succeeded before this one is queued.
inline constexpr std::string_view kAfterAnnotation = "berth.dev/after";
// On its Workload: those that have, so that this is not lost with the ledger.
inline constexpr std::string_view kFollowedAnnotation = "berth.dev/followed";
// These two are for a job, a flavor or a ClusterQueue; the third is not for a flavor.
inline constexpr std::string_view kWorkersAnnotation = "berth.dev/workers";
inline constexpr std::string_view kWorkerSelectorAnnotation = "berth.dev/worker-selector";
inline constexpr std::string_view kOnWorkerLostAnnotation = "berth.dev/on-worker-lost";
// On a MultiKueueCluster: the spec of its worker.
inline constexpr std::string_view kWorkerSpecAnnotation = "berth.dev/worker-spec";
inline constexpr std::string_view kPropagateLabel = "berth.dev/propagate";
// The webhook puts these on each plain pod that it gates. Kueue's gave only the first.
inline constexpr std::string_view kManagedPodLabel = "kueue.x-k8s.io/managed";
inline constexpr std::string_view kQueuedPodLabel = "berth.dev/queued";

// The API server puts these on a Job's pod template.
inline constexpr std::string_view kJobControllersLabels[] = {
    "controller-uid", "batch.kubernetes.io/controller-uid", "job-name",
    "batch.kubernetes.io/job-name"};

inline constexpr std::string_view kInUseFinalizer = "kueue.x-k8s.io/resource-in-use";
inline constexpr std::string_view kMultiKueue = "kueue.x-k8s.io/multikueue";
inline constexpr std::string_view kDefaultQueue = "default";

// The hub adds these to a job as it shows it, or in the management cluster, and drops them from one
// that is applied or created.
inline constexpr std::string_view kStateAnnotation = "berth.dev/state";
inline constexpr std::string_view kReasonAnnotation = "berth.dev/reason";
inline constexpr std::string_view kWorkerAnnotation = "berth.dev/worker";
inline constexpr std::string_view kAttemptAnnotation = "berth.dev/attempt";
inline constexpr std::string_view kInjectedAnnotation = "berth.dev/injected";
inline constexpr std::string_view kSealAnnotation = "berth.dev/seal";
inline constexpr std::string_view kPositionAnnotation = "berth.dev/position-in-cluster-queue";
inline constexpr std::string_view kLocalPositionAnnotation = "berth.dev/position-in-local-queue";
inline constexpr std::string_view kHubAnnotations[] = {
    kPositionAnnotation, kLocalPositionAnnotation, kStateAnnotation,     kReasonAnnotation,
    kWorkerAnnotation,   kAttemptAnnotation,       kAdmissionAnnotation, kInjectedAnnotation,
    kStoppingAnnotation, kSealAnnotation};

// On a Worker that the hub has made from a kubeconfig.
inline constexpr std::string_view kSourceAnnotation = "berth.dev/source";
inline constexpr std::string_view kRetiringAnnotation = "berth.dev/retiring";

}  // namespace berth::hub
