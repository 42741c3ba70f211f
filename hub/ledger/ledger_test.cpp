#include "hub/ledger/ledger.h"

#include "common/base/text.h"
#include "common/testing/surroundings.h"
#include "hub/ledger/reader.h"

namespace berth::hub {
namespace {

ObjectSaved JobCalled(ObjectId id, const std::string& name, Labels labels = {},
                      const std::string& ns = "ml") {
  return {.key = {Kind::kJob, ns, name},
          .entry = {id, "uid-" + name},
          .labels = std::move(labels),
          .manifest = "{}",
          .workload = WorkloadSpec{.shape = std::make_shared<const Shape>(1)}};
}

Record AttemptOf(ObjectId job, int32_t number, AttemptState state) {
  const Admission admission{"team", "ml", "main", {{"main", 1}}};
  return AttemptSaved{job, {number, "east", state, std::make_shared<const Admission>(admission)}};
}

std::string Names(const std::vector<StoredObject>& objects) {
  std::vector<std::string> names;
  names.reserve(objects.size());
  for (const StoredObject& object : objects)
    names.push_back((object.deleted_at ? "-" : "") + object.key.name);
  return Join(names, " ");
}

class LedgerFile : public ::testing::Test {
 protected:
  void Commit(std::vector<Write> writes) { Must(ledger_.Commit({std::move(writes)})); }
  std::vector<Snapshot::Job> Jobs() { return Must(Must(ledger_.Load()).next_jobs()); }

