#include "hub/engine/engine.h"

#include <format>
#include <random>

#include "common/base/text.h"
#include "common/json/yaml.h"
#include "common/testing/surroundings.h"
#include "hub/ledger/ledger.h"

namespace berth::hub {
namespace {

constexpr const char* kQueues = R"(
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: standard}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default}, spec: {clusterQueue: team}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: team}
spec:
  namespaceSelector: {}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: standard, resources: [{name: cpu, nominalQuota: 4}]}]}]
---
{apiVersion: berth.dev/v1, kind: Worker, metadata: {name: east}}
---
{apiVersion: berth.dev/v1, kind: Worker, metadata: {name: west}}
)";

std::string JobYaml(const std::string& metadata, int cpu = 1) {
  return std::format(
      "---\n{{apiVersion: batch/v1, kind: Job, metadata: {{{}}}, spec: {{template: {{spec: "
      "{{restartPolicy: "
      "Never, containers: [{{resources: {{requests: {{cpu: {}}}}}}}]}}}}}}}}\n",
      metadata, cpu);
}

// An engine on a real ledger, whose commits happen only when the test says so.
class EngineOnLedger : public ::testing::Test {
 protected:
  EngineOnLedger() {
    Restart();
    Apply(kQueues);
    for (const char* worker : {"east", "west"})
      engine_->SaveCredential(worker, {.key_digest = "joined"});
    CommitAll();
  }

  // As after kill -9: what was not committed is gone.
  void Restart() {
    pending_.reset();
    ledger_.emplace(Must(Ledger::Open(folder_.path() / "ledger.db", "hub")));
    engine_.emplace(
        CoreSettings{20s, 1min, 1h},
        Engine::Ports{
            [this] { return now_; },
            [this](Batch batch, auto done) { pending_.emplace(std::move(batch), std::move(done)); },
            [](std::optional<Instant>) {},
            [this](const Engine::Committed& done) {
              sent_.insert(sent_.end(), done.dispatches.begin(), done.dispatches.end());
            },
            [](const std::string&) {}, [this](const Error& error) { failure_ = error.message; }});
    Must(engine_->Restore(Must(ledger_->Load())));
  }

  void CommitOne() {
    auto [batch, done] = std::exchange(pending_, std::nullopt).value();
    done(Must(ledger_->Commit(batch)));
  }

  void CommitAll() {
    while (pending_) CommitOne();
  }

  // "created unchanged", or "1: cause" for a rejection.
  std::string Apply(const std::string& yaml, bool dry_run = false) {
    std::vector<Manifest> manifests;
    for (const Json& object : Must(ParseDocuments(yaml)))
      manifests.push_back(Must(DecodeManifest(object, "ml")));
    const auto outcome = engine_->Apply(std::move(manifests), dry_run);
    if (const auto* no = std::get_if<Rejection>(&outcome))
      return std::format("{}: {}", no->index, no->error.Text());
    std::vector<std::string_view> changes;
    for (const Applied& applied : std::get<0>(outcome)) {
      changes.push_back(
          NamesOf<Applied::Change>("created", "configured", "unchanged")[applied.change]);
    }
    return Join(changes, " ");
  }

  bool Has(const std::string& job) const {
    return engine_->Find({Kind::kJob, "ml", job}) != nullptr;
  }
  QueueStatus Queue() const {
    return engine_->core().StatusOfQueue({Kind::kClusterQueue, "", "team"});
  }

  TempFolder folder_;
  Instant now_{1000s};
  std::optional<Ledger> ledger_;
  std::optional<Engine> engine_;
  std::optional<std::pair<Batch, Engine::CommitCallback>> pending_;
  std::vector<Dispatch> sent_;
  std::string failure_;
};

TEST_F(EngineOnLedger, NeitherAcknowledgesNorDispatchesBeforeTheCommit) {
  engine_->Handle(WorkerSynced{"east", 1});
  int acknowledged = 0;
  for (const char* name : {"name: a", "name: b", "name: a"}) {
    Apply(JobYaml(name));
    engine_->AfterCommit([&] { ++acknowledged; });
  }
  CommitOne();  // The one that was under way before they came.
  EXPECT_EQ(acknowledged, 0);
  EXPECT_THAT(sent_, IsEmpty());
  CommitOne();
  EXPECT_EQ(acknowledged, 3);
  EXPECT_EQ(sent_.size(), 2);
  EXPECT_FALSE(pending_);
}

