#include "hub/management/multikueue_jobs.h"

#include <format>

#include "common/base/text.h"
#include "common/base/version.h"
#include "common/system/clock.h"
#include "common/system/log.h"
#include "hub/management/adoption.h"
#include "hub/management/job_workload.h"
#include "hub/management/multikueue_clusters.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

constexpr Duration kLookEvery = 500ms;
constexpr Duration kBetweenDeletions = 5s;
constexpr Duration kLastCallsTake = 1min;

}  // namespace

struct MultiKueueJobs::Remote {
  Remote(EventLoop& loop, const Kubeconfig& kubeconfig) : text(kubeconfig.text) {
    const Result<ClusterAccess> access = AccessOf(kubeconfig);
    auto made = access ? KubeClient::Create(loop, *access, std::format("berth-hub/{}", Version()))
                       : access.error();
    if (!made) {
      problem = made.error().Text();
      return;
    }
    client = *std::move(made);
    discovery.emplace(*client);
  }

  // It must have a client.
  Collection& Of(Kind kind) {
    const KindInfo& info = InfoOf(kind);
    Collection::Options options{
        .api_version = std::string(info.api_version),
        .kind = std::string(info.written()),
        .path = WithQuery(ClusterPathOf({kind}), {{"labelSelector", std::string(kOriginLabel)}}),
        .discovery = kind == Kind::kJob ? nullptr : &discovery.value()};
    return copies.try_emplace(kind, *client, std::move(options), [] {}).first->second;
  }

  std::string text;
  std::string problem;
  std::unique_ptr<KubeClient> client;
  std::optional<Discovery> discovery;
  std::map<Kind, Collection> copies;
};

MultiKueueJobs::MultiKueueJobs(const Keeping& keeping, EventLoop& loop)
    : keeping_(keeping), loop_(loop), timer_(loop) {}

MultiKueueJobs::~MultiKueueJobs() = default;

void MultiKueueJobs::Follow(const Workload& job) {
  const Attempt* const attempt = job.charged();
  if (attempt == nullptr || !job.IsMultiKueues(*attempt) || jobs_.contains(job.spec.id)) return;
  const Json workload = keeping_.view.Get(
      {Kind::kWorkload, job.spec.object.ns, KueuesWorkloadOf(*attempt->admission)});
  jobs_[job.spec.id].cluster = workload["status"]["clusterName"].string();
  if (!timer_.running()) timer_.Start(0ms, [this] { Tick(); });
}

const std::string& MultiKueueJobs::StatusOf(ObjectId job) const {
  static const std::string none;
  const auto found = jobs_.find(job);
  return found == jobs_.end() ? none : found->second.status;
}

void MultiKueueJobs::Tick() {
  if (!jobs_.empty()) needed_until_ = Now() + kLastCallsTake;
  if (Now() > needed_until_) return remotes_.clear();
  timer_.Start(kLookEvery, [this] { Tick(); });
  Engine& engine = keeping_.engine;
  if (engine.core().IsFrozen(Door::kCluster)) return;
  FollowClusters();
  for (auto at = jobs_.begin(); at != jobs_.end();) {
    const Workload* const job = engine.core().FindJob(at->first);
    at = job != nullptr && Advance(*job, at->second) ? std::next(at) : jobs_.erase(at);
  }
  engine.Flush();
}

void MultiKueueJobs::FollowClusters() {
  const Kubeconfigs kubeconfigs = KubeconfigsOfMultiKueueClusters(keeping_.view, keeping_.settings);
  std::erase_if(remotes_, [&](const auto& entry) {
    const auto now = kubeconfigs.find(entry.first);
    return now == kubeconfigs.end() || now->second.text != entry.second->text ||
           !entry.second->client;
  });
  for (const auto& [name, kubeconfig] : kubeconfigs) {
    if (!remotes_.contains(name)) remotes_[name] = std::make_unique<Remote>(loop_, kubeconfig);
  }
}

MultiKueueJobs::Sighting MultiKueueJobs::Look(const Workload& job, const std::string& workload,
                                              Followed& followed) {
  Sighting sighting;
  if (!followed.cluster.empty() && !remotes_.contains(followed.cluster) &&
      !job.progress->deleted_at)
    sighting.doubt = std::format("there is no MultiKueueCluster {}", Quote(followed.cluster));
  const Name name = Name::Of(job.spec.key());
  for (const auto& [cluster, remote] : remotes_) {
    if (!followed.cluster.empty() && followed.cluster != cluster) continue;
    const Status health =
        remote->client ? remote->Of(job.spec.kind).health() : Invalid(remote->problem);
    if (!health) {
      sighting.doubt = std::format("worker {}: {}", cluster, health.error().Text());
      continue;
    }
    const Collection& copies = remote->Of(job.spec.kind);
    const bool unchanged =
        followed.version != 0 && copies.objects().Seniority(name).second == followed.version;
    if (!unchanged && PrebuiltNameOf(copies.Get(name)) != workload) continue;
    followed.cluster = cluster;
    return {remote.get()};
  }
  return sighting;
}

