#include "hub/manifests/job.h"

#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "common/jobs/job_set.h"
#include "common/jobs/volcano_job.h"
#include "hub/manifests/companions.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/pod.h"
#include "hub/manifests/topology.h"
#include "hub/manifests/workers.h"

namespace berth::hub {
namespace {

void RefuseKeys(const Field& map, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (map[key].present()) map[key].Fail("is not supported by this version of Berth");
  }
}

std::optional<int32_t> ReadMinParallelism(const Field& job, int32_t count) {
  const Field spec = job["spec"];
  const Field follow = job["metadata"]["annotations"][kCompletionsFollowAnnotation];
  if (follow.present() && !ParseBool(follow.String())) follow.Fail("must be true or false");
  if (CompletionsFollow(job.json()) &&
      (spec["completionMode"].String() != "Indexed" ||
       spec["parallelism"].Int(0, INT32_MAX, 1) != spec["completions"].Int(0, INT32_MAX, 1))) {
    follow.Fail("needs an Indexed job whose completions equal its parallelism");
  }
  const Field annotation = job["metadata"]["annotations"][kMinParallelismAnnotation];
  if (!annotation.present()) return std::nullopt;
  const int64_t least = ParseInt(annotation.String()).value_or(0);
  if (least > 0 && least < count) return static_cast<int32_t>(least);
  annotation.Fail(std::format("must be a whole number from 1, and less than the job's {}",
                              Count(count, "pod")));
  return std::nullopt;
}

KindNeed KindNeedOf(const Json& job) {
  const JobKind& kind = JobKindOf(job);
  if (kind.is_job()) return {};
  if (kind.is_volcano()) return {kind.name};
  if (!kind.is_job_set()) return {kind.FullName()};
  const std::string field = FieldThatNeedsController(job);
  return {field.empty() ? std::string(kAnyJobSet) : kind.FullName(), field};
}

Shape ReadShape(const Field& job) {
  const KindNeed needs = KindNeedOf(job.json());
  Shape shape;
  for (const PodSetSite& site : PodSetSitesOf(job)) {
    const Field pod = site.pod_template.In(job);
    PodSet& pods = shape.emplace_back(ReadPodSet(site.name, site.count, pod["spec"]));
    pods.workers = ReadWorkerLimit(job["metadata"]["annotations"]);
    pods.topology = ReadTopologyRequest(pod["metadata"]["annotations"]);
    pods.needs = needs;
    if (JobKindOf(job.json()).is_job()) pods.min_count = ReadMinParallelism(job, site.count);
    if (site.sidecar_requests == nullptr) continue;
    Status checked_at_start;
    for (const auto& [resource, amount] : Field(*site.sidecar_requests, checked_at_start).Members())
      pods.requests[resource] += amount.Amount();
  }
  return shape;
}

// Unless its label puts it in a LocalQueue, it is in one of Volcano's.
void ReadVolcanoTerms(const Field& job, WorkloadSpec& terms) {
  const VolcanoJob volcano = ReadVolcanoJob(job);
  terms.in_volcano_queue = terms.queue.empty();
  if (terms.in_volcano_queue) terms.queue = volcano.queue;
  if (!terms.in_volcano_queue && volcano.queue != kDefaultQueue)
    job["spec"]["queue"].Fail(std::format("cannot be used with the label {}", kQueueLabel));
  terms.ends_if_evicted = EndsIfEvicted(volcano);
  terms.owns_volumes = volcano.makes_claims;
  Shape shape = *terms.shape;
  for (size_t i = 0; i < std::min(shape.size(), volcano.tasks.size()); ++i) {
    const VolcanoJob::Task& task = volcano.tasks[i];
    if (task.gang >= shape[i].count) continue;
    shape[i].min_count = task.gang;
    shape[i].rank = task.priority;
  }
  terms.shape = std::make_shared<const Shape>(std::move(shape));
}

std::vector<Reference> ReadReferences(const Field& job) {
  std::vector<Companion> companions = CompanionsOfJob(job.json());
  if (companions.size() > kCompanionsMax) {
    job["spec"].Fail(std::format("names {} ConfigMaps, Secrets and claims; the most is {}",
                                 companions.size(), kCompanionsMax));
  }
  std::vector<Reference> references;
  for (Companion& companion : companions) {
    if (companion.object.kind != Reference::Kind::kVolumeClaim)
      references.push_back(std::move(companion.object));
  }
  return references;
}

void CheckJobSpec(const Field& spec) {
  spec.Only({"parallelism", "completions", "completionMode", "activeDeadlineSeconds",
             "backoffLimit", "backoffLimitPerIndex", "maxFailedIndexes", "podFailurePolicy",
             "podReplacementPolicy", "successPolicy", "selector", "manualSelector", "template",
             "ttlSecondsAfterFinished", "suspend", "managedBy"});
  spec["manualSelector"].Bool();
}

// What an API server would have seen to.
void CheckDirectJob(const JobKind& kind, const Field& job) {
  job.Only({"apiVersion", "kind", "metadata", "spec", "status"});
  const Field spec = job["spec"].Required();
  if (kind.is_job_set()) {
    spec.Only({"replicatedJobs", "network", "successPolicy", "failurePolicy", "startupPolicy",
               "suspend", "coordinator", "managedBy", "ttlSecondsAfterFinished",
               "volumeClaimPolicies"});
  }
  if (!kind.suspend.empty()) kind.suspend.In(job).Bool();
  if (!kind.managed_by.empty()) kind.managed_by.In(job).OneOf({kind.controller, kMultiKueue});
  for (const PodSetSite& site : PodSetSitesOf(job)) {
    if (site.job_spec) CheckJobSpec(site.job_spec->In(job));
    const Field pod = site.pod_template.In(job).Required();
    pod["metadata"]["labels"].StringMap(CheckQualifiedName, CheckLabelValue);
    pod["metadata"]["annotations"].StringMap();
    const Field policy = pod["spec"].Required()["restartPolicy"];
    if (kind.is_job() && policy.OneOf({"Never", "OnFailure"}).empty())
      policy.Fail("is required for a Job: Never or OnFailure");
  }
}

}  // namespace

