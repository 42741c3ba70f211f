// Quota that is shared: cohorts, flavors, fair sharing, and a job's place in line.

#include <format>

#include "hub/core/test_site.h"

namespace berth::hub {
namespace {

using enum Wait::Cause;

ClusterQueue Limited(ClusterQueue queue, const char* borrowing, const char* lending) {
  FlavorQuota& quota = queue.groups[0].flavors[0];
  if (borrowing != nullptr) quota.borrowing_limits = Amounts({{"cpu", borrowing}});
  if (lending != nullptr) quota.lending_limits = Amounts({{"cpu", lending}});
  return queue;
}

TEST(Cohorts, LendIdleQuotaWithinBothLimits) {
  TestSite site;
  site.Open(Limited(AQueue("a", "2", "all"), "5", nullptr));
  site.Open(Limited(AQueue("b", "6", "all"), nullptr, "4"));
  site.Submit("too-much", "a", "7");
  EXPECT_EQ(site.Why("too-much").cause, kExceedsMaxQuota);
  EXPECT_THAT(site.Why("too-much").message,
              HasSubstr("only 6, counting what the queue may borrow"));
  site.Submit("borrower", "a", "6");
  site.Submit("kept", "b", "2");
  site.Submit("lent-out", "b", "1");
  EXPECT_EQ(site.Running(), "borrower kept");

  site.Set(Limited(AQueue("a", "2", "all"), "1", nullptr));
  site.Submit("past-the-limit", "a", "4");
  EXPECT_EQ(site.Running(), "borrower kept");
  site.Finish("borrower");
  EXPECT_EQ(site.Running(), "kept lent-out");
}

TEST(Cohorts, HoldALimitAtEveryAncestorCountingReservations) {
  TestSite site;
  site.Set(AdmissionCheck{.name = "budget", .outside = true, .active = true});
  site.Set(Cohort{"root", "", AQueue("", "10").groups});
  site.Set(Cohort{"lab", "root", Limited(AQueue("", "0"), "3", nullptr).groups});
  ClusterQueue checked = AQueue("a", "0", "lab");
  checked.checks = {{"budget"}};
  site.Open(checked);
  site.Open(AQueue("b", "0", "lab"));
  site.Open(AQueue("c", "0", "root"));
  site.Submit("reserved", "a", "2");
  site.Submit("over", "b", "2");
  site.Submit("within", "b", "1");
  site.Submit("elsewhere", "c", "7");
  EXPECT_EQ(site.Running(), "elsewhere within");
  EXPECT_EQ(site.Cpu("a"), "2");
}

TEST(Cohorts, InACycleDeactivateTheirQueuesAndEvictNobody) {
  TestSite site;
  site.Open(AQueue("a", "2", "x"));
  site.Submit("before", "a", "1");
  site.Set(Cohort{"x", "y"});
  site.Set(Cohort{"y", "x"});
  site.Submit("during", "a", "1");
  EXPECT_EQ(site.Queue("a").inactive_reason, "CohortCycle");
  EXPECT_THAT(site.Why("during").message, HasSubstr("form a cycle"));
  EXPECT_EQ(site.Running(), "before");
  site.Set(Cohort{"y"});
  EXPECT_EQ(site.Running(), "before during");
}

TEST(Cohorts, LetOthersBorrowPastAStrictQueueWhoseFirstJobCannotFit) {
  TestSite site;
  ClusterQueue strict = AQueue("strict", "2", "all");
  strict.strategy = QueueingStrategy::kStrictFifo;
  site.Open(strict);
  site.Open(AQueue("other", "2", "all"));
  site.Submit("first", "other", "1");
  site.Submit("blocked", "strict", "4", 100);
  site.Submit("behind", "strict", "1");
  site.Submit("borrower", "other", "3");
  EXPECT_EQ(site.Running(), "borrower first");
  EXPECT_THAT(site.Why("blocked").message, HasSubstr("needs 4 cpu"));
}

TEST(Cohorts, LendWhatWasSetAsideOnceTheJobThatItWasForHasGone) {
  TestSite site;
  ClusterQueue strict = AQueue("strict", {{"f1", "2"}}, "all");
  strict.strategy = QueueingStrategy::kStrictFifo;
  site.Open(strict);
  site.Open(AQueue("other", {{"f1", "0"}, {"f2", "0"}}, "all"));
  site.Submit("first", "other", "1");
  site.Submit("blocked", "strict", "2");
  site.Submit("borrower", "other", "1");
  EXPECT_EQ(site.Running(), "first");
  site.SetActive("blocked", false);
  EXPECT_EQ(site.Running(), "borrower first");
}

TEST(Cohorts, GoByPriorityUnlessTheGateIsOff) {
  for (const bool by_priority : {true, false}) {
    TestSite site({.cohorts_sort_by_priority = by_priority});
    site.Open(AQueue("a", "0", "all"));
    site.Open(AQueue("b", "0", "all"));
    site.Submit("older", "a", "1");
    site.Submit("urgent", "b", "1", 10);
    site.Set(Cohort{"all", "", AQueue("", "1").groups});
    EXPECT_EQ(site.Running(), by_priority ? "urgent" : "older");
  }
}

TEST(Cohorts, BreakATieByAge) {
  TestSite site;
  site.Open(AQueue("a", "0", "all"));
  site.Open(AQueue("b", "0", "all"));
  site.Submit("older", "b", "1");
  site.Submit("newer", "a", "1");
  site.Set(Cohort{"all", "", AQueue("", "1").groups});
  EXPECT_EQ(site.Running(), "older");
}

// On `first` the job would have to borrow; on `second`, to preempt; `third` may have room.
TEST(Flavors, FollowTheQueuesFungibility) {
  struct Case {
    Fungibility policy;
    const char* third;
    const char* chosen;
  };
  for (const Case& test : std::initializer_list<Case>{{{false, true, false}, "2", "first"},
                                                      {{true, true, false}, "2", "third"},
                                                      {{true, false, false}, "2", "second"},
                                                      {{true, true, false}, "0", "first"},
                                                      {{true, true, true}, "0", "second"}}) {
    TestSite site;
    site.Open(AQueue("q", {{"second", "2"}}, "all"));
    site.Submit("low", "q", "2");
    site.Open(AQueue("lender", {{"first", "2"}}, "all"));
    ClusterQueue queue =
        AQueue("q", {{"first", "0"}, {"second", "2"}, {"third", test.third}}, "all");
    queue.preemption.within_queue = Preemptible::kLowerPriority;
    queue.fungibility = test.policy;
    site.Open(queue);
    site.Submit("job", "q", "2", 10);
    EXPECT_EQ(site.FlavorOf("job"), test.chosen);
  }
}

TEST(Resources, AreExcludedAndTransformedBeforeTheyAreCharged) {
  const ResourceRules rules{
      {"example.com/"},
      {{"mig", {.replaces = true, .outputs = Amounts({{"memory", "5"}, {"credits", "2"}})}},
       {"cpu", {.outputs = Amounts({{"credits", "1"}})}},
       {"share", {.replaces = true, .multiply_by = "cpu", .outputs = Amounts({{"total", "1"}})}},
       {"voucher", {.replaces = true, .outputs = Amounts({{"cpu", "-9"}, {"credits", "-1"}})}}}};
  const Resources asked = Amounts(
      {{"cpu", "2"}, {"mig", "3"}, {"share", "10"}, {"voucher", "1"}, {"example.com/x", "1"}});
  EXPECT_EQ(ChargedFor(asked, rules),
            Amounts({{"cpu", "2"}, {"memory", "15"}, {"credits", "7"}, {"total", "20"}}));
}

TEST(Resources, WithoutQuotaKeepAJobOutUnlessTheyAreIgnored) {
  for (const bool ignored : {false, true}) {
    TestSite site({.resources = {.ignores_undeclared = ignored}});
    site.Open(AQueue("q", "2"));
    site.Submit(site.Spec("job", "q", {"main", 1, Amounts({{"cpu", "1"}, {"gpu", "1"}})}));
    EXPECT_EQ(site.Running(), ignored ? "job" : "");
  }
}

TEST(FairSharing, DividesWhatIsBorrowedByWeight) {
  TestSite site({.fair_sharing = FairSharing()});
  ClusterQueue heavy = AQueue("heavy", "0", "all");
  heavy.weight = 3;
  site.Open(heavy);
  site.Open(AQueue("light", "0", "all"));
  for (int i = 0; i < 8; ++i) site.Submit(std::format("light-{}", i), "light", "1", 100);
  for (int i = 0; i < 8; ++i) site.Submit(std::format("heavy-{}", i), "heavy", "1");
  // One at a time, as a round admits the first job of every queue that there is room for.
  for (int cpus = 1; cpus <= 8; ++cpus)
    site.Set(Cohort{"all", "", AQueue("", std::to_string(cpus).c_str()).groups});
  EXPECT_EQ(site.Cpu("heavy"), "6");
  EXPECT_EQ(site.Cpu("light"), "2");
  EXPECT_EQ(site.Queue("heavy").share, 250);
}

// With the newcomer, `b` would borrow 2 of 4. `a` borrows 4, and without its victim only 1.
TEST(FairSharing, PreemptsByTheStrategiesThatAreSet) {
  for (const bool by_initial_share : {false, true}) {
    TestSite site({.fair_sharing = FairSharing{true, by_initial_share}});
    site.Set(Cohort{"all", "", AQueue("", "4").groups});
    for (const char* name : {"a", "b"}) {
      ClusterQueue queue = AQueue(name, "0", "all");
      queue.preemption.within_cohort = Preemptible::kLowerPriority;
      site.Open(queue);
    }
    site.Submit("large", "a", "3");
    site.Submit("safe", "a", "1", 100);
    site.Submit("newcomer", "b", "2", 10);
    EXPECT_EQ(site.Running(), by_initial_share ? "newcomer safe" : "large safe");
  }
}

class SharedByUsage : public ::testing::Test {
 public:
  SharedByUsage() {
    ClusterQueue queue = AQueue("q", "2");
    queue.shares_by_usage = true;
    site.Open(queue);
    site.Set(LocalQueue{"ml", "busy", "q"});
    site.Set(LocalQueue{"ml", "idle", "q"});
  }

