// Jobs that come after others.

#include "hub/core/test_hub.h"

namespace berth::hub {
namespace {

void SubmitAfter(TestHub& hub, const std::string& name, std::vector<std::string> after) {
  WorkloadSpec spec = hub.Spec(name);
  spec.after = std::move(after);
  hub.Submit(spec);
}

TEST(After, WaitsWithoutQuotaUntilAllHaveSucceededAndHoldsUpNoOther) {
  TestHub hub;
  hub.Set(CpuQueue("4", QueueingStrategy::kStrictFifo));
  SubmitAfter(hub, "c", {"a", "b"});
  hub.Submit("a");
  EXPECT_EQ(hub.Why("c"), "it waits for \"a\" and \"b\" (which does not exist) to succeed");
  hub.Submit("b");
  EXPECT_THAT(hub.Orders(), ElementsAre("Run a/1 east", "Run b/1 east"));
  hub.Tell("east", TestHub::Ended("a", 1));
  EXPECT_EQ(hub.CpuUsed(), "1");
  EXPECT_THAT(hub.ProgressOf("c").followed, ElementsAre("a"));
  hub.DeleteJob("a");
  hub.Orders();
  hub.Tell("east", TestHub::Ended("b", 1));
  EXPECT_THAT(hub.Orders(), ElementsAre("Run c/1 east"));
}

TEST(After, AFailureRunsDownTheWholeChain) {
  TestHub hub;
  hub.Submit("0");
  for (int i = 1; i <= 2000; ++i) SubmitAfter(hub, std::to_string(i), {std::to_string(i - 1)});
  hub.Orders();
  hub.Tell("east", TestHub::Ended("0", 1, Outcome::kFailed));
  EXPECT_EQ(hub.ProgressOf("2000").outcome, Outcome::kFailed);
  EXPECT_EQ(hub.ProgressOf("1").failure, "it comes after Job \"0\", which has failed");
  EXPECT_EQ(hub.ProgressOf("1").failure_reason, "DependencyFailed");
  EXPECT_THAT(hub.Orders(), IsEmpty());
}

TEST(After, GoesByAnOutcomeThatCameBeforeItButNotByAnotherKindsOrADeletedJobs) {
  TestHub hub;
  hub.Submit("a");
  hub.Tell("east", TestHub::Ended("a", 1));
  hub.Orders();
  SubmitAfter(hub, "other-kind", {"JobSet/a"});
  SubmitAfter(hub, "in-time", {"Job/a"});
  EXPECT_THAT(hub.Orders(), ElementsAre("Run in-time/1 east"));
  hub.Pass(1s);
  hub.DeleteJob("a");
  SubmitAfter(hub, "late", {"a"});
  EXPECT_THAT(hub.Why("late"), HasSubstr("which does not exist"));
}

}  // namespace
}  // namespace berth::hub