bool MultiKueueJobs::Advance(const Workload& job, Followed& followed) {
  const Attempt* const attempt = job.charged();
  if (attempt == nullptr || !job.IsMultiKueues(*attempt)) return false;
  const ObjectKey key = job.spec.key();
  const std::string workload = KueuesWorkloadOf(*attempt->admission);
  const auto [remote, doubt] = Look(job, workload, followed);
  if (!doubt.empty()) {
    if (!doubt.ends_with("being read") && doubts_.insert(doubt).second)
      log::Warn(log::About("MultiKueueJobsUnseen"),
                "jobs that MultiKueue sent out keep their quota until they can be seen: {}", doubt);
    return true;
  }
  if (remote == nullptr && IsWanted(attempt->state)) {
    keeping_.engine.Stage(JobEvicted{
        job.spec.id, {"AdmissionCheck", "Vanished"}, "no worker has it from MultiKueue"});
    return true;
  }
  if (remote == nullptr) {
    for (const auto& [cluster, other] : remotes_)
      DeleteIfMultiKueues(*other, {Kind::kWorkload, key.ns, workload});
    keeping_.engine.Stage(AttemptVacated{job.spec.id, attempt->number});
    return false;
  }
  const Collection& copies = remote->Of(key.kind);
  const int64_t version = copies.objects().Seniority(Name::Of(key)).second;
  if (std::exchange(followed.version, version) != version) {
    Report(job, copies.Get(Name::Of(key)), followed);
    return true;
  }
  // Until the management cluster has its outcome, the copy is the proof.
  const Json own = keeping_.view.Get(key);
  const bool is_proof =
      job.progress->finished() && UidOf(own) == job.spec.uid && OutcomeOfJob(own) == Outcome::kNone;
  if (!IsWanted(attempt->state) && !is_proof && Now() >= followed.delete_at) {
    followed.delete_at = Now() + kBetweenDeletions;
    DeleteIfMultiKueues(*remote, key);
  }
  return true;
}

void MultiKueueJobs::Report(const Workload& job, const Json& copy, Followed& followed) {
  // Deleting a job kills its pods, and a failure that follows is not its own.
  if (IsDeleting(copy) || job.progress->deleted_at) return;
  Json status = copy["status"].is_object() ? copy["status"] : Json::Object();
  status.Erase("uncountedTerminatedPods");
  followed.status = status.Dump();
  keeping_.agenda.Add({Lane::kMirror, job.spec.key()});
  if (job.progress->finished()) return;
  const Outcome outcome = OutcomeOfJob(copy);
  const auto succeeded =
      static_cast<int32_t>(JobKindOf(copy).is_job() ? status["succeeded"].integer() : 0);
  keeping_.engine.Stage(
      StatusSeen{job.spec.id, outcome, succeeded, followed.status, TallyPods(copy)});
  if (outcome != Outcome::kNone || !IsSuspended(copy)) return;
  keeping_.engine.Stage(
      JobEvicted{job.spec.id,
                 {"AdmissionCheck", "Suspended"},
                 std::format("it is suspended on worker {}", Quote(followed.cluster))});
}

// In the foreground, so that it is gone only once its pods are.
void MultiKueueJobs::DeleteIfMultiKueues(Remote& remote, const ObjectKey& key) {
  if (!remote.client) return;
  KubeClient& client = *remote.client;
  client.Call({.target = ClusterPathOf(key)}, [&client, key](Result<ApiResponse> answer) {
    const Result<Json> found = SuccessOf(std::move(answer));
    if (!found || IsDeleting(*found) || (*found)["metadata"]["labels"][kOriginLabel].is_null())
      return;
    const Json options = Json::Object({{"propagationPolicy", "Foreground"},
                                       {"preconditions", Json::Object({{"uid", UidOf(*found)}})}});
    client.Call({"DELETE", ClusterPathOf(key), options.Dump()}, [key](Result<ApiResponse> deleted) {
      const Result<Json> outcome = SuccessOf(std::move(deleted));
      if (!outcome && outcome.error().code != Code::kNotFound)
        log::Warn(log::About("RemovalFailed"), "cannot remove MultiKueue's copy of {}: {}",
                  Describe(key), outcome.error().Text());
    });
  });
}

}  // namespace berth::hub