TEST_F(EngineOnLedger, StopsForGoodWhenACommitFails) {
  Apply(JobYaml("name: a"));
  std::exchange(pending_, std::nullopt).value().second(Error{Code::kInternal, "disk full"});
  EXPECT_EQ(failure_, "disk full");
  bool acknowledged = false;
  engine_->AfterCommit([&] { acknowledged = true; });
  engine_->Handle(WorkerSynced{"east", 1});
  EXPECT_FALSE(pending_ || acknowledged);
  EXPECT_THAT(sent_, IsEmpty());
}

TEST_F(EngineOnLedger, AppliesAllOrNothing) {
  engine_->Handle(WorkerSynced{"east", 1});
  EXPECT_EQ(Apply(JobYaml("name: runs") + JobYaml("name: waits", 9)), "created created");
  EXPECT_EQ(Apply(JobYaml("name: runs") + JobYaml("name: waits", 8)), "unchanged configured");
  EXPECT_EQ(Apply(JobYaml("name: runs, labels: {a: b}")), "configured");
  EXPECT_THAT(Apply(JobYaml("name: new") + JobYaml("name: runs", 2)),
              HasSubstr("1: it has been given quota"));
  EXPECT_THAT(Apply(JobYaml("name: runs, labels: {kueue.x-k8s.io/queue-name: x}")),
              HasSubstr("has been given quota"));
  EXPECT_THAT(Apply(JobYaml("name: new") + JobYaml("name: new", 2)),
              HasSubstr("1: metadata.name: is given twice"));
  EXPECT_EQ(Apply(JobYaml("name: new"), /*dry_run=*/true), "created");
  EXPECT_FALSE(Has("new"));
  EXPECT_EQ(Apply(JobYaml("generateName: g-") + JobYaml("generateName: g-")), "created created");
  Must(engine_->Delete({Kind::kJob, "ml", "runs"}, false));
  EXPECT_THAT(Apply(JobYaml("name: runs")), HasSubstr("it is being deleted"));
}

TEST_F(EngineOnLedger, ComesBackWithItsQuotaItsOrderAndItsDeletionsUnderWay) {
  engine_->Handle(WorkerSynced{"east", 1});
  Apply(JobYaml("name: runs", 3) + JobYaml("name: waits", 2));
  Must(engine_->Delete({Kind::kClusterQueue, "", "team"}, false));
  CommitAll();
  const Order order = sent_.at(0).order;
  Apply(JobYaml("name: never-acknowledged"));
  now_ += 1h;
  Restart();
  EXPECT_FALSE(Has("never-acknowledged"));
  EXPECT_EQ(Apply(JobYaml("name: runs", 3)), "unchanged");
  EXPECT_EQ(Queue().usage.begin()->second.Decimal(), "3");
  EXPECT_EQ(Queue().pending, 1);
  EXPECT_EQ(Queue().inactive_reason, "Terminating");

  now_ += 19s;  // The hour that the hub was down does not count against the worker.
  engine_->Tick();
  engine_->Handle(WorkerSynced{"east", 2});
  CommitAll();
  ASSERT_EQ(sent_.size(), 2);
  EXPECT_EQ(sent_[1].order, order);
}

TEST_F(EngineOnLedger, DoesNotTakeAJobThatIsExpiringForOneThatIsUnchanged) {
  engine_->Handle(WorkerSynced{"east", 1});
  Apply(JobYaml("name: brief"));
  CommitAll();
  const Order order = sent_.at(0).order;
  engine_->Handle(WorkerReported{
      "east", {{{order.id, order.object, Presence::kPresent, Outcome::kSucceeded, true}}}});
  now_ += 1h;
  engine_->Tick();
  EXPECT_THAT(Apply(JobYaml("name: brief")), HasSubstr("it is being deleted"));
}

TEST_F(EngineOnLedger, GoesOnRemovingAWorkerAcrossARestartAndALoss) {
  const ObjectKey east{Kind::kWorker, "", "east"};
  engine_->Handle(WorkerSynced{"east", 1});
  Apply(JobYaml("name: done"));
  CommitAll();
  const Order order = sent_.at(0).order;
  engine_->Handle(WorkerReported{
      "east", {{{order.id, order.object, Presence::kPresent, Outcome::kSucceeded, true}}}});
  Must(engine_->Delete(east, false));
  CommitAll();
  sent_.clear();
  Restart();
  now_ += 30s;
  engine_->Tick();
  engine_->Handle(WorkerSynced{"east", 2});
  CommitAll();
  EXPECT_EQ(sent_.at(0).order.action, Order::Action::kRemove);
  EXPECT_NE(engine_->Find(east), nullptr);
  engine_->Handle(WorkerReported{"east", {{{order.id, order.object, Presence::kGone}}}});
  EXPECT_EQ(engine_->Find(east), nullptr);
}

