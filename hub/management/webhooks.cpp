#include "hub/management/webhooks.h"

#include <algorithm>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/system/log.h"
#include "hub/management/job_workload.h"
#include "hub/management/pod_review.h"
#include "hub/management/workload_reading.h"
#include "hub/manifests/conversion.h"
#include "hub/manifests/flow_steps.h"
#include "hub/manifests/job.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/workload.h"

namespace berth::hub {
namespace {

constexpr std::string_view kProbeName = "berth-readiness-probe";
constexpr std::string_view kProbeEcho = "the hub's webhooks answer";
constexpr Duration kFetchDeadline = 4s;
constexpr size_t kFetchesMax = 256;

// The request has the namespace even when the object does not.
Json TakeObject(Json& review, const char* which) {
  Json& request = review.At("request");
  Json object = std::move(request.At(which));
  if (object.is_object() && !request["namespace"].string().empty()) {
    object.At("metadata").At("namespace") = request["namespace"];
  }
  return object;
}

Status CheckWorkload(const Json& before, const Json& after) {
  const auto changed = [&](const char* key) {
    return !before.is_null() && before["spec"][key] != after["spec"][key];
  };
  if (IsPartOfBerth(before)) {
    const auto copied = [](const Json& workload) {
      return workload["metadata"]["annotations"][kFromJobAnnotation];
    };
    if (copied(before) != copied(after)) return {};
    if (changed("podSets") || changed("queueName")) {
      return Error{Code::kForbidden, "this Workload's pods and queue follow its job; edit the job",
                   "spec"};
    }
  }
  for (const char* key : {"podSets", "queueName", "maximumExecutionTimeSeconds"}) {
    if (ShowsQuota(before) && changed(key)) {
      return Error{Code::kForbidden, "cannot change while the Workload holds quota",
                   std::format("spec.{}", key)};
    }
  }
  Status status;
  if (before.is_null() || changed("podSets") || changed("preemptionGates"))
    ReadWorkload({}, Field(after, status));
  return status;
}

// Volcano's kinds have no other controller. A namespace that the watch has yet to show gets the
// benefit of the doubt.
Status CheckIsManaged(const std::string& ns, const ClusterView& view) {
  if (view.InScope(ns) || view.Get({Kind::kNamespace, "", ns}).is_null()) return {};
  return Refusal("metadata.namespace",
                 "the hub does not manage this namespace, so nothing would run this");
}

// A flow's steps are let in, and wait, as its user is no longer there to be told.
Result<Consent> ReviewVolcanoQueue(const Json& job, Consent consent, const Keeping& keeping) {
  if (const std::string live = keeping.view.WhyVolcanoIsLive(); !live.empty())
    consent.warnings.push_back(live + ", so Berth will not start this job");
  Status checked_before;
  const WorkloadSpec terms = ReadJobTerms(KeyOf(job), Field(WithoutInjected(job), checked_before));
  if (ControllerOf(job)["kind"].string() != "JobFlow")
    BERTH_TRY(keeping.engine.CheckQueueIsOpen(terms));
  if (terms.in_volcano_queue &&
      keeping.engine.Find({Kind::kVolcanoQueue, "", terms.queue}) == nullptr) {
    consent.warnings.push_back(
        std::format("Queue {} does not exist; the job waits until it does", Quote(terms.queue)));
  }
  return consent;
}

}  // namespace

Result<Json> Convert(const Json& review) {
  const Json& request = review["request"];
  const std::string& version = request["desiredAPIVersion"].string();
  if (version != kKueue && version != kKueueV1beta1)
    return Invalid("this is not a ConversionReview for Kueue's API");
  Json::Items objects = request["objects"].items();
  BERTH_TRY(ConvertKueueObjects(objects, version));
  Json answer = Json::Object({{"apiVersion", review["apiVersion"]}, {"kind", "ConversionReview"}});
  answer.At("response") =
      Json::Object({{"uid", request["uid"]}, {"result", Json::Object({{"status", "Success"}})}});
  answer.At("response").At("convertedObjects") = std::move(objects);
  return answer;
}

Webhooks::Decided Webhooks::Answering(const Json& review, const Done& done) {
  return [uid = review["request"]["uid"], done](const Result<Consent>& consent) {
    Json response = Json::Object({{"uid", uid}, {"allowed", consent.has_value()}});
    if (!consent) {
      response.At("status") = StatusObjectOf(consent.error());
    } else {
      for (const std::string& warning : consent->warnings) response.At("warnings").Push(warning);
    }
    if (consent && !consent->patch.empty()) {
      response.At("patchType") = "JSONPatch";
      response.At("patch") = Base64(Json(consent->patch).Dump());
    }
    done(Json::Object({{"apiVersion", "admission.k8s.io/v1"},
                       {"kind", "AdmissionReview"},
                       {"response", response}}));
  };
}

void Webhooks::Mutate(Json review, const Done& done) {
  const Decided decided = Answering(review, done);
  Json object = TakeObject(review, "object");
  const std::string kind(KindNameOf(object));
  if (FindJobKind(kind) != nullptr) return MutateJob(std::move(object), decided);
  if (kind == "Pod" || kind == "Deployment" || kind == "StatefulSet")
    return MutatePods(std::move(object), TakeObject(review, "oldObject"), decided);
  // A queue or a flavor. Added here, the finalizer leaves no moment in which it is unguarded.
  Json guarded = object;
  if (!HasFinalizer(object, kInUseFinalizer))
    guarded.At("metadata").At("finalizers").Push(kInUseFinalizer);
  Consent consent;
  consent.Change(object, guarded);
  decided(consent);
}

void Webhooks::MutateJob(Json job, const Decided& decided) {
  const Keeping& keeping = management_.keeping();
  if (const std::optional<CopyMarks> copy = MarksOfCopy(job, keeping.hub)) {
    // A standby knows no jobs. The leader removes a copy that is one too many.
    if (management_.stands_by() || keeping.engine.core().AwaitsCreation(copy->worker, copy->id))
      return decided(Consent());
    return decided(
        Error{Code::kForbidden,
              "this is a copy of a job that Berth has made already; take off its berth.dev labels "
              "and annotations"});
  }
  const auto held = std::make_shared<const Json>(std::move(job));
  LookUpQueue(*held, [&keeping, held, decided](const Result<QueueFacts>& queue) {
    if (!queue) return decided(queue.error());
    Result<Consent> consent =
        ReviewNewJob(*held, *queue, keeping.settings.manage_jobs_without_queue);
    const Workload* const namesake = keeping.engine.FindJob(KeyOf(*held));
    const bool queued =
        keeping.settings.manage_jobs_without_queue || queue->exists || NamesAQueue(*held);
    if (consent && queued && namesake != nullptr && namesake->spec.door == Door::kDirect) {
      return decided(
          Error{Code::kConflict, "a direct job on the hub has this name", "metadata.name"});
    }
    if (consent && JobKindOf(*held).is_volcano())
      consent = ReviewVolcanoQueue(*held, *consent, keeping);
    decided(consent);
  });
}

void Webhooks::MutatePods(Json object, Json before, const Decided& decided) {
  if (object["metadata"]["labels"][kQueueLabel].is_null())
    return decided(ReviewPodMaker(before, object));
  const auto held =
      std::make_shared<const std::pair<Json, Json>>(std::move(before), std::move(object));
  LookUpQueue(held->second, [held, decided](const Result<QueueFacts>& queue) {
    if (!queue) return decided(queue.error());
    const auto& [was, now] = *held;
    const auto label = [](const Json& one) { return one["metadata"]["labels"][kQueueLabel]; };
    if (queue->dispatches && label(was) != label(now)) return decided(PodsAreNotDispatched());
    decided(now["kind"].string() == "Pod" ? ReviewNewPod(now, *queue) : ReviewPodMaker(was, now));
  });
}

void Webhooks::Validate(Json review, const Done& done) {
  const Decided decided = Answering(review, done);
  if (review["request"]["subResource"].string() == "scale")
    return decided(ValidateScale(review["request"]));
  Json before = TakeObject(review, "oldObject");
  Json after = TakeObject(review, "object");
  if (after["kind"].string() == "Pod") return decided(ReviewChangedPod(before, after));
  const KindInfo* const info = KindNamed(KindNameOf(after));
  if (info == nullptr)
    return decided(Invalid("this is not an AdmissionReview of a kind that Berth knows"));
  if (before.is_null() && (info->kind == Kind::kVolcanoJob || info->kind == Kind::kJobFlow)) {
    const Status managed = CheckIsManaged(Name::Of(after).ns, management_.keeping().view);
    if (!managed) return decided(managed.error());
    if (info->kind == Kind::kVolcanoJob) return decided(Consent());
  }
  if (IsJob(info->kind) && KindNameOf(before) != KindNameOf(after))
    return decided(Invalid("this is not an AdmissionReview of a change to a job"));
  if (IsJob(info->kind)) return ValidateJob(std::move(before), std::move(after), decided);
  const Result<Consent> consent = ValidateOther(info->kind, before, after);
  if (!consent || info->kind != Kind::kJobFlow || !before.is_null()) return decided(consent);
  ValidateSteps(std::make_shared<const Json>(std::move(after)), {}, decided);
}

// A template that the watch has yet to show is read afresh.
void Webhooks::ValidateSteps(const std::shared_ptr<const Json>& flow,
                             std::map<std::string, Json> fetched, const Decided& decided) {
  const std::string ns = Name::Of(*flow).ns;
  std::string last_sought;
  const Status sound = CheckSteps(*flow, [&](const std::string& name) {
    last_sought = name;
    return fetched.contains(name) ? fetched.at(name)
                                  : management_.keeping().view.Get({Kind::kJobTemplate, ns, name});
  });
  if (sound) return decided(Consent());
  if (fetched.contains(last_sought)) return decided(sound.error());
  Fetch({Kind::kJobTemplate, ns, last_sought},
        [this, flow, fetched = std::move(fetched), last_sought,
         decided](const Result<Json>& found) mutable {
          if (!found) return decided(found.error());
          fetched[last_sought] = *found;
          ValidateSteps(flow, std::move(fetched), decided);
        });
}

void Webhooks::ValidateJob(Json before, Json after, const Decided& decided) {
  const auto label = [](const Json& job) { return job["metadata"]["labels"][kQueueLabel]; };
  const bool same_queue = label(before) == label(after);
  const auto versions =
      std::make_shared<const std::pair<Json, Json>>(std::move(before), std::move(after));
  const auto review = [&keeping = management_.keeping(), versions,
                       decided](const Result<QueueFacts>& queue) {
    if (!queue) return decided(queue.error());
    decided(ReviewChangedJob(versions->first, versions->second, *queue,
                             keeping.settings.manage_jobs_without_queue, keeping.hub));
  };
  same_queue ? review(QueueFacts()) : LookUpQueue(versions->second, review);
}

// A Scale has none of its job's marks, so the hub goes by what it knows.
Result<Consent> Webhooks::ValidateScale(const Json& request) const {
  const KindInfo* const info = KindWithPlural(request["resource"]["resource"].string());
  if (info == nullptr || !IsJob(info->kind)) return Invalid("this is not the Scale of a job");
  const Workload* const job = management_.keeping().engine.FindJob(
      {info->kind, request["namespace"].string(), request["name"].string()});
  if (job == nullptr || job->charged() == nullptr) return Consent();
  // A direct job elsewhere may share its name with one here that is not queued.
  if (job->spec.door == Door::kDirect && job->charged()->place() != kHomeWorker) return Consent();
  return Refusal("spec.replicas", "cannot change while the job holds quota");
}

Result<Consent> Webhooks::ValidateOther(Kind kind, const Json& before, const Json& after) const {
  if (kind == Kind::kWorkload) {
    BERTH_TRY(CheckWorkload(before, after));
    return Consent();
  }
  if (IsDeleting(after)) return Consent();
  BERTH_ASSIGN(const Manifest manifest, DecodeManifest(after, Name::Of(after).ns));
  if (before.is_null()) BERTH_TRY(management_.keeping().engine.CheckQueueNameIsFree(manifest.key));
  if (kind == Kind::kJobFlow && !before.is_null() && before["spec"] != after["spec"])
    return Refusal("spec", "cannot be changed; delete the JobFlow first, or use another name");
  const std::string& name = manifest.key.name;
  const WorkerState* const worker = management_.keeping().engine.core().FindWorker(name);
  if (before.is_null() && worker != nullptr && !worker->leaving && !worker->retiring &&
      ((kind == Kind::kWorker && worker->source != WorkerSource::kAgent) ||
       (kind == Kind::kMultiKueueCluster && worker->source != WorkerSource::kMultiKueueCluster))) {
    return Error{Code::kConflict,
                 std::format("there is already a worker {}, of another sort", Quote(name)),
                 "metadata.name"};
  }
  return name == kProbeName ? Consent{.warnings = {std::string(kProbeEcho)}} : Consent();
}

// A job's route is fixed for good, so a queue that the watch has not yet shown is read afresh.
void Webhooks::LookUpQueue(const Json& job, const QueueFound& found) {
  if (KindNameOf(job) == kVolcanoJob && job["metadata"]["labels"][kQueueLabel].string().empty())
    return found(QueueFacts());
  const Result<std::string> queue = QueueToLookUp(job);
  const std::string ns = Name::Of(job).ns;
  if (!queue) return found(queue.error());
  if (const Status valid = CheckDnsLabel(ns); !valid) return found(valid.error());
  const Core& core = management_.keeping().engine.core();
  if (const ClusterQueue* const known = core.queues().ClusterQueueOf(ns, *queue)) {
    return LookUpChecks({.checks = known->checks}, found);
  }
  Fetch({Kind::kLocalQueue, ns, *queue}, [this, &core, found](const Result<Json>& local) {
    if (!local) return found(local.error());
    const std::string& target = (*local)["spec"]["clusterQueue"].string();
    if (!CheckDnsSubdomain(target))
      return found(QueueFacts{!local->is_null(), core.Dispatches(nullptr)});
    Fetch({Kind::kClusterQueue, "", target}, [this, &core, found](const Result<Json>& cluster) {
      if (!cluster) return found(cluster.error());
      if (cluster->is_null()) return found(QueueFacts{true, core.Dispatches(nullptr)});
      ClusterQueue shown;
      for (const Json& rule :
           (*cluster)["spec"]["admissionChecksStrategy"]["admissionChecks"].items())
        shown.checks.push_back({rule["name"].string()});
      LookUpChecks(std::move(shown), found);
    });
  });
}

// Likewise its checks, as one of them may be MultiKueue's.
void Webhooks::LookUpChecks(ClusterQueue queue, const QueueFound& found, size_t next) {
  const Core& core = management_.keeping().engine.core();
  const auto is_unknown = [&](const std::string& check) {
    return core.queues().checks().Find(check) == nullptr && CheckDnsSubdomain(check);
  };
  while (next < queue.checks.size() && !is_unknown(queue.checks[next].check)) ++next;
  if (next == queue.checks.size()) return found(QueueFacts{true, core.Dispatches(&queue)});
  Fetch({Kind::kAdmissionCheck, "", queue.checks[next].check},
        [this, queue, found, next](const Result<Json>& check) mutable {
          if (!check) return found(check.error());
          if ((*check)["spec"]["controllerName"].string() == kMultiKueue)
            return found(QueueFacts{true, true});
          if (!check->is_null())
            queue.checks.erase(queue.checks.begin() + static_cast<ptrdiff_t>(next));
          LookUpChecks(std::move(queue), found, check->is_null() ? next + 1 : next);
        });
}

// Gives null for an object that does not exist.
void Webhooks::Fetch(const ObjectKey& key, const std::function<void(const Result<Json>&)>& then) {
  if (fetches_ == kFetchesMax)
    return then(Error{Code::kBusy, "the hub is looking up too many queues; try again shortly"});
  ++fetches_;
  look_ups_.Call(
      {.target = ClusterPathOf(key), .deadline = kFetchDeadline},
      lifetime_.Guard([this, key, then](Result<ApiResponse> answer) {
        --fetches_;
        const Result<Json> object = SuccessOf(std::move(answer));
        if (object) return then(object);
        if (object.error().code == Code::kNotFound) return then(Json());
        then(Unavailable(object.error().In("the hub cannot read " + Describe(key)).message));
      }));
}

void Webhooks::Probe() {
  const Json flavor = Json::Object({{"apiVersion", kKueue},
                                    {"kind", "ResourceFlavor"},
                                    {"metadata", Json::Object({{"name", kProbeName}})}});
  management_.client().Call(
      {"POST", ClusterPathOf({Kind::kResourceFlavor}) + "?dryRun=All", flavor.Dump()},
      lifetime_.Guard([this](const Result<ApiResponse>& answer) {
        const Result<Json> made = SuccessOf(answer);
        if (made && HasFinalizer(*made, kInUseFinalizer) &&
            std::ranges::count(answer->warnings, kProbeEcho) > 0) {
          answering_ = {};
          return log::Info(log::About("Ready"),
                           "ready: the management cluster calls the hub's webhooks");
        }
        const std::string why =
            made
                ? "the management cluster does not yet call the hub's webhooks; --install sets "
                  "them up"
                : "the management cluster cannot call the hub's webhooks; it must be able to reach "
                  "--service, or else --advertise-url: " +
                      made.error().Text();
        // The API server takes a moment to act on a new configuration.
        constexpr int kPatience = 8;
        ++probes_failed_;
        if (probes_failed_ == kPatience ||
            (probes_failed_ > kPatience && why != answering_.error().message))
          log::Warn(log::About("NotReady"), "not ready: {}", why);
        answering_ = Unavailable(why);
        probe_timer_.Start(probes_failed_ < kPatience ? 250ms : 1s, [this] { Probe(); });
      }));
}

}  // namespace berth::hub
