#include <format>

#include "hub/core/test_fleet.h"

namespace berth::hub {
namespace {

using Nodes = std::vector<TestNode>;

PodSet Only(PodSet pods, WorkerLimit workers) {
  pods.workers = std::move(workers);
  return pods;
}

TEST(Placement, PassesOverGpusThatAreFreeOnlyInFours) {
  TestFleet fleet;
  fleet.Join("east", Nodes(6, {.used = 4}), {.priority = 1});
  fleet.Join("west", Nodes(2));
  fleet.Run("a", Gpus(2, 8));
  EXPECT_EQ(fleet.WorkerOf("a"), "west");
  fleet.Run("b", Gpus(2, 8));
  EXPECT_EQ(
      fleet.Why("b"),
      R"(no worker can take it now: "east" has room for 0 of its 2 pods (short of gpu), "west" needs its room for pods that are not yet bound)");
  EXPECT_EQ(fleet.GpusUsed(), "16");
  fleet.Run("c", Gpus(6, 4));
  EXPECT_EQ(fleet.WorkerOf("c"), "east");
}

TEST(Placement, HeedsLabelsTaintsAndReadiness) {
  TestFleet fleet;
  const Labels fast{{"link", "fast"}};
  fleet.Join("a-slow", Nodes(1));
  fleet.Join("b-tainted", Nodes(1, {.labels = fast, .taints = {{"kept", "", "NoSchedule"}}}));
  fleet.Join("c-down", Nodes(1, {.labels = fast, .usable = false}));
  PodSet pods = Gpus(1, 1);
  pods.node_affinity = {Must(Selector::Parse("link in (fast,faster)"))};
  fleet.Run("a", pods);
  EXPECT_THAT(
      fleet.Why("a"),
      HasSubstr(
          R"("b-tainted" has no node whose labels and taints suit its pods, "c-down" has no usable node)"));
  pods.tolerations = {{.key = "kept", .any_value = true}};
  fleet.Run("b", pods);
  EXPECT_EQ(fleet.WorkerOf("b"), "b-tainted");
  fleet.SetNodes("c-down", Nodes(1, {.labels = fast}));
  EXPECT_EQ(fleet.WorkerOf("a"), "c-down");
}

TEST(Placement, AJobThatNoWorkerCouldHoldSaysSoAndHoldsNothing) {
  TestFleet fleet;
  fleet.Join("east", Nodes(2));
  fleet.Run("huge", Gpus(1, 9));
  fleet.Run("small", Gpus(1, 1));
  EXPECT_EQ(
      fleet.Why("huge"),
      R"(no worker could ever hold it: "east" when empty would hold 0 of its 1 pod (short of gpu))");
  EXPECT_EQ(fleet.GpusUsed(), "1");
}

TEST(Placement, TakesTheFlavorThatAWorkerCanServe) {
  TestFleet fleet;
  fleet.Set(ResourceFlavor{"h100", {{"gpu", "h100"}}});
  fleet.Set(ResourceFlavor{"a100", {{"gpu", "a100"}}});
  fleet.Set(GpuQueue({{"h100", 100}, {"a100", 100}}));
  fleet.Join("east", {{.used = 8, .labels = {{"gpu", "h100"}}}});
  fleet.Join("west", {{.labels = {{"gpu", "a100"}}}});
  fleet.Run("a", Gpus(1, 8));
  EXPECT_EQ(fleet.WorkerOf("a"), "west");
  EXPECT_EQ(fleet.GpusUsed("h100") + " " + fleet.GpusUsed("a100"), "0 8");
}

TEST(Placement, ShrinksToTheRoomThereIs) {
  TestFleet fleet;
  fleet.Join("east", Nodes(3));
  fleet.Join("west", Nodes(5));
  PodSet pods = Gpus(10, 8);
  pods.min_count = 4;
  fleet.Run("a", pods);
  EXPECT_EQ(fleet.WorkerOf("a"), "west");
  EXPECT_EQ(fleet.GpusUsed(), "40");
  fleet.Run("b", pods);
  EXPECT_EQ(fleet.WorkerOf("b"), "");
}

TEST(Placement, FillsByPriorityAndOverflowsInTheSameStep) {
  TestFleet fleet;
  fleet.Join("cloud", Nodes(9));
  fleet.Join("local", Nodes(2), {.priority = 10});
  for (const char* name : {"a", "b", "c"}) fleet.Run(name, Gpus(1, 8));
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run a/1 local", "Run b/1 local", "Run c/1 cloud"));
}

TEST(Placement, SpreadsOrPacksAmongEquals) {
  for (const bool packs : {false, true}) {
    TestFleet fleet({.placement = {.packs = packs}});
    fleet.Join("east", Nodes(2));
    fleet.Join("west", Nodes(2));
    fleet.Run("a", Gpus(1, 1));
    fleet.Run("b", Gpus(1, 1));
    EXPECT_EQ(fleet.WorkerOf("b"), packs ? "east" : "west");
  }
}

TEST(Placement, FollowsTheOrderOfAMultiKueueConfig) {
  TestFleet fleet;
  fleet.Set(MultiKueueConfig{"both", {"west", "east"}});
  fleet.Set(AdmissionCheck{"route", "both"});
  ClusterQueue queue = GpuQueue({{"standard", 100}});
  queue.checks = {{"route"}};
  fleet.Set(queue);
  fleet.Join("east", Nodes(2));
  fleet.Join("west", Nodes(2));
  for (const char* name : {"a", "b", "c"}) fleet.Run(name, Gpus(1, 8));
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run a/1 west", "Run b/1 west", "Run c/1 east"));
}

TEST(Placement, KeepsToTheWorkersOfTheJobTheFlavorAndTheQueue) {
  TestFleet fleet;
  const Labels in_europe{{"region", "eu"}};
  fleet.Set(ResourceFlavor{.name = "at-b", .workers = {{"b"}}});
  fleet.Set(ResourceFlavor{.name = "rest", .workers = {{"a", "c", "d"}}});
  ClusterQueue queue = GpuQueue({{"at-b", 1}, {"rest", 100}});
  queue.workers.selector = Must(Selector::Parse("region=eu"));
  fleet.Set(queue);
  fleet.Join("a", Nodes(1));
  for (const char* worker : {"b", "c", "d"}) fleet.Join(worker, Nodes(1), {.labels = in_europe});
  fleet.Run("one", Gpus(1, 1));
  fleet.Run("two", Only(Gpus(1, 1), {{"b", "d"}}));
  fleet.Run("three", Only(Gpus(1, 1), {{"a"}}));
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run one/1 b", "Run two/1 d"));
  EXPECT_THAT(
      fleet.Why("three"),
      HasSubstr(R"(ever hold it: "a" is not among those that its ClusterQueue is limited to)"));
  fleet.Set(Worker{.name = "a", .settings = {.labels = in_europe}});
  EXPECT_EQ(fleet.WorkerOf("three"), "a");
}

TEST(Placement, AnAutoscaledWorkerGrowsUpToItsCeiling) {
  TestFleet fleet;
  fleet.Join("cloud", Nodes(1, {.gpus = 0}),
             {.autoscaled = true, .ceiling = Amounts({{"gpu", "16"}})});
  fleet.Join("local", Nodes(1));
  for (const char* name : {"a", "b", "c", "d"}) fleet.Run(name, Gpus(1, 8));
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run a/1 local", "Run b/1 cloud", "Run c/1 cloud"));
  EXPECT_THAT(fleet.Why("d"), HasSubstr(R"("cloud" would pass its ceiling of 16 gpu)"));
  fleet.End("b");
  EXPECT_EQ(fleet.WorkerOf("d"), "cloud");
}

TEST(Placement, ALargeJobIsNotStarvedBySmallOnes) {
  TestFleet fleet;
  fleet.Join("east", {{.gpus = 9}, {}});
  for (int i = 0; i < 4; ++i) {
    fleet.Run(std::format("small-{}", i), Gpus(1, 4));
    fleet.Bind(std::format("small-{}", i), {i % 2});
  }
  fleet.Run("large", Gpus(1, 8));
  fleet.Run("next", Gpus(1, 4));
  fleet.Pass(61s);
  fleet.End("small-0");
  EXPECT_THAT(fleet.Why("next"), HasSubstr("keeps its free nodes for a job that goes first"));
  fleet.End("small-1");
  EXPECT_THAT(fleet.Granted("next").not_nodes, ElementsAre("0"));
  // Its node is free, but "next" is not yet bound. No other may take its turn at that.
  fleet.End("small-2");
  fleet.Orders();
  fleet.Run("last", Gpus(1, 1));
  EXPECT_THAT(fleet.Orders(), IsEmpty());
  fleet.Bind("next", {1});
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run large/1 east", "Run last/1 east"));
}

TEST(Placement, ALargeJobIsNotStarvedUnderACeiling) {
  TestFleet fleet;
  fleet.Join("cloud", {}, {.autoscaled = true, .ceiling = Amounts({{"gpu", "16"}})});
  fleet.Run("small", Gpus(1, 1));
  fleet.Run("large", Gpus(2, 8));
  fleet.Pass(61s);
  fleet.Run("next", Gpus(1, 1));
  fleet.End("small");
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run small/1 cloud", "Run large/1 cloud"));
}

TEST(Placement, NodesStayKeptOnOneWorkerAsTheRankingChanges) {
  TestFleet fleet({.placement = {.packs = true}});
  for (const char* worker : {"east", "west"}) {
    fleet.Join(worker, Nodes(1));
    for (const char* suffix : {"-0", "-1"}) {
      fleet.Run(std::string(worker) + suffix, Gpus(1, 4));
      fleet.Bind(std::string(worker) + suffix, {0});
    }
  }
  fleet.Run("large", Gpus(1, 8));
  fleet.Run("next", Gpus(1, 4));
  fleet.Pass(61s);
  fleet.End("east-0");
  fleet.Pass(61s);
  EXPECT_EQ(fleet.WorkerOf("next"), "");
  fleet.End("east-1");
  EXPECT_EQ(fleet.WorkerOf("large"), "east");
}

TEST(Placement, APodThatTakesNothingFromALargeOneFitsBesideIt) {
  TestFleet fleet;
  fleet.Join("east", Nodes(2, {.gpus = 9}));
  fleet.Run("large", Gpus(2, 8));
  fleet.Run("small", Gpus(1, 1));
  fleet.Run("one-too-many", Gpus(1, 1));
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run large/1 east", "Run small/1 east"));
}

TEST(Placement, UnlikePodsFitIfAsManyOfTheLargestWould) {
  TestFleet fleet;
  fleet.Join("east", Nodes(2));
  fleet.Run("a", Gpus(1, 3));
  fleet.Run("b", Gpus(3, 4));
  EXPECT_EQ(fleet.WorkerOf("b"), "east");
  // Beside a pod of 4, it would take the place of another.
  fleet.Run("c", Gpus(1, 1));
  EXPECT_THAT(fleet.Why("c"), HasSubstr("needs its room for pods that are not yet bound"));
}

TEST(Placement, SaysWhenOnlyTheFlavorThatHasQuotaCannotRun) {
  TestFleet fleet;
  fleet.Set(ResourceFlavor{"absent", {{"gpu", "none"}}});
  fleet.Set(GpuQueue({{"absent", 100}, {"standard", 8}}));
  fleet.Join("east", Nodes(2));
  for (const char* name : {"a", "b"}) fleet.Run(name, Gpus(1, 8));
  EXPECT_THAT(fleet.Why("b"), testing::AllOf(testing::StartsWith(R"(on flavor "absent", )"),
                                             testing::EndsWith("its other flavors lack quota")));
}

TEST(Placement, MovesOnFromPodsThatStayUnschedulable) {
  TestFleet fleet;
  fleet.Join("east", Nodes(1), {.priority = 1});
  fleet.Join("west", Nodes(1));
  fleet.Run("a", Gpus(1, 8));
  fleet.SayUnschedulable("a");
  fleet.Pass(10min - 1s);
  EXPECT_EQ(fleet.WorkerOf("a"), "east");
  fleet.Pass(1s);
  fleet.End("a");
  EXPECT_THAT(fleet.Why("a"), HasSubstr("0/2 nodes are available"));
  fleet.Pass(1s);
  EXPECT_EQ(fleet.WorkerOf("a"), "west");

  fleet.Tell("west", "a", 2, Presence::kVanished);
  fleet.Set(Worker{.name = "east", .settings = {.cordoned = true}});
  fleet.End("a");
  fleet.Pass(1s);
  EXPECT_EQ(fleet.WorkerOf("a"), "west");
}

TEST(Placement, MovesOnThroughEveryFlavorAndWorkerBeforeItReturns) {
  TestFleet fleet;
  for (const char* worker : {"a", "b", "c"}) {
    fleet.Set(ResourceFlavor{.name = worker, .workers = {{worker}}});
    fleet.Join(worker, Nodes(1));
  }
  fleet.Set(GpuQueue({{"a", 8}, {"b", 8}, {"c", 8}}));
  fleet.Run("job", Gpus(1, 8));
  std::string tried;
  for (int i = 0; i < 5; ++i) {
    tried += fleet.WorkerOf("job");
    fleet.SayUnschedulable("job");
    fleet.Pass(10min);
    fleet.End("job");
    fleet.Pass(1min);
  }
  EXPECT_EQ(tried, "abcab");
}

TEST(Placement, ADrainWaitsToHearWhatBecameOfAJob) {
  TestFleet fleet;
  fleet.Join("east", Nodes(1));
  fleet.Run("a", Gpus(1, 8));
  fleet.Bind("a", {0});
  fleet.Step({WorkerOutOfReach{"east", Reach::kDisconnected, "cut", fleet.now}});
  fleet.Set(Worker{.name = "east", .settings = {.cordoned = true, .drains = true}});
  fleet.Sync("east", {TestHub::Ended("a", 1)});
  EXPECT_EQ(fleet.Job("a").progress->outcome, Outcome::kSucceeded);
}

TEST(Placement, PrefersAWorkerThatHasWhatItNeedsAndElseWaitsWithoutQuota) {
  TestFleet fleet;
  fleet.Join("east", Nodes(1));
  fleet.Join("west", Nodes(1));
  fleet.Run("a", Gpus(1, 8));
  for (const auto& [worker, attempt] : {std::pair("east", 1), std::pair("west", 2)}) {
    Observation lacking = TestHub::About("a", attempt, Presence::kLacking);
    lacking.report.message = "ConfigMap x";
    ASSERT_EQ(fleet.WorkerOf("a"), worker);
    fleet.Tell(worker, lacking);
    fleet.End("a");
  }
  EXPECT_THAT(fleet.Why("a"), HasSubstr(R"("east" lacks ConfigMap x, "west" lacks ConfigMap x)"));
  EXPECT_EQ(fleet.GpusUsed(), "0");
  fleet.Pass(4s);
  EXPECT_EQ(fleet.WorkerOf("a"), "east");
}

TEST(Placement, ACordonKeepsJobsAndADrainMovesThem) {
  TestFleet fleet;
  fleet.Join("east", Nodes(2));
  fleet.Run("a", Gpus(1, 8));
  fleet.Set(Worker{.name = "east", .settings = {.cordoned = true}});
  fleet.Run("b", Gpus(1, 8));
  EXPECT_THAT(fleet.Why("b"), HasSubstr(R"("east" is cordoned)"));
  fleet.Join("west", Nodes(2));
  fleet.Set(Worker{.name = "east", .settings = {.cordoned = true, .drains = true}});
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run a/1 east", "Run b/1 west", "Remove a/1 east"));
  fleet.End("a");
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run a/2 west"));
}

}  // namespace
}  // namespace berth::hub