  double Consumed(const std::string& name) const {
    return site.core.StatusOfQueue({Kind::kLocalQueue, "ml", name})
        .consumption.value_or(Consumption())
        .amounts["cpu"];
  }

  TestSite site{{.sharing_by_usage = SharingByUsage{10min, 1min}}};
};

TEST_F(SharedByUsage, AQueueAdmitsFromTheLocalQueueThatHasUsedLeast) {
  site.Submit("first", "busy", "2");
  site.Submit("urgent", "busy", "2", 100);
  site.Submit("modest", "idle", "2");
  EXPECT_EQ(site.core.queues().PositionOf(site.IdOf("urgent")), (Position{0, 1}));
  site.Pass(10min);
  site.Finish("first");
  EXPECT_EQ(site.Running(), "modest");

  const double before = Consumed("busy");
  EXPECT_NEAR(before, 1, 0.1);
  site.Pass(10min);
  EXPECT_NEAR(Consumed("busy"), before / 2, 0.001);
}

TEST_F(SharedByUsage, ABurstIsCountedAsItIsAdmitted) {
  site.Step({JobSubmitted{site.Spec("busy-1", "busy", Pods(1, "1"))},
             JobSubmitted{site.Spec("busy-2", "busy", Pods(1, "1"))},
             JobSubmitted{site.Spec("idle-1", "idle", Pods(1, "1"))}});
  EXPECT_EQ(site.Running(), "busy-1 idle-1");
}

TEST(Waiting, HasAPositionInBothQueuesAndAMessageThatStaysTheSame) {
  TestSite site;
  site.Open(AQueue("q", "1"));
  site.Set(LocalQueue{"ml", "other", "q"});
  site.Submit("running", "q", "1", 100);
  for (int i = 0; i < 300; ++i) site.Submit(std::to_string(i), i % 3 == 0 ? "other" : "q", "1");
  const auto position = [&](const char* job) {
    return site.core.queues().PositionOf(site.IdOf(job));
  };
  EXPECT_EQ(position("running"), std::nullopt);
  EXPECT_EQ(position("299"), (Position{199, 299}));
  const Wait why = site.Why("299");
  site.Submit("urgent", "other", "1", 10);
  site.Pass(1h);
  EXPECT_EQ(position("urgent"), (Position{0, 0}));
  EXPECT_EQ(position("299"), (Position{199, 300}));
  EXPECT_EQ(site.Why("299"), why);
  EXPECT_EQ(why.cause, kWaitingForQuota);
}

TEST(Admissions, FollowAnEditOfTheirFlavor) {
  TestSite site;
  site.Open(AQueue("q", "2"));
  site.Submit("before", "q", "1");
  site.Set(ResourceFlavor{"standard", {{"pool", "new"}}});
  site.Submit("after", "q", "1");
  EXPECT_THAT(site.Job("before").wanted()->admission->pod_sets[0].node_labels, IsEmpty());
  EXPECT_EQ(site.Job("after").wanted()->admission->pod_sets[0].node_labels.at("pool"), "new");
}

}  // namespace
}  // namespace berth::hub
