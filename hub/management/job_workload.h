#pragma once

#include "hub/management/cluster_view.h"
#include "hub/model/workload.h"

// A job's Workload: its name, and what it says of the job.
namespace berth::hub {

inline constexpr std::string_view kJobUidLabel = "kueue.x-k8s.io/job-uid";
// Digests of what was last copied from the job. While the job's priority and time limit are as they
// were, a user's edits of them on the Workload stand.
inline constexpr std::string_view kFromJobAnnotation = "berth.dev/from-job";

// Empty unless the job names a Workload that someone else has made.
const std::string& PrebuiltNameOf(const Json& job);
// That one; or else the name that Kueue would give it.
std::string WorkloadNameOf(const Json& job);
std::string WorkloadNameFor(std::string_view kind, std::string_view group, const Json& owner);

Json OwnerReferenceTo(const Json& owner);
bool IsOwnedBy(const Json& workload, const Json& job);
// Otherwise its owner is Kueue's doing, or a user's.
bool IsTendedByTheHub(const Json& workload);

// The Workload as it should be, given the one that exists, if any. `job` must be without what was
// injected. Of a prebuilt one only the metadata changes, and so it is at first with one of Kueue's.
Json WorkloadFor(const Json& job, const WorkloadSpec& terms, const Priority& priority,
                 Json existing);

// Does a prebuilt Workload ask for just what the job's pods will use?
Status CheckPrebuiltFits(const Shape& job, const Shape& workload);

// Those of a job's predecessors whose success its Workload records.
std::vector<std::string> FollowedBy(const Json& workload);
void AddFollowed(const std::vector<std::string>& followed, Json& workload);

}  // namespace berth::hub