bool CompletionsFollow(const Json& job) {
  return ParseBool(job["metadata"]["annotations"][kCompletionsFollowAnnotation].string())
      .value_or(false);
}

void RefuseUnhonouredKeys(const Field& job) {
  const JobKind& kind = JobKindOf(job.json());
  const Field annotations = job["metadata"]["annotations"];
  RefuseKeys(annotations, {"kueue.x-k8s.io/elastic-job", "kueue.x-k8s.io/admission-gated-by"});
  for (const std::string_view key : {kMinParallelismAnnotation, kCompletionsFollowAnnotation}) {
    if (!kind.is_job() && annotations[key].present()) annotations[key].Fail("is only for a Job");
  }
  for (const JobKind::Refusal& refusal : kind.refusals) {
    if (refusal.sign.IsShownBy(job.json())) refusal.sign.path.In(job).Fail(refusal.because);
  }
  for (const PodSetSite& site : PodSetSitesOf(job)) {
    const Field of_pods = site.pod_template.In(job)["metadata"]["annotations"];
    RefuseKeys(of_pods, {"kueue.x-k8s.io/podset-slice-required-topology",
                         "kueue.x-k8s.io/podset-slice-required-topology-constraints"});
    if (!kind.is_job()) RefuseKeys(of_pods, {"kueue.x-k8s.io/podset-group-name"});
  }
  if (kind.is_job_set()) CheckJobSet(job);
  if (!kind.is_volcano()) return;
  RefuseVolcanoKeys(job["metadata"]);
  for (const char* map : {"labels", "annotations"})
    RefuseKeys(job["metadata"][map], {kPrebuiltKey});
}

