#include "hub/management/management.h"

#include "common/system/log.h"
#include "hub/management/multikueue_clusters.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/volcano_queue.h"

namespace berth::hub {
namespace {

constexpr Duration kTickEvery = 1s;
// A reason changes with every admission, for every job that waits. So each tick looks at this many,
// and rewrites at most that many.
constexpr size_t kReasonsLookedAt = 2000;
constexpr size_t kReasonsRewritten = 20;

}  // namespace

Management::Management(KubeClient& client, const ClusterSettings& settings, const HubIdentity& hub,
                       Engine& engine, KubeconfigWorkers& kubeconfig_workers,
                       const Election* election, std::function<void()> on_first_read)
    : client_(client),
      engine_(engine),
      kubeconfig_workers_(kubeconfig_workers),
      election_(election),
      stands_by_(election != nullptr && !election->has_won()),
      on_first_read_(std::move(on_first_read)),
      view_(client, settings, /*with_jobs=*/!stands_by_, [this] { PumpSoon(); }),
      agenda_(
          client, engine, [this](const Task& task) { return Plan(task); }, [this] { PumpSoon(); }),
      events_(agenda_),
      keeping_{settings, hub, engine, view_, agenda_, events_},
      config_(keeping_),
      pods_(keeping_),
      bare_(keeping_, pods_),
      multikueue_jobs_(keeping_, client.loop()),
      jobs_(keeping_, bare_, multikueue_jobs_),
      variants_(keeping_),
      flows_(keeping_),
      tick_timer_(client.loop()) {
  // With an etcd before 3.4.31, a consistent list of them takes five times as long. Only a bare one
  // holds an admission, so without those it is enough not to go back behind the ledger.
  view_.Of(Kind::kWorkload).ListFirstAsOf([&engine] {
    return engine.HasAny(Kind::kWorkload) ? 0 : engine.workloads_version();
  });
}

// Once after a run of events, so that jobs which arrive together are admitted by priority.
void Management::PumpSoon() {
  if (std::exchange(pump_posted_, true)) return;
  client_.loop().Post(lifetime_.Guard([this] {
    pump_posted_ = false;
    Absorb();
    if (in_reach_) agenda_.Run();
  }));
}

void Management::Absorb() {
  if (!FollowHealth()) return;
  engine_.NoteWorkloadsVersion(view_.Of(Kind::kWorkload).objects().newest_version());
  if (!has_read_) MarkAllThatTheLedgerHas();
  FollowVolcano();
  ImportConfig();
  ImportJobs();
  config_.FinishFirstImport();
  if (!stands_by_ && !std::exchange(in_reach_, true)) engine_.Stage(ClusterReach{true});
  engine_.Flush();
  if (jobs_.has_stuck()) TickSoon();
  if (std::exchange(has_read_, true)) return;
  for (const Workload* job : engine_.core().ClusterJobs()) Revisit(*job);
  on_first_read_();
}

bool Management::FollowHealth() {
  Status health = view_.health();
  if (health && election_ != nullptr && !stands_by_) health = election_->standing();
  if (health) {
    if (!std::exchange(last_complaint_, "").empty())
      log::Info(log::About("ClusterInReach"), "the management cluster is in reach");
    return true;
  }
  if (std::exchange(in_reach_, false)) engine_.Handle(ClusterReach{false});
  const std::string complaint = health.error().Text();
  // A CRD that has just been installed takes a moment to be served.
  const Code code = health.error().code;
  const bool expected = code == Code::kBusy || (code == Code::kNotFound && !has_read_);
  if (!expected && std::exchange(last_complaint_, complaint) != complaint) {
    log::Warn(log::About("ClusterOutOfReach"),
              "the management cluster's jobs stay as they are for now: {}", complaint);
  }
  return false;
}

// So that what was deleted while the hub was down is found missing.
void Management::MarkAllThatTheLedgerHas() {
  view_.Of(Kind::kVolcanoQueue).MarkChanged(Name::Of(kDefaultVolcanoQueue));
  for (const KindInfo& info : AllKinds()) {
    for (const ObjectKey& key : engine_.KeysOf(info.kind)) {
      const Workload* const job = engine_.FindJob(key);
      if (job == nullptr || job->spec.door == Door::kCluster)
        view_.Of(info.kind).MarkChanged(Name::Of(key));
    }
  }
}

// While Volcano's own controllers are there, the hub starts none of their jobs, and writes nothing
// to their objects.
void Management::FollowVolcano() {
  const bool same_webhooks = view_.volcano_webhooks.TakeChanged().empty();
  if (view_.volcano_deployments.TakeChanged().empty() && same_webhooks) return;
  const std::string why = view_.WhyVolcanoIsLive();
  if (std::exchange(why_volcano_is_live_, why) == why) return;
  why.empty() ? log::Info(log::About("VolcanoLeft"), "Volcano has left the management cluster")
              : log::Warn(log::About("VolcanoFound"),
                          "{}; the hub leaves its kinds alone until it has gone", why);
  for (const KindInfo& info : AllKinds()) {
    if (!IsVolcanos(info.kind)) continue;
    Collection& collection = view_.Of(info.kind);
    for (const Name& name : collection.objects().Names()) collection.MarkChanged(name);
  }
}

void Management::ImportConfig() {
  bool clusters_changed = !view_.secrets.TakeChanged().empty() || !has_read_;
  bool any = false;
  // They are only looked up, as a job is sent.
  if (view_.secrets_to_propagate) view_.secrets_to_propagate->TakeChanged();
  for (const KindInfo& info : AllKinds()) {
    if (IsQueued(info.kind)) continue;
    for (const Name& name : view_.Of(info.kind).TakeChanged()) {
      config_.Import(name.As(info.kind), /*first=*/!has_read_);
      RevisitStatus(name.As(info.kind));
      if (info.kind == Kind::kJobFlow || info.kind == Kind::kJobTemplate)
        flows_.Import(name.As(info.kind));
      any = true;
      clusters_changed = clusters_changed || info.kind == Kind::kMultiKueueCluster;
      if (info.kind == Kind::kNamespace) MarkJobsIn(name.name);
      if (info.kind == Kind::kPriorityClass) MarkJobsIn(std::nullopt);
    }
  }
  for (const Name& name : view_.limit_ranges.TakeChanged()) MarkJobsIn(name.ns);
  for (Collection* classes : {&view_.runtime_classes, &view_.priority_classes}) {
    if (!classes->TakeChanged().empty()) MarkJobsIn(std::nullopt);
  }
  if (any) engine_.Flush();
  if (clusters_changed) {
    kubeconfig_workers_.Follow(WorkerSource::kMultiKueueCluster,
                               KubeconfigsOfMultiKueueClusters(view_, keeping_.settings));
  }
  if (any || clusters_changed) TickSoon();
}

void Management::MarkJobsIn(const std::optional<std::string>& ns) {
  pods_.RevisitAll(ns);
  for (const KindInfo& info : AllKinds()) {
    if (!IsQueued(info.kind)) continue;
    Collection& collection = view_.Of(info.kind);
    for (const Name& name : collection.objects().Names(ns)) collection.MarkChanged(name);
  }
}

// Jobs first, as they decide which Workloads are bare.
void Management::ImportJobs() {
  for (const Name& name : view_.pods.TakeChanged()) pods_.Import(name);
  Collection& workloads = view_.Of(Kind::kWorkload);
  for (const Name& name : workloads.TakeChanged()) {
    const ObjectKey* const claimant = jobs_.ClaimantOf(name);
    claimant != nullptr ? view_.Of(claimant->kind).MarkChanged(Name::Of(*claimant))
                        : workloads.MarkChanged(name);
  }
  std::multimap<std::pair<Instant, int64_t>, ObjectKey> by_seniority;
  for (const KindInfo& info : AllKinds()) {
    if (!IsJob(info.kind)) continue;
    Collection& jobs = view_.Of(info.kind);
    for (const Name& name : jobs.TakeChanged())
      by_seniority.emplace(jobs.objects().Seniority(name), name.As(info.kind));
  }
  for (const auto& [seniority, key] : by_seniority) {
    jobs_.Import(key, !has_read_);
    if (key.kind == Kind::kVolcanoJob) flows_.Import(key);
  }
  for (const Name& name : workloads.TakeChanged()) {
    if (jobs_.ClaimantOf(name) == nullptr) bare_.Import(name, !has_read_);
    pods_.Revisit(name);
  }
}

void Management::OnCommitted(const Engine::Committed& committed) {
  if (!has_read_) return;
  for (const ObjectKey& key : committed.changed) {
    agenda_.Add({Lane::kConfig, key});
    RevisitStatus(key);
    // It may have been made again, or have waited for this name.
    if (engine_.Find(key) == nullptr && view_.Of(key.kind).objects().Has(Name::Of(key))) {
      view_.Of(key.kind).MarkChanged(Name::Of(key));
    }
  }
  for (const ObjectId id : committed.cluster_jobs) {
    if (const Workload* const job = engine_.core().FindJob(id)) Revisit(*job);
  }
  if (committed.changed.empty() || reasons_.empty()) return;
  refreshes_due_ = reasons_.size();
  TickSoon();
}

void Management::Revisit(const Workload& job) {
  const ObjectKey key = job.spec.key();
  variants_.Revisit(job);
  multikueue_jobs_.Follow(job);
  if (job.progress->deleted_at) {
    if (job.spec.venue == Venue::kInPlace) agenda_.Add({.lane = Lane::kEnds, .job = job.spec.id});
  } else if (IsJob(key.kind)) {
    jobs_.Revisit(key);
  } else {
    pods_.Revisit(Name::Of(key));
    for (const Lane lane : {Lane::kDispatch, Lane::kBooks}) agenda_.Add({lane, key});
  }
}

// For the statuses that follow from another object.
void Management::RevisitStatus(const ObjectKey& key) {
  if (key.kind == Kind::kWorker)
    agenda_.Add({Lane::kConfig, {Kind::kMultiKueueCluster, "", key.name}});
  if (key.kind != Kind::kWorker && key.kind != Kind::kMultiKueueConfig &&
      key.kind != Kind::kProvisioningConfig)
    return;
  for (const ObjectKey& check : engine_.KeysOf(Kind::kAdmissionCheck))
    agenda_.Add({Lane::kConfig, check});
}

std::optional<Step> Management::Plan(const Task& task) {
  if (task.lane == Lane::kEvents) return events_.Plan();
  if (IsVolcanos(task.key.kind) && task.lane != Lane::kBooks && !why_volcano_is_live_.empty())
    return std::nullopt;
  if (task.lane == Lane::kMirror && task.key.kind == Kind::kJobFlow)
    return flows_.Plan(Name::Of(task.key));
  if (task.lane == Lane::kConfig) return config_.Plan(task.key);
  if (task.lane == Lane::kGates) return pods_.Plan(Name::Of(task.key));
  if (const Workload* const job = task.lane == Lane::kBooks ? engine_.FindJob(task.key) : nullptr) {
    // Its variants may have been waiting for its Workload to be made.
    if (job->spec.door == Door::kCluster) variants_.Revisit(*job);
    const std::string reason = engine_.core().WhyWaiting(job->spec.id).message;
    if (reason.empty()) reasons_.erase(job->spec.id);
    if (!reason.empty()) reasons_[job->spec.id] = std::hash<std::string>()(reason);
  }
  if (IsJob(task.key.kind)) return jobs_.Plan(task);
  const Name name = Name::Of(task.key);
  if (engine_.Find(task.key) == nullptr && variants_.Has(name)) return variants_.Plan(name);
  return jobs_.ClaimantOf(name) == nullptr ? bare_.Plan(task.lane, name) : std::nullopt;
}

void Management::TickSoon() {
  if (!tick_timer_.running()) tick_timer_.Start(kTickEvery, [this] { Tick(); });
}

// For what no watch announces. An idle hub does not tick.
void Management::Tick() {
  for (const ObjectKey& key : jobs_.TakeStuck()) view_.Of(key.kind).MarkChanged(Name::Of(key));
  RefreshReasons();
  const Kubeconfigs kubeconfigs = KubeconfigsOfMultiKueueClusters(view_, keeping_.settings);
  if (in_reach_ || stands_by_)
    kubeconfig_workers_.Follow(WorkerSource::kMultiKueueCluster, kubeconfigs);
  if (config_.HurryLeavers() || refreshes_due_ > 0 || !kubeconfigs.empty()) TickSoon();
  PumpSoon();
}

void Management::RefreshReasons() {
  if (reasons_.empty()) refreshes_due_ = 0;

  size_t rewritten = 0;
  for (size_t looks = 0; looks < kReasonsLookedAt && rewritten < kReasonsRewritten &&
                         refreshes_due_ > 0 && !reasons_.empty();
       ++looks, --refreshes_due_) {
    auto next = reasons_.upper_bound(refreshed_up_to_);
    if (next == reasons_.end()) next = reasons_.begin();
    refreshed_up_to_ = next->first;
    const std::string reason = engine_.core().WhyWaiting(next->first).message;
    if (reason.empty()) {
      reasons_.erase(next);
    } else if (std::hash<std::string>()(reason) != next->second) {
      agenda_.Add({Lane::kBooks, engine_.core().FindJob(next->first)->spec.key()});
      ++rewritten;
    }
  }
}

}  // namespace berth::hub
