// Who is evicted for whom, and what happens while they stop.

#include <format>

#include "hub/core/test_site.h"

namespace berth::hub {
namespace {

using enum Preemptible;

ClusterQueue With(ClusterQueue queue, Preemption preemption) {
  queue.preemption = preemption;
  return queue;
}

TEST(Preemption, TakesTheLowestAndNewestAndSparesWhoeverItCan) {
  TestSite site;
  site.Open(With(AQueue("q", "6"), {kLowerPriority}));
  site.Submit("small", "q", "1", 1);
  site.Submit("older", "q", "2", 2);
  site.Submit("newer", "q", "2", 2);
  site.Submit("equal", "q", "1", 5);
  site.Submit("urgent", "q", "2", 5);
  EXPECT_EQ(site.TakeEvicted(), "newer");
  const Evictions& why = *site.Job("newer").progress->evictions;
  EXPECT_EQ(why.last, (EvictionReason{"Preempted", "InClusterQueue"}));
  EXPECT_THAT(why.message, HasSubstr("by job ml/urgent (UID urgent) of ClusterQueue \"q\""));
}

TEST(Preemption, EvictsNobodyIfAllTogetherWouldNotDo) {
  TestSite site;
  site.Open(With(AQueue("q", "4"), {kLowerPriority}));
  site.Submit("low", "q", "1");
  site.Submit("high", "q", "3", 9);
  site.Submit("middling", "q", "2", 5);
  EXPECT_EQ(site.TakeEvicted(), "");
}

TEST(Preemption, OfEqualPrioritiesTakesOnlyTheNewer) {
  for (const Preemptible policy : {kLowerPriority, kLowerOrNewerEqualPriority}) {
    TestSite site;
    site.Open(With(AQueue("q", "2"), {policy}));
    site.Submit("oldest", "q", "1");
    site.Submit("large", "q", "2");
    site.Submit("newest", "q", "1");
    EXPECT_EQ(site.Running(), "newest oldest");
    site.Finish("oldest");
    EXPECT_EQ(site.Running(), policy == kLowerPriority ? "newest" : "large");
  }
}

TEST(Preemption, ReclaimsOnlyWhatWasBorrowed) {
  for (const Preemptible policy : {kNever, kLowerPriority, kAny}) {
    TestSite site;
    site.Open(With(AQueue("owner", "2", "all"), {kNever, policy}));
    site.Open(AQueue("guest", "2", "all"));
    site.Submit("own", "guest", "2", 9);
    site.Submit("borrowed", "guest", "2", 9);
    site.Submit("back", "owner", "2", 5);
    site.Submit("more", "owner", "2", 5);
    EXPECT_EQ(site.Running(), policy == kAny ? "back own" : "borrowed own");
  }
}

TEST(Preemption, SoAsToBorrowStopsAtTheThreshold) {
  for (const int32_t threshold : {2, 3}) {
    TestSite site;
    site.Set(Cohort{"all", "", AQueue("", "2").groups});
    site.Open(With(AQueue("a", "0", "all"), {kNever, kLowerPriority, threshold}));
    site.Open(AQueue("b", "0", "all"));
    site.Submit("victim", "b", "2", 3);
    site.Submit("urgent", "a", "2", 9);
    EXPECT_EQ(site.Running(), threshold == 3 ? "urgent" : "victim");
  }
}

class SlowVictims : public ::testing::Test {
 public:
  SlowVictims() {
    site.victims_stop_at_once = false;
    site.Open(With(AQueue("q", {{"first", "4"}, {"second", "4"}}, "all"), {kLowerPriority}));
    site.Open(AQueue("other", {{"first", "0"}}, "all"));
    site.Submit("one", "q", "2");
    site.Submit("two", "q", "2");
    site.Submit("safe", "q", "4", 100);
    site.Submit("urgent", "q", "4", 10);
  }

