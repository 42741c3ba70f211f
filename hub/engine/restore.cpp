// Engine: starting from the ledger.

#include "hub/engine/engine.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {

Status Engine::CheckBinding(const Snapshot& snapshot, const std::string& cluster_uid) {
  const bool empty =
      snapshot.config.empty() && snapshot.job_counts.empty() && snapshot.tokens.empty();
  if (empty || snapshot.cluster_uid == cluster_uid) return {};
  if (cluster_uid.empty()) {
    return Invalid(
        "this data folder belongs to a hub with a management cluster; give --kubeconfig or "
        "--in-cluster, or choose an empty --data-dir");
  }
  if (!snapshot.cluster_uid.empty()) {
    return Invalid(
        "this data folder belongs to another management cluster than the one given; check the "
        "kubeconfig, or choose an empty --data-dir");
  }
  return Invalid(
      "this data folder has queues, workers or jobs of its own, which a management cluster would "
      "replace; choose an empty --data-dir, and create them in the cluster");
}

Status Engine::Restore(Snapshot snapshot, const std::string& cluster_uid) {
  BERTH_TRY(CheckBinding(snapshot, cluster_uid));
  if (snapshot.cluster_uid != cluster_uid)
    next_.batch.writes.emplace_back(ClusterBound{cluster_uid});
  for (const UserToken& token : snapshot.tokens) tokens_.emplace(token.digest, token);
  last_object_id_ = snapshot.last_object_id;
  workloads_version_ = snapshot.workloads_version;
  std::vector<Event> events;
  if (!cluster_uid.empty()) events.emplace_back(WorkerRestored{std::string(kHomeWorker)});
  // A queue that is being deleted must first have its jobs charged to it again, and the time that a
  // worker is given must start only when the hub can hear it.
  std::vector<Event> last;
  if (!cluster_uid.empty()) last.emplace_back(WorkerRestored{std::string(kHomeWorker)});
  std::vector<const Snapshot::Config*> for_flows;
  for (Snapshot::Config& config : snapshot.config) {
    Result<ConfigObject> object = DecodeStoredConfig(config.key, config.manifest);
    if (!object) return object.error().In("the ledger's " + Describe(config.key));
    const auto* const worker = std::get_if<Worker>(&*object);
    const bool by_kubeconfig = worker != nullptr && worker->source != WorkerSource::kAgent;
    if (worker != nullptr) worker_manifests_[config.key.name] = config.manifest;
    events.emplace_back(ConfigSet{*std::move(object)});
    if (by_kubeconfig) events.emplace_back(WorkerOutOfReach{config.key.name});
    if (config.credential) credentials_[config.key.name] = *config.credential;
    if (config.credential && config.credential->joined()) {
      events.emplace_back(WorkerRestored{config.key.name});
      last.emplace_back(WorkerRestored{config.key.name});
    }
    if (config.entry.deleting) last.emplace_back(ConfigDeleted{config.key});
    if (IsVolcanos(config.key.kind)) for_flows.push_back(&config);
    catalog_.Put(config.key, config.entry);
  }
  for (Stray& stray : snapshot.strays) events.emplace_back(StrayRestored{std::move(stray)});
  Step(std::move(events));
  BERTH_TRY(RestoreJobs(snapshot));
  for (ConsumptionSaved& saved : snapshot.consumptions)
    Stage(ConsumptionRestored{std::move(saved)});
  Flush();
  // Only now, or a job that had yet to be restored would seem deleted.
  for (const Snapshot::Config* config : for_flows)
    KeepForFlows(config->key, config->manifest, config->status);
  if (snapshot.outdated) last.emplace_back(LedgerOutdated());
  Step(std::move(last));
  return {};
}

Status Engine::RestoreJobs(Snapshot& snapshot) {
  // Tables that grew step by step would take a third of the time.
  size_t total = 0;
  for (const auto& [kind, count] : snapshot.job_counts) {
    catalog_.Reserve(kind, count);
    total += count;
  }
  core_.Reserve(total);
  while (true) {
    BERTH_ASSIGN(std::vector<Snapshot::Job> jobs, snapshot.next_jobs());
    if (jobs.empty()) return {};
    staged_.reserve(jobs.size());
    for (Snapshot::Job& job : jobs) {
      if (!job.workload.progress->deleted_at) catalog_.Put(job.workload.spec.key(), job.entry);
      Stage(JobRestored{std::move(job.workload)});
    }
    Flush();
    // A step lists in the roster only the jobs that it changes.
    for (const Snapshot::Job& job : jobs) {
      if (const Workload* const restored = core_.FindJob(job.entry.id))
        roster_.Update(*restored, job.finished_on);
    }
  }
}

}  // namespace berth::hub
