#include "hub/management/pod_review.h"

#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/json/path.h"
#include "hub/manifests/job.h"
#include "hub/manifests/pod.h"

namespace berth::hub {
namespace {

void CheckGroup(const Field& metadata) {
  const Field total = metadata["annotations"][kPodGroupSizeAnnotation];
  const std::string& group = GroupOfPod(metadata.json());
  if (group.empty()) {
    if (total.present()) total.Fail(std::format("needs the label {} too", kPodGroupKey));
    return;
  }
  metadata["labels"][kPodGroupKey].Expect(CheckDnsSubdomain(group));
  const int64_t count = ParseInt(total.Required().String()).value_or(0);
  if (count < 1 || count > kPodGroupSizeMax)
    total.Fail(std::format("must be a whole number from 1 to {}", kPodGroupSizeMax));
}

Status CheckPod(const Json& pod) {
  Status status;
  const Field root(pod, status);
  const Field metadata = root["metadata"];
  metadata["labels"][kQueueLabel].Required();
  ReadMaxExecutionTime(metadata["labels"][kMaxExecutionTimeLabel]);
  CheckGroup(metadata);
  ReadPredecessors(metadata["annotations"][kAfterAnnotation],
                   {Kind::kWorkload, "", GroupOfPod(pod["metadata"])});
  for (const char* map : {"labels", "annotations"}) {
    for (const auto& [key, value] : metadata[map].Members()) {
      if (key == kPrebuiltKey || key == kWorkersAnnotation || key == kWorkerSelectorAnnotation ||
          (key.starts_with("kueue.x-k8s.io/podset-") && key.contains("topology")))
        value.Fail("is not supported on a plain pod; use a Job or a JobSet");
    }
  }
  if (!root["spec"]["nodeName"].String().empty())
    root["spec"]["nodeName"].Fail(
        "would start a queued pod without admission; use a node selector");
  ReadPodSet("", 1, root["spec"]);
  return status;
}

}  // namespace

Error PodsAreNotDispatched() {
  return Refusal(
      LabelField(kQueueLabel),
      "this queue sends its jobs to workers, and a pod runs only in the cluster where it "
      "was created; submit a JobSet or a Job, or use a queue that runs its jobs here");
}

Result<Consent> ReviewNewPod(const Json& pod, const QueueFacts& queue) {
  BERTH_TRY(CheckPod(pod));
  Json after = pod;
  Json& labels = after.At("metadata").At("labels");
  labels.At(kQueuedPodLabel) = "true";
  labels.At(kManagedPodLabel) = "true";
  // It may be the exported copy of one that has run.
  labels.Erase(agent::kJobUidLabel);
  labels.Erase(agent::kPodSetLabel);
  if (!IsGated(pod))
    after.At("spec").At("schedulingGates").Push(Json::Object({{"name", kSchedulingGate}}));
  Consent consent;
  consent.Change(pod, after);
  if (!queue.exists) {
    consent.warnings.push_back(
        std::format("LocalQueue {} does not exist in this namespace; the pod waits until it does",
                    Quote(labels[kQueueLabel].string())));
  }
  return consent;
}

Result<Consent> ReviewChangedPod(const Json& before, const Json& after) {
  for (const std::string_view key : kFixedPodLabels) {
    const Json& was = before["metadata"]["labels"][key];
    if (!was.string().empty() && was != after["metadata"]["labels"][key])
      return Refusal(LabelField(key), "cannot change on a queued pod; make a new pod");
  }
  if (GroupOfPod(before["metadata"]) != GroupOfPod(after["metadata"]))
    return Refusal(LabelField(kPodGroupKey), "cannot change on a queued pod; make a new pod");
  return Consent();
}

Consent ReviewPodMaker(const Json& before, const Json& after) {
  Json changed = after;
  for (const std::string_view key : kInheritedPodLabels) {
    const JsonPath on_pods = JsonPath("spec.template.metadata.labels").Then(std::string(key));
    if (const Json& own = after["metadata"]["labels"][key]; !own.is_null()) {
      on_pods.At(changed) = own;
    } else if (!before["metadata"]["labels"][key].is_null()) {
      on_pods.Erase(changed);
    }
  }
  Consent consent;
  consent.Change(after, changed);
  return consent;
}

}  // namespace berth::hub
