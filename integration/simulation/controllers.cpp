#include "integration/simulation/controllers.h"

#include <format>

#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "common/kube/object.h"

namespace berth::sim {
namespace {

constexpr const char* kIndexAnnotation = "batch.kubernetes.io/job-completion-index";
constexpr const char* kRequests = "provisioningrequests.autoscaling.x-k8s.io";

Writer Kubernetes() { return {"kubernetes"}; }

int64_t IndexOf(const Json& pod) {
  return ParseInt(pod["metadata"]["annotations"][kIndexAnnotation].string()).value_or(0);
}

void SetCount(Json& status, const char* key, int64_t count) {
  count > 0 ? static_cast<void>(status.At(key) = count) : status.Erase(key);
}

}  // namespace

Controllers::Controllers(Store& store, bool fails_early)
    : store_(store), fails_early_(fails_early) {
  store.OnChange([this](const Change& change) {
    const bool is_inert = change.resource.ends_with(".kueue.x-k8s.io") ||
                          change.resource.starts_with("leases.") ||
                          change.resource.ends_with(".berth.dev");
    if (!is_inert || !change.before || IsDeleting(*change.after)) Wake();
  });
}

void Controllers::Wake() {
  if (std::exchange(is_awake_, true)) return;
  Sim().After(std::max(Roll().Between(5ms, 400ms), stalled_until_ - Sim().now()), [this] {
    is_awake_ = false;
    Pass();
  });
}

void Controllers::Pass() {
  for (const ObjectPtr& pod : store_.List(kPods)) RunPod(*pod);
  std::map<std::string, Pods> live;
  for (const ObjectPtr& pod : store_.List(kPods)) {
    if (!HasEnded(*pod)) live[ControllerOf(*pod)["uid"].string()].push_back(pod);
  }
  for (const JobKind& kind : JobKinds()) {
    if (kind.is_volcano() || kind.is_job_set()) continue;
    for (const ObjectPtr& job : store_.List(std::format("{}.{}", kind.plural, kind.group()))) {
      if (IsDeleting(*job)) continue;
      if (kind.managed_by.In(*job).is_null())
        kind.is_job() ? RunJob(*job, live[UidOf(*job)])
                      : RunOtherKind(kind, *job, live[UidOf(*job)]);
    }
  }
  for (const ObjectPtr& job : store_.List(kJobs)) Expire(*job);
  for (const ObjectPtr& request : store_.List(kRequests)) Provision(*request);
  CollectGarbage();
}

void Controllers::CollectGarbage() {
  const auto all = store_.ListAll();
  std::map<std::string_view, const Json*> by_uid;
  std::set<std::string_view> owners;
  for (const auto& [resource, object] : all) {
    by_uid[UidOf(*object)] = object.get();
    for (const Json& owner : (*object)["metadata"]["ownerReferences"].items())
      owners.insert(owner["uid"].string());
  }
  const auto has = [](const Json& object, const char* finalizer) {
    return std::ranges::count(object["metadata"]["finalizers"].items(), Json(finalizer)) > 0;
  };
  for (const auto& [resource, object] : all) {
    if ((has(*object, "foregroundDeletion") || has(*object, "orphan")) &&
        !owners.contains(UidOf(*object))) {
      Json freed = *object;
      freed.At("metadata").At("finalizers").MutableItems().pop_back();
      store_.Put(resource, std::move(freed), Kubernetes());
      continue;
    }
    const Json::Items& references = (*object)["metadata"]["ownerReferences"].items();
    if (references.empty()) continue;
    const auto owner = by_uid.find(references[0]["uid"].string());
    if (owner == by_uid.end()) {
      store_.Delete(resource, *object, "Background", Kubernetes());
    } else if (has(*owner->second, "foregroundDeletion")) {
      store_.Delete(resource, *object, resource == kJobs ? "Foreground" : "", Kubernetes());
    } else if (has(*owner->second, "orphan")) {
      Json orphan = *object;
      orphan.At("metadata").Erase("ownerReferences");
      store_.Put(resource, std::move(orphan), Kubernetes());
    }
  }
}

void Controllers::RunJob(const Json& job, const Pods& live) {
  if (OutcomeOfJob(job) != Outcome::kNone) return;
  const Json& spec = job["spec"];
  const Tally& tally = tallies_[UidOf(job)];
  const int64_t parallelism = spec["parallelism"].integer();
  const int64_t completions =
      spec["completions"].is_null() ? parallelism : spec["completions"].integer();
  Json changed = job;
  Json& status = changed.At("status");
  const auto show = [&](const char* type, bool holds) {
    SetCondition(status, Condition(type, holds, type, ""), Sim().now());
  };
  const bool has_failed = tally.failed > spec["backoffLimit"].integer();
  const bool is_suspended = spec["suspend"].boolean();
  int64_t active = std::ranges::count_if(live, [](const auto& pod) { return !IsDeleting(*pod); });
  int64_t terminating = std::ssize(live) - active;
  if (has_failed || is_suspended) {
    StopAll(live);
    terminating += std::exchange(active, 0);
  } else if (std::ssize(tally.succeeded) < completions) {
    if (status["startTime"].is_null()) status.At("startTime") = FormatTime(Sim().now());
    for (int64_t index = 0; index < completions && active + terminating < parallelism; ++index) {
      const auto has_it = [index](const ObjectPtr& pod) { return IndexOf(*pod) == index; };
      if (tally.succeeded.contains(index) || std::ranges::any_of(live, has_it)) continue;
      MakePod(job, spec["template"], index);
      ++active;
    }
  }
  if (has_failed) {
    show("FailureTarget", true);
    if (live.empty() || fails_early_) show("Failed", true);
  } else if (std::ssize(tally.succeeded) >= completions && live.empty()) {
    show("SuccessCriteriaMet", true);
    show("Complete", true);
    status.At("completionTime") = FormatTime(Sim().now());
  } else if (is_suspended || IsTrue(status, "Suspended")) {
    show("Suspended", is_suspended);
  }
  SetCount(status, "active", active);
  SetCount(status, "succeeded", std::ssize(tally.succeeded));
  SetCount(status, "failed", tally.failed);
  status.At("terminating") = terminating;
  status.At("ready") = std::ranges::count_if(live, [&](const ObjectPtr& pod) {
    return active > 0 && !IsDeleting(*pod) && (*pod)["status"]["phase"].string() == "Running";
  });
  if (spec["completionMode"].string() == "Indexed" && !tally.succeeded.empty()) {
    std::vector<std::string> indexes;
    indexes.reserve(tally.succeeded.size());
    for (const int64_t index : tally.succeeded) indexes.push_back(std::to_string(index));
    status.At("completedIndexes") = Join(indexes, ",");
  }
  store_.Put(kJobs, std::move(changed), Kubernetes());
}

void Controllers::RunOtherKind(const JobKind& kind, const Json& job, const Pods& live) {
  if (OutcomeOfJob(job) != Outcome::kNone) return StopAll(live);
  Tally& tally = tallies_[UidOf(job)];
  const auto show = [&](const char* state, const Signs& signs) {
    if (std::exchange(tally.shown, state) == state) return;
    Json changed = job;
    changed.Erase("status");
    MakeShow(changed, signs, state, state, Sim().now());
    store_.Put(ResourceOf(job), std::move(changed), Kubernetes());
  };
  if (IsSuspended(job)) {
    StopAll(live);
    tally.succeeded.clear();
    return show("Suspended", kind.suspended);
  }
  if (tally.failed > 0) return show("Failed", kind.failed);
  int64_t index = 0;
  for (const PodSetSite& site : PodSetSitesOf(job)) {
    for (int32_t i = 0; i < site.count; ++i, ++index) {
      const auto has_it = [index](const ObjectPtr& pod) { return IndexOf(*pod) == index; };
      if (!tally.succeeded.contains(index) && std::ranges::none_of(live, has_it))
        MakePod(job, site.pod_template.In(job), index);
    }
  }
  std::ssize(tally.succeeded) == index ? show("Succeeded", kind.succeeded)
                                       : show("Running", kind.ready);
}

void Controllers::MakePod(const Json& owner, const Json& pod_template, int64_t index) {
  Json pod = pod_template;
  pod.At("apiVersion") = "v1";
  pod.At("kind") = "Pod";
  Json& metadata = pod.At("metadata");
  metadata.At("generateName") = NameOf(owner) + "-";
  metadata.At("namespace") = owner["metadata"]["namespace"];
  metadata.At("annotations").At(kIndexAnnotation) = std::to_string(index);
  metadata.At("ownerReferences") = Json::Array({Json::Object({{"apiVersion", owner["apiVersion"]},
                                                              {"kind", owner["kind"]},
                                                              {"name", NameOf(owner)},
                                                              {"uid", UidOf(owner)},
                                                              {"controller", true}})});
  store_.Create(kPods, std::move(pod), Kubernetes());
}

void Controllers::StopAll(const Pods& pods) {
  for (const ObjectPtr& pod : pods) store_.Delete(kPods, *pod, "", Kubernetes());
}

// Only a TTL of zero is used here.
void Controllers::Expire(const Json& job) {
  if (job["spec"]["ttlSecondsAfterFinished"].is_int() && OutcomeOfJob(job) != Outcome::kNone)
    store_.Delete(kJobs, job, "Foreground", {"the TTL controller"});
}

void Controllers::Provision(const Json& request) {
  if (!request["status"].is_null() || IsDeleting(request)) return;
  Json answered = request;
  SetCondition(answered.At("status"),
               Condition(Roll().OneIn(6) ? "Failed" : "Provisioned", true, "Simulated", ""),
               Sim().now());
  store_.Put(kRequests, std::move(answered), Kubernetes());
}

// A node always takes the pod: whether it has room is placement's own tests' concern.
void Controllers::RunPod(const Json& pod) {
  if (!IsLive(pod)) return;
  if (IsDeleting(pod) && stopping_.insert(UidOf(pod)).second)
    EndPodAfter(Roll().Between(0s, kGracePeriod), pod, /*succeeds=*/false);
  if (IsDeleting(pod) || !pod["spec"]["nodeName"].is_null()) return;
  Json bound = pod;
  bound.At("spec").At("nodeName") = "node";
  bound.At("status").At("phase") = "Running";
  SetCondition(bound.At("status"), Condition("Ready", true, "", ""), Sim().now());
  store_.Put(kPods, std::move(bound), Kubernetes());
  const Json& labels = pod["metadata"]["labels"];
  if (const std::optional<int64_t> seconds = ParseInt(labels[kSecondsLabel].string()))
    EndPodAfter(*seconds * 1s + Roll().Between(0s, 3s), pod, labels[kFailsLabel].is_null());
}

void Controllers::EndPodAfter(Duration time, const Json& pod, bool succeeds) {
  Sim().After(time, [this, succeeds, ns = pod["metadata"]["namespace"].string(), name = NameOf(pod),
                     uid = UidOf(pod)] {
    const ObjectPtr found = store_.Find(kPods, ns, name);
    if (!found || UidOf(*found) != uid || HasEnded(*found)) return;
    Json ended = *found;
    ended.At("status") = Json::Object({{"phase", succeeds ? "Succeeded" : "Failed"}});
    if (!IsDeleting(ended)) {
      Tally& tally = tallies_[ControllerOf(ended)["uid"].string()];
      if (succeeds) tally.succeeded.insert(IndexOf(ended));
      if (!succeeds) ++tally.failed;
    }
    store_.Put(kPods, std::move(ended), Kubernetes());
  });
}

}  // namespace berth::sim
