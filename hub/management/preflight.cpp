#include "hub/management/preflight.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/json/yaml.h"
#include "common/kube/object.h"
#include "hub/management/adoption.h"
#include "hub/management/install.h"
#include "hub/management/job_workload.h"
#include "hub/management/kueue_install.h"
#include "hub/management/multikueue_clusters.h"
#include "hub/management/pod_keeper.h"
#include "hub/management/workload_reading.h"
#include "hub/manifests/conversion.h"
#include "hub/manifests/job.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/workload.h"

namespace berth::hub {
namespace {

bool HasTopologyGates(const Json& workload) {
  return std::ranges::any_of(
      workload["status"]["admission"]["podSetAssignments"].items(),
      [](const Json& pods) { return !pods["topologyAssignment"].is_null(); });
}

class Examination {
 public:
  Examination(BlockingCalls& calls, const ClusterSettings& settings)
      : calls_(calls), settings_(settings) {}

  Result<std::vector<PreflightFinding>> Run(const KueueInstall& kueue) && {
    BERTH_TRY(ExamineSettings(kueue.ns.empty() ? settings_.ns : kueue.ns));
    BERTH_TRY(calls_.ForEach("/api/v1/namespaces", [this](const Json& ns) {
      if (settings_.NamespaceScope().Matches(ns["metadata"]["labels"].strings()))
        managed_.insert(Name::Of(ns).name);
      return Status();
    }));
    Json::Items definitions = CustomResourceDefinitions({}, {});
    const auto workloads = std::ranges::find_if(definitions, [](const Json& one) {
      return one["spec"]["names"]["kind"].string() == "Workload";
    });
    std::rotate(workloads, std::next(workloads), definitions.end());  // They come last.
    for (Json& definition : definitions) BERTH_TRY(ExamineKind(definition));
    if (has_read_workloads_) {
      BERTH_TRY(ExamineJobsWithoutQuota());
      BERTH_TRY(ExaminePods());
    }
    if (sent_out_ > 0) {
      Add(kWarning, "MultiKueue",
          std::format("{} may be on workers. The hub follows each there until it ends, so keep "
                      "their MultiKueueClusters until then",
                      Count(sent_out_, "job")));
    }
    if (from_manager_ > 0) {
      Add(kWarning, "MultiKueue",
          "this cluster is another's worker, and needs no hub of its own; move the manager");
    }
    Add(kOk, "objects",
        std::format("read {} of configuration and {}, of which {} quota", Count(config_, "object"),
                    Count(unfinished_, "unfinished Workload"),
                    holding_ == 1 ? "1 holds" : std::format("{} hold", holding_)));
    return std::move(findings_);
  }

 private:
  using Verdict = PreflightFinding::Verdict;
  static constexpr Verdict kOk = Verdict::kOk;
  static constexpr Verdict kWarning = Verdict::kWarning;
  static constexpr Verdict kFailed = Verdict::kFailed;

  void Add(Verdict verdict, std::string about, std::string message) {
    findings_.push_back({verdict, std::move(about), std::move(message)});
  }

  bool IsMultiKueues(const Json& workload) const {
    return std::ranges::any_of(
        workload["status"]["admissionChecks"].items(),
        [this](const Json& check) { return multikueue_checks_.contains(check["name"].string()); });
  }

