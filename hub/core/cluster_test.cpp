// The core with a management cluster.

#include "hub/core/test_hub.h"

namespace berth::hub {
namespace {

using State = AttemptState;

class WithCluster : public ::testing::Test {
 protected:
  WithCluster() { hub_.Step({ClusterReach{true}}); }

  WorkloadSpec Spec(const std::string& name, Venue venue = Venue::kWorker, const char* cpu = "1") {
    WorkloadSpec spec = hub_.Spec(name, Pods(1, cpu));
    spec.door = Door::kCluster;
    spec.venue = venue;
    return spec;
  }

  void Run(const WorkloadSpec& spec) {
    hub_.Submit(spec);
    hub_.Step({AttemptRecorded{spec.id, 1}});
    if (spec.venue == Venue::kWorker)
      hub_.Tell(Charged(spec.uid)->worker, spec.uid, 1, Presence::kPresent);
    hub_.Orders();
  }

  const Attempt* Charged(const std::string& name) const {
    return hub_.core.FindJob(hub_.IdOf(name))->charged();
  }

  static AdmissionPtr OneCpu() {
    return std::make_shared<const Admission>(Admission{"team",
                                                       "ml",
                                                       "main",
                                                       {{"main", 1}},
                                                       {{{"standard", "cpu"}, Quantity::Units(1)}},
                                                       Door::kCluster});
  }