TEST_F(EngineOnLedger, RemovesABusyWorkerOnlyByForce) {
  const ObjectKey east{Kind::kWorker, "", "east"};
  engine_->Handle(WorkerSynced{"east", 1});
  Apply(JobYaml("name: runs"));
  EXPECT_THAT(Verdict(engine_->Delete(east, false)), HasSubstr("still runs 1 job"));
  Must(engine_->Delete(east, true));
  CommitAll();
  Restart();
  EXPECT_EQ(engine_->CredentialOf("east"), nullptr);
  EXPECT_EQ(Queue().pending, 1);
}

// Plays two workers, their links and a user at random, and kills the hub between any two steps.
class RandomHistory : public EngineOnLedger, public ::testing::WithParamInterface<unsigned> {
 protected:
  struct Cluster {
    std::optional<uint64_t> epoch;
    std::map<AttemptId, Report> objects;
  };

  size_t Roll(size_t sides) { return random_() % sides; }

  void Connect(const std::string& name) {
    Cluster& cluster = clusters_[name];
    WorkerSynced synced{name, *(cluster.epoch = ++last_epoch_)};
    for (const auto& [id, report] : cluster.objects) synced.inventory.push_back({report});
    engine_->Handle(synced);
  }

  void Say(const std::string& name, const Report& report) {
    if (clusters_[name].epoch) engine_->Handle(WorkerReported{name, {{report}}});
  }

  void CarryOutOrders() {
    for (const Dispatch& sent : std::exchange(sent_, {})) {
      Cluster& cluster = clusters_[sent.worker];
      const Order& order = sent.order;
      if (cluster.epoch != sent.epoch) continue;
      if (order.action == Order::Action::kRemove) {
        cluster.objects.erase(order.id);
        Say(sent.worker, {order.id, order.object, Presence::kGone});
      } else if (!cluster.objects.contains(order.id)) {
        EXPECT_TRUE(started_.insert(order.id).second) << "an attempt was started twice";
        const Presence presence = Roll(10) == 0 ? Presence::kRefused : Presence::kPresent;
        Say(sent.worker, cluster.objects[order.id] = {order.id, order.object, presence});
      }
    }
  }

  void FinishJobsOn(const std::string& name) {
    for (auto& [id, report] : clusters_[name].objects) {
      if (report.presence != Presence::kPresent || std::exchange(report.pods_ended, true)) continue;
      report.outcome = Outcome::kSucceeded;
      Say(name, report);
    }
  }

  void TakeAStep() {
    const std::string worker = Roll(2) == 0 ? "east" : "west";
    const std::string job = std::format("job-{}", Roll(30));
    const size_t roll = Roll(20);
    if (roll < 4) Apply(JobYaml("name: " + job, 1 + static_cast<int>(Roll(3))));
    if (roll == 4 && Has(job)) Must(engine_->Delete({Kind::kJob, "ml", job}, false));
    if (roll == 5) FinishJobsOn(worker);
    if (roll == 6 || roll == 7) Connect(worker);
    if (roll == 8) {
      clusters_[worker].epoch.reset();
      engine_->Handle(WorkerOutOfReach{worker});
    }
    if (roll == 9) {
      now_ += Roll(30) * 1s;
      engine_->Tick();
    }
    if (roll == 10 && Roll(3) == 0) {
      for (auto& [name, cluster] : clusters_) cluster.epoch.reset();
      Restart();
    }
    if (roll > 10 && roll < 16 && pending_) CommitOne();
    if (roll >= 16) CarryOutOrders();
  }

  std::mt19937 random_{GetParam()};
  std::map<std::string, Cluster> clusters_;
  std::set<AttemptId> started_;
  uint64_t last_epoch_ = 0;
};

TEST_P(RandomHistory, KeepsTheQuotaAndLeavesNothingBehind) {
  for (int step = 0; step < 1500; ++step) {
    TakeAStep();
    ASSERT_LE(Queue().usage.begin()->second, Quantity::Units(4));
  }
  EXPECT_GT(started_.size(), 10);

  for (const char* worker : {"east", "west"}) Connect(worker);
  for (int round = 0; round < 200; ++round) {
    CommitAll();
    CarryOutOrders();
    for (const char* worker : {"east", "west"}) FinishJobsOn(worker);
    now_ += 1min;
    engine_->Tick();
  }
  CommitAll();
  EXPECT_TRUE(Queue().usage.begin()->second.is_zero());
  EXPECT_EQ(Queue().pending, 0);
  for (const auto& [name, cluster] : clusters_) EXPECT_EQ(cluster.objects.size(), 0) << name;
  EXPECT_EQ(Must(Must(ledger_->Load()).next_jobs()).size(), 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomHistory, ::testing::Range(1U, 13U));

}  // namespace
}  // namespace berth::hub
