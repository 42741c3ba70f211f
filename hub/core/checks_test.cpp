// Outside AdmissionChecks, and flavors that are pursued side by side.

#include "hub/core/test_site.h"

namespace berth::hub {
namespace {

using enum CheckVerdict;

class Checked : public ::testing::Test {
 public:
  Checked() {
    for (const char* name : {"budget", "nodes"})
      site.Set(AdmissionCheck{.name = name, .outside = true, .active = true});
    queue.checks = {{"budget"}, {"nodes", {"cloud"}}};
    site.Open(queue);
  }

  const std::vector<CheckState>& ChecksOf(const std::string& job) const {
    return site.Job(job).progress->FindVariant("")->checks;
  }

  TestSite site;
  ClusterQueue queue = AQueue("q", {{"own", "1"}, {"cloud", "1"}});
};

TEST_F(Checked, AJobHoldsQuotaAndStartsOnceEachCheckOfItsFlavorIsReady) {
  site.Submit("near", "q", "1");
  site.Submit("far", "q", "1");
  EXPECT_EQ(site.Queue("q").reserving, 2);
  EXPECT_EQ(site.Queue("q").admitted, 0);
  for (const char* job : {"near", "far"}) site.Say(job, {"budget", kReady});
  site.Say("far", {"nodes", kPending, "booting"});
  EXPECT_EQ(site.Running(), "near");
  EXPECT_THAT(site.Why("far").message, HasSubstr("AdmissionCheck \"nodes\": booting"));
  site.Say("far", {.name = "nodes",
                   .verdict = kReady,
                   .updates = {{.pod_set = "main", .node_selector = {{"batch", "7"}}}}});
  ASSERT_EQ(site.Running(), "far near");
  EXPECT_EQ(site.Job("far").wanted()->admission->pod_sets[0].node_labels.at("batch"), "7");
}

TEST_F(Checked, RetryFreesTheQuotaForItsDelayAndVoidsEveryAnswer) {
  for (const bool admitted_first : {false, true}) {
    const std::string job = admitted_first ? "running" : "reserved";
    site.Submit(job, "q", "1");
    const int32_t round = site.Job(job).progress->FindVariant("")->round;
    if (admitted_first) site.Say(job, {"budget", kReady});
    site.Say(job, {"budget", kRetry, "later", 30s});
    site.Pass(29s);
    EXPECT_EQ(site.Queue("q").reserving, 0);
    site.Pass(1s);
    EXPECT_EQ(site.Queue("q").reserving, 1);
    EXPECT_THAT(ChecksOf(job), ElementsAre(CheckState{.name = "budget", .retries = 1}));
    site.Step({CheckAnswered{site.IdOf(job), "", round, {"budget", kReady}}});
    EXPECT_EQ(site.Running(), "");
    site.Finish(job);
  }
}

TEST_F(Checked, RejectedDeactivatesTheJobEvenAsItRuns) {
  site.Submit("job", "q", "1");
  site.Say("job", {"budget", kReady});
  site.Say("job", {"budget", kRejected, "spent"});
  EXPECT_EQ(site.TakeEvicted(), "job");
  EXPECT_EQ(site.Queue("q").reserving, 0);
  EXPECT_THAT(site.Why("job").message, HasSubstr("deactivated, because AdmissionCheck \"budget\""));
}

TEST_F(Checked, AnUpdateThatContradictsTheJobDeactivatesIt) {
  PodSet pods = Pods(1, "1");
  pods.node_selector = {{"zone", "a"}};
  site.Submit(site.Spec("job", "q", pods));
  site.Say("job", {.name = "budget",
                   .verdict = kReady,
                   .updates = {{.pod_set = "main", .node_selector = {{"zone", "b"}}}}});
  EXPECT_THAT(site.Why("job").message, HasSubstr("\"zone\" to \"b\", which is already \"a\""));
  EXPECT_EQ(site.Queue("q").reserving, 0);
}

TEST_F(Checked, DeletingACheckLetsNothingThroughButDroppingItFromTheQueueDoes) {
  site.Submit("job", "q", "1");
  site.Step({ConfigDeleted{{Kind::kAdmissionCheck, "", "budget"}}});
  EXPECT_EQ(site.Queue("q").inactive_reason, "AdmissionCheckNotFound");
  EXPECT_EQ(site.Running(), "");
  queue.checks.clear();
  site.Set(queue);
  EXPECT_EQ(site.Running(), "job");
}

TEST_F(Checked, AnAnswerForALaterReservationDoesNotStartTheOneInARestoredLedger) {
  site.Submit("job", "q", "1");
  const EvictionReason reason{"Preempted"};
  site.Step({WorkloadSeen{site.IdOf("job"),
                          {.counts = {{reason, 1}}},
                          {{"budget", kReady}},
                          site.Job("job").progress->variants[0].reservation}});
  EXPECT_EQ(site.Running(), "");
  EXPECT_THAT(ChecksOf("job"), ElementsAre(CheckState{"budget"}));
}

TEST_F(Checked, AnAdoptedJobIsStoppedByACheckOfJustItsFlavor) {
  site.Submit("other", "q", "1");
  site.Submit("model", "q", "1");
  const AdmissionPtr in_cloud = site.Job("model").progress->variants[0].reservation;
  const WorkloadSpec spec = site.Spec("job", "q", Pods(1, "1"));
  TestSite rebuilt;
  rebuilt.Open(queue);
  rebuilt.now = site.now;
  rebuilt.core.Step(rebuilt.now, {ClusterReach{false}, JobSubmitted{spec},
                                  AttemptFound{spec.id, {1, "", AttemptState::kRunning, in_cloud}},
                                  WorkloadSeen{.job = spec.id, .checks = {{"nodes", kRejected}}},
                                  ClusterReach{true}});
  EXPECT_TRUE(rebuilt.core.FindJob(spec.id)->progress->deactivated);
}

TEST_F(Checked, AnEarlyRetryKeepsAJobOutOnlyWhileItsQueueHasThatCheck) {
  site.Step({JobSubmitted{site.Spec("job", "q", Pods(1, "1"))},
             WorkloadSeen{.job = 1, .checks = {{"budget", kRetry}}}});
  EXPECT_EQ(site.Why("job").message, "AdmissionCheck \"budget\" says Retry");
  queue.checks.clear();
  site.Set(queue);
  EXPECT_EQ(site.Running(), "job");
}

TEST_F(Checked, HoldingTheQueueTakesAReservationBack) {
  site.Submit("job", "q", "1");
  queue.stop = StopPolicy::kHold;
  site.Set(queue);
  EXPECT_EQ(site.Queue("q").reserving, 0);
}

// Each of three flavors has room for one job.
class Concurrent : public ::testing::Test {
 public:
  void Open(Concurrency mode, std::vector<CheckRule> checks = {}, const std::string& last = "") {
    site.Set(AdmissionCheck{.name = "nodes", .outside = true, .active = true});
    ClusterQueue queue = AQueue("q", {{"best", "1"}, {"good", "1"}, {"poor", "1"}});
    queue.concurrency = mode;
    queue.checks = std::move(checks);
    queue.last_flavor_to_move_to = last;
    site.Open(queue);
  }

