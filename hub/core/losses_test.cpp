#include "hub/core/test_hub.h"

namespace berth::hub {
namespace {

// A job runs on `east`, which has just gone out of reach. It is lost after 20 s.
class Losses : public ::testing::Test {
 protected:
  void RunAndCutOff(std::optional<LossPolicy> policy) {
    WorkloadSpec spec = hub_.Spec("train");
    spec.on_worker_lost = policy;
    hub_.Submit(spec);
    fence_after_ = hub_.dispatches.at(0).admission->fence_after;
    hub_.Tell("east", "train", 1, Presence::kPresent);
    hub_.Disconnect("east");
    hub_.Orders();
  }

  void SetPolicyOfQueue(LossPolicy policy) {
    ClusterQueue queue = CpuQueue("4");
    queue.on_worker_lost = policy;
    hub_.Set(queue);
  }

  TestHub hub_{"4", {"east", "west"}};
  Duration fence_after_{};
};

TEST_F(Losses, AJobThatWaitsKeepsItsQuotaAndGoesOnWhenItsWorkerReturns) {
  RunAndCutOff(LossPolicy::kWait);
  hub_.Pass(24h);
  EXPECT_EQ(hub_.CpuUsed(), "1");
  EXPECT_THAT(hub_.core.WhyHeldForWorker(hub_.IdOf("train")),
              HasSubstr("berthctl release -n ml train"));
  hub_.Sync("east", {TestHub::Ended("train", 1)});
  EXPECT_THAT(hub_.Orders(), IsEmpty());
  EXPECT_EQ(hub_.ProgressOf("train").outcome, Outcome::kSucceeded);
}

TEST_F(Losses, AWorkerThatIsBeingRemovedMustFirstStopAJobThatWaits) {
  RunAndCutOff(LossPolicy::kWait);
  hub_.Step({ConfigDeleted{{Kind::kWorker, "", "east"}}});
  hub_.Pass(1h);
  EXPECT_TRUE(hub_.core.MustHearFrom("east"));
  EXPECT_FALSE(hub_.core.MustHearFrom("west"));
  EXPECT_THAT(hub_.Orders(), IsEmpty());
  hub_.Step({JobReleased{hub_.IdOf("train"), "admin"}});
  EXPECT_FALSE(hub_.core.MustHearFrom("east"));
  EXPECT_THAT(hub_.Orders(), ElementsAre("Run train/2 west"));
}

TEST_F(Losses, AnOperatorReleasesAJobThatWaits) {
  SetPolicyOfQueue(LossPolicy::kWait);
  RunAndCutOff(std::nullopt);
  hub_.Pass(1h);
  EXPECT_THAT(hub_.Orders(), IsEmpty());
  hub_.Step({JobReleased{hub_.IdOf("train"), "admin"}});
  hub_.Sync("east", {TestHub::About("train", 1, Presence::kPresent)});
  EXPECT_THAT(hub_.Orders(), ElementsAre("Run train/2 west", "Remove train/1 east"));
  EXPECT_EQ(hub_.CpuUsed(), "1");
}

TEST_F(Losses, AnEvictionDoesNotLetAJobThatWaitsRunElsewhere) {
  RunAndCutOff(LossPolicy::kWait);
  hub_.Pass(1h);
  hub_.Set(Worker{.name = "east", .settings = {.cordoned = true, .drains = true}});
  hub_.Pass(1h);
  EXPECT_THAT(hub_.Orders(), IsEmpty());
  hub_.DeleteJob("train");
  EXPECT_THAT(hub_.removed, ElementsAre("train"));
  EXPECT_EQ(hub_.CpuUsed(), "0");
}

TEST_F(Losses, AFencedJobIsQueuedAgainAfterItsGracePeriodAndTheMargin) {
  RunAndCutOff(LossPolicy::kFence);
  EXPECT_EQ(fence_after_, 20s);
  hub_.Pass(20s);
  EXPECT_EQ(hub_.wake_at, hub_.now + 30s + 2min);
  hub_.Pass(30s + 2min - 1ms);
  EXPECT_THAT(hub_.Orders(), IsEmpty());
  hub_.Pass(1ms);
  EXPECT_THAT(hub_.Orders(), ElementsAre("Run train/2 west"));
}

TEST_F(Losses, AFenceThatTheAgentWasNotToldOfIsNotCountedOn) {
  RunAndCutOff(std::nullopt);
  SetPolicyOfQueue(LossPolicy::kFence);
  hub_.Pass(24h);
  EXPECT_THAT(hub_.Orders(), IsEmpty());
  SetPolicyOfQueue(LossPolicy::kRequeue);
  EXPECT_THAT(hub_.Orders(), ElementsAre("Run train/2 west"));
}

TEST_F(Losses, AJobFoundFencedStartsAgainOnceItsPodsAreGone) {
  RunAndCutOff(LossPolicy::kFence);
  hub_.Pass(30s);
  hub_.Sync("east", {TestHub::About("train", 1, Presence::kFenced)});
  EXPECT_THAT(hub_.Orders(), Each("Remove train/1 east"));
  hub_.Tell("east", "train", 1, Presence::kGone);
  EXPECT_THAT(hub_.Orders(), ElementsAre("Run train/2 east"));
  EXPECT_EQ(hub_.ProgressOf("train").evictions->last.cause, "Fenced");
}

}  // namespace
}  // namespace berth::hub
