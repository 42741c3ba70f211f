#pragma once

#include "hub/management/job_record.h"

// Taking over what Kueue has admitted. Each object is given the marks that it would have had from
// the hub, and from then on is like any other.
namespace berth::hub {

// Kueue puts this on a job's pods, and the hub on the admission that it takes over.
inline constexpr std::string_view kKueuesWorkloadAnnotation = "kueue.x-k8s.io/workload";
inline constexpr std::string_view kKueuesPodSetLabel = "kueue.x-k8s.io/podset";
// On all that MultiKueue makes on a worker.
inline constexpr std::string_view kOriginLabel = "kueue.x-k8s.io/multikueue-origin";

// Empty unless the admission was Kueue's.
std::string KueuesWorkloadOf(const Admission& admission);

// Kueue has let the job start, or may have on a worker, and the hub has no record on it yet.
bool WasStartedByKueue(const Json& job, const Json& workload);
// What the Workload holds, in the order of the job's own pod sets. An error if they differ.
Result<Admission> KueuesAdmissionOf(const Json& job, const Json& workload);
// For a job that has such an admission: with its size and pod templates as its owner wrote them.
Json BeforeKueueStartedIt(Json job, const Json& workload);
// The job with the hub's record of that admission; null unless it was started by Kueue.
Json AsAdopted(const Json& job, const Json& workload, const HubIdentity& hub);

bool HasOwner(const Json& object, const std::string& uid);
// `workload` is null if the pod has none yet.
ApiRequest AdoptionOfPod(const Json& pod, const Json& workload);
ApiRequest AdoptionOfPodsWorkload(const Json& workload);

}  // namespace berth::hub