  void Fill() {
    for (const char* name : {"on-best", "on-good", "job"}) site.Submit(name, "q", "1");
    ASSERT_EQ(site.FlavorOf("job"), "poor");
  }

  TestSite site;
};

TEST_F(Concurrent, AJobMovesUpAndKeepsItsNewPlaceWhileItsOldPodsStop) {
  Open(Concurrency::kTryPreferredFlavors);
  Fill();
  site.victims_stop_at_once = false;
  site.Finish("on-good");
  EXPECT_EQ(site.Job("job").progress->evictions->last.reason, "FlavorMigration");
  site.Submit("rival", "q", "1", 100);
  EXPECT_EQ(site.Running(), "on-best");
  EXPECT_EQ(site.Queue("q").reserving, 3);
  site.Vacate("job");
  EXPECT_EQ(site.FlavorOf("job"), "good");
  EXPECT_EQ(site.FlavorOf("rival"), "poor");
}

TEST_F(Concurrent, AJobMovesOnlyUpToTheLastAcceptableFlavor) {
  Open(Concurrency::kTryPreferredFlavors, {}, "best");
  Fill();
  site.Finish("on-good");
  EXPECT_EQ(site.FlavorOf("job"), "poor");
  site.Finish("on-best");
  EXPECT_EQ(site.FlavorOf("job"), "best");
}

TEST_F(Concurrent, AJobRunsOnUntilItsBetterFlavorHasPassedItsChecks) {
  Open(Concurrency::kTryPreferredFlavors, {{"nodes", {"best"}}});
  site.Submit("job", "q", "1");
  EXPECT_EQ(site.FlavorOf("job"), "good");
  EXPECT_EQ(site.Cpu("q", "best"), "1");
  site.Say("job", {"nodes", kRetry, "", 1min}, "best");
  EXPECT_EQ(site.Cpu("q", "best"), "0");
  site.Pass(1min);
  EXPECT_EQ(site.TakeEvicted(), "");
  site.Say("job", {"nodes", kReady}, "best");
  EXPECT_EQ(site.FlavorOf("job"), "best");
  EXPECT_EQ(site.Queue("q").reserving, 1);
}

TEST_F(Concurrent, AJobThatRetainsItsFirstAdmissionDropsTheRest) {
  Open(Concurrency::kRetainFirstAdmission, {{"nodes"}});
  site.Submit("job", "q", "1");
  EXPECT_EQ(site.Queue("q").reserving, 3);
  site.Say("job", {"nodes", kReady}, "good");
  site.Say("job", {"nodes", kReady}, "best");
  EXPECT_EQ(site.FlavorOf("job"), "good");
  EXPECT_EQ(site.Queue("q").reserving, 1);
}

TEST_F(Concurrent, OnlyTheLastRejectionDeactivatesAJob) {
  Open(Concurrency::kTryPreferredFlavors, {{"nodes"}});
  site.Submit("job", "q", "1");
  for (const char* flavor : {"best", "good", "poor"}) {
    EXPECT_FALSE(site.Job("job").progress->deactivated);
    site.Say("job", {"nodes", kRejected}, flavor);
    EXPECT_EQ(site.Cpu("q", flavor), "0");
  }
  EXPECT_TRUE(site.Job("job").progress->deactivated);
}

}  // namespace
}  // namespace berth::hub