  // A setting that is dropped unseen would stop jobs, or charge them differently.
  Status ExamineSettings(const std::string& ns) {
    BERTH_ASSIGN(const KueueConfig config, FindKueueConfig(calls_, ns));
    const Result<Json> parsed = ParseDocument(config.text);
    const Json theirs = parsed ? *parsed : Json();
    for (const Json& framework : theirs["integrations"]["externalFrameworks"].items())
      external_kinds_.insert(Split(framework.string(), '.').front());
    for (const char* key :
         {"manageJobsWithoutQueueName", "managedJobsNamespaceSelector", "waitForPodsReady",
          "fairSharing", "admissionFairSharing", "resources"}) {
      if (theirs[key].is_null() || theirs[key] == Json(false) || settings_.named.contains(key))
        continue;
      Add(kFailed, config.about,
          std::format(
              "it sets {}, and the hub's config does not; copy it, or set it there otherwise",
              key));
    }
    return calls_.ForEach(
        "/apis/apps/v1/namespaces/" + ns + "/deployments", [this](const Json& one) {
          for (const Json& container : one["spec"]["template"]["spec"]["containers"].items()) {
            for (const Json& word : container["args"].items()) {
              if (word.string().starts_with("--feature-gates="))
                Add(kWarning, "Deployment " + Name::Of(one).name,
                    "put these under featureGates in the hub's config: " + word.string());
            }
          }
          return Status();
        });
  }

  // Kueue may have left a kind or a namespace alone that the hub would not.
  Status ExamineJobsWithoutQuota() {
    for (const KindInfo& kind : AllKinds()) {
      if (!IsJob(kind.kind) || kind.kind == Kind::kVolcanoJob) continue;
      BERTH_ASSIGN(const Jobs* const jobs, JobsOf(kind));
      for (const auto& [uid, text] : *jobs) {
        const Json job = *Json::Parse(text);
        if (examined_.contains(uid) || !managed_.contains(Name::Of(job).ns) ||
            !(NamesAQueue(job) || settings_.manage_jobs_without_queue) || IsPartOfAnotherJob(job) ||
            NeedsNoQuota(job) || IsSuspended(job) || IsDeleting(job) ||
            OutcomeOfJob(job) != Outcome::kNone)
          continue;
        Add(kFailed, Describe(KeyOf(job)),
            "it runs with no quota from Kueue, so the hub would suspend it; let it end, or take "
            "its queue's label off");
      }
    }
    return {};
  }

  Status ExaminePods() {
    const Query kueues{{"labelSelector", std::string(kManagedPodLabel)}};
    return calls_.ForEach(WithQuery("/api/v1/pods", kueues), [this](Json pod) {
      pod.At("kind") = "Pod";
      const std::string& phase = pod["status"]["phase"].string();
      if (IsFinalPhase(phase) || IsDeleting(pod)) return Status();
      const Name name = Name::Of(pod);
      const std::string about = std::format("Pod {}/{}", name.ns, name.name);
      const auto holder = workloads_of_pods_.find(UidOf(pod));
      if (IsPartOfAnotherJob(pod) || pod["metadata"]["labels"][kQueueLabel].string().empty() ||
          !managed_.contains(name.ns)) {
        Add(kFailed, about, "Kueue has queued it, and Berth would not; let it end");
      } else if (holder == workloads_of_pods_.end() ? !IsGated(pod)
                                                    : holder->second != WorkloadOfPod(pod)) {
        Add(kFailed, about,
            "its Workload is missing, or has a name that Berth would not find; let it end");
      }
      return Status();
    });
  }

