#include <format>

#include "common/base/text.h"
#include "hub/core/test_hub.h"

namespace berth::hub {
namespace {

using enum Presence;

TEST(Admission, FillsTheQuotaExactlyAndNoFurther) {
  const struct {
    PodSet pods;
    const char* why;
  } cases[] = {
      {Pods(3, "1"), ""},
      {Pods(6, "500m"), ""},
      {Pods(1, "3001m"), "the job needs 3001m cpu, and flavor \"standard\" has 3 of 4 free"},
      {Pods(5, "1"), "the job needs 5 cpu, and flavor \"standard\" has a quota of only 4"},
      {{"main", 1, Amounts({{"example.com/gpu", "1"}})}, "it has no quota for example.com/gpu"},
      {{"main", 1, Amounts({{"example.com/gpu", "0"}})}, ""},
      {{"main", 1}, ""},
  };
  for (const auto& c : cases) {
    TestHub hub("4");
    hub.Submit("first", "1");
    hub.Submit(hub.Spec("second", c.pods));
    const bool starts = *c.why == '\0';
    EXPECT_EQ(hub.Orders().size(), starts ? 2 : 1) << c.why;
    EXPECT_EQ(hub.Why("second"),
              starts ? "" : std::format("no room in ClusterQueue \"team\": {}", c.why));
  }
}

TEST(Admission, LetsASmallJobPassOnlyUnderBestEffort) {
  TestHub hub("4");
  hub.Set(CpuQueue("4", QueueingStrategy::kStrictFifo));
  hub.Submit("running", "2");
  hub.Submit("large", "3");
  hub.Submit("small", "1");
  EXPECT_THAT(hub.Orders(), ElementsAre("Run running/1 east"));
  EXPECT_EQ(hub.Why("small"), "its ClusterQueue is StrictFIFO, and job ml/large is first in line");
  hub.Set(CpuQueue("4", QueueingStrategy::kBestEffortFifo));
  EXPECT_THAT(hub.Orders(), ElementsAre("Run small/1 east"));

  hub.Set(CpuQueue("4", QueueingStrategy::kStrictFifo));
  hub.Submit("next", "1");
  EXPECT_THAT(hub.Orders(), IsEmpty());
  hub.DeleteJob("large");
  EXPECT_THAT(hub.Orders(), ElementsAre("Run next/1 east"));
}

TEST(Admission, GoesByPriorityAndThenByAge) {
  TestHub hub("0");
  hub.Set(PriorityClass{"high", 10});
  hub.Set(PriorityClass{"low", -1});
  const std::tuple<const char*, const char*, const char*> jobs[] = {
      {"a", "low", "1"}, {"b", "", "2"}, {"c", "high", "1"}, {"d", "", "1"}, {"e", "high", "2"}};
  for (const auto& [name, priority, cpu] : jobs) {
    WorkloadSpec spec = hub.Spec(name, Pods(1, cpu));
    spec.priority_class = priority;
    hub.Submit(spec);
  }
  hub.Set(CpuQueue("6"));
  EXPECT_THAT(hub.Orders(),
              ElementsAre("Run c/1 east", "Run e/1 east", "Run b/1 east", "Run d/1 east"));
}

TEST(Admission, KeepsAWaitingJobsPlaceWhenItIsEdited) {
  TestHub hub("0");
  hub.Submit("first", "9");
  hub.Submit("second", "1");
  hub.Submit("first", "1");
  hub.Set(CpuQueue("1"));
  EXPECT_THAT(hub.Orders(), ElementsAre("Run first/1 east"));
}

TEST(Admission, TakesTheFirstFlavorThatSuitsAndHasRoomInEachGroup) {
  const Taint spot{"spot", "yes", "NoSchedule"};
  const Toleration tolerant{.key = "spot", .any_value = true};
  const auto pods = [](const char* cpu, const char* memory, const char* gpus) {
    return PodSet{"main", 2, Amounts({{"cpu", cpu}, {"memory", memory}, {"gpu", gpus}})};
  };
  const auto with = [](PodSet set, Labels selector, std::vector<Toleration> tolerations = {},
                       std::vector<Selector> affinity = {}) {
    set.node_selector = std::move(selector);
    set.tolerations = std::move(tolerations);
    set.node_affinity = std::move(affinity);
    return set;
  };
  const Selector not_arm{{{"arch", Requirement::Operator::kNotIn, {"arm"}}}};
  const Selector elsewhere{{{"zone", Requirement::Operator::kIn, {"a"}}}};
  const PodSet small = pods("1", "1Gi", "1");
  const struct {
    const char* name;
    PodSet pods;
    const char* flavors;
  } cases[] = {
      {"an untolerated taint", small, "a100 arm"},
      {"a tolerated taint", with(small, {}, {tolerant}), "a100 spot"},
      {"one resource of the group is short", pods("1", "3Gi", "1"), "a100 x86"},
      {"the groups choose apart", pods("1", "1Gi", "2"), "arm h100"},
      {"a node selector", with(small, {{"arch", "x86"}}), "a100 x86"},
      {"a key that no flavor labels", with(small, {{"zone", "a"}}), "a100 arm"},
      {"required affinity", with(small, {}, {}, {not_arm}), "a100 x86"},
      {"any one term will do", with(small, {}, {}, {not_arm, elsewhere}), "a100 arm"},
      {"one group has nothing", pods("1", "1Gi", "5"), ""},
      {"too many pods", {"main", 5}, ""},
  };
  for (const auto& c : cases) {
    TestHub hub;
    hub.Set(ResourceFlavor{"spot", {}, {spot}});
    hub.Set(ResourceFlavor{"arm", {{"arch", "arm"}}});
    hub.Set(ResourceFlavor{"x86", {{"arch", "x86"}}});
    hub.Set(ResourceFlavor{"a100", {}, {spot}, {tolerant}});
    hub.Set(ResourceFlavor{"h100"});
    const auto quota = [](const char* memory) {
      return Amounts({{"cpu", "8"}, {"memory", memory}, {"pods", "4"}});
    };
    const ResourceGroup compute{
        {"cpu", "memory", "pods"},
        {{"spot", quota("4Gi")}, {"arm", quota("4Gi")}, {"x86", quota("8Gi")}}};
    const ResourceGroup gpus{
        {"gpu"}, {{"a100", Amounts({{"gpu", "2"}})}, {"h100", Amounts({{"gpu", "8"}})}}};
    hub.Set(ClusterQueue{"team", {compute, gpus}, {}, Selector()});
    hub.Submit(hub.Spec("job", c.pods));
    std::set<std::string> charged;
    for (const auto& [what, amount] : hub.Queue().usage) {
      if (!amount.is_zero()) charged.insert(what.flavor);
    }
    EXPECT_EQ(Join(charged, " "), c.flavors) << c.name;
  }
}

TEST(Admission, WaitsForEachMissingPieceAndNamesIt) {
  TestHub hub("4", {});
  WorkloadSpec spec = hub.Spec("job");
  spec.queue = "other";
  spec.priority_class = "high";
  hub.Submit(spec);
  ClusterQueue queue{"late", {{{"cpu"}, {{"new", Amounts({{"cpu", "1"}})}}}}};
  ClusterQueue selective = queue;
  selective.namespace_selector = Must(Selector::Parse("team=ml,kubernetes.io/metadata.name=ml"));
  const std::pair<const char*, ConfigObject> steps[] = {
      {R"(LocalQueue "other" does not exist in namespace "ml")", LocalQueue{"ml", "other", "late"}},
      {"ClusterQueue \"late\" does not exist", queue},
      {"has no namespaceSelector", selective},
      {"does not match namespace \"ml\"", Namespace{"ml", {{"team", "ml"}}}},
      {"WorkloadPriorityClass \"high\" does not exist", PriorityClass{"high", 1}},
      {"names ResourceFlavor \"new\", which does not exist", ResourceFlavor{"new"}},
      {"no worker has joined", Worker{"east"}},
  };
  for (const auto& [why, remedy] : steps) {
    EXPECT_THAT(hub.Why("job"), HasSubstr(why));
    hub.Set(remedy);
  }
  EXPECT_EQ(hub.Why("job"), "no worker can take it now: \"east\" has not joined");
  hub.Sync("east");
  EXPECT_THAT(hub.Orders(), ElementsAre("Run job/1 east"));
}

TEST(Admission, EvictsNothingWhenAQuotaIsLowered) {
  TestHub hub("4");
  hub.Submit("running", "3");
  hub.Set(CpuQueue("2"));
  hub.Submit("next", "1");
  EXPECT_THAT(hub.Orders(), ElementsAre("Run running/1 east"));
  EXPECT_THAT(hub.Why("next"), HasSubstr("has 0 of 2 free"));
}

TEST(Admission, KeepsAQueueAndItsFlavorUntilTheirJobsHaveEnded) {
  TestHub hub("4");
  hub.Submit("running");
  hub.Delete(Kind::kResourceFlavor, "standard");
  hub.Delete(Kind::kClusterQueue, "team");
  hub.Submit("late");
  EXPECT_THAT(hub.removed, IsEmpty());
  EXPECT_EQ(hub.Queue().inactive_reason, "Terminating");
  hub.Tell("east", TestHub::Ended("running", 1));
  EXPECT_THAT(hub.removed, ElementsAre("team", "standard"));
  EXPECT_THAT(hub.Orders(), ElementsAre("Run running/1 east"));
  EXPECT_EQ(hub.Why("late"), "ClusterQueue \"team\" does not exist");
}

TEST(Placement, ChoosesTheReadyWorkerWithTheFewestPods) {
  TestHub hub("99", {"east", "north", "west"});
  hub.Disconnect("north");
  hub.Submit(hub.Spec("a", Pods(3, "1")));
  for (const char* name : {"b", "c", "d", "e"}) hub.Submit(name);
  EXPECT_THAT(hub.Orders(), ElementsAre("Run a/1 east", "Run b/1 west", "Run c/1 west",
                                        "Run d/1 west", "Run e/1 east"));
}

TEST(Placement, HoldsNoQuotaForJobsThatASlowWorkerIsNotReadyFor) {
  TestHub hub("9999");
  for (int i = 0; i < WorkerState::kCreatingMax + 2; ++i) hub.Submit(std::format("job-{}", i));
  EXPECT_EQ(hub.Orders().size(), WorkerState::kCreatingMax);
  EXPECT_EQ(hub.Queue().pending, 2);
  EXPECT_THAT(hub.Why("job-257"), HasSubstr("is still creating earlier jobs"));
  hub.Tell("east", "job-0", 1, kPresent);
  EXPECT_THAT(hub.Orders(), ElementsAre("Run job-256/1 east"));
}

}  // namespace
}  // namespace berth::hub