  TestSite site;
};

TEST_F(SlowVictims, StayChargedAndNothingSlipsIntoTheirRoom) {
  EXPECT_EQ(site.TakeEvicted(), "one two");
  EXPECT_EQ(site.Cpu("q", "first"), "4");
  EXPECT_EQ(site.Why("urgent").cause, Wait::Cause::kWaitingForVictims);
  site.Vacate("one");
  site.Submit("neighbour", "other", "1", 1000);
  site.Pass(1h);
  EXPECT_EQ(site.Running(), "safe");
  EXPECT_THAT(site.Why("neighbour").message, HasSubstr("kept for a job that has preempted"));
  site.Vacate("two");
  EXPECT_EQ(site.Running(), "safe urgent");
}

TEST_F(SlowVictims, LeaveThePreemptorTheFlavorThatItPreemptedFor) {
  site.Finish("safe");
  site.Pass(1h);
  site.Vacate("one");
  site.Vacate("two");
  EXPECT_EQ(site.FlavorOf("urgent"), "first");
  EXPECT_EQ(site.FlavorOf("one"), "second");
}

TEST_F(SlowVictims, GetTheirRoomBackIfThePreemptorGoes) {
  site.Step({JobDeleted{site.IdOf("urgent")}});
  site.Vacate("one");
  site.Vacate("two");
  EXPECT_EQ(site.Running(), "one safe two");
}

TEST_F(SlowVictims, LeaveTheirRoomToAJobThatOutranksThePreemptor) {
  site.Submit("more-urgent", "q", "4", 20);
  site.Pass(QueueSet::kSettlingTime);
  site.Vacate("one");
  site.Vacate("two");
  EXPECT_EQ(site.Running(), "more-urgent safe");
  EXPECT_EQ(site.Job("urgent").progress->evictions, nullptr);
}

TEST_F(SlowVictims, MakeRoomForAFlavorAsItIsWhenThePreemptorStarts) {
  site.Set(ResourceFlavor{"first", {{"pool", "new"}}});
  site.Vacate("one");
  site.Vacate("two");
  EXPECT_EQ(site.Job("urgent").wanted()->admission->pod_sets[0].node_labels.at("pool"), "new");
}

TEST(Preemptors, StartInRoomThatOthersLeaveWhileTheirVictimsHang) {
  TestSite site;
  site.victims_stop_at_once = false;
  site.Open(With(AQueue("q", "10"), {kLowerPriority}));
  site.Submit("large", "q", "6", 100);
  for (const char* name : {"victim-1", "victim-2"}) site.Submit(name, "q", "2");
  for (const char* name : {"urgent-1", "urgent-2"}) {
    site.Submit(name, "q", "2", 10);
    site.Pass(1min);
  }
  site.Submit("modest", "q", "6");
  site.Finish("large");
  EXPECT_EQ(site.Running(), "urgent-1 urgent-2");
}

TEST(Preemptors, StartAlthoughTheirVictimsQueueHasLeftTheCohort) {
  TestSite site;
  site.victims_stop_at_once = false;
  site.Open(With(AQueue("a", "2", "all"), {kNever, kAny}));
  site.Open(AQueue("b", "0", "all"));
  for (const char* name : {"b1", "b2"}) site.Submit(name, "b", "1");
  for (const char* name : {"a1", "a2"}) {
    site.Submit(name, "a", "1");
    site.Pass(1min);
  }
  site.Set(AQueue("b", "0"));
  for (const char* name : {"b1", "b2"}) site.Vacate(name);
  EXPECT_EQ(site.Running(), "a1 a2");
}

TEST(Preemptors, MayLoseTheirClaimAndStartOnAnotherFlavorInOneRound) {
  TestSite site;
  site.victims_stop_at_once = false;
  ClusterQueue queue =
      With(AQueue("q", {{"a", "1"}, {"b", "2"}}, "all"), {kNever, kLowerPriority, 5});
  queue.concurrency = Concurrency::kRetainFirstAdmission;
  site.Open(queue);
  site.Open(With(AQueue("lender", {{"a", "1"}}, "all"), {kNever, kAny}));
  site.Open(AQueue("on-a", {{"a", "0"}}, "all"));
  site.Open(AQueue("on-b", {{"b", "0"}}, "all"));
  site.Submit("victim", "on-a", "2");
  site.Submit("in-the-way", "on-b", "2", 100);
  site.Submit("job", "q", "2", 10);
  site.Pass(1min);
  site.Step({StatusSeen{site.IdOf("in-the-way"), Outcome::kSucceeded},
             AttemptVacated{site.IdOf("in-the-way"), 1},
             JobSubmitted{site.Spec("owner", "lender", Pods(1, "1"), 50)}});
  site.Vacate("victim");
  EXPECT_EQ(site.Running(), "job owner");
}

// Such a line is judged as a whole first.
TEST(Preemptors, AreFoundInALongLineOfJobsThatAllDiffer) {
  for (const bool fair : {false, true}) {
    TestSite site({.fair_sharing = fair ? std::optional(FairSharing()) : std::nullopt});
    site.Open(With(AQueue("a", "2", "all"), {kNever, kLowerPriority}));
    site.Open(AQueue("b", "2", "all"));
    site.Submit("safe", "b", "2", 100);
    site.Submit("borrower", "b", "2", 100);
    for (int i = 0; i < 100; ++i)
      site.Submit(std::to_string(i), "a", std::format("{}m", 2099 - i).c_str(), 10);
    EXPECT_EQ(site.TakeEvicted(), "");
    WorkloadSpec lowered = site.Job("borrower").spec;
    lowered.priority = 0;
    site.Submit(lowered);
    EXPECT_EQ(site.TakeEvicted(), "borrower");
    EXPECT_EQ(site.Running(), "99 safe");
  }
}

TEST(Preemption, LeavesWhatIsOverToTheVictimsTurnAndThenToParkedJobs) {
  TestSite site;
  site.Open(With(AQueue("q", "4"), {kLowerPriority}));
  site.Submit("victim", "q", "4", 5);
  site.Submit("parked", "q", "2", 1);
  site.Submit("urgent", "q", "2", 9);
  EXPECT_EQ(site.Running(), "parked urgent");
}

TEST(Preemption, UnderFairSharingDoesNotEvictForAJobThatWouldOnlyBeEvictedBack) {
  TestSite site({.fair_sharing = FairSharing()});
  site.Open(With(AQueue("a", "3", "all"), {kNever, kAny, INT32_MAX}));
  site.Open(AQueue("b", "3", "all"));
  site.Open(AQueue("spare", "0", "all"));
  site.Submit("large", "a", "5", 100);
  site.Submit("small", "spare", "1");
  site.Submit("another", "a", "1", 100);
  for (int second = 0; second < 60; ++second) site.Pass(1s);
  EXPECT_EQ(site.TakeEvicted(), "");
  EXPECT_EQ(site.Running(), "large small");
  EXPECT_EQ(site.Cpu("a"), "5");
  EXPECT_EQ(site.Cpu("spare"), "1");
}

TEST(LoopGuard, EndsARingOfAnyLengthAfterAFewTurns) {
  for (const ObjectId length : {2, 3, 5}) {
    LoopGuard guard;
    int evictions = 0;
    for (ObjectId job = 0; evictions < 100 && guard.Allows(job, (job + 1) % length); ++evictions) {
      guard.Note(job, (job + 1) % length);
      job = (job + 1) % length;
    }
    EXPECT_GE(evictions, length);
    EXPECT_LE(evictions, length * (LoopGuard::kReturnsMax + 1));
  }
}

TEST(Preemption, PassesOverAJobOnAWorkerThatIsOutOfReach) {
  TestHub hub("2");
  ClusterQueue queue = CpuQueue("2");
  queue.preemption.within_queue = kLowerPriority;
  hub.Set(queue);
  hub.Submit("low", "2");
  hub.Set(Worker{"west"});
  hub.Sync("west");
  hub.Disconnect("east");
  WorkloadSpec urgent = hub.Spec("urgent", Pods(1, "2"));
  urgent.priority = 1;
  hub.Submit(urgent);
  EXPECT_EQ(hub.ProgressOf("low").evictions, nullptr);

  hub.Orders();
  hub.Sync("east", {TestHub::About("low", 1, Presence::kPresent)});
  EXPECT_THAT(hub.Orders(), ElementsAre("Remove low/1 east"));
  hub.Tell("east", "low", 1, Presence::kGone);
  EXPECT_THAT(hub.Orders(), ElementsAre("Run urgent/1 east"));
}

}  // namespace
}  // namespace berth::hub
