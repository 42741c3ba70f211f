#include "hub/server/hub.h"

#include <future>

#include "common/system/clock.h"
#include "common/system/log.h"

namespace berth::hub {
namespace {

using JobsRead = Result<std::vector<Snapshot::Job>>;

// Wraps `next_jobs` so that `thread` reads the next batch while the caller restores the current
// one.
void ReadAhead(std::move_only_function<JobsRead()>& next_jobs, TaskThread& thread) {
  // Shared, because a pending read may outlive `next_jobs`.
  const auto read = std::make_shared<std::move_only_function<JobsRead()>>(std::move(next_jobs));
  const auto start_read = [&thread, read] {
    std::packaged_task<JobsRead()> task([read] { return (*read)(); });
    std::future<JobsRead> batch = task.get_future();
    thread.Post(std::move(task));
    return batch;
  };
  next_jobs = [start_read, next_batch = std::future<JobsRead>()] mutable {
    JobsRead jobs = (next_batch.valid() ? std::move(next_batch) : start_read()).get();
    if (jobs && !jobs->empty()) next_batch = start_read();
    return jobs;
  };
}

}  // namespace

Hub::Hub(EventLoop& loop, const Settings& settings, const DataFolder& folder, Parts parts)
    : loop_(loop),
      folder_(folder),
      ledger_(std::move(parts.ledger)),
      keyring_(parts.keyring),
      management_cluster_(parts.cluster),
      on_read_(std::move(parts.on_read)),
      wake_timer_(loop),
      engine_(settings.core, Ports()),
      monitor_(loop, engine_,
               {folder.ledger_file(), settings.core.has_cluster, settings.local_queue_metrics,
                [this] { return keyring_.certificates(); }}),
      enrollment_(engine_, folder.identity(), parts.url.Text(),
                  settings.agent_certificate_lifetime),
      fleet_(loop, engine_, enrollment_, settings.heartbeat(),
             parts.election != nullptr ? parts.election->leader().term : 0),
      kubeconfig_workers_(loop, engine_, fleet_, folder.identity().id),
      cluster_(management_cluster_ != nullptr
                   ? std::make_unique<ClusterSide>(management_cluster_->clients, settings.cluster,
                                                   folder.identity(), engine_, kubeconfig_workers_,
                                                   parts.election, [this] { OnRead(); })
                   : nullptr),
      sessions_(folder.identity()),
      access_(engine_, cluster_.get(), sessions_),
      audit_(folder / "audit.log", [this](const Error& error) { Fail(error); }),
      refusals_(folder / "refusals.log",
                [](const Error& error) {
                  log::Warn(log::About("RefusalNotLogged"), "{}", error.Text());
                }),
      reads_(loop, engine_, std::move(parts.reader), std::move(parts.long_reader)),
      services_{engine_,   cluster_.get(), access_,  audit_,
                refusals_, reads_,         monitor_, parts.election},
      writes_(loop, services_),
      joining_(services_, enrollment_, fleet_, settings.agent_install),
      tokens_(services_),
      pods_(loop, services_, fleet_),
      backups_(services_, folder.identity(), folder.ledger_file()),
      rotation_(loop, services_, fleet_, folder.identity(), settings.authority_lifetime,
                std::move(parts.rotation)),
      api_(services_, {writes_, joining_, tokens_, pods_, sessions_, backups_, rotation_}),
      recovery_timer_(loop) {
  if (!parts.kubeconfig_dir.empty())
    kubeconfig_folder_.emplace(loop, parts.kubeconfig_dir, kubeconfig_workers_);
  if (!cluster_ || !settings.cluster.propagates_secrets) return;
  fleet_.TakeSecretsFrom(
      [&secrets = cluster_->management.keeping().view.secrets_to_propagate.value()](
          const std::string& ns, const std::string& name) { return secrets.Get({ns, name}); });
}

Engine::Ports Hub::Ports() {
  Engine::Ports ports{.now = Now};
  // From the loop's next turn, by when the change is in the audit log, or the hub has failed.
  ports.commit = [this](Batch batch, Engine::CommitCallback done) {
    loop_.Post([this, batch = std::move(batch), done = std::move(done)]() mutable {
      if (!outcome_) return;
      committer_.Post([this, batch = std::move(batch), done = std::move(done)] mutable {
        const auto began = std::chrono::steady_clock::now();
        Result<Manifests> outcome = ledger_.Commit(batch);
        const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
        loop_.Post([this, done = std::move(done), took, writes = batch.writes.size(),
                    outcome = std::move(outcome)]() mutable {
          monitor_.OnCommit(took.count(), writes);
          done(std::move(outcome));
        });
      });
    });
  };
  ports.wake_at = [this](std::optional<Instant> when) {
    if (std::exchange(wake_at_, when) == when && wake_timer_.running()) return;
    if (!when) return wake_timer_.Cancel();
    wake_timer_.Start(*when - Now(), [this] { engine_.Tick(); });
  };
  ports.on_committed = [this](Engine::Committed committed) { OnCommitted(std::move(committed)); };
  ports.warn = [](const std::string& warning) { log::Warn(log::About("Trouble"), "{}", warning); };
  ports.on_failure = [this](const Error& error) { Fail(error); };
  ports.on_step = [this](const Effects& effects) { monitor_.OnStep(effects); };
  return ports;
}

void Hub::OnCommitted(Engine::Committed committed) {
  fleet_.Deliver(std::move(committed.dispatches), committed.manifests);
  for (const std::string& worker : committed.removed_workers) {
    log::Info(log::About("WorkerRemoved", worker), "worker {} is removed", worker);
    fleet_.DismissIfRevoked(worker);
    kubeconfig_workers_.OnRemoved(worker);
  }
  if (cluster_) cluster_->management.OnCommitted(committed);
  WatchHomeNodesIfNeeded();
  reads_.WakeWatches();
}

// Watching every pod of the management cluster has a cost, and only a Topology calls for it, or
// Volcano's queues with no workers to share.
void Hub::WatchHomeNodesIfNeeded() {
  if (!home_agent_) return;
  const ClusterQueue plain;
  if (engine_.HasAny(Kind::kTopology) ||
      (engine_.HasAny(Kind::kVolcanoQueue) && !engine_.core().Dispatches(&plain)))
    home_agent_->ReportCapacity();
}

void Hub::Fail(const Error& error) {
  outcome_ = error.In("the hub has stopped, because it cannot commit; running jobs go on");
  loop_.Stop();
}

Status Hub::Start(Snapshot snapshot) {
  BERTH_TRY(audit_.Open());
  BERTH_TRY(refusals_.Open());
  ReadAhead(snapshot.next_jobs, committer_);
  BERTH_TRY(engine_.Restore(std::move(snapshot), cluster_ ? management_cluster_->uid : ""));
  if (kubeconfig_folder_) {
    BERTH_TRY(kubeconfig_folder_->Start());
  } else {
    kubeconfig_workers_.Follow(WorkerSource::kFile, {});
  }
  cluster_ ? cluster_->front_proxy.Start(keyring_.server_tls()) : OnRead();
  return {};
}

void Hub::OnStandingChanged() {
  if (cluster_) cluster_->management.PumpSoon();
}

void Hub::NoteWhenRecovered() {
  recovery_timer_.Start(WorkerPool::kStartGrace, [this] {
    if (engine_.core().has_doubts()) return NoteWhenRecovered();
    engine_.AfterCommit([this] { folder_.NoteRecovered(); });
  });
}

void Hub::OnRead() {
  const bool is_recovering = folder_.is_recovering();
  kubeconfig_workers_.Start(is_recovering);
  if (is_recovering) NoteWhenRecovered();
  rotation_.KeepFromExpiring();
  loop_.Post(on_read_);
  if (!cluster_) return;
  home_agent_ =
      std::make_unique<InnerAgent>(fleet_, std::move(management_cluster_->for_home_agent),
                                   HomeAgentOptions(folder_.identity().id),
                                   [](const std::string& /*cluster_uid*/) { return Status(); });
  WatchHomeNodesIfNeeded();
  cluster_->webhooks.Probe();
}

void Hub::DumpToLog() const {
  for (const std::string& line : engine_.core().Dump())
    log::Info(log::About("Dump"), "dump: {}", line);
  log::Info(log::About("Dump"), "dump: end");
}

}  // namespace berth::hub
