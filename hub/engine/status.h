#pragma once

#include "common/kube/object.h"
#include "hub/core/core.h"

// Statuses in Kubernetes' form. They are the same through both doors.
namespace berth::hub {

// On the pods that MultiKueue runs on a worker, and so in the admission that the hub takes over.
inline constexpr const char* kMultiKueuesPodLabel = "kueue.x-k8s.io/multikueue-worker-workload-pod";

// Its place; or, as no worker's name can be, "by_multikueue".
std::string_view PlaceToShow(const Attempt& attempt);

// How the message of a worker starts when its kubeconfig is at fault.
inline constexpr std::string_view kBadKubeconfig = "its kubeconfig cannot be used";

// Of a queue, a worker or the like, as the core has it now. Null for a kind that has none.
Json StatusOfConfig(const ObjectKey& key, const Core& core);

// From the last that its attempt has reported, or null. Whatever that says, the phase agrees with
// the outcome that the hub has recorded.
Json StatusOfVolcanoJob(Json reported, const Progress& progress, bool has_pods);

}  // namespace berth::hub
