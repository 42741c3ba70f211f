#include "hub/engine/engine.h"

#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

constexpr size_t kBacklogWritesMax = 200'000;
constexpr size_t kBacklogBytesMax = size_t{64} << 20;

}  // namespace

Engine::Engine(const CoreSettings& settings, Ports ports)
    : ports_(std::move(ports)),
      has_cluster_(settings.has_cluster),
      jobs_per_namespace_(settings.jobs_per_namespace),
      core_(settings) {}

void Engine::Handle(Event event) {
  std::vector<Event> events;
  events.push_back(std::move(event));
  Step(std::move(events));
}

void Engine::SaveCredential(const std::string& worker, const WorkerCredential& credential) {
  credentials_[worker] = credential;
  next_.batch.writes.emplace_back(
      CredentialSaved{catalog_.At({Kind::kWorker, "", worker}).id, credential});
  CommitIfIdle();
}

void Engine::SaveToken(const UserToken& token) {
  tokens_.emplace(token.digest, token);
  next_.batch.writes.emplace_back(TokenSaved{token});
  CommitIfIdle();
}

void Engine::RevokeToken(const std::string& name) {
  std::erase_if(tokens_, [&](const auto& entry) { return entry.second.name == name; });
  next_.batch.writes.emplace_back(TokenRevoked{name});
  CommitIfIdle();
}

// A flow's news, and the jobs that follow from it, share a commit with what caused them.
void Engine::Step(std::vector<Event> events) {
  StepCore(std::move(events));
  while (!flows_due_.empty()) {
    for (const ObjectKey& flow : std::exchange(flows_due_, {})) AdvanceFlow(flow);
    if (!staged_.empty()) StepCore(std::exchange(staged_, {}));
  }
  CommitIfIdle();
}

void Engine::StepCore(std::vector<Event> events) {
  const Instant now = ports_.now();
  std::vector<ObjectId> submitted;
  for (const Event& event : events) {
    if (const auto* const job = std::get_if<JobSubmitted>(&event))
      submitted.push_back(job->spec.id);
  }
  Effects effects = core_.Step(now, std::move(events));
  UpdateRoster(std::move(submitted), effects);
  ports_.on_step(effects);
  if (!flows_.empty() || !templates_.empty()) NoteForFlows(effects);
  std::vector<Write>& writes = next_.batch.writes;
  for (Record& record : effects.records) writes.emplace_back(std::move(record));
  for (const ObjectKey& key : effects.changed) {
    if (next_.committed.changed.contains(key)) continue;
    if (const CatalogEntry* const entry = Find(key)) writes.emplace_back(ObjectTouched{entry->id});
  }
  next_.committed.changed.merge(effects.changed);
  next_.committed.cluster_jobs.merge(effects.cluster_jobs);
  for (const ObjectKey& key : effects.expiring) catalog_.At(key).deleting = true;
  for (const ObjectKey& key : effects.removed) {
    writes.emplace_back(ObjectDeleted{catalog_.At(key).id, now});
    catalog_.Erase(key);
    if (!IsQueued(key.kind)) next_.committed.changed.insert(key);
    if (key.kind != Kind::kWorker) continue;
    credentials_.erase(key.name);
    worker_manifests_.erase(key.name);
    next_.committed.removed_workers.push_back(key.name);
  }
  for (Dispatch& dispatch : effects.dispatches) {
    if (dispatch.admission) WantManifestsFor(dispatch);
    next_.committed.dispatches.push_back(std::move(dispatch));
  }
  // One confused agent must not flood the log.
  constexpr size_t kWarningsAtOnce = 20;
  effects.warnings.resize(std::min(effects.warnings.size(), kWarningsAtOnce));
  for (const std::string& warning : effects.warnings) ports_.warn(warning);
  ports_.wake_at(effects.wake_at);
}

void Engine::UpdateRoster(std::vector<ObjectId> changed, const Effects& effects) {
  const auto note = [&](ObjectId id) {
    if (changed.empty() || changed.back() != id) changed.push_back(id);
  };
  for (const Record& record : effects.records) {
    if (const auto* const progress = std::get_if<ProgressSaved>(&record)) note(progress->job);
    if (const auto* const attempt = std::get_if<AttemptSaved>(&record)) note(attempt->job);
  }
  for (const ObjectId id : changed) {
    if (const Workload* const job = core_.FindJob(id)) roster_.Update(*job);
  }
}

std::vector<Forecast> Engine::Foresee(std::vector<WorkloadSpec> jobs) {
  Tick();
  for (WorkloadSpec& job : jobs) {
    if (job.created_at == Instant()) job.created_at = ports_.now();
  }
  return core_.Foresee(std::move(jobs));
}

void Engine::WantManifestsFor(Dispatch& dispatch) {
  next_.batch.manifests_wanted.push_back(dispatch.job);
  const WorkloadSpec& spec = core_.FindJob(dispatch.job)->spec;
  if (spec.venue != Venue::kWorker || dispatch.provisioning) return;
  for (const Reference& reference : *spec.references) {
    if (reference.kind == Reference::Kind::kSecret) continue;
    const bool is_map = reference.kind == Reference::Kind::kConfigMap;
    const CatalogEntry* const entry =
        Find({is_map ? Kind::kConfigMap : Kind::kClaimTemplate, spec.object.ns, reference.name});
    if (entry == nullptr) continue;
    dispatch.stored[reference] = entry->id;
    next_.batch.manifests_wanted.push_back(entry->id);
  }
}

void Engine::AfterCommit(std::move_only_function<void()> done) {
  if (!next_.empty()) return next_.callbacks.push_back(std::move(done));
  if (committing_) return committing_->callbacks.push_back(std::move(done));
  done();
}

void Engine::CommitIfIdle() {
  if (committing_ || next_.empty()) return;
  committing_ = std::exchange(next_, {});
  committing_->batch.workloads_version = workloads_version_;
  constexpr size_t kWritesReservedMax = 1024;
  next_.batch.writes.reserve(std::min(committing_->batch.writes.size(), kWritesReservedMax));
  ports_.commit(std::move(committing_->batch),
                [this](Result<Manifests> outcome) { OnCommit(std::move(outcome)); });
}

void Engine::OnCommit(Result<Manifests> outcome) {
  // The failed round stays in place for good, and so holds back every later one.
  if (!outcome) return ports_.on_failure(outcome.error());
  Round round = *std::exchange(committing_, std::nullopt);
  CommitIfIdle();
  round.committed.manifests = *std::move(outcome);
  ports_.on_committed(std::move(round.committed));
  for (auto& callback : round.callbacks) callback();
}

Status Engine::CheckKeepingUp() const {
  if (next_.batch.writes.size() < kBacklogWritesMax && next_.manifest_bytes < kBacklogBytesMax) {
    return {};
  }
  return Error{Code::kBusy, "the hub's disk is not keeping up with changes; try again shortly"};
}

const Workload* Engine::FindJob(const ObjectKey& key) const {
  const CatalogEntry* const entry = Find(key);
  return entry == nullptr ? nullptr : core_.FindJob(entry->id);
}

const WorkerCredential* Engine::CredentialOf(const std::string& worker) const {
  const auto found = credentials_.find(worker);
  return found == credentials_.end() ? nullptr : &found->second;
}

}  // namespace berth::hub
