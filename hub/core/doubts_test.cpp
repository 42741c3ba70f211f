#include "hub/core/test_hub.h"

namespace berth::hub {
namespace {

// As it starts from a backup in which `sent` was on its way to east, and two jobs waited.
class OutdatedLedger : public ::testing::Test {
 protected:
  OutdatedLedger() {
    hub_.Submit("sent");
    hub_.Set(CpuQueue("1"));
    hub_.Submit("waits");
    WorkloadSpec careful = hub_.Spec("careful");
    careful.on_worker_lost = LossPolicy::kWait;
    hub_.Submit(careful);
    for (const char* worker : {"east", "west"}) hub_.Disconnect(worker);
    hub_.Orders();
    hub_.Step({LedgerOutdated()});
    hub_.Set(CpuQueue("8"));
    hub_.Sync("east");
    hub_.Pass(WorkerPool::kStartGrace);
  }

  TestHub hub_{"8", {"east", "west"}};
};

TEST_F(OutdatedLedger, StartsOnlyNewJobsUntilEveryWorkerHasReported) {
  hub_.Submit("new");
  EXPECT_THAT(hub_.Orders(), ElementsAre("Run new/1 east"));
  EXPECT_THAT(hub_.Why("waits"), HasSubstr("worker \"west\", which has yet to report"));

  Observation finished = TestHub::Ended("sent", 2);
  finished.vouched = hub_.core.FindJob(hub_.IdOf("sent"))->charged()->admission;
  hub_.Sync("west", {finished});
  EXPECT_THAT(hub_.Orders(),
              ElementsAre("Remove sent/1 east", "Run waits/1 west", "Run careful/1 west"));
  EXPECT_EQ(hub_.ProgressOf("sent").outcome, Outcome::kSucceeded);
  EXPECT_FALSE(hub_.core.has_doubts());
}

TEST_F(OutdatedLedger, GivesUpOnALostWorkerOnlyForJobsThatMayRunTwice) {
  hub_.Pass(TestHub::kSettings.worker_lost_timeout - WorkerPool::kStartGrace - 1ms);
  EXPECT_THAT(hub_.Orders(), IsEmpty());
  hub_.Pass(1ms);
  EXPECT_THAT(hub_.Orders(), ElementsAre("Run sent/1 east", "Run waits/1 east"));
  hub_.Step({ConfigDeleted{{Kind::kWorker, "", "west"}, /*force=*/true}});
  EXPECT_THAT(hub_.Orders(), ElementsAre("Run careful/1 east"));
}

}  // namespace
}  // namespace berth::hub
