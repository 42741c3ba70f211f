// Admitted jobs: their size, their pods' readiness, and queues that are stopped under them.

#include "hub/core/test_site.h"

namespace berth::hub {
namespace {

using enum Wait::Cause;

PodSet Elastic(int32_t most, int32_t least, const char* cpu_each) {
  PodSet pods = Pods(most, cpu_each);
  pods.min_count = least;
  return pods;
}

int64_t SizeOf(const TestSite& site, const std::string& name) {
  const Attempt* const attempt = site.Job(name).wanted();
  return attempt != nullptr ? attempt->admission->pods() : 0;
}

TEST(PartialAdmission, TakesTheMostPodsThatFitDownToExactlyTheMinimum) {
  for (int32_t quota = 0; quota <= 12; ++quota) {
    TestSite site;
    site.Open(AQueue("q", std::to_string(quota).c_str()));
    site.Submit(site.Spec("job", "q", Elastic(10, 3, "1")));
    EXPECT_EQ(SizeOf(site, "job"), quota < 3 ? 0 : std::min(quota, 10)) << quota;
  }
}

TEST(PartialAdmission, ChargesOnlyThePodsThatRunAndAsksForAllAgainAfterAnEviction) {
  TestSite site;
  site.Open(AQueue("q", "9"));
  site.Submit(site.Spec("job", "q", Elastic(10, 2, "2")));
  site.Submit("small", "q", "1");
  EXPECT_EQ(site.Cpu("q"), "9");
  site.Set(AQueue("q", "21"));
  EXPECT_EQ(SizeOf(site, "job"), 4);
  site.SetActive("job", false);
  site.SetActive("job", true);
  EXPECT_EQ(SizeOf(site, "job"), 10);
}

TEST(PartialAdmission, GoesBelowTheMinimumForAJobWithFewerPodsLeft) {
  TestSite site;
  site.Open(AQueue("q", "2"));
  PodSet pods = Elastic(10, 6, "1");
  pods.reclaimable = 8;
  site.Submit(site.Spec("job", "q", pods));
  EXPECT_EQ(SizeOf(site, "job"), 2);
}

TEST(ReclaimablePods, GiveTheirQuotaBackForGood) {
  TestSite site;
  site.Open(AQueue("q", "4"));
  site.Submit(site.Spec("job", "q", Pods(4, "1")));
  site.Submit("next", "q", "3");
  site.Report("job", {.left = {2}});
  EXPECT_EQ(site.Cpu("q"), "2");
  site.Report("job", {.left = {1}});
  site.Report("job", {.left = {3}});
  EXPECT_EQ(site.Running(), "job next");
  EXPECT_EQ(site.Cpu("q"), "4");
}

TEST(StopPolicy, HoldsOrDrainsEitherKindOfQueue) {
  for (const bool local : {false, true}) {
    TestSite site;
    const auto stop = [&](StopPolicy policy) {
      ClusterQueue queue = AQueue("q", "4");
      queue.stop = policy;
      local ? site.Set(LocalQueue{"ml", "q", "q", policy}) : site.Set(queue);
    };
    site.Open(AQueue("q", "4"));
    site.Submit("before", "q", "1");
    stop(StopPolicy::kHold);
    site.Submit("after", "q", "1");
    EXPECT_EQ(site.Running(), "before");
    EXPECT_EQ(site.Why("after").cause, kSuspended);
    stop(StopPolicy::kHoldAndDrain);
    EXPECT_EQ(site.Cpu("q"), "0");
    EXPECT_EQ(site.Job("before").progress->evictions->last.reason,
              local ? "LocalQueueStopped" : "ClusterQueueStopped");
    stop(StopPolicy::kNone);
    EXPECT_EQ(site.Running(), "after before");
  }
}

TEST(PodsReady, TimesOutWithADoublingBackOffUpToTheLimit) {
  TestSite site({.pods_ready = WaitForPodsReady{
                     .timeout = 1min, .backoff_base = 10s, .backoff_max = 30s, .requeues_max = 3}});
  site.Open(AQueue("q", "1"));
  site.Submit("job", "q", "1");
  for (const Duration backoff : {10s, 20s, 30s}) {
    site.Pass(1min - 1ms);
    EXPECT_EQ(site.Running(), "job");
    site.Pass(1ms);
    EXPECT_EQ(site.Why("job").cause, kBackingOff);
    EXPECT_EQ(site.wake_at, site.now + backoff);
    site.Pass(backoff);
  }
  site.Pass(1min);
  EXPECT_EQ(site.Job("job").progress->evictions->last,
            (EvictionReason{"Deactivated", "RequeuingLimitExceeded"}));
  site.SetActive("job", false);
  site.SetActive("job", true);
  EXPECT_EQ(site.Running(), "job");
  EXPECT_EQ(site.Job("job").progress->evictions->requeues, 0);
}

TEST(PodsReady, RanksAJobThatTimedOutByItsEvictionOrItsCreation) {
  for (const bool loses_place : {true, false}) {
    TestSite site({.pods_ready = WaitForPodsReady{
                       .timeout = 1min, .loses_place = loses_place, .backoff_base = 0s}});
    site.Open(AQueue("q", "1"));
    site.Submit("older", "q", "1");
    site.Submit("newer", "q", "1");
    site.Pass(1min);
    EXPECT_EQ(site.Running(), loses_place ? "newer" : "older");
  }
}

TEST(PodsReady, GivesARunningJobItsOwnTimeToRecover) {
  TestSite site({.pods_ready = WaitForPodsReady{.timeout = 1min, .recovery_timeout = 5min}});
  site.Open(AQueue("q", "1"));
  site.Submit("job", "q", "1");
  for (const Duration unready_for : {4min, 5min}) {
    site.Report("job", {.ready = true});
    site.Pass(1h);
    EXPECT_EQ(site.Running(), "job");
    site.Report("job", {.ready = false});
    site.Pass(unready_for);
  }
  EXPECT_EQ(site.Job("job").progress->evictions->last,
            (EvictionReason{"PodsReadyTimeout", "WaitForRecovery"}));
}

TEST(PodsReady, BlocksAdmissionInEveryQueueAndThenStartsTheBestJob) {
  TestSite site({.pods_ready = WaitForPodsReady{.blocks_admission = true}});
  site.Open(AQueue("a", "4"));
  site.Open(AQueue("b", "4"));
  site.Submit("first", "a", "1");
  site.Submit("second", "a", "1");
  site.Submit("urgent", "b", "1", 10);
  EXPECT_EQ(site.Running(), "first");
  EXPECT_THAT(site.Why("urgent").message, HasSubstr("pods of job ml/first are not all ready"));
  site.Report("first", {.ready = true});
  EXPECT_EQ(site.Running(), "first urgent");
  site.Finish("urgent");
  EXPECT_EQ(site.Running(), "first second");
}

}  // namespace
}  // namespace berth::hub