std::vector<std::string> ReadPredecessors(const Field& annotation, const ObjectKey& job) {
  constexpr size_t kPredecessorsMax = 256;
  std::set<std::string> entries;
  if (!annotation.present()) return {};
  for (const std::string& word : Split(annotation.String(), ',')) {
    const std::vector<std::string> parts = Split(Trim(word), '/');
    const KindInfo* const kind = parts.size() == 2 ? KindTypedAs(parts[0]) : nullptr;
    if (!CheckDnsSubdomain(parts.back()) ||
        (parts.size() > 1 && (kind == nullptr || !IsQueued(kind->kind)))) {
      annotation.Fail(Quote(word) + " must be NAME or KIND/NAME, of a job in the same namespace");
      return {};
    }
    if (parts.back() == job.name && (kind == nullptr || kind->kind == job.kind))
      annotation.Fail("a job cannot come after itself");
    entries.insert(kind != nullptr ? std::format("{}/{}", kind->name, parts[1]) : parts[0]);
  }
  if (entries.size() > kPredecessorsMax)
    annotation.Fail(std::format("may name at most {} jobs", kPredecessorsMax));
  return {entries.begin(), entries.end()};
}

std::optional<Duration> ReadMaxExecutionTime(const Field& label) {
  if (!label.present()) return std::nullopt;
  const int64_t seconds = ParseInt(label.String()).value_or(0);
  if (seconds > 0 && seconds <= INT32_MAX) return seconds * 1s;
  label.Fail("must be a whole number of seconds, from 1");
  return std::nullopt;
}

WorkloadSpec ReadJobTerms(const ObjectKey& key, const Field& job) {
  const JobKind& kind = JobKindOf(job.json());
  const Field labels = job["metadata"]["labels"];
  ShapePtr shape = std::make_shared<const Shape>(ReadShape(job));
  WorkloadSpec terms{
      .kind = key.kind,
      .object = {kind.api_version, kind.name, key.ns, key.name},
      .queue = labels[kQueueLabel].String(),
      .priority_class = labels[kPriorityLabel].String(),
      .shape = std::move(shape),
      .max_execution_time = ReadMaxExecutionTime(labels[kMaxExecutionTimeLabel]),
      .on_worker_lost = ReadLossPolicy(job["metadata"]["annotations"]),
      .references = ReadReferences(job),
      .after = ReadPredecessors(job["metadata"]["annotations"][kAfterAnnotation], key)};
  if (kind.is_volcano()) ReadVolcanoTerms(job, terms);
  return terms;
}

WorkloadSpec ReadJob(const ObjectKey& key, const Field& job) {
  const JobKind& kind = JobKindOf(job.json());
  CheckDirectJob(kind, job);
  RefuseUnhonouredKeys(job);
  for (const char* map : {"labels", "annotations"}) {
    const Field prebuilt = job["metadata"][map][kPrebuiltKey];
    if (prebuilt.present())
      prebuilt.Fail(
          std::format("is only for a {} that is created in the management cluster", kind.name));
  }

  WorkloadSpec workload = ReadJobTerms(key, job);
  if (workload.queue.empty()) workload.queue = kDefaultQueue;
  // For a hub that has no cluster to keep PriorityClasses in.
  if (kind.is_volcano() && workload.priority_class.empty())
    workload.priority_class = kind.priority_class.In(job).String();
  workload.active =
      job["metadata"]["annotations"][kActiveAnnotation].OneOf({"true", "false"}) != "false";
  if (!kind.ttl.empty() && kind.ttl.In(job).present())
    workload.ttl_after_finished = kind.ttl.In(job).Int(0, INT32_MAX) * 1s;
  return workload;
}

std::string FixedPartOfJob(Json stored) {
  JobKindOf(stored).ttl.Erase(stored);
  const Json& labels = stored["metadata"]["labels"];
  const Json& annotations = stored["metadata"]["annotations"];
  return Json::Array({labels[kQueueLabel], labels[kMaxExecutionTimeLabel], labels[kPriorityLabel],
                      annotations[kMinParallelismAnnotation],
                      annotations[kCompletionsFollowAnnotation], annotations[kWorkersAnnotation],
                      annotations[kWorkerSelectorAnnotation], annotations[kAfterAnnotation]})
             .Dump() +
         stored["spec"].Dump();
}

}  // namespace berth::hub
