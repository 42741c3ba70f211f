#include "hub/management/workload_reading.h"

#include <algorithm>

#include "hub/manifests/checks.h"
#include "hub/manifests/job.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/workload.h"
#include "hub/model/pod_set_updates.h"

namespace berth::hub {
namespace {

int32_t CountIn(const Json& number) {
  return static_cast<int32_t>(std::clamp<int64_t>(number.integer(), 0, INT32_MAX - 1));
}

Evictions EvictionsOf(const Json& status) {
  Evictions evictions;
  for (const Json& item : status["schedulingStats"]["evictions"].items()) {
    evictions.counts[{item["reason"].string(), item["underlyingCause"].string()}] =
        CountIn(item["count"]);
  }
  evictions.requeues = CountIn(status["requeueState"]["count"]);
  evictions.requeue_at = ParseTime(status["requeueState"]["requeueAt"].string());
  if (evictions.requeue_at < Instant()) evictions.requeue_at.reset();
  evictions.message = FindCondition(status, "Evicted")["message"].string();
  return evictions;
}

}  // namespace

// What was read of it may be nonsense, which the ledger could not load again.
void SetUnreadable(WorkloadSpec& terms, const Error& fault) {
  terms.obstacle = fault.Text();
  terms.shape = OutlineOf(*terms.shape);
}

WorkloadSpec TermsOfWorkload(const Json& workload, const ClusterView& view) {
  const Name name = Name::Of(workload);
  Json completed = Json::Object({{"spec", workload["spec"]}, {"status", workload["status"]}});
  Status status;
  for (Json& pods : completed.At("spec").At("podSets").MutableItems()) {
    if (status && pods["template"]["spec"].is_object()) {
      status = view.CompletePod(name.ns, pods.At("template").At("spec"));
    }
  }
  WorkloadSpec terms = ReadWorkload(name.As(Kind::kWorkload), Field(completed, status));
  terms.after = ReadPredecessors(
      Field(workload, status)["metadata"]["annotations"][kAfterAnnotation], terms.key());
  if (!status) SetUnreadable(terms, status.error());
  return terms;
}

bool ShowsQuota(const Json& workload) {
  const Json& status = workload["status"];
  return !status["admission"].is_null() && !IsTrue(status, "Finished") &&
         FindCondition(status, "QuotaReserved")["status"].string() != "False";
}

bool ShowsReservation(const Json& workload) {
  const Json& status = workload["status"];
  return ShowsQuota(workload) && !IsTrue(status, "Admitted") && !IsTrue(status, "Evicted");
}

std::vector<CheckState> ChecksOfWorkload(const Json& workload) {
  std::vector<CheckState> checks;
  for (const Json& item : workload["status"]["admissionChecks"].items()) {
    Status readable;
    CheckState& check = checks.emplace_back(ReadCheckState(Field(item, readable)));
    if (!readable)
      check = {check.name, CheckVerdict::kRejected,
               "its answer cannot be followed: " + readable.error().Text()};
  }
  return checks;
}

AdmissionPtr WithAdditions(Admission admission, const Shape& shape, const Json& workload,
                           const QueueSet& queues) {
  if (admission.pod_sets.size() != shape.size()) return nullptr;
  for (size_t i = 0; i < shape.size(); ++i) {
    PodSetAssignment& pods = admission.pod_sets[i];
    pods.node_labels.clear();
    pods.tolerations.clear();
    for (const auto& [resource, name] : pods.flavors) {
      const ResourceFlavor* const flavor = queues.FindFlavor(name);
      if (flavor == nullptr) return nullptr;
      for (const auto& [key, value] : flavor->node_labels) {
        const Labels& own = shape[i].node_selector;
        if (own.contains(key) && own.at(key) != value) return nullptr;
        pods.node_labels[key] = value;
      }
      pods.tolerations.insert(pods.tolerations.end(), flavor->tolerations.begin(),
                              flavor->tolerations.end());
    }
  }
  const Result<AdmissionPtr> updated =
      WithUpdates(std::move(admission), ChecksOfWorkload(workload), shape);
  return updated ? *updated : nullptr;
}

WorkloadSeen SeenOfWorkload(ObjectId job, const Json& workload) {
  WorkloadSeen seen{job, EvictionsOf(workload["status"]), ChecksOfWorkload(workload)};
  if (!ShowsReservation(workload)) return seen;
  Status readable;
  auto reservation =
      std::make_shared<const Admission>(ReadWorkloadAdmission(Field(workload, readable)));
  if (readable) seen.reservation = std::move(reservation);
  return seen;
}

}  // namespace berth::hub
