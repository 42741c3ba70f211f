#include "hub/management/job_review.h"

#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "hub/management/job_record.h"
#include "hub/management/job_workload.h"
#include "hub/manifests/job.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/pod.h"
#include "worker-agent/remote_job.h"

namespace berth::hub {
namespace {

const std::string& QueueOf(const Json& job) {
  return job["metadata"]["labels"][kQueueLabel].string();
}

Status CheckTerms(const Json& job) {
  Status status;
  const Json as_written = WithoutInjected(job);
  const Field root(as_written, status);
  RefuseUnhonouredKeys(root);
  ReadJobTerms(KeyOf(job), root);
  if (const Field active = root["metadata"]["annotations"][kActiveAnnotation]; active.present()) {
    active.Fail("is only for a direct job; set spec.active on this job's Workload");
  }
  if (!PrebuiltNameOf(job).empty()) {
    root["metadata"]["labels"][kPrebuiltKey].Expect(CheckDnsSubdomain(PrebuiltNameOf(job)));
  }
  return status;
}

Status CheckAnnotationsKept(const Json& before, const Json& after) {
  for (const std::string_view key : kHubAnnotations) {
    if (before["metadata"]["annotations"][key] == after["metadata"]["annotations"][key]) continue;
    return Refusal(std::format("metadata.annotations[{}]", key),
                   "is set only by the hub; leave it as it is, and out of your manifest");
  }
  return {};
}

Error FixedWhileCharged(const std::string& field, std::string_view what = "") {
  return Refusal(field, std::format("{}cannot change while the job holds quota; first set "
                                    "spec.active to false on its Workload",
                                    what));
}

// What admission and the hub's count of pods go by. The template itself is no guide, as a
// controller in Go respells it whenever it writes the job: `cpu: 0.5` comes back as "500m".
std::pair<PodSet, Json> NeedsOf(const PodSetSite& site, const Field& job) {
  const Field pod = site.pod_template.In(job);
  const Json& labels = pod.json()["metadata"]["labels"];
  Json more = Json::Array(
      {labels[agent::kJobUidLabel], labels[agent::kPodSetLabel], site.sidecar_requests != nullptr});
  for (const char* key : {"nodeName", "priorityClassName", "runtimeClassName"})
    more.Push(pod["spec"][key].String());
  return {ReadPodSet(site.name, site.count, pod["spec"]), std::move(more)};
}

Status CheckSizeKept(const Json& before, const Json& after) {
  if (JobKindOf(after).is_job()) {
    for (const char* key : {"completions", "parallelism", "template"}) {
      if (before["spec"][key] != after["spec"][key])
        return FixedWhileCharged(std::format("spec.{}", key));
    }
    return {};
  }
  const std::vector<PodSetSite> was = PodSetSitesOf(before);
  const std::vector<PodSetSite> now = PodSetSitesOf(after);
  if (!std::ranges::equal(was, now, {}, &PodSetSite::count, &PodSetSite::count))
    return FixedWhileCharged("spec", "its number of pods ");
  for (size_t i = 0; i < now.size(); ++i) {
    Status was_sound;
    Status is_sound;
    const bool same =
        NeedsOf(was[i], Field(before, was_sound)) == NeedsOf(now[i], Field(after, is_sound));
    if (!same || was_sound.has_value() != is_sound.has_value())
      return FixedWhileCharged(now[i].pod_template.Text(), "what its pods need ");
  }
  return {};
}

// Says why, if its owner seems to expect that it is queued.
Consent LetInUnqueued(const Json& job) {
  const auto names_queue = [&](const PodSetSite& site) {
    return !QueueOf(site.pod_template.In(job)).empty();
  };
  if (!QueueOf(job).empty())
    return {.warnings = {"the job is not queued, as it runs on the pods of another"}};
  if (!std::ranges::any_of(PodSetSitesOf(job), names_queue)) return {};
  return {.warnings = {std::format(
              "the job is not queued; put the label {} on the job itself, not on its pods",
              kQueueLabel)}};
}

Status CheckTermsKept(const Json& before, const Json& after) {
  for (const std::string_view key : {kQueueLabel, kMaxExecutionTimeLabel}) {
    if (before["metadata"]["labels"][key] == after["metadata"]["labels"][key]) continue;
    return Refusal(LabelField(key), "cannot change while the job runs");
  }
  for (const std::string_view key :
       {kWorkersAnnotation, kWorkerSelectorAnnotation, kAfterAnnotation}) {
    if (before["metadata"]["annotations"][key] == after["metadata"]["annotations"][key]) continue;
    return Refusal(std::format("metadata.annotations[{}]", key),
                   "cannot change while the job runs");
  }
  if (PrebuiltNameOf(before) == PrebuiltNameOf(after)) return {};
  return Refusal(LabelField(kPrebuiltKey), "cannot change while the job runs");
}

Json SpecLessWhatIsLocal(Json job) {
  JobKindOf(job).suspend.Erase(job);
  JobKindOf(job).ttl.Erase(job);
  return job["spec"];
}

}  // namespace

Result<std::string> QueueToLookUp(const Json& job) {
  if (QueueOf(job).empty()) return std::string(kDefaultQueue);
  const Status valid = CheckDnsSubdomain(QueueOf(job));
  if (valid) return QueueOf(job);
  return Error{Code::kInvalid, valid.error().message, LabelField(kQueueLabel)};
}

Result<Consent> ReviewNewJob(const Json& job, const QueueFacts& queue, bool manage_without_queue) {
  Consent consent;
  if (NeedsNoQuota(job) || (!NamesAQueue(job) && !queue.exists && !manage_without_queue))
    return LetInUnqueued(job);
  BERTH_TRY(CheckTerms(job));
  // It may be the exported copy of one that has run.
  Json after = WithoutInjected(job);
  for (const std::string_view key : kHubAnnotations)
    JsonPath("metadata.annotations").Then(std::string(key)).Erase(after);
  if (!NamesAQueue(job) && queue.exists)
    after.At("metadata").At("labels").At(kQueueLabel) = kDefaultQueue;
  const JobKind& kind = JobKindOf(job);
  SetSuspended(after, true);
  const bool needs_manager = queue.dispatches && !IsDispatched(job);
  if (needs_manager && kind.managed_by.empty()) {
    return Refusal(LabelField(kQueueLabel),
                   std::format("this queue sends its jobs to workers, and a {} has no managedBy to "
                               "keep it from running here too; submit it with berthctl",
                               kind.name));
  }
  const std::string& manager = kind.managed_by.In(job).string();
  if (needs_manager && (manager.empty() || manager == kind.controller))
    kind.managed_by.At(after) = kMultiKueue;
  consent.Change(job, after);
  if (!queue.exists && !QueueOf(job).empty()) {
    consent.warnings.push_back(
        std::format("LocalQueue {} does not exist in this namespace; the job waits until it does",
                    Quote(QueueOf(job))));
  }
  return consent;
}

Result<Consent> ReviewChangedJob(const Json& before, const Json& after, const QueueFacts& queue,
                                 bool manage_without_queue, const HubIdentity& hub) {
  Consent consent;
  if (JobPatcher::IsSealed(before, after, hub) || OutcomeOfJob(before) != Outcome::kNone)
    return consent;
  if (MarksOfCopy(before, hub)) {
    if (MarksOfCopy(after, hub) && CheckSizeKept(before, after)) return consent;
    return Refusal(
        "",
        "this is Berth's copy of a job that is queued elsewhere; its size and marks cannot change");
  }
  if (MarksOfCopy(after, hub))
    return Refusal("metadata.labels", "these are the marks of another job");
  const auto is_queued = [&](const Json& job) {
    return (manage_without_queue || NamesAQueue(job)) && !NeedsNoQuota(job);
  };
  if (!is_queued(before) && !is_queued(after)) return consent;

  BERTH_TRY(CheckAnnotationsKept(before, after));
  const bool holds_quota = JobRecord::Of(before, hub).admission != nullptr;
  if (holds_quota || !IsSuspended(before)) BERTH_TRY(CheckTermsKept(before, after));
  if (holds_quota) BERTH_TRY(CheckSizeKept(before, after));
  if (holds_quota && JobKindOf(after).is_volcano() &&
      SpecLessWhatIsLocal(WithoutInjected(before)) != SpecLessWhatIsLocal(WithoutInjected(after)))
    return FixedWhileCharged("spec");
  if (!is_queued(after)) {
    if (IsDispatched(after))
      return Refusal(LabelField(kQueueLabel),
                     "cannot be removed from a job that is bound for a worker");
    if (queue.exists)
      return Refusal(LabelField(kQueueLabel),
                     "cannot be removed in a namespace that has a LocalQueue named default");
    return consent;
  }
  if (IsSuspended(before) && !IsSuspended(after)) {
    return Refusal(JobKindOf(after).suspend.Text(),
                   "a queued job is unsuspended by the hub, once it is admitted; its Workload says "
                   "why it waits");
  }
  // One that was let in before it had to be queued must still be able to lose a finalizer.
  if (CheckTerms(before)) BERTH_TRY(CheckTerms(after));
  if (holds_quota && !IsSuspended(before) && IsSuspended(after)) {
    consent.warnings.emplace_back(
        "the job is admitted, so the hub will resume it; to stop it, set spec.active to false on "
        "its Workload");
  }
  if (holds_quota && IsDispatched(after) &&
      SpecLessWhatIsLocal(before) != SpecLessWhatIsLocal(after)) {
    consent.warnings.emplace_back(
        "the job is already on its worker, where this change does not reach it");
  }
  return consent;
}

}  // namespace berth::hub
