#include "common/jobs/job_object.h"

#include <algorithm>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/jobs/job_set.h"
#include "common/jobs/volcano_job.h"
#include "common/kube/object.h"

namespace berth {
namespace {

int32_t CountOf(const JobKind::PodSetRule& rule, const Field& item) {
  int64_t count = rule.job_spec ? PodsAtOnce(rule.job_spec->In(item)) : 1;
  for (const auto& [paths, least] : rule.factors) {
    int64_t factor = least;
    for (const JsonPath& path : paths)
      factor = std::max(factor, path.In(item).Int(0, INT32_MAX, -1));
    count *= factor < 0 ? 1 : factor;
    if (count <= INT32_MAX) continue;
    item.Fail("has more pods than can be counted");
    return 0;
  }
  return static_cast<int32_t>(count);
}

void AddSites(const JobKind::PodSetRule& rule, const Field& job, std::vector<PodSetSite>& sites) {
  const auto add = [&](const Field& item, const JsonPath& at, std::string name) {
    const Field named = rule.name_from.In(item);
    name = Lower(rule.name_from.empty() ? name : named.Required().String());
    named.Expect(CheckDnsLabel(name));
    if (std::ranges::count(sites, name, &PodSetSite::name) > 0)
      named.Fail(std::format("two sets of pods are named {}", Quote(name)));
    if (sites.size() == kPodSetsMax)
      return item.Fail(std::format("a job may have at most {} sets of pods", kPodSetsMax));
    const bool has_sidecar =
        !rule.sidecar_requests.is_null() && ShowsAll(job.json(), rule.has_sidecar_when);
    sites.push_back({std::move(name), CountOf(rule, item), at / rule.pod_template,
                     rule.job_spec ? std::optional(at / *rule.job_spec) : std::nullopt,
                     has_sidecar ? &rule.sidecar_requests : nullptr});
  };
  const Field holder = rule.at.In(job);
  if (!rule.each) return add(holder.Required(), rule.at, rule.name);
  if (holder.json().is_object()) {
    for (const auto& [key, item] : holder.Members()) {
      if (item.present()) add(item, rule.at.Then(key), key);
    }
    return;
  }
  size_t index = 0;
  for (const Field& item : holder.Items()) {
    const std::string step = std::to_string(index++);
    add(item, rule.at.Then(step), "set-" + step);
  }
}

// Text that starts with $ stands for what the job has at that path.
Json Filled(const Json& value, const Json& job) {
  if (value.string().starts_with('$')) return JsonPath(value.string().substr(1)).In(job);
  Json filled = value;
  for (const auto& [key, member] : value.members()) filled.At(key) = Filled(member, job);
  for (size_t i = 0; i < value.items().size(); ++i)
    filled.MutableItems()[i] = Filled(value.items()[i], job);
  return filled;
}

// Of a list such as "1,3-5", those below `limit`.
int64_t CountIndexes(const std::string& list, int64_t limit) {
  int64_t count = 0;
  for (const std::string& span : Split(list, ',')) {
    const std::vector<std::string> ends = Split(span, '-');
    const int64_t first = ParseInt(ends.front()).value_or(limit);
    const int64_t last = std::min(ParseInt(ends.back()).value_or(-1), limit - 1);
    if (first <= last) count += last - first + 1;
  }
  return count;
}

}  // namespace

std::vector<PodSetSite> PodSetSitesOf(const Field& job) {
  const JobKind& kind = JobKindOf(job.json());
  std::vector<PodSetSite> sites;
  for (const JobKind::PodSetRule& rule : kind.pod_sets) {
    if (ShowsAll(job.json(), rule.when)) AddSites(rule, job, sites);
  }
  if (sites.empty()) kind.pod_sets[0].at.In(job).Fail("is required: the job has no pods");
  return sites;
}

std::vector<PodSetSite> PodSetSitesOf(const Json& job) {
  Status checked_before;
  return PodSetSitesOf(Field(job, checked_before));
}

void AddDefaults(Json& job) {
  if (JobKindOf(job).is_volcano()) NameTasks(job);
  for (const JobKind::Default& one : JobKindOf(job).defaults) {
    // What is in the way is left to be found fault with.
    Status leads_there;
    const bool absent = !one.path.In(Field(job, leads_there)).present();
    if (!absent || !leads_there || !ShowsAll(job, one.when)) continue;
    Json value = Filled(one.value, job);
    one.path.At(job) = std::move(value);
  }
}

bool IsSuspended(const Json& job) {
  if (const JsonPath& flag = JobKindOf(job).suspend; !flag.empty()) return flag.In(job).boolean();
  const Json& annotations = job["metadata"]["annotations"];
  return annotations[kAdmissionAnnotation].is_null() || !annotations[kStoppingAnnotation].is_null();
}

void SetSuspended(Json& job, bool suspended) {
  if (const JsonPath& flag = JobKindOf(job).suspend; !flag.empty()) flag.At(job) = suspended;
}

bool NeedsNoQuota(const Json& job) {
  const Signs& signs = JobKindOf(job).needs_no_quota;
  return !signs.empty() && ShowsAll(job, signs);
}

Outcome OutcomeOfJob(const Json& job) {
  const JobKind& kind = JobKindOf(job);
  if (!kind.succeeded.empty() && ShowsAll(job, kind.succeeded)) return Outcome::kSucceeded;
  return ShowsAll(job, kind.failed) ? Outcome::kFailed : Outcome::kNone;
}

std::string OutcomeMessageOf(const Json& job) {
  const JobKind& kind = JobKindOf(job);
  if (!kind.message.empty()) return kind.message.In(job).string();
  const Signs& signs = OutcomeOfJob(job) == Outcome::kSucceeded ? kind.succeeded : kind.failed;
  return FindCondition(job["status"], signs[0].condition)["message"].string();
}

int64_t PodsAtOnce(const Field& job_spec) {
  return std::min(job_spec["parallelism"].Int(0, INT32_MAX, 1),
                  job_spec["completions"].Int(0, INT32_MAX, INT32_MAX));
}

PodTally TallyPodsOfJob(const Json& job) {
  const Json& spec = job["spec"];
  const Json& status = job["status"];
  const auto count = [](const Json& number, int64_t absent = 0) {
    return std::clamp<int64_t>(number.is_int() ? number.integer() : absent, 0, INT32_MAX);
  };
  const int64_t parallelism = count(spec["parallelism"], 1);
  const int64_t completions = count(spec["completions"], parallelism);
  const int64_t at_once = std::min(parallelism, completions);
  const int64_t done = spec["completionMode"].string() == "Indexed"
                           ? CountIndexes(status["completedIndexes"].string(), completions) +
                                 CountIndexes(status["failedIndexes"].string(), completions)
                           : count(status["succeeded"]);
  const int64_t uncounted = std::ssize(status["uncountedTerminatedPods"]["succeeded"].items());
  PodTally tally{.ready = count(status["ready"]) + done + uncounted >= at_once};
  // A job of one pod gives its quota back as it finishes, a moment later.
  if (at_once > 1 && completions - done < at_once)
    tally.left = {static_cast<int32_t>(std::max<int64_t>(completions - done, 0))};
  return tally;
}

PodTally TallyPods(const Json& job) {
  const JobKind& kind = JobKindOf(job);
  if (kind.is_job()) return TallyPodsOfJob(job);
  if (kind.is_job_set()) return TallyPodsOfJobSet(OutlineOfJobSet(job), job["status"]);
  return {.ready = ShowsAll(job, kind.ready)};
}

void MakeShow(Json& job, const Signs& signs, std::string_view reason, const std::string& message,
              Instant now) {
  for (const Sign& sign : signs) {
    if (!sign.condition.empty()) {
      SetCondition(job.At("status"), Condition(sign.condition, true, reason, message), now);
    } else if (!sign.IsShownBy(job)) {
      sign.path.At(job) = sign.values[0];
    }
  }
  if (const JsonPath& path = JobKindOf(job).message; !path.empty()) path.At(job) = message;
}

bool IsGroupRecord(std::string_view kind, std::string_view name) {
  return kind == "ConfigMap" &&
         (name.starts_with(kJobSetRecordPrefix) || name.starts_with(kVolcanoRecordPrefix));
}

bool IsPartOfAnotherJob(const Json& object) {
  const Json& owner = ControllerOf(object);
  const JobKind* const kind = FindJobKind(owner["kind"].string());
  if (kind == nullptr) return IsGroupRecord(owner["kind"].string(), owner["name"].string());
  // A Job makes only pods, so any job that it owns is some program's doing.
  if (kind->is_job() && object["kind"].string() != "Pod") return false;
  return owner["apiVersion"].string().starts_with(std::string(kind->group()) + "/");
}

}  // namespace berth
