#pragma once

#include "hub/admission/queue_set.h"
#include "hub/core/events.h"
#include "hub/management/cluster_view.h"

// What the core is told of any Workload.
namespace berth::hub {

void SetUnreadable(WorkloadSpec& terms, const Error& fault);

// Its spec, with the cluster's defaults. What is wrong with it is its obstacle.
WorkloadSpec TermsOfWorkload(const Json& workload, const ClusterView& view);

// It has an admission that it has not given back, and has not finished. An owner that uses
// server-side apply gives it back by the condition alone, as it cannot remove the hub's field.
bool ShowsQuota(const Json& workload);
// It has quota, and is neither admitted nor evicted.
bool ShowsReservation(const Json& workload);

// One that the hub cannot follow counts as a rejection, which says why.
std::vector<CheckState> ChecksOfWorkload(const Json& workload);
// The quota that a Workload holds, with what its flavors and checks add to pods of this shape,
// which its status does not say. Null if a flavor is gone, or any of that would contradict the
// pods.
AdmissionPtr WithAdditions(Admission admission, const Shape& shape, const Json& workload,
                           const QueueSet& queues);

WorkloadSeen SeenOfWorkload(ObjectId job, const Json& workload);

}  // namespace berth::hub
