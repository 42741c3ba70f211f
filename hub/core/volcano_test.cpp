// Volcano's queues, which share what the fleet's nodes have.

#include "hub/core/test_fleet.h"

namespace berth::hub {
namespace {

Resources Gpu(int64_t count) { return {{"gpu", Quantity::Units(count)}}; }

// One worker with 16 GPUs, none of which a ClusterQueue has.
class VolcanoFleet : public ::testing::Test, public TestFleet {
 protected:
  VolcanoFleet() {
    Set(GpuQueue({{"standard", 0}}));
    Join("east", {{16}});
  }

  void Open(VolcanoQueue queue) {
    if (queue.parent.empty()) queue.parent = kRootQueue;
    Set(std::move(queue));
  }

  WorkloadSpec SpecIn(const std::string& queue, const std::string& name, int64_t gpus = 1) {
    now += 1ms;
    WorkloadSpec spec = Spec(name, Gpus(1, gpus));
    spec.queue = queue;
    spec.in_volcano_queue = true;
    names_.insert(name);
    return spec;
  }

  // Jobs of one GPU, named QUEUE0 and so on, all in one step.
  void Flood(const std::vector<std::string>& queues, int each = 20) {
    std::vector<Event> events;
    for (const std::string& queue : queues) {
      for (int i = 0; i < each; ++i)
        events.emplace_back(JobSubmitted{SpecIn(queue, queue + std::to_string(i))});
    }
    Step(std::move(events));
    StopVictims();
  }

  void StopVictims() {
    for (int before = -1; std::exchange(before, stopped) != stopped;) {
      for (const std::string& name : names_) {
        if (Job(name).charged() == nullptr || Job(name).wanted() != nullptr) continue;
        End(name);
        ASSERT_LT(++stopped, 100);
      }
    }
  }

  VolcanoQueueStatus Of(const char* queue) const {
    return core.queues().StatusOfVolcanoQueue(queue);
  }
  std::string Held(const char* queue) const {
    return AmountOf(Of(queue).allocated, "gpu").Decimal();
  }

  int stopped = 0;

