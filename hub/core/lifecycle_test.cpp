#include "hub/core/test_hub.h"

namespace berth::hub {
namespace {

using enum Presence;

// "train" runs on east, and takes the whole quota. West is idle.
class Running : public ::testing::Test, public TestHub {
 protected:
  Running() : TestHub("2", {"east", "west"}) {
    Submit("train", "2");
    granted_ = dispatches.at(0).admission;
    Tell("east", "train", 1, kPresent);
    Orders();
  }

  Observation Vouched(Observation observation) const {
    observation.vouched = granted_;
    return observation;
  }

  void Refuse(const std::string& worker, int32_t attempt, const char* words) {
    Observation refusal = About("train", attempt, kRefused);
    refusal.report.message = words;
    Tell(worker, refusal);
    Tell(worker, "train", attempt, kGone);
  }

  AdmissionPtr granted_;
};

TEST_F(Running, HoldsQuotaUntilAFinishedJobsPodsHaveEnded) {
  Submit("next", "2");
  Observation failed = Ended("train", 1, Outcome::kFailed);
  failed.report.pods_ended = false;
  Tell("east", failed);
  EXPECT_EQ(ProgressOf("train").outcome, Outcome::kFailed);
  EXPECT_THAT(Orders(), IsEmpty());
  Tell("east", Ended("train", 1, Outcome::kFailed));
  EXPECT_THAT(Orders(), ElementsAre("Run next/1 east"));
}

TEST_F(Running, HoldsQuotaUntilADeletedJobsPodsAreGone) {
  Submit("next", "2");
  DeleteJob("train");
  Tell("east", "train", 1, kVanished);
  EXPECT_THAT(Orders(), ElementsAre("Remove train/1 east"));
  EXPECT_THAT(removed, IsEmpty());
  Tell("east", "train", 1, kGone);
  EXPECT_THAT(removed, ElementsAre("train"));
  EXPECT_THAT(Orders(), ElementsAre("Run next/1 east"));
}

TEST_F(Running, WritesNothingForAStatusThatHasNotChanged) {
  Observation active = About("train", 1, kPresent);
  active.report.status = R"({"active":1})";
  Tell("east", active);
  const int before = records_made;
  Tell("east", active);
  Sync("east", {active});
  EXPECT_EQ(records_made, before);
}

TEST_F(Running, NeverRunsAFinishedJobAgain) {
  Tell("east", Ended("train", 1));
  Tell("east", Ended("train", 1, Outcome::kFailed));
  Sync("east");
  Tell("east", "train", 1, kGone);
  Disconnect("east");
  Pass(1min);
  EXPECT_THAT(Orders(), ElementsAre("Remove train/1 east"));
  EXPECT_EQ(ProgressOf("train").outcome, Outcome::kSucceeded);
  EXPECT_EQ(CpuUsed(), "0");
}

TEST_F(Running, ClearsTheWorkerAndThenTheHubOnTime) {
  Tell("east", Ended("train", 1));
  EXPECT_EQ(wake_at, now + 1h);
  Pass(1h - 1ms);
  EXPECT_THAT(Orders(), IsEmpty());
  Pass(1ms);
  EXPECT_THAT(Orders(), ElementsAre("Remove train/1 east"));
  Tell("east", "train", 1, kGone);
  Pass(23h - 1ms);
  EXPECT_THAT(removed, IsEmpty());
  Pass(1ms);
  EXPECT_THAT(removed, ElementsAre("train"));
  Pass(kDeletedKeptFor);
  EXPECT_EQ(wake_at, std::nullopt);
}

TEST_F(Running, ExpiresByItsOwnTtlOnlyAfterItsOutcomeIsRecorded) {
  WorkloadSpec spec = Spec("train", Pods(1, "2"));
  spec.ttl_after_finished = 0s;
  Submit(spec);
  Pass(1h);
  EXPECT_THAT(Orders(), IsEmpty());
  Tell("east", Ended("train", 1));
  EXPECT_EQ(ProgressOf("train").outcome, Outcome::kSucceeded);
  EXPECT_THAT(Orders(), ElementsAre("Remove train/1 east"));
}

TEST_F(Running, CountsTheLostTimeoutFromTheDropAndForgivesABlip) {
  Pass(1h);
  Disconnect("east");
  Pass(19s);
  Sync("east", {About("train", 1, kPresent)});
  Pass(1h);
  EXPECT_THAT(Orders(), IsEmpty());

  Disconnect("east");
  Pass(10s);
  Step({WorkerOutOfReach{"east", Reach::kClusterDown, "its API server is down"}});
  EXPECT_EQ(wake_at, now + 10s);
  Pass(10s);
  EXPECT_THAT(Orders(), ElementsAre("Run train/2 west"));
  EXPECT_EQ(CpuUsed(), "2");
}

TEST_F(Running, RemovesAReturningWorkersCopyAndIgnoresWhatItSays) {
  Observation progressing = About("train", 1, kPresent);
  progressing.report.succeeded = 3;
  Tell("east", progressing);
  Disconnect("east");
  Pass(20s);
  Orders();
  Sync("east", {Ended("train", 1)});
  EXPECT_THAT(Orders(), ElementsAre("Remove train/1 east"));
  EXPECT_FALSE(ProgressOf("train").finished());
  EXPECT_EQ(CpuUsed(), "2");

  Observation ended = Ended("train", 2);
  ended.report.succeeded = 2;
  Tell("west", ended);
  EXPECT_EQ(ProgressOf("train").succeeded, 3);
}

TEST_F(Running, RemembersADeletedJobsCopyForAsLongAsItsWorkerIsLost) {
  Disconnect("east");
  DeleteJob("train");
  EXPECT_EQ(CpuUsed(), "2");
  Pass(20s);
  EXPECT_THAT(removed, ElementsAre("train"));
  EXPECT_EQ(CpuUsed(), "0");
  Pass(1000h);
  Sync("east", {About("train", 1, kPresent)});
  EXPECT_THAT(Orders(), ElementsAre("Remove train/1 east"));
}

TEST_F(Running, RepeatsAnOrderThatMayHaveBeenLostButNotOneThatWasCarriedOut) {
  Submit("free", "0");
  Orders();
  Sync("west");
  Sync("east", {About("train", 1, kPresent)});
  EXPECT_THAT(Orders(), ElementsAre("Run free/1 west"));
}

TEST_F(Running, RunsAgainAfterSomeoneDeletesItButOnlyOnceItsPodsAreGone) {
  Sync("east");
  EXPECT_THAT(Orders(), ElementsAre("Remove train/1 east"));
  EXPECT_EQ(CpuUsed(), "2");
  Pass(1s);
  EXPECT_THAT(Orders(), IsEmpty());
  Tell("east", "train", 1, kGone);
  EXPECT_THAT(Orders(), ElementsAre("Run train/2 west"));
}

TEST_F(Running, TriesEachWorkerOnceAndThenFailsInTheirWords) {
  Refuse("east", 1, "too privileged");
  Refuse("west", 2, "no such class");
  EXPECT_THAT(Orders(),
              ElementsAre("Remove train/1 east", "Run train/2 west", "Remove train/2 west"));
  EXPECT_EQ(ProgressOf("train").outcome, Outcome::kFailed);
  EXPECT_EQ(ProgressOf("train").failure,
            R"(worker "east" refused it: too privileged; worker "west" refused it: no such class)");
  EXPECT_EQ(CpuUsed(), "0");
}

TEST_F(Running, WaitsWithoutQuotaForAWorkerThatMayYetTakeIt) {
  Disconnect("west");
  Refuse("east", 1, "no");
  Submit("other", "2");
  EXPECT_THAT(Orders(), ElementsAre("Remove train/1 east", "Run other/1 east"));
  Tell("east", Ended("other", 1));
  EXPECT_EQ(Why("train"),
            R"(no worker can take it now: "east" refused it, "west" is disconnected)");
  Sync("west");
  EXPECT_THAT(Orders(), ElementsAre("Run train/2 west"));
}

TEST_F(Running, FailsOnceTheLastWorkerThatMightTakeItIsLost) {
  Set(Worker{"never-joined"});
  Disconnect("west");
  Refuse("east", 1, "no");
  EXPECT_FALSE(ProgressOf("train").finished());
  Pass(20s);
  EXPECT_EQ(ProgressOf("train").outcome, Outcome::kFailed);
}

TEST_F(Running, IgnoresAWorkerThatReportsOnAnothersJob) {
  const int before = records_made;
  for (const int32_t attempt : {1, 2}) {
    Tell("west", Ended("train", attempt));
    for (const Presence presence : {kRefused, kVanished, kGone})
      Tell("west", "train", attempt, presence);
  }
  EXPECT_EQ(records_made, before);
  EXPECT_THAT(Orders(), IsEmpty());
  EXPECT_THAT(warnings.at(0), HasSubstr("ignored a report from worker \"west\" about ml/train"));
}

TEST_F(Running, RemovesAnObjectWhoseCreateLandedLate) {
  DeleteJob("train");
  Tell("east", "train", 1, kGone);
  Orders();
  Tell("east", Vouched(About("train", 1, kPresent)));
  EXPECT_THAT(Orders(), ElementsAre("Remove train/1 east"));
}

TEST_F(Running, ChargesAJobThatTheLedgerDoesNotKnowAndLeavesItAlone) {
  Tell("east", Ended("train", 1));
  Sync("west", {Vouched(About("forgotten", 1, kPresent))});
  Submit("next", "1");
  EXPECT_THAT(Orders(), IsEmpty());
  EXPECT_EQ(core.StraysOn("west").at(0).object.name, "forgotten");
  Tell("west", Vouched(Ended("forgotten", 1)));
  EXPECT_THAT(Orders(), ElementsAre("Run next/1 east"));
  Sync("west");
  EXPECT_THAT(core.StraysOn("west"), IsEmpty());
}

TEST_F(Running, AdoptsAnAttemptThatARestoredLedgerHasNoRecordOf) {
  Submit("waiting", "2");
  Sync("west", {Vouched(About("waiting", 1, kPresent))});
  EXPECT_THAT(Orders(), IsEmpty());
  EXPECT_EQ(CpuUsed(), "4");
  Tell("west", Ended("waiting", 1));
  EXPECT_EQ(ProgressOf("waiting").outcome, Outcome::kSucceeded);
}

TEST_F(Running, WaitsForALostWorkerThatHadTakenWhatTheOthersRefused) {
  Refuse("east", 1, "no");
  Tell("west", "train", 2, kPresent);
  Disconnect("west");
  Pass(1h);
  EXPECT_EQ(Why("train"), R"(no worker can take it now: "east" refused it, "west" is lost)");
  Orders();
  Sync("west");
  EXPECT_THAT(Orders(), ElementsAre("Remove train/2 west", "Run train/3 west"));
}

TEST_F(Running, BacksOffAndThenGivesUpOnAWorkerWhereItKeepsBeingDeleted) {
  Set(Worker{.name = "west", .settings = {.cordoned = true}});
  for (int32_t attempt = 1; attempt <= 3; ++attempt) {
    Tell("east", "train", attempt, kVanished);
    Tell("east", "train", attempt, kGone);
    EXPECT_EQ(wake_at, now + (1 << (attempt - 1)) * 1s);
    Pass(wake_at.value() - now);
  }
  Orders();
  Tell("east", "train", 4, kVanished);
  Tell("east", "train", 4, kGone);
  Set(Worker{"west"});
  EXPECT_THAT(Orders(), ElementsAre("Remove train/4 east", "Run train/5 west"));
  Tell("west", "train", 5, kVanished);
  Tell("west", "train", 5, kGone);
  Pass(8s);
  EXPECT_THAT(Orders(), ElementsAre("Remove train/5 west", "Run train/6 west"));
}

TEST_F(Running, KeepsAWorkerThatIsBeingRemovedUntilItsObjectsAreGone) {
  Tell("east", Ended("train", 1));
  Delete(Kind::kWorker, "east");
  Submit("next");
  Sync("east", {Ended("train", 1)});
  EXPECT_THAT(Orders(),
              ElementsAre("Remove train/1 east", "Run next/1 west", "Remove train/1 east"));
  EXPECT_THAT(removed, IsEmpty());
  Tell("east", "train", 1, kGone);
  EXPECT_THAT(removed, ElementsAre("east"));
}

TEST(Start, PlacesNothingUntilEachWorkerHasReportedOrHadItsTime) {
  for (const bool west_reports : {true, false}) {
    TestHub hub("4", {});
    hub.Step({ConfigSet{Worker{"east"}}, ConfigSet{Worker{"west"}}, WorkerRestored{"east"},
              WorkerRestored{"west"}});
    hub.Submit("train");
    hub.Sync("east");
    EXPECT_THAT(hub.Why("train"), HasSubstr("gives worker \"west\" up to 5s"));
    EXPECT_EQ(hub.wake_at, hub.now + 5s);
    west_reports ? hub.Sync("west") : hub.Pass(5s);
    EXPECT_THAT(hub.Orders(), ElementsAre("Run train/1 east"));
  }
}

TEST_F(Running, MovesAWorkersJobsWhenItIsRemovedByForce) {
  Step({ConfigDeleted{{Kind::kWorker, "", "east"}, /*force=*/true}});
  EXPECT_THAT(Orders(), ElementsAre("Remove train/1 east", "Run train/2 west"));
  Tell("east", Ended("train", 1));
  EXPECT_FALSE(ProgressOf("train").finished());
}

}  // namespace
}  // namespace berth::hub
