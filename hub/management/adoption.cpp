#include "hub/management/adoption.h"

#include <algorithm>

#include "common/base/text.h"
#include "hub/engine/status.h"
#include "hub/management/job_workload.h"
#include "hub/management/pod_group.h"
#include "hub/management/workload_reading.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/workload.h"
#include "worker-agent/remote_job.h"

namespace berth::hub {
namespace {

const Json* PodSetNamed(const std::string& name, const Json& workload) {
  for (const Json& pod_set : workload["spec"]["podSets"].items()) {
    if (pod_set["name"].string() == name) return &pod_set;
  }
  return nullptr;
}

}  // namespace

std::string KueuesWorkloadOf(const Admission& admission) {
  if (admission.pod_sets.empty()) return "";
  const Labels& annotations = admission.pod_sets[0].pod_annotations;
  const auto found = annotations.find(std::string(kKueuesWorkloadAnnotation));
  return found == annotations.end() ? "" : found->second;
}

// MultiKueue makes the job on a worker before the Workload here says so, so any quota is a sign.
bool WasStartedByKueue(const Json& job, const Json& workload) {
  return ShowsQuota(workload) && IsOwnedBy(workload, job) && !IsTendedByTheHub(workload) &&
         job["metadata"]["annotations"][kAttemptAnnotation].is_null() &&
         OutcomeOfJob(job) == Outcome::kNone && !JobKindOf(job).is_volcano() &&
         (IsDispatched(job) || !IsSuspended(job) || IsTrue(workload["status"], "Evicted"));
}

Result<Admission> KueuesAdmissionOf(const Json& job, const Json& workload) {
  Status status;
  Admission admission = ReadWorkloadAdmission(Field(workload, status));
  const std::vector<PodSetSite> sites = PodSetSitesOf(Field(job, status));
  BERTH_TRY(status);
  const std::vector<PodSetAssignment> granted = std::exchange(admission.pod_sets, {});
  for (const PodSetSite& site : sites) {
    const auto found = std::ranges::find(granted, site.name, &PodSetAssignment::name);
    if (found == granted.end() || PodSetNamed(site.name, workload) == nullptr) break;
    const Json& asked = *PodSetNamed(site.name, workload);
    const bool is_cut = !asked["minCount"].is_null() && !IsDispatched(job) && !IsSuspended(job);
    if (site.count > (is_cut ? found->count : asked["count"].integer()))
      return Invalid("it has more pods than Kueue admitted it with");
    admission.pod_sets.push_back(*found);
  }
  if (sites.empty() || admission.pod_sets.size() != sites.size() || granted.size() != sites.size())
    return Invalid("Kueue admitted it with other pod sets than Berth sees in it");
  admission.pod_sets[0].pod_annotations[std::string(kKueuesWorkloadAnnotation)] =
      Name::Of(workload).name;
  if (IsDispatched(job)) admission.pod_sets[0].pod_labels[kMultiKueuesPodLabel] = "true";
  admission.priority = static_cast<int32_t>(workload["spec"]["priority"].integer());
  return admission;
}

// Kueue keeps the templates in the Workload as they were before it added the flavors to them.
Json BeforeKueueStartedIt(Json job, const Json& workload) {
  for (const PodSetSite& site : PodSetSitesOf(job)) {
    const Json& pod_set = *PodSetNamed(site.name, workload);
    Json& now = site.pod_template.At(job);
    Json before = pod_set["template"];
    for (const std::string_view key : kJobControllersLabels) {
      const Json& value = now["metadata"]["labels"][key];
      if (!value.is_null()) before.At("metadata").At("labels").At(key) = value;
    }
    before.At("spec").At("affinity") = now["spec"]["affinity"];
    now = std::move(before);
    if (!JobKindOf(job).is_job() || pod_set["minCount"].is_null()) continue;
    job.At("spec").At("parallelism") = pod_set["count"];
    if (ParseBool(job["metadata"]["annotations"][kCompletionsFollowAnnotation].string())
            .value_or(false))
      job.At("spec").At("completions") = pod_set["count"];
  }
  return job;
}

Json AsAdopted(const Json& job, const Json& workload, const HubIdentity& hub) {
  if (job.is_null() || !WasStartedByKueue(job, workload)) return {};
  const Json completed = WithoutInjected(job);
  Result<Admission> admission = KueuesAdmissionOf(completed, workload);
  if (!admission) return {};
  Json adopted = job;
  WriteRecord({.number = 1, .admission = std::make_shared<const Admission>(*std::move(admission))},
              UndoBetween(BeforeKueueStartedIt(completed, workload), completed), hub, adopted);
  if (IsTrue(workload["status"], "Evicted"))
    adopted.At("metadata").At("annotations").At(kStoppingAnnotation) = "true";
  return adopted;
}

bool HasOwner(const Json& object, const std::string& uid) {
  return std::ranges::any_of(object["metadata"]["ownerReferences"].items(),
                             [&](const Json& owner) { return owner["uid"].string() == uid; });
}

ApiRequest AdoptionOfPod(const Json& pod, const Json& workload) {
  const bool was_started = !IsGated(pod) && HasOwner(workload, UidOf(pod));
  const Json role = GroupOfPod(pod["metadata"]).empty()
                        ? Json("main")
                        : pod["metadata"]["annotations"]["kueue.x-k8s.io/role-hash"];
  Json patch;
  Json& labels = patch.At("metadata").At("labels");
  labels.At(kQueuedPodLabel) = "true";
  labels.At(agent::kJobUidLabel) = was_started ? Json(UidOf(workload)) : Json();
  labels.At(agent::kPodSetLabel) = was_started ? role : Json();
  // Kueue gives this to every pod, and no one is left to take it off.
  Json::Items gates = pod["spec"]["schedulingGates"].items();
  if (std::erase(gates, Json::Object({{"name", "kueue.x-k8s.io/topology"}})) > 0)
    patch.At("spec").At("schedulingGates") = gates;
  return PatchOf(pod, std::move(patch));
}

ApiRequest AdoptionOfPodsWorkload(const Json& workload) {
  Json patch;
  Json& metadata = patch.At("metadata");
  metadata.At("labels").At(kPartOfLabel) = kPartOfBerth;
  // A group's must outlive the pods that it began with.
  if (!workload["metadata"]["annotations"][kGroupWorkloadAnnotation].is_null()) {
    metadata.At("ownerReferences") = Json();
    metadata.At("labels").At(kJobUidLabel) = Json();
  }
  return PatchOf(workload, std::move(patch));
}

}  // namespace berth::hub
