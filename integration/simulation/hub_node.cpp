#include "integration/simulation/hub_node.h"

#include <format>

#include "common/base/text.h"
#include "common/system/clock.h"
#include "hub/ledger/backup.h"

namespace berth::sim {

using namespace hub;

std::unique_ptr<KubeClient> ClientOf(EventLoop& loop, const std::string& host) {
  return *KubeClient::Create(loop,
                             {.server = *Url::Parse(host), .tls = {.skip_verification = true}}, "");
}

struct HubNode::Life {
  explicit Life(Ledger opened) : ledger(std::move(opened)) {}

  EventLoop loop;
  Ledger ledger;
  std::unique_ptr<KubeClient> client;
  std::optional<Election> election;
  Timer wake_timer{loop};
  Timer recovery_timer{loop};
  bool has_read = false;
  std::optional<Engine> engine;
  std::optional<Enrollment> enrollment;
  std::optional<Fleet> fleet;
  std::optional<KubeconfigWorkers> kubeconfig_workers;
  std::optional<Management> management;
  std::optional<InnerAgent> home_agent;
};

HubNode::HubNode(const std::string& name, const Shared& shared, const Path& folder)
    : machine_{name},
      shared_(shared),
      ledger_file_(folder / (name + ".db")),
      backup_file_(folder / (name + ".backup")) {}

HubNode::~HubNode() { Kill(); }

const Engine* HubNode::engine() const {
  return life_ && life_->has_read ? &*life_->engine : nullptr;
}

Management& HubNode::management() { return life_->management.value(); }

void HubNode::Start() {
  if (process_) return;
  process_ = StartProcess(machine_);
  Sim().After({}, process_, [this] { Live(); });
}

void HubNode::Kill() {
  if (!process_) return;
  std::exchange(process_, nullptr)->is_alive = false;
  life_.reset();
  deposed_from_.reset();
}

void HubNode::BackUp() {
  if (!Exists(ledger_file_) || engine() == nullptr) return;
  BERTH_CHECK(WriteBackup(ledger_file_, {"identity", Sim().now()}, backup_file_).has_value());
  shared_.observer.NoteBackedUp();
}

bool HubNode::Restore() {
  if (!Exists(backup_file_)) return false;
  LoseLedger();
  std::filesystem::copy_file(backup_file_, ledger_file_);
  BERTH_CHECK(UnpackBackup(ledger_file_).has_value());
  shared_.observer.NoteRestored();
  return true;
}

void HubNode::LoseLedger() {
  for (const char* suffix : {"", "-wal", "-shm", "-mark"})
    std::filesystem::remove(ledger_file_.string() + suffix);
  is_recovering_ = true;
  shared_.observer.NoteLedgerLost();
}

void HubNode::Live() {
  life_ = std::make_unique<Life>(*Ledger::Open(ledger_file_, shared_.identity.id));
  if (!shared_.settings.core.has_cluster) return Lead();
  life_->client = ClientOf(life_->loop, kHome);
  const auto on_change = [this] {
    if (life_->management) return life_->management->PumpSoon();
    if (life_->election->has_won())
      life_->loop.Post([this] {
        if (!life_->engine) Lead();
      });
  };
  const auto on_end = [this](const Error& cause) {
    Note("deposed: {}", cause.Text());
    process_->is_alive = false;
    Sim().After({}, [this, dead = process_, term = life_->election->leader().term] {
      if (process_ != dead) return;
      Kill();
      Start();
      deposed_from_ = term;
    });
  };
  life_->election.emplace(
      *life_->client, shared_.settings.cluster,
      Election::Candidate{machine_.name, "", deposed_from_, *life_->ledger.ReadTerm()},
      Election::Handlers{on_change, on_end});
  life_->loop.GuardWrites([this] { return life_->election->MayAct(); });
}

void HubNode::Lead() {
  Life& life = *life_;
  const Settings& settings = shared_.settings;
  const int64_t term = life.election ? life.election->leader().term : 0;
  if (life.election) {
    is_recovering_ = is_recovering_ || life.election->HasLedSince(*life.ledger.ReadTerm());
    BERTH_CHECK(life.ledger.SetTerm(term).has_value());
  }
  Note("leads in term {}{}", term, is_recovering_ ? ", with an outdated ledger" : "");
  shared_.observer.Count(is_recovering_ ? "starts from an outdated ledger" : "other starts");
  if (is_recovering_) {
    shared_.observer.NoteLedgerOutdated();
    BERTH_CHECK(life.ledger.MarkOutdated(WallClock()).has_value());
  }
  Snapshot snapshot = *life.ledger.Load();
  snapshot.outdated = is_recovering_;
  Engine& engine = life.engine.emplace(settings.core, Ports());
  life.enrollment.emplace(engine, shared_.identity, "", 1h);
  life.fleet.emplace(life.loop, engine, *life.enrollment, settings.heartbeat(), term);
  life.kubeconfig_workers.emplace(life.loop, engine, *life.fleet, shared_.identity.id);
  if (life.election) {
    life.management.emplace(*life.client, settings.cluster, shared_.identity, engine,
                            *life.kubeconfig_workers, &*life.election, [this] { OnRead(); });
  }
  BERTH_CHECK(engine.Restore(std::move(snapshot), life.election ? kHome : "").has_value());
  Kubeconfigs kubeconfigs;
  for (const std::string& worker : shared_.workers_by_kubeconfig) {
    kubeconfigs[worker].text = std::format(
        "{{current-context: c, contexts: [{{name: c, context: {{cluster: c, user: u}}}}], "
        "users: [{{name: u, user: {{token: t}}}}], clusters: [{{name: c, cluster: "
        "{{server: 'https://{}', insecure-skip-tls-verify: true}}}}]}}",
        worker);
  }
  life.kubeconfig_workers->Follow(WorkerSource::kFile, std::move(kubeconfigs));
  if (!life.election) OnRead();
}

void HubNode::OnRead() {
  Life& life = *life_;
  life.has_read = true;
  life.kubeconfig_workers->Start(is_recovering_);
  if (is_recovering_) {
    shared_.observer.NoteReadAfresh();
    NoteWhenRecovered();
  }
  if (life.election) {
    life.home_agent.emplace(*life.fleet, ClientOf(life.loop, kHome),
                            HomeAgentOptions(shared_.identity.id),
                            [](const std::string& /*cluster_uid*/) { return Status(); });
  }
  shared_.on_serving(*this);
}

void HubNode::NoteWhenRecovered() {
  life_->recovery_timer.Start(WorkerPool::kStartGrace, [this] {
    if (life_->engine->core().has_doubts()) return NoteWhenRecovered();
    life_->engine->AfterCommit([this] { is_recovering_ = false; });
  });
}

Engine::Ports HubNode::Ports() {
  return {.now = Now,
          .commit = std::bind_front(&HubNode::Commit, this),
          .wake_at =
              [this](std::optional<Instant> when) {
                if (!when) return life_->wake_timer.Cancel();
                life_->wake_timer.Start(*when - Now(), [this] { life_->engine->Tick(); });
              },
          .on_committed = std::bind_front(&HubNode::OnCommitted, this),
          .warn = [](const std::string& warning) { Note("warning: {}", warning); },
          .on_failure = [this](const Error& error) { shared_.observer.Break(2, error.Text()); },
          .on_step =
              [this](const Effects& /*effects*/) {
                const Core& core = life_->engine->core();
                for (const std::string& worker : core.workers().NamesOfLost())
                  shared_.observer.NoteLost(worker);
              }};
}

// The hub may die before the write, or between that and hearing of it.
void HubNode::Commit(Batch batch, Engine::CommitCallback done) {
  const Facts facts = FactsIn(batch, life_->engine->core());
  const Duration longest = Sim().now() < slow_until_ ? 3s : 60ms;
  Sim().After(Roll().Between(1ms, longest), process_,
              [this, longest, batch = std::move(batch), done = std::move(done), facts] mutable {
                const Result<Manifests> outcome = life_->ledger.Commit(batch);
                shared_.observer.NoteCommitted(facts);
                Sim().After(Roll().Between(0ms, longest / 3), process_,
                            [done = std::move(done), outcome] mutable { done(outcome); });
              });
}

void HubNode::OnCommitted(Engine::Committed committed) {
  life_->fleet->Deliver(std::move(committed.dispatches), committed.manifests);
  for (const std::string& worker : committed.removed_workers) {
    life_->fleet->DismissIfRevoked(worker);
    life_->kubeconfig_workers->OnRemoved(worker);
  }
  if (life_->management) life_->management->OnCommitted(committed);
}

void HubNode::Do(std::function<void(Engine&)> task) {
  if (!process_) return;
  Sim().After({}, process_, [this, task = std::move(task)] {
    if (engine() != nullptr) task(*life_->engine);
  });
}

void HubNode::Accept(const std::string& worker, const std::shared_ptr<Wire>& wire) {
  if (engine() == nullptr) return wire->Close();
  Result<AgentIdentity> agent =
      life_->enrollment->Identify({.common_name = worker, .public_key = worker});
  if (!agent) return wire->Close();
  life_->fleet->Accept(*std::move(agent), wire, {});
}

}  // namespace berth::sim