  TempFolder folder_;
  const Path file_ = folder_.path() / "ledger.db";
  Ledger ledger_ = Must(Ledger::Open(file_, "hub"));
  LedgerReader reader_ = Must(LedgerReader::Open(file_));
};

TEST_F(LedgerFile, OnceOutdatedForgetsTheClustersJobsAndEndsEveryWatch) {
  ObjectSaved of_cluster = JobCalled(2, "of-cluster");
  of_cluster.workload->door = Door::kCluster;
  Commit({JobCalled(1, "direct"), of_cluster, AttemptOf(1, 1, AttemptState::kRunning),
          AttemptOf(2, 1, AttemptState::kReserved)});
  const Filter jobs{.kind = Kind::kJob};
  const int64_t revision = Must(reader_.List(jobs, {}, 10)).revision;
  Must(ledger_.MarkOutdated(Instant(1h)));
  EXPECT_EQ(Names(Must(reader_.List(jobs, {}, 10)).objects), "direct");
  EXPECT_EQ(Must(reader_.HistoryOf({Kind::kJob, "ml", "direct"})).attempts.size(), 1);
  for (const int64_t seen : {revision, revision + 1000})
    EXPECT_EQ(reader_.ChangesSince(jobs, {seen, seen}).error().code, Code::kExpired);
}

TEST_F(LedgerFile, SplitsUsageAtEachHourAndAddsItUp) {
  const Hour noon{500'000h};
  Admission admission{"team", "ml", "main", {{"main", 2}}};
  admission.pod_sets[0].flavors["cpu"] = "standard";
  admission.pod_sets[0].usage["cpu"] = Must(Quantity::Parse("4"));
  admission.SumUsage();
  const auto held = std::make_shared<const Admission>(admission);
  Commit({Record(UsageMetered{"ml", held, {}, noon + 30min, noon + 135min})});
  Commit({Record(UsageMetered{"ml", held, {1}, noon + 135min, noon + 165min})});
  const auto hours = [&](int from, int to, const std::string& ns = "") {
    UsageSums sums = Must(reader_.UsageBetween(noon + from * 1h, noon + to * 1h, noon + 9h, ns));
    return sums[{"team", "ml", "main", {"standard", "cpu"}}];
  };
  EXPECT_DOUBLE_EQ(hours(-5, 0), 0);
  EXPECT_DOUBLE_EQ(hours(0, 1), 2);
  EXPECT_DOUBLE_EQ(hours(1, 2), 4);
  EXPECT_DOUBLE_EQ(hours(2, 3), 1 + 1);
  EXPECT_DOUBLE_EQ(hours(0, 9, "ml"), 8);
  EXPECT_DOUBLE_EQ(hours(0, 9, "other"), 0);
}

TEST(LedgerOpen, RefusesWhatIsNotItsOwnAndLeavesItUntouched) {
  const std::pair<const char*, const char*> cases[] = {
      {"PRAGMA user_version = 4", "it has format 4, and this berth-hub knows only up to 3"},
      {"PRAGMA user_version = 2", "it has format 2, which no release wrote"},
      {"PRAGMA user_version = 0", "it has format 0, which no release wrote"},
      {"PRAGMA application_id = 7", "another program's database"},
      {"UPDATE hub SET id = 'other'", "belongs to another hub"},
  };
  for (const auto& [change, error] : cases) {
    const TempFolder folder;
    const Path file = folder.path() / "ledger.db";
    Must(Ledger::Open(file, "hub"));
    Must(Database::Open(file, true))->RunScript(change);
    const std::string before = Must(ReadFile(file));
    EXPECT_THAT(Verdict(Ledger::Open(file, "hub")), HasSubstr(error));
    EXPECT_TRUE(Must(ReadFile(file)) == before);
  }
  const TempFolder folder;
  EXPECT_THAT(Verdict(Ledger::Open(folder.Write("ledger.db", std::string(5000, 'x')), "hub")),
              HasSubstr("ledger.db: it is damaged (file is not a database)"));
}

TEST_F(LedgerFile, KeepsTheWorkloadsVersionUntilItIsOutdated) {
  Must(ledger_.Commit({.writes = {JobCalled(1, "a")}, .workloads_version = 7}));
  EXPECT_EQ(Must(ledger_.Load()).workloads_version, 7);
  Must(ledger_.MarkOutdated(Instant(1s)));
  EXPECT_EQ(Must(ledger_.Load()).workloads_version, 0);
}

TEST_F(LedgerFile, WritesABatchWholeOrNotAtAll) {
  EXPECT_FALSE(ledger_.Commit({{JobCalled(1, "a"), JobCalled(2, "a")}}).has_value());
  EXPECT_EQ(Jobs().size(), 0);
  EXPECT_EQ(Must(ledger_.Commit({{JobCalled(1, "a")}, {1}})).at(1), "{}");
}

TEST_F(LedgerFile, GivesBackEveryJobOnceWithItsAttemptsHoweverManyThereAre) {
  constexpr ObjectId kJobs = 5000;
  std::vector<Write> writes;
  for (ObjectId id = 1; id <= kJobs; ++id) {
    writes.emplace_back(JobCalled(id, std::to_string(id)));
    writes.emplace_back(AttemptOf(id, static_cast<int32_t>(id), AttemptState::kStopping));
    std::get<AttemptSaved>(std::get<Record>(writes.back())).attempt.worker.clear();
  }
  Commit(std::move(writes));
  Snapshot snapshot = Must(ledger_.Load());
  ObjectId last = 0;
  for (auto jobs = Must(snapshot.next_jobs()); !jobs.empty(); jobs = Must(snapshot.next_jobs())) {
    EXPECT_LT(jobs.size(), kJobs);
    for (const Snapshot::Job& job : jobs) {
      ASSERT_EQ(job.entry.id, ++last);
      ASSERT_EQ(job.workload.attempts.at(0).number, last);
    }
  }
  EXPECT_EQ(last, kJobs);
}

TEST_F(LedgerFile, KeepsTheLastOfACommitsRecordsAndEveryEvent) {
  const auto event = [](const char* reason) { return HistoryEntry{.job = 1, .reason = reason}; };
  Commit({JobCalled(1, "a"), event("First")});
  Commit({ProgressSaved{1, {.attempts_made = 1}}, AttemptOf(1, 1, AttemptState::kDispatched),
          StatusMirrored{1, 1, "old"}, event("Second"), AttemptOf(1, 1, AttemptState::kKept),
          ProgressSaved{1, {.attempts_made = 1, .succeeded = 2}}, StatusMirrored{1, 1, "new"},
          event("Third")});
  const StoredJob job = Must(reader_.Get({Kind::kJob, "ml", "a"})).job.value();
  EXPECT_EQ(job.progress.succeeded, 2);
  EXPECT_EQ(job.last_attempt.value().state, AttemptState::kKept);
  EXPECT_EQ(job.status, "new");
  EXPECT_EQ(Must(reader_.HistoryOf({Kind::kJob, "ml", "a"})).events.size(), 3);
  EXPECT_FALSE(ledger_.Commit({{Record(JobForgotten{1})}}).has_value());
}

TEST_F(LedgerFile, RecordsTheObjectOfAnAttemptThatWasGoneAndIsFoundAgain) {
  Commit({JobCalled(1, "a"), AttemptOf(1, 1, AttemptState::kGone)});
  Commit({AttemptOf(1, 1, AttemptState::kKept)});
  EXPECT_FALSE(ledger_.Commit({{Record(JobForgotten{1})}}).has_value());
}

TEST_F(LedgerFile, CannotForgetAJobWhoseObjectMayStillExist) {
  Commit({JobCalled(1, "a"), AttemptOf(1, 1, AttemptState::kAbandoned)});
  EXPECT_FALSE(ledger_.Commit({{Record(JobForgotten{1})}}).has_value());
  Commit({AttemptOf(1, 1, AttemptState::kGone), Record(JobForgotten{1})});
  const Snapshot snapshot = Must(ledger_.Load());
  EXPECT_EQ(Jobs().size(), 0);
  EXPECT_EQ(snapshot.last_object_id, 1);
}

TEST_F(LedgerFile, GivesBackReservationsChecksReadinessAndRecentUsage) {
  const auto admission = std::make_shared<const Admission>(Admission{
      .cluster_queue = "team",
      .ns = "ml",
      .pod_sets = {{.name = "main", .count = 2, .shrunk = true, .pod_labels = {{"a", "b"}}}},
      .priority = -3,
      .variant = "spot",
      .round = 4});
  const CheckState check{"budget", CheckVerdict::kReady, "paid", 5s, {{"main", {{"c", "d"}}}}, 2};
  const Instant time(7s);
  Commit({JobCalled(1, "a"),
          ProgressSaved{1,
                        {.evictions = std::make_shared<const Evictions>(
                             Evictions{.requeues = 3, .requeue_at = time, .ranked_at = time + 1s}),
                         .variants = {{"spot", 4, admission, time, true, {check}, time, true}}}},
          AttemptSaved{1,
                       {.number = 1,
                        .state = AttemptState::kRunning,
                        .admission = admission,
                        .readiness = Readiness::kRecovering,
                        .unready_since = time,
                        .pods_charged = {1, 0}}},
          ConsumptionSaved{"ml", "main", {{{"cpu", 0.25}, {"gpu", 2}}, time}}});

  const Snapshot snapshot = Must(ledger_.Load());
  const Workload job = Jobs().at(0).workload;
  const Evictions& evictions = *job.progress->evictions;
  EXPECT_EQ(std::tie(evictions.requeues, evictions.requeue_at, evictions.ranked_at),
            std::tuple(3, time, time + 1s));
  const Variant& variant = job.progress->variants.at(0);
  EXPECT_EQ(*variant.reservation, *admission);
  EXPECT_THAT(variant.checks, ElementsAre(check));
  EXPECT_EQ(std::tie(variant.round, variant.reserved_at, variant.preempted_for, variant.retry_at,
                     variant.rejected),
            std::tuple(4, time, true, time, true));
  const Attempt& attempt = job.attempts.at(0);
  EXPECT_EQ(std::tie(attempt.readiness, attempt.unready_since),
            std::tuple(Readiness::kRecovering, time));
  EXPECT_THAT(attempt.pods_charged, ElementsAre(1, 0));
  EXPECT_EQ(snapshot.consumptions.at(0).consumption.amounts,
            (std::map<std::string, double>{{"cpu", 0.25}, {"gpu", 2}}));
}

TEST_F(LedgerFile, GivesBackWhereAJobMayGoAndWhereItWasPinned) {
  const Admission admission{.cluster_queue = "team",
                            .ns = "ml",
                            .pod_sets = {{.name = "main",
                                          .not_nodes = {"n1"},
                                          .levels = {"block", "rack"},
                                          .domains = {{"a", "1"}}}},
                            .provider = "east",
                            .fence_after = 9s};
  ObjectSaved saved = JobCalled(1, "a");
  WorkloadSpec& spec = saved.workload.value();
  spec.shape = std::make_shared<const Shape>(
      1, PodSet{.workers = {{"east", "west"}, Must(Selector::Parse("a=b,!c"))},
                .topology = TopologyRequest{"rack", true},
                .grace_period = 2s});
  spec.on_worker_lost = LossPolicy::kFence;
  spec.references.Edit() = {{Reference::Kind::kConfigMap, "c"}, {Reference::Kind::kSecret, "s"}};
  const Evictions evictions{
      .left = {"west", "east"}, .lacking = {{"west", "a claim"}}, .lacking_until = Instant(7s)};
  Commit(
      {saved, ProgressSaved{1, {.evictions = std::make_shared<const Evictions>(evictions)}},
       AttemptSaved{1, {.number = 1, .admission = std::make_shared<const Admission>(admission)}}});

  const Workload job = Jobs().at(0).workload;
  EXPECT_EQ(std::tie(*job.spec.shape, job.spec.on_worker_lost, job.spec.references),
            std::tie(*spec.shape, spec.on_worker_lost, spec.references));
  EXPECT_EQ(*job.attempts.at(0).admission, admission);
  const Evictions& read = *job.progress->evictions;
  EXPECT_EQ(std::tie(read.left, read.lacking, read.lacking_until),
            std::tie(evictions.left, evictions.lacking, evictions.lacking_until));
}

TEST_F(LedgerFile, BoundsAJobsHistoryButKeepsEveryOpenAttempt) {
  std::vector<Write> writes{JobCalled(1, "a"), AttemptOf(1, 1, AttemptState::kAbandoned)};
  for (int n = 2; n <= 80; ++n) {
    writes.emplace_back(AttemptOf(1, n, AttemptState::kGone));
    writes.emplace_back(HistoryEntry{.job = 1, .message = std::to_string(n)});
  }
  Commit(writes);
  const LedgerReader::History history = Must(reader_.HistoryOf({Kind::kJob, "ml", "a"}));
  EXPECT_EQ(history.events.size(), Ledger::kEventsKept);
  EXPECT_EQ(history.events.back().message, "80");
  EXPECT_EQ(history.attempts.size(), Ledger::kAttemptsKept + 1);
  EXPECT_EQ(history.attempts.front().number, 1);
}

TEST_F(LedgerFile, ListsInPagesByNamespaceAndLabels) {
  const Labels red{{"colour", "red"}};
  Commit({JobCalled(1, "d", red), JobCalled(2, "b"), JobCalled(3, "a", red), JobCalled(4, "c", red),
          JobCalled(5, "z", red, "first"), JobCalled(6, "y", red, "other"), JobCalled(7, "e", red),
          ObjectDeleted{7}});
  const Filter filter{.ns = "ml", .labels = Must(Selector::Parse("colour=red"))};
  const LedgerReader::Page first = Must(reader_.List(filter, {}, 2));
  EXPECT_EQ(Names(first.objects), "a c");
  const LedgerReader::Page second = Must(reader_.List(filter, first.more_after.value(), 2));
  EXPECT_EQ(Names(second.objects), "d");
  EXPECT_FALSE(second.more_after);
  EXPECT_EQ(Names(Must(reader_.List({}, {}, 99)).objects), "z a b c d y");
  EXPECT_EQ(Names(Must(reader_.List({.name = "y"}, {}, 99)).objects), "y");
}

TEST_F(LedgerFile, TellsAResumedWatchOfAnObjectThatLeftItsSelectorEarlier) {
  const Labels red{{"colour", "red"}};
  Commit({JobCalled(1, "leaves", red)});
  Commit({JobCalled(1, "leaves"), JobCalled(2, "seen", red)});
  Commit({ObjectTouched{1}});
  const int64_t seen = Must(reader_.Get({Kind::kJob, "ml", "seen"})).revision;
  const Filter filter{.labels = Must(Selector::Parse("colour=red"))};
  EXPECT_EQ(Names(Must(reader_.ChangesSince(filter, {seen, seen, true})).objects), "leaves");
}

TEST_F(LedgerFile, GivesChangesFromACursorUntilADeletionAfterItIsForgotten) {
  const Labels red{{"colour", "red"}};
  const Filter filter{.labels = Must(Selector::Parse("colour=red"))};
  Commit(
      {JobCalled(1, "a", red), JobCalled(2, "b", red), JobCalled(3, "old", red), ObjectDeleted{3}});
  const LedgerReader::Changes initial = Must(reader_.ChangesSince(filter, {}));
  EXPECT_EQ(Names(initial.objects), "a b");

  Commit({ObjectDeleted{2}, JobCalled(4, "b", red), JobCalled(1, "a"), JobCalled(5, "unmatched"),
          Record(JobForgotten{3})});
  const LedgerReader::Changes later = Must(reader_.ChangesSince(filter, initial.next));
  EXPECT_EQ(Names(later.objects), "-b b a");

  Commit({Record(JobForgotten{2})});
  EXPECT_EQ(reader_.ChangesSince(filter, initial.next).error().code, Code::kExpired);
  EXPECT_EQ(Names(Must(reader_.ChangesSince(filter, later.next)).objects), "");
  EXPECT_EQ(reader_.ChangesSince(filter, {9999, 9999}).error().code, Code::kExpired);
}

}  // namespace
}  // namespace berth::hub