  TestHub hub_{"4", {"east"}, {20s, 1h, 24h, true}};
};

TEST(Cluster, NothingIsDecidedAndNoWorkerIsLostUntilItHasFirstBeenRead) {
  TestHub hub("4", {"east", "west"}, {20s, 1h, 24h, true});
  hub.Disconnect("west");
  hub.Submit("direct");
  hub.Pass(1h);
  EXPECT_THAT(hub.Orders(), IsEmpty());
  hub.Step({ClusterReach{true}});
  EXPECT_THAT(hub.Orders(), ElementsAre("Run direct/1 east"));
  hub.Pass(19s);
  EXPECT_EQ(hub.core.FindWorker("west")->reach, Reach::kDisconnected);
}

TEST_F(WithCluster, AJobHoldsQuotaAtOnceAndIsDispatchedOnlyWhenItsObjectRecordsThat) {
  hub_.Submit(Spec("train"));
  hub_.Sync("east");
  EXPECT_EQ(hub_.CpuUsed(), "1");
  EXPECT_THAT(hub_.Orders(), IsEmpty());
  hub_.Step({AttemptRecorded{hub_.IdOf("train"), 1}, AttemptRecorded{hub_.IdOf("train"), 1}});
  EXPECT_THAT(hub_.Orders(), ElementsAre("Run train/1 east"));
}

TEST_F(WithCluster, AnEditCallsOffAReservedAttemptButAnObstacleEvictsNothingThatRuns) {
  hub_.Submit(Spec("grows"));
  hub_.Submit(Spec("grows", Venue::kWorker, "5"));
  hub_.Step({AttemptRecorded{hub_.IdOf("grows"), 1}});
  EXPECT_EQ(hub_.CpuUsed(), "0");
  EXPECT_THAT(hub_.Orders(), IsEmpty());

  WorkloadSpec spec = Spec("runs");
  Run(spec);
  spec.obstacle.Edit() = "its RuntimeClass is gone";
  spec.shape = OutlineOf(*spec.shape);
  hub_.Submit(spec);
  EXPECT_EQ(Charged("runs")->state, State::kRunning);
}

TEST_F(WithCluster, AnAttemptInPlaceHoldsItsQuotaUntilItIsVacated) {
  WorkloadSpec spec = Spec("train", Venue::kInPlace, "4");
  Run(spec);
  hub_.Submit(Spec("next", Venue::kInPlace));
  spec.active = false;
  hub_.Submit(spec);
  hub_.Pass(100h);
  EXPECT_EQ(Charged("train")->state, State::kStopping);
  EXPECT_EQ(Charged("next"), nullptr);
  hub_.Step({AttemptVacated{spec.id, 1}});
  EXPECT_EQ(Charged("next")->state, State::kReserved);
  EXPECT_EQ(hub_.Queue().pending, 0);
  EXPECT_EQ(hub_.Why("train"), "its Workload is deactivated");
  EXPECT_THAT(hub_.Orders(), IsEmpty());
}

TEST_F(WithCluster, WhileItIsOutOfReachNoneOfItsJobsIsAdmittedEvictedOrCollected) {
  Run(Spec("stranded"));
  hub_.Disconnect("east");
  hub_.Set(Worker{"west"});
  hub_.Sync("west");
  WorkloadSpec limited = Spec("limited");
  limited.max_execution_time = 1min;
  Run(limited);
  Run(Spec("done"));
  hub_.Tell("west", TestHub::Ended("done", 1));
  hub_.Step({StatusSeen{hub_.IdOf("done"), Outcome::kSucceeded}, ClusterReach{false}});
  hub_.Submit(Spec("new"));
  hub_.Submit("direct");
  hub_.Pass(2h);
  EXPECT_THAT(hub_.Orders(), ElementsAre("Run direct/1 west"));
  EXPECT_EQ(hub_.CpuUsed(), "3");
  EXPECT_EQ(hub_.Why("new"), "the hub cannot reach its management cluster");

  hub_.Step({ClusterReach{true}});
  EXPECT_THAT(hub_.Orders(), ElementsAre("Remove limited/1 west", "Remove done/1 west"));
  EXPECT_EQ(Charged("stranded")->number, 2);
  EXPECT_NE(Charged("new"), nullptr);
}

TEST_F(WithCluster, AFinishedCopyStaysOnItsWorkerUntilTheClusterHasTheOutcome) {
  Run(Spec("train"));
  hub_.Tell("east", TestHub::Ended("train", 1));
  hub_.Pass(1000h);
  EXPECT_THAT(hub_.Orders(), IsEmpty());
  hub_.Step({StatusSeen{hub_.IdOf("train"), Outcome::kSucceeded}});
  EXPECT_THAT(hub_.Orders(), ElementsAre("Remove train/1 east"));
  EXPECT_FALSE(hub_.ProgressOf("train").deleting_since);
}

TEST_F(WithCluster, NotEvenRemovingItsWorkerTakesACopyAwayBeforeThat) {
  Run(Spec("train"));
  hub_.Tell("east", TestHub::Ended("train", 1));
  hub_.Delete(Kind::kWorker, "east");
  EXPECT_THAT(hub_.Orders(), IsEmpty());
  hub_.Step({StatusSeen{hub_.IdOf("train"), Outcome::kSucceeded}});
  EXPECT_THAT(hub_.Orders(), ElementsAre("Remove train/1 east"));
}

TEST_F(WithCluster, RemovesNoUnknownAttemptWhileAnotherHubMayLead) {
  hub_.Step({ClusterReach{false}});
  hub_.Submit(Spec("train"));
  Observation sent = TestHub::About("train", 1, Presence::kPresent);
  sent.vouched = OneCpu();
  hub_.Tell("east", sent);
  EXPECT_THAT(hub_.Orders(), IsEmpty());
  EXPECT_EQ(hub_.CpuUsed(), "1");
}

TEST_F(WithCluster, KeepsTheCopyOfAJobThatFinishedBeforeTheLedgerWasRebuilt) {
  const WorkloadSpec spec = Spec("done");
  hub_.Step({JobSubmitted{spec},
             AttemptFound{spec.id, {.number = 2, .worker = "east", .state = State::kGone}},
             StatusSeen{spec.id, Outcome::kSucceeded}});
  std::vector<Observation> inventory = {TestHub::Ended("done", 1), TestHub::Ended("done", 2)};
  for (Observation& one : inventory) one.vouched = OneCpu();
  hub_.Sync("east", inventory);
  EXPECT_THAT(hub_.Orders(), ElementsAre("Remove done/1 east"));
  EXPECT_EQ(hub_.CpuUsed(), "0");
  hub_.Pass(1h);
  EXPECT_THAT(hub_.Orders(), ElementsAre("Remove done/2 east"));
}

TEST_F(WithCluster, AJobThatFinishedInTimeUnseenKeepsItsOutcome) {
  for (const char* name : {"ends", "overruns"}) {
    WorkloadSpec spec = Spec(name);
    spec.max_execution_time = 10s;
    Run(spec);
  }
  hub_.Disconnect("east");
  hub_.Pass(15s);
  hub_.Sync("east", {TestHub::Ended("ends", 1), TestHub::About("overruns", 1, Presence::kPresent)});
  EXPECT_EQ(hub_.ProgressOf("ends").outcome, Outcome::kSucceeded);
  EXPECT_THAT(hub_.Orders(), ElementsAre("Remove overruns/1 east"));
}

TEST_F(WithCluster, ExecutionTimeAddsUpOverAttemptsAndStartsAgainOnReactivation) {
  WorkloadSpec spec = Spec("train", Venue::kInPlace);
  spec.max_execution_time = 10s;
  Run(spec);
  hub_.Pass(6s);
  hub_.Step({JobEvicted{spec.id, {"WorkloadDeleted"}, "gone"}});
  hub_.Pass(1h);
  hub_.Step({AttemptVacated{spec.id, 1}});
  hub_.Step({AttemptRecorded{spec.id, 2}});
  EXPECT_EQ(hub_.wake_at, hub_.now + 4s);
  hub_.Pass(4s);
  hub_.Step({AttemptVacated{spec.id, 2}});
  EXPECT_THAT(hub_.Why("train"), HasSubstr("maximum execution time of 10s"));

  for (const bool active : {false, true}) {
    spec.active = active;
    hub_.Submit(spec);
  }
  hub_.Step({AttemptRecorded{spec.id, 3}});
  EXPECT_EQ(hub_.wake_at, hub_.now + 10s);
}

TEST_F(WithCluster, ARecordedAttemptIsAdoptedAndWhatItsJobNoLongerHasIsRemoved) {
  const WorkloadSpec spec = Spec("train");
  const AttemptFound found{spec.id, {3, "east", State::kDispatched, OneCpu(), hub_.now}};
  hub_.Disconnect("east");
  hub_.Step({JobSubmitted{spec}, found, found});
  std::vector<Observation> inventory{TestHub::About("train", 2, Presence::kPresent),
                                     TestHub::About("train", 3, Presence::kPresent),
                                     TestHub::About("deleted", 1, Presence::kPresent)};
  for (Observation& observation : inventory) observation.vouched = OneCpu();
  hub_.Sync("east", inventory);
  EXPECT_THAT(hub_.Orders(), ElementsAre("Remove train/2 east", "Remove deleted/1 east"));
  EXPECT_EQ(Charged("train")->state, State::kRunning);
  EXPECT_EQ(hub_.CpuUsed(), "2");
  hub_.Tell("east", "deleted", 1, Presence::kGone);
  EXPECT_EQ(hub_.CpuUsed(), "1");
}

TEST_F(WithCluster, AnAttemptAdoptedOnAWorkerThatHasNotJoinedIsGivenUpInTime) {
  hub_.Set(Worker{"west"});
  const WorkloadSpec spec = Spec("train");
  hub_.Step({JobSubmitted{spec},
             AttemptFound{spec.id, {1, "west", State::kDispatched, OneCpu(), hub_.now}}});
  hub_.Pass(19s);
  EXPECT_EQ(Charged("train")->worker, "west");
  hub_.Pass(1s);
  EXPECT_EQ(Charged("train")->worker, "east");
}

TEST_F(WithCluster, AQueueUsesTheWorkersOfItsCheckOrElseThoseThatAreNotSetAside) {
  const auto dispatches = [&] {
    return hub_.core.Dispatches(hub_.core.queues().ClusterQueueOf("ml", "main"));
  };
  hub_.Set(Worker{"cloud", WorkerSource::kMultiKueueCluster});
  hub_.Sync("cloud");
  hub_.Disconnect("east");
  EXPECT_TRUE(dispatches());
  hub_.Submit("waits");
  EXPECT_EQ(hub_.Why("waits"), R"(no worker can take it now: "east" is disconnected)");
  hub_.Set(MultiKueueConfig{"fleet", {"east", "cloud"}});
  EXPECT_FALSE(dispatches());
  EXPECT_TRUE(hub_.core.Dispatches(nullptr));

  ClusterQueue checked = CpuQueue("4");
  checked.checks = {{"multikueue"}};
  hub_.Set(checked);
  EXPECT_TRUE(dispatches());
  EXPECT_EQ(hub_.Queue().inactive_reason, "AdmissionCheckNotFound");
  EXPECT_THAT(hub_.Orders(), IsEmpty());
  hub_.Set(AdmissionCheck{"multikueue", "fleet"});
  EXPECT_THAT(hub_.Orders(), ElementsAre("Run waits/1 cloud"));
}

TEST_F(WithCluster, TheHomeWorkerTakesOnlyItsOwnJobsAndIsNeverLost) {
  const std::string home(kHomeWorker);
  hub_.Sync(home);
  hub_.Disconnect("east");
  hub_.Submit("remote");
  WorkloadSpec local = hub_.Spec("local");
  local.venue = Venue::kHome;
  hub_.Submit(local);
  EXPECT_THAT(hub_.Orders(), ElementsAre("Run local/1 " + home));
  hub_.Disconnect(home);
  hub_.Pass(100h);
  EXPECT_EQ(Charged("local")->number, 1);
}

}  // namespace
}  // namespace berth::hub