  Status ExamineKind(Json& definition) {
    BERTH_ASSIGN(const Json installed, calls_.Find(PathOfInstalled(definition)));
    const KindInfo& info = *KindNamed(definition["spec"]["names"]["kind"].string());
    if (installed.is_null() || info.kind == Kind::kWorker) return {};
    const std::string about = "CRD " + Name::Of(definition).name;
    for (const Json& version : installed["status"]["storedVersions"].items()) {
      if (version == Json("v1beta2") || version == Json("v1beta1")) continue;
      Add(kFailed, about,
          std::format("it may have objects stored as {}, which Berth does not serve; "
                      "have Kueue migrate them",
                      version.string()));
      return {};
    }
    if (const auto unknown = KeepFieldsOf(installed, definition); !unknown.empty())
      Add(kWarning, about,
          "Berth keeps these fields, and does not act on them: " + Join(unknown, ", "));
    // As they are stored, or the API server would ask Kueue to convert them.
    std::string version;
    for (const Json& one : installed["spec"]["versions"].items()) {
      if (one["storage"].boolean()) version = one["name"].string();
    }
    const std::string path =
        std::format("/apis/{}/{}/{}", info.group(), version, info.cluster_plural());
    if (installed["status"]["storedVersions"].items().size() > 1) {
      BERTH_ASSIGN(const ApiResponse tried, calls_.Try({.target = path, .deadline = 60s}));
      if (!tried.succeeded()) {
        Add(kFailed, about,
            "some of its objects are stored in an older version, which only Kueue can convert; run "
            "Kueue's storage migration");
        return {};
      }
      Add(kWarning, about,
          "some of its objects may be stored in an older version; run Kueue's storage migration "
          "first");
    }
    has_read_workloads_ = has_read_workloads_ || info.kind == Kind::kWorkload;
    return calls_.ForEach(path, [&](Json object) -> Status {
      BERTH_TRY(ConvertKueueObjects({&object, 1}, kKueue));
      return info.kind == Kind::kWorkload ? ExamineWorkload(object) : ExamineConfig(object);
    });
  }

  Status ExamineConfig(const Json& object) {
    ++config_;
    const ObjectKey key = KeyOf(object);
    if (object["spec"]["controllerName"].string() == kMultiKueue)
      multikueue_checks_.insert(key.name);
    const Result<Manifest> manifest = DecodeManifest(object, key.ns);
    if (!manifest) Add(kFailed, Describe(key), manifest.error().Text());
    if (!manifest || key.kind != Kind::kMultiKueueCluster) return {};
    const Json& source = object["spec"]["clusterSource"]["kubeConfig"];
    if (source["locationType"].string() == "Path") {
      Add(kWarning, Describe(key), "the hub must have the file " + source["location"].string());
      return {};
    }
    BERTH_ASSIGN(const Json secret,
                 calls_.Find(std::format("/api/v1/namespaces/{}/secrets/{}", settings_.ns,
                                         UrlEscape(source["location"].string()))));
    const Result<ClusterAccess> access = AccessOf(KubeconfigFrom(source, secret, settings_));
    if (!access) Add(kFailed, Describe(key), access.error().Text());
    return {};
  }

  Status ExamineWorkload(const Json& workload) {
    if (IsTrue(workload["status"], "Finished") || IsDeleting(workload)) return {};
    ++unfinished_;
    holding_ += int64_t{ShowsQuota(workload)};
    from_manager_ += int64_t{!workload["metadata"]["labels"][kOriginLabel].is_null()};
    const Json::Items& owners = workload["metadata"]["ownerReferences"].items();
    for (const Json& one : owners) workloads_of_pods_[one["uid"].string()] = Name::Of(workload);
    const Json owner =
        ControllerOf(workload).is_null() && !owners.empty() ? owners[0] : ControllerOf(workload);
    const KindInfo* const kind = KindNamed(KindNameOf(owner));
    if (kind == nullptr || !IsJob(kind->kind) ||
        kind->api_version != owner["apiVersion"].string()) {
      ExamineWithoutJob(workload, owner);
      return {};
    }
    BERTH_ASSIGN(const Jobs* const jobs, JobsOf(*kind));
    const auto found = jobs->find(owner["uid"].string());
    if (found != jobs->end()) ExamineJob(*Json::Parse(found->second), workload);
    return {};
  }

  void ExamineWithoutJob(const Json& workload, const Json& owner) {
    const ObjectKey key = KeyOf(workload);
    const std::string& kind = owner["kind"].string();
    if (!owner.is_null() && kind != "Pod" && !external_kinds_.contains(kind)) {
      return Add(kFailed, Describe(key),
                 std::format("it is for {} {}, which Berth does not queue by itself; let that end, "
                             "take it out of its queue, or describe its kind under berth.jobKinds",
                             kind, Quote(owner["name"].string())));
    }
    Status status;
    ReadWorkload(key, Field(workload, status));
    if (!status) Add(kFailed, Describe(key), status.error().Text());
    if (IsMultiKueues(workload))
      Add(kFailed, Describe(key),
          "MultiKueue runs its pods on a worker, which Berth does not; let it end");
    if (status && kind == "Pod" && HasTopologyGates(workload))
      Add(kWarning, Describe(key),
          "a pod that replaces one of its own is not pinned to its topology");
  }

