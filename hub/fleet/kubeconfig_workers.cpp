#include "hub/fleet/kubeconfig_workers.h"

#include <format>

#include "common/base/text.h"
#include "common/base/version.h"
#include "common/crypto/bytes.h"
#include "common/system/clock.h"
#include "common/system/log.h"
#include "hub/engine/status.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/workers.h"

namespace berth::hub {
namespace {

constexpr Duration kSyncEvery = 1s;

// A cluster's marks are its UID, a digest of its authority, its address, and its path there. The
// last three are for a credential that cannot read the first. The authority or the address may
// change by itself; the path is how a proxy tells its clusters apart.
std::string MarksAfterUid(const ClusterAccess& access) {
  const std::string& trusted =
      access.tls.authorities.empty() ? access.server.host : access.tls.authorities;
  return std::format(" {} {} {}", Hex(Sha256(trusted).substr(0, 8)), access.server.HostAndPort(),
                     access.server.path);
}

bool IsSameCluster(const std::string& marks, const std::string& other_marks) {
  const std::vector<std::string> a = Split(marks, ' ');
  const std::vector<std::string> b = Split(other_marks, ' ');
  constexpr std::string_view kUnknown = agent::ClusterMonitor::kUnknownCluster;
  if (a.size() < 4 || b.size() < 4) return false;
  if (a[0] != kUnknown && b[0] != kUnknown) return a[0] == b[0];
  return a[3] == b[3] && (a[1] == b[1] || a[2] == b[2]);
}

}  // namespace

Result<ClusterAccess> AccessOf(const Kubeconfig& kubeconfig) {
  if (!kubeconfig.problem.empty()) return Invalid(kubeconfig.problem);
  Result<ClusterAccess> access =
      ParseKubeconfig(kubeconfig.text, kubeconfig.origin, kubeconfig.trust);
  if (access || access.error().code != Code::kForbidden) return access;
  return Invalid(access.error().Text() +
                 " on the hub; put the credential in the kubeconfig itself, or allow this under "
                 "berth.kubeconfigs in the hub's config");
}

Manifest ManifestOf(const Worker& worker) {
  Json object = Json::Object({{"kind", "Worker"}, {"spec", SpecOf(worker.settings)}});
  object.At("metadata").At("labels") = worker.settings.labels;
  Json& annotations = object.At("metadata").At("annotations");
  annotations.At(kSourceAnnotation) = kWorkerSourceNames[worker.source];
  if (worker.retiring) annotations.At(kRetiringAnnotation) = "true";
  Manifest manifest{.key = {Kind::kWorker, "", worker.name}, .model = worker};
  manifest.Store(std::move(object));
  return manifest;
}

KubeconfigWorkers::KubeconfigWorkers(EventLoop& loop, Engine& engine, Fleet& fleet,
                                     std::string hub_id)
    : loop_(loop), engine_(engine), fleet_(fleet), hub_id_(std::move(hub_id)), timer_(loop) {}

void KubeconfigWorkers::Follow(WorkerSource source, Kubeconfigs kubeconfigs) {
  offered_[source] = std::move(kubeconfigs);
  Sync();
}

void KubeconfigWorkers::Start(bool may_have_run) {
  started_ = true;
  for (const ObjectKey& key : engine_.KeysOf(Kind::kWorker)) {
    if (may_have_run && engine_.core().FindWorker(key.name)->source != WorkerSource::kAgent) {
      engine_.Stage(WorkerRestored{key.name});
    }
  }
  engine_.Flush();
  Sync();
}

void KubeconfigWorkers::Sync() {
  bool any = false;
  for (const auto& [source, kubeconfigs] : offered_) {
    for (const auto& [name, kubeconfig] : kubeconfigs) Keep(name, source, kubeconfig);
    any = any || !kubeconfigs.empty();
  }
  for (const ObjectKey& key : engine_.KeysOf(Kind::kWorker)) {
    const WorkerState* const worker = engine_.core().FindWorker(key.name);
    if (!started_ || worker == nullptr || !offered_.contains(worker->source)) continue;
    if (!offered_.at(worker->source).contains(key.name)) Retire(key.name, worker->source);
    any = true;
  }
  if (any) timer_.Start(kSyncEvery, [this] { Sync(); });
}

void KubeconfigWorkers::Keep(const std::string& name, WorkerSource source,
                             const Kubeconfig& kubeconfig) {
  const WorkerState* const known = engine_.core().FindWorker(name);
  if (known != nullptr && known->source != source && !known->retiring) {
    if (clashes_.insert(name).second) {
      log::Warn(log::About("KubeconfigNotUsed"),
                "{} is not used, because another worker is named {}", kubeconfig.origin.string(),
                Quote(name));
    }
    return;
  }
  if (known == nullptr && running_.contains(name)) return;  // Its removal is not yet committed.
  const WorkerSettings settings =
      kubeconfig.settings.value_or(known != nullptr ? known->settings : WorkerSettings());
  if (known == nullptr || known->retiring || known->settings != settings)
    PutWorker({name, source, /*retiring=*/false, settings});
  if (started_) RunAgent(name, source, kubeconfig);
}

void KubeconfigWorkers::Retire(const std::string& name, WorkerSource source) {
  const ObjectKey key{Kind::kWorker, "", name};
  const WorkerState& worker = *engine_.core().FindWorker(name);
  if (!worker.retiring) PutWorker({name, source, /*retiring=*/true, worker.settings});
  if (!running_.contains(name))
    RunAgent(name, source,
             {.problem = std::format(
                  "it is gone; put it back, or run `berthctl worker remove {} --force`", name)});
  const bool ready = worker.reach == Reach::kReady;
  if (worker.load.jobs > 0 || worker.leaving ||
      (!ready && engine_.core().CountAttemptsOn(name) > 0))
    return;
  engine_.Drop(key);
  engine_.Flush();
}

void KubeconfigWorkers::PutWorker(const Worker& worker) {
  engine_.Put(ManifestOf(worker), "", Now());
  engine_.Flush();
}

void KubeconfigWorkers::RunAgent(const std::string& name, WorkerSource source,
                                 const Kubeconfig& kubeconfig) {
  Running& running = running_[name];
  const bool same = running.text == kubeconfig.text && running.origin == kubeconfig.origin;
  if (running.agent && same && kubeconfig.problem.empty()) return;
  const Error starting = Unavailable("the hub is connecting to it");
  if (running.agent) running.agent->Detach(starting);
  running.agent.reset();
  running.text = kubeconfig.text;
  running.origin = kubeconfig.origin;

  // One that failed is tried at each sync, as a file that it names may have come since.
  const Result<ClusterAccess> access = AccessOf(kubeconfig);
  Result<std::unique_ptr<KubeClient>> cluster =
      access ? KubeClient::Create(loop_, *access, std::format("berth-hub/{}", Version()))
             : access.error();
  const std::string problem = cluster ? "" : cluster.error().In(kBadKubeconfig).message;
  if (std::exchange(running.problem, problem) == problem && !cluster) return;
  engine_.Handle(
      WorkerOutOfReach{name, Reach::kDisconnected, cluster ? starting.message : problem});
  if (!cluster)
    return log::Warn(log::About("WorkerNotReady", name), "worker {} is not ready: {}", name,
                     problem);

  const bool multikueue = source == WorkerSource::kMultiKueueCluster;
  using Rule = agent::NamespaceRule::Kind;
  running.agent = std::make_unique<InnerAgent>(
      fleet_, *std::move(cluster),
      agent::Agent::Options{{hub_id_, name}, {multikueue ? Rule::kAny : Rule::kOptIn}, multikueue},
      [this, name, rest = MarksAfterUid(*access)](const std::string& uid) {
        return CheckCluster(name, uid + rest);
      });
}

// On another cluster every Job would seem to have vanished, and the hub would run them all again.
Status KubeconfigWorkers::CheckCluster(const std::string& name, const std::string& marks) {
  const WorkerState* const worker = engine_.core().FindWorker(name);
  if (worker == nullptr || worker->source == WorkerSource::kAgent) return {};
  const WorkerCredential* const credential = engine_.CredentialOf(name);
  const std::string known = credential != nullptr ? credential->cluster_marks : "";
  if (known == marks) return {};
  if (!known.empty() && !IsSameCluster(known, marks) && worker->load.jobs > 0) {
    return Invalid(
        "its kubeconfig now leads to another cluster, which is not used until the jobs on the "
        "former one are given up for lost");
  }
  engine_.SaveCredential(name, {.cluster_marks = marks});
  return {};
}

void KubeconfigWorkers::OnRemoved(const std::string& worker) {
  const auto entry = running_.extract(worker);
  if (!entry || !entry.mapped().agent) return;
  const auto place = leaving_.insert(leaving_.end(), std::move(entry.mapped().agent));
  (*place)->Leave(lifetime_.Guard([this, place] { leaving_.erase(place); }));
}

}  // namespace berth::hub
