#include "hub/management/job_record.h"

#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "hub/fleet/receipts.h"
#include "hub/manifests/job.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/pod.h"
#include "hub/manifests/remote_copy.h"
#include "worker-agent/remote_job.h"

namespace berth::hub {
namespace {

constexpr std::string_view kControllerUidLabel = "batch.kubernetes.io/controller-uid";

ObjectRef RefOf(const Json& job) {
  const Name name = Name::Of(job);
  const JobKind& kind = JobKindOf(job);
  return {kind.api_version, kind.name, name.ns, name.name};
}

// Not the key of the receipts, or a Job's record, which its owner can read, would pass for one.
std::string RecordKey(const HubIdentity& hub) { return "record " + hub.receipt_key; }

std::string SealOf(const Json& job, const HubIdentity& hub) {
  const std::string version = std::format("seal {} {}", UidOf(job), VersionOf(job));
  return Base64Url(HmacSha256(hub.receipt_key, version).substr(0, 16));
}

// The maps of a pod template that an admission may add to.
constexpr const char* kMaps[][2] = {
    {"spec", "nodeSelector"}, {"metadata", "labels"}, {"metadata", "annotations"}};
// The lists of its spec that it may add to, each with the key that says how many it added.
constexpr const char* kLists[][2] = {{"tolerations", "lastTolerations"},
                                     {"schedulingGates", "lastGates"}};
constexpr const char* kSizes[] = {"parallelism", "completions"};

// What it takes to undo the changes to a pod template: each value as it was, or null.
Json UndoFor(const Json& before, const Json& after) {
  Json undo = Json::Object();
  for (const auto& [part, map] : kMaps) {
    for (const auto& [key, value] : after[part][map].members()) {
      const Json& was = before[part][map][key];
      if (was != value) undo.At(map).At(key) = was;
    }
  }
  if (const Json& was = before["spec"]["affinity"]; was != after["spec"]["affinity"])
    undo.At("affinity") = was.is_null() ? Json(false) : was;
  for (const auto& [list, key] : kLists) {
    const int64_t added =
        std::ssize(after["spec"][list].items()) - std::ssize(before["spec"][list].items());
    if (added > 0) undo.At(key) = added;
  }
  return undo;
}

void Undo(const Json& undo, Json& pod_template) {
  for (const auto& [part, map] : kMaps) {
    if (undo[map].is_null()) continue;
    Json& holder = pod_template.At(part);
    for (const auto& [key, was] : undo[map].members()) {
      was.is_string() ? static_cast<void>(holder.At(map).At(key) = was) : holder.At(map).Erase(key);
    }
    if (holder[map].members().empty()) holder.Erase(map);
  }

  Json& pod = pod_template.At("spec");
  if (const Json& affinity = undo["affinity"]; !affinity.is_null())
    affinity.is_object() ? static_cast<void>(pod.At("affinity") = affinity) : pod.Erase("affinity");
  for (const auto& [list, key] : kLists) {
    Json::Items& items = pod.At(list).MutableItems();
    const int64_t count = std::ssize(items);
    items.resize(count - std::clamp<int64_t>(undo[key].integer(), 0, count));
    if (items.empty()) pod.Erase(list);
  }
}

// Gives what it takes to undo this; null if it has changed nothing.
Json Inject(const std::vector<PodSetAssignment>& pod_sets, Json& job) {
  const Json before = job;
  FitToAdmission(pod_sets, job);
  return UndoBetween(before, job);
}

// What its pods are given to run in place.
std::vector<PodSetAssignment> GrantsOf(const Attempt& attempt, const Json& job,
                                       const HubIdentity& hub) {
  std::vector<PodSetAssignment> grants = attempt.admission->pod_sets;
  for (size_t i = 0; i < grants.size(); ++i) {
    Json labels = grants[i].pod_labels;
    // By these the hub sees where its pods are bound.
    if (attempt.admission->has_topology()) {
      agent::Owner{hub.id, std::string(kHomeWorker)}.Mark(labels, {UidOf(job), attempt.number},
                                                          Door::kCluster);
      if (grants.size() > 1) labels.At(agent::kPodSetLabel) = std::to_string(i);
    }
    // And by this, that they are gone.
    if (!JobKindOf(job).is_job()) labels.At(agent::kJobUidLabel) = UidOf(job);
    grants[i].pod_labels = labels.strings();
    if (JobKindOf(job).is_job_set()) grants[i] = WithoutAffinity(std::move(grants[i]));
  }
  return grants;
}

}  // namespace

JobRecord JobRecord::Of(const Json& job, const HubIdentity& hub) {
  const Json& annotations = job["metadata"]["annotations"];
  const int64_t number = ParseInt(annotations[kAttemptAnnotation].string()).value_or(0);
  if (number < 1 || number > INT32_MAX) return {};
  JobRecord record{static_cast<int32_t>(number), annotations[kWorkerAnnotation].string()};
  record.admission = OpenReceipt(RecordKey(hub), record.worker,
                                 {.id = {UidOf(job), record.attempt},
                                  .object = RefOf(job),
                                  .receipt = annotations[kAdmissionAnnotation].string()});
  // Anyone may have written a number that is not signed, and the next must not overflow.
  if (!record.admission && record.attempt > 1'000'000) return {};
  record.stopping = record.admission && !annotations[kStoppingAnnotation].is_null();
  return record;
}

bool JobRecord::Shows(const Attempt& wanted) const {
  return admission && !stopping && attempt == wanted.number && worker == wanted.worker &&
         admission->usage == wanted.admission->usage;
}

void WriteRecord(const Attempt& attempt, const Json& undo, const HubIdentity& hub, Json& job) {
  const std::string receipt = SignReceipt(
      RecordKey(hub), attempt.worker, {UidOf(job), attempt.number}, RefOf(job), *attempt.admission);
  Json& annotations = job.At("metadata").At("annotations");
  annotations.At(kAttemptAnnotation) = std::to_string(attempt.number);
  annotations.At(kWorkerAnnotation) = attempt.in_place() ? Json() : Json(attempt.worker);
  annotations.At(kAdmissionAnnotation) = receipt;
  annotations.At(kInjectedAnnotation) = undo.is_null() ? Json() : Json(undo.Dump());
  annotations.Erase(kStoppingAnnotation);
}

Json UndoBetween(const Json& before, const Json& after) {
  if (after == before) return {};
  Json undo;
  for (const PodSetSite& site : PodSetSitesOf(after))
    undo.At("podSets").Push(UndoFor(site.pod_template.In(before), site.pod_template.In(after)));
  for (const char* size : kSizes) {
    if (before["spec"][size] != after["spec"][size]) undo.At(size) = before["spec"][size];
  }
  return undo;
}

bool NamesAQueue(const Json& job) {
  return !job["metadata"]["labels"][kQueueLabel].string().empty() || JobKindOf(job).is_volcano();
}

bool IsDispatched(const Json& job) {
  if (JobKindOf(job).is_volcano()) return true;
  const JsonPath& managed_by = JobKindOf(job).managed_by;
  return !managed_by.empty() && managed_by.In(job).string() == kMultiKueue;
}

bool HasLivePods(const Json& job) {
  const Json& status = job["status"];
  return JobKindOf(job).is_job() &&
         (status["active"].integer() > 0 || status["terminating"].integer() > 0);
}

Json WithoutInjected(Json job) {
  AddDefaults(job);
  const Result<Json> undo =
      Json::Parse(job["metadata"]["annotations"][kInjectedAnnotation].string());
  if (!undo) return job;
  for (const char* size : kSizes) {
    if ((*undo)[size].is_int()) job.At("spec").At(size) = (*undo)[size];
  }
  const std::vector<PodSetSite> sites = PodSetSitesOf(job);
  const Json::Items& of_pods = (*undo)["podSets"].items();
  for (size_t i = 0; i < std::min(sites.size(), of_pods.size()); ++i)
    Undo(of_pods[i], sites[i].pod_template.At(job));
  return job;
}

std::optional<CopyMarks> MarksOfCopy(const Json& job, const HubIdentity& hub) {
  const std::string& worker = job["metadata"]["labels"][agent::kWorkerLabel].string();
  if (worker.empty()) return std::nullopt;
  const std::optional<agent::RemoteJob> copy =
      agent::ReadRemote({hub.id, worker}, JobKindOf(job).name, job);
  if (!copy || !OpenReceipt(hub.receipt_key, worker,
                            {.id = copy->id, .object = copy->object, .receipt = copy->receipt})) {
    return std::nullopt;
  }
  return CopyMarks{worker, copy->id};
}

ApiRequest JobPatcher::Start(const Attempt& attempt) const {
  Json after = job_;
  SetSuspended(after, false);
  Json injected;
  if (attempt.in_place()) {
    AddDefaults(after);
    injected = Inject(GrantsOf(attempt, job_, hub_), after);
    if (JobKindOf(job_).is_job() && after["spec"]["manualSelector"].boolean()) {
      Json& label =
          after.At("spec").At("template").At("metadata").At("labels").At(kControllerUidLabel);
      if (label.is_null()) label = UidOf(job_);
    }
  }
  WriteRecord(attempt, injected, hub_, after);
  return To(std::move(after));
}

ApiRequest JobPatcher::Resume() const {
  Json after = job_;
  SetSuspended(after, false);
  return To(std::move(after));
}

ApiRequest JobPatcher::Suspend() const {
  Json after = job_;
  SetSuspended(after, true);
  if (!job_["metadata"]["annotations"][kAdmissionAnnotation].is_null()) {
    after.At("metadata").At("annotations").At(kStoppingAnnotation) = "true";
  }
  return To(std::move(after));
}

ApiRequest JobPatcher::Clear() const {
  Json after = WithoutInjected(job_);
  SetSuspended(after, true);
  for (const std::string_view key : kHubAnnotations) {
    if (key != kAttemptAnnotation) after.At("metadata").At("annotations").Erase(key);
  }
  return To(std::move(after));
}

ApiRequest JobPatcher::To(Json after) const {
  after.At("metadata").At("annotations").At(kSealAnnotation) = SealOf(job_, hub_);
  return PatchOf(job_, MergePatchBetween(job_, after));
}

bool JobPatcher::IsSealed(const Json& before, const Json& after, const HubIdentity& hub) {
  return SecretsEqual(after["metadata"]["annotations"][kSealAnnotation].string(),
                      SealOf(before, hub));
}

Status CheckPodsCanBeFound(const Json& job) {
  const Json& label = job["spec"]["template"]["metadata"]["labels"][kControllerUidLabel];
  if (!JobKindOf(job).is_job() || label.is_null() || label.string() == UidOf(job)) return {};
  return Invalid(std::format(
      "its pods have another Job's label {}, so the hub could not tell when they are gone",
      kControllerUidLabel));
}

std::string PodSelectorOf(const WorkloadSpec& job) {
  const bool is_job = job.key().kind == Kind::kJob;
  return std::format("{}={}", is_job ? kControllerUidLabel : agent::kJobUidLabel, job.uid);
}

}  // namespace berth::hub