  void ExamineJob(const Json& stored, const Json& workload) {
    const ObjectKey key = KeyOf(stored);
    if (OutcomeOfJob(stored) != Outcome::kNone) return;
    const Json job = WithoutInjected(stored);
    const bool was_started = WasStartedByKueue(job, workload);
    const Status sound = CheckJob(job, workload, was_started);
    if (was_started || !sound) examined_.insert(UidOf(job));
    if (!sound) return Add(kFailed, Describe(key), sound.error().Text());
    if (!was_started) return;
    sent_out_ += int64_t{IsDispatched(job)};
    if (HasTopologyGates(workload)) {
      Add(kWarning, Describe(key),
          "a pod that it makes from now on keeps Kueue's topology gate; `berthctl suspend` and "
          "`resume` then place it anew");
    }
  }

  Status CheckJob(const Json& job, const Json& workload, bool was_started) const {
    const ObjectKey key = KeyOf(job);
    if (!managed_.contains(key.ns)) return Invalid("the hub would not manage its namespace");
    if (!NamesAQueue(job) && !settings_.manage_jobs_without_queue)
      return Invalid("it names no queue, and manageJobsWithoutQueueName is off");
    if (IsMultiKueues(workload) && !IsDispatched(job))
      return Invalid(
          "MultiKueue has sent it out with no managedBy, so it would run here too; let it end");
    Status status;
    RefuseUnhonouredKeys(Field(job, status));
    BERTH_TRY(status);
    if (WorkloadNameOf(job) != Name::Of(workload).name)
      return Invalid("its Workload has a name that Berth would not find; let it end");
    if (was_started) BERTH_TRY(KueuesAdmissionOf(job, workload));
    const Json as_written = was_started ? BeforeKueueStartedIt(job, workload) : job;
    ReadJobTerms(key, Field(as_written, status));
    return status;
  }

  using Jobs = std::map<std::string, std::string>;  // As text, by UID.

  Result<const Jobs*> JobsOf(const KindInfo& kind) {
    const auto [entry, is_new] = jobs_.try_emplace(kind.kind);
    Jobs& jobs = entry->second;
    if (!is_new) return &jobs;
    BERTH_TRY(calls_.ForEach(ClusterPathOf({kind.kind}), [&](Json job) {
      job.At("apiVersion") = kind.api_version;
      job.At("kind") = kind.written();
      job.At("metadata").Erase("managedFields");
      jobs[UidOf(job)] = job.Dump();
      return Status();
    }));
    return &jobs;
  }

  BlockingCalls& calls_;
  const ClusterSettings& settings_;
  std::set<std::string> managed_;
  std::set<std::string> multikueue_checks_;
  std::set<std::string> external_kinds_;  // Their own controllers tend their Workloads.
  std::map<Kind, Jobs> jobs_;
  std::set<std::string> examined_;  // The UIDs of jobs that hold quota, or have failed already.
  std::map<std::string, Name> workloads_of_pods_;  // By their owners' UIDs.
  bool has_read_workloads_ = false;
  std::vector<PreflightFinding> findings_;
  int64_t config_ = 0;
  int64_t unfinished_ = 0;
  int64_t holding_ = 0;
  int64_t sent_out_ = 0;
  int64_t from_manager_ = 0;
};

}  // namespace

Result<std::vector<PreflightFinding>> ExamineKueuesObjects(BlockingCalls& calls,
                                                           const ClusterSettings& settings,
                                                           const KueueInstall& kueue) {
  return Examination(calls, settings).Run(kueue);
}

}  // namespace berth::hub