 private:
  std::set<std::string> names_;
};

TEST_F(VolcanoFleet, AGuaranteeIsKeptWhileItsQueueIsIdle) {
  Open({.name = "kept", .guarantee = Gpu(6)});
  Open({"flood"});
  Flood({"flood"});
  EXPECT_EQ(Held("flood"), "10");
  EXPECT_THAT(Why("flood10"), HasSubstr("no room in Queue \"flood\""));
  Submit(SpecIn("kept", "late", 6));
  EXPECT_EQ(WorkerOf("late"), "east");
  EXPECT_EQ(Held("root"), "16");
}

TEST_F(VolcanoFleet, WhatIsDeservedIsLentAndTakenBack) {
  Open({.name = "owner", .deserved = Gpu(12)});
  Open({.name = "guest", .deserved = Gpu(4)});
  Flood({"guest"});
  EXPECT_EQ(Held("guest"), "16");
  Flood({"owner"});
  EXPECT_EQ(Held("owner"), "12");
  EXPECT_EQ(stopped, 12);
}

TEST_F(VolcanoFleet, NothingIsTakenFromOneThatIsNotReclaimable) {
  Open({.name = "owner", .deserved = Gpu(12)});
  Open({.name = "guest", .reclaimable = false});
  Flood({"guest"});
  Flood({"owner"});
  EXPECT_EQ(Held("guest"), "16");
}

TEST_F(VolcanoFleet, WithWeightsAloneTheyShareInProportionWhoeverCameFirst) {
  Open({.name = "light", .weight = 1});
  Open({.name = "heavy", .weight = 3});
  Flood({"light"});
  Flood({"heavy"});
  EXPECT_EQ(Held("light"), "4");
  EXPECT_EQ(Held("heavy"), "12");
  EXPECT_EQ(stopped, 12);
}

TEST_F(VolcanoFleet, FreeRoomIsGivenOutByWeightWithNoNeedToPreempt) {
  Open({.name = "light", .weight = 1});
  Open({.name = "heavy", .weight = 3});
  Flood({"light", "heavy"});
  EXPECT_EQ(Held("heavy"), "12");
  EXPECT_EQ(stopped, 0);
}

TEST_F(VolcanoFleet, AHigherPriorityIsServedFirst) {
  Open({.name = "a", .reclaimable = false});
  Open({.name = "b", .priority = 5, .reclaimable = false});
  Flood({"a", "b"}, 12);
  EXPECT_EQ(Held("b"), "12");
  EXPECT_EQ(Held("a"), "4");
}

TEST_F(VolcanoFleet, WhatAHigherPriorityHasWonIsNotTakenBackForFairness) {
  Open({"a"});
  Open({.name = "b", .priority = 5});
  Flood({"a", "b"}, 12);
  EXPECT_EQ(Held("b"), "12");
  EXPECT_EQ(stopped, 0);
}

TEST_F(VolcanoFleet, AClosedOneStillGivesBackWhatOthersDeserve) {
  Open({.name = "owner", .deserved = Gpu(4)});
  Open({"guest"});
  Flood({"guest"});
  Open({.name = "guest", .closed = true});
  Flood({"owner"}, 4);
  EXPECT_EQ(Held("owner"), "4");
}

// Counting pods gives each job a second resource, which no queue deserves.
TEST_F(VolcanoFleet, AGuaranteeIsWonOnTheNodesWhateverElseItsJobAsksFor) {
  SetNodes("east", {{8}, {8}});
  Set(VolcanoQueue{.name = "root", .capability = Amounts({{"pods", "100"}})});
  Open({.name = "org", .guarantee = Gpu(4)});
  Open({.name = "kept", .parent = "org"});
  Open({"flood"});
  for (const int node : {0, 1}) {
    const std::string name = std::to_string(node);
    Submit(SpecIn("flood", name, 6));
    Bind(name, {node});
  }
  Submit(SpecIn("kept", "late", 4));
  StopVictims();
  EXPECT_EQ(WorkerOf("late"), "east");
  EXPECT_EQ(stopped, 1);
}

TEST_F(VolcanoFleet, AGuaranteeWinsAndKeepsTheOtherResourcesThatItsJobsNeed) {
  Set(VolcanoQueue{.name = "root", .capability = Amounts({{"pods", "4"}})});
  Open({.name = "kept", .guarantee = Gpu(3)});
  Open({"flood"});
  Flood({"flood"});
  Flood({"kept"}, 3);
  EXPECT_EQ(Held("kept"), "3");
  EXPECT_EQ(Held("flood"), "1");
  EXPECT_EQ(stopped, 3);
}

TEST_F(VolcanoFleet, AParentsCapabilityBoundsItsDescendantsAndTheirGuarantees) {
  Open({.name = "org", .capability = Gpu(8)});
  Open({.name = "idle", .parent = "org", .guarantee = Gpu(3)});
  Open({.name = "lab", .parent = "org"});
  Open({.name = "busy", .parent = "lab", .capability = Gpu(100)});
  Flood({"busy"});
  EXPECT_EQ(Held("busy"), "5");
  Flood({"idle"}, 3);
  EXPECT_EQ(Held("org"), "8");
  EXPECT_EQ(stopped, 0);
  Submit(SpecIn("org", "misplaced"));
  EXPECT_THAT(Why("misplaced"), HasSubstr("Queue \"org\" is a parent"));
}

TEST_F(VolcanoFleet, TheRootIsTheFleetLessTheClusterQueuesQuota) {
  Set(GpuQueue({{"standard", 10}}));
  Open({.name = "q", .guarantee = Gpu(12)});
  Flood({"q"});
  EXPECT_EQ(Held("q"), "6");
  EXPECT_EQ(Of("q").guaranteed, Gpu(6));
  Join("west", {{8}});
  EXPECT_EQ(Held("q"), "14");
  Delete(Kind::kClusterQueue, "team");
  EXPECT_EQ(Held("q"), "20");
}

TEST_F(VolcanoFleet, AWorkerThatIsOutOfReachCostsNoRunningJob) {
  Join("west", {{16}});
  Open({"a"});
  Open({"b"});
  Flood({"a", "b"});
  Disconnect("west");
  StopVictims();
  EXPECT_EQ(Held("root"), "32");
  EXPECT_EQ(stopped, 0);
}

TEST_F(VolcanoFleet, AClosedOneAndItsChildrenAdmitNothingAndStopNothing) {
  Open({"org"});
  Open({.name = "q", .parent = "org"});
  Submit(SpecIn("q", "early"));
  Open({.name = "org", .closed = true});
  Submit(SpecIn("q", "late"));
  EXPECT_EQ(WorkerOf("early"), "east");
  EXPECT_THAT(Why("late"), HasSubstr("is closed, as its parent \"org\" is"));
  Open({"org"});
  EXPECT_EQ(WorkerOf("late"), "east");
}

TEST_F(VolcanoFleet, AJobSaysWhatIsWrongWithItsQueue) {
  Submit(SpecIn("q", "job"));
  EXPECT_THAT(Why("job"), HasSubstr("Queue \"q\" does not exist"));
  Open({.name = "q", .parent = "p"});
  EXPECT_THAT(Why("job"), HasSubstr("has the parent \"p\", which does not exist"));
  Open({.name = "p", .parent = "q"});
  EXPECT_THAT(Why("job"), HasSubstr("cycle"));
  Open({"p"});
  EXPECT_EQ(WorkerOf("job"), "east");
}

TEST_F(VolcanoFleet, AJobSaysThatNoWorkerHasJoined) {
  Delete(Kind::kWorker, "east");
  Open({"q"});
  Submit(SpecIn("q", "job"));
  EXPECT_THAT(Why("job"), HasSubstr("no worker has joined"));
}

TEST_F(VolcanoFleet, OneThatIsDeletedStaysUntilItsJobsHaveEnded) {
  Open({"q"});
  Submit(SpecIn("q", "job"));
  Delete(Kind::kVolcanoQueue, "q");
  EXPECT_THAT(removed, IsEmpty());
  EXPECT_EQ(Held("root"), "1");
  End("job");
  EXPECT_THAT(removed, ElementsAre("q"));
  Submit(SpecIn("q", "next"));
  Open({"q"});
  EXPECT_EQ(WorkerOf("next"), "east");
}

TEST_F(VolcanoFleet, AJobThatEndsIfEvictedIsChargedUntilItHasStoppedAndNeverRunsAgain) {
  Open({"q"});
  WorkloadSpec once = SpecIn("q", "once", 16);
  once.ends_if_evicted = true;
  Submit(once);
  Bind("once", {0});
  WorkloadSpec urgent = SpecIn("q", "urgent");
  urgent.priority = 1;
  Submit(urgent);
  ASSERT_EQ(ProgressOf("once").failure_reason, "Evicted") << Why("urgent");
  EXPECT_EQ(Held("q"), "16");
  StopVictims();
  End("urgent");
  EXPECT_EQ(Held("q"), "0");
}

TEST_F(VolcanoFleet, AJobThatOwnsVolumesStaysOnItsWorkerUntilItIsDeleted) {
  Open({"q"});
  WorkloadSpec spec = SpecIn("q", "job");
  spec.owns_volumes = true;
  Submit(spec);
  End("job");
  Orders();
  Pass(2 * kSettings.keep_finished_for);
  EXPECT_THAT(Orders(), IsEmpty());
  DeleteJob("job");
  EXPECT_THAT(Orders(), ElementsAre("Remove job/1 east"));
}

TEST_F(VolcanoFleet, AGangGetsItsMinimumAndThenPodsByTheirTasksPriority) {
  Open({.name = "q", .capability = Gpu(7)});
  Shape shape{Gpus(4, 1), Gpus(4, 1)};
  shape[0].min_count = 2;
  shape[1].min_count = 1;
  shape[1].rank = 10;
  WorkloadSpec spec = SpecIn("q", "gang");
  spec.shape = std::make_shared<const Shape>(shape);
  Submit(spec);
  const std::vector<PodSetAssignment>& granted = Job("gang").wanted()->admission->pod_sets;
  EXPECT_EQ(granted.at(0).count, 3);
  EXPECT_EQ(granted.at(1).count, 4);
}

}  // namespace
}  // namespace berth::hub
