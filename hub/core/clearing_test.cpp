// Preempting for room on a worker.

#include <format>
#include <random>

#include "hub/core/test_fleet.h"

namespace berth::hub {
namespace {

using Nodes = std::vector<TestNode>;

ClusterQueue Preempting(int64_t gpus) {
  ClusterQueue queue = GpuQueue({{"standard", gpus}});
  queue.preemption.within_queue = Preemptible::kLowerPriority;
  return queue;
}

TEST(Placement, EvictsNobodyWhileItMayYetFit) {
  TestFleet fleet;
  fleet.Set(Preempting(100));
  fleet.Join("east", Nodes(2), {.priority = 1});
  fleet.Join("west", Nodes(1));
  for (const char* name : {"a", "b"}) fleet.Run(name, Gpus(1, 1));
  fleet.Orders();
  fleet.Run("high", Gpus(1, 8), 10);
  fleet.Bind("a", {0});
  fleet.Bind("b", {1});
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run high/1 west"));
}

TEST(Placement, KeepsTheRoomOfAJobThatPreemptsForQuotaAlone) {
  TestFleet fleet;
  ClusterQueue queue = Preempting(8);
  queue.groups[0].flavors.push_back({"other", {{"gpu", Quantity::Units(1)}}});
  fleet.Set(ResourceFlavor{"other"});
  fleet.Set(queue);
  fleet.Join("east", {{.gpus = 2}, {}});
  fleet.Run("low", Gpus(1, 2));
  fleet.Bind("low", {0});
  fleet.Run("high", Gpus(1, 8), 10);
  fleet.Pass(3s);
  fleet.Run("small", Gpus(1, 1));
  EXPECT_EQ(fleet.WorkerOf("small"), "");
  fleet.End("low");
  EXPECT_EQ(fleet.WorkerOf("high"), "east");
}

TEST(Placement, WaitsForRoomThatAnotherJobsVictimLeavesOver) {
  TestFleet fleet;
  fleet.Set(Preempting(100));
  fleet.Join("east", Nodes(4));
  fleet.Run("older", Gpus(2, 8));
  fleet.Bind("older", {0, 1});
  fleet.Run("victim", Gpus(2, 8));
  fleet.Bind("victim", {2, 3});
  fleet.Orders();
  for (const char* name : {"first", "second"}) fleet.Run(name, Gpus(1, 8), 10);
  fleet.Pass(3s);
  fleet.End("victim");
  fleet.Pass(3s);
  EXPECT_THAT(fleet.Orders(),
              ElementsAre("Remove victim/1 east", "Run first/1 east", "Run second/1 east"));
}

TEST(Placement, APreemptorWaitsUnderTheCeilingForItsVictim) {
  TestFleet fleet;
  fleet.Set(Preempting(100));
  fleet.Join("cloud", {}, {.autoscaled = true, .ceiling = Amounts({{"gpu", "16"}})});
  fleet.Run("low", Gpus(2, 8));
  fleet.Run("high", Gpus(2, 8), 10);
  fleet.Pass(3s);
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run low/1 cloud", "Remove low/1 cloud"));
  fleet.End("low");
  EXPECT_EQ(fleet.WorkerOf("high"), "cloud");
}

TEST(Placement, AnElasticJobThatNoWorkerHoldsWholePreemptsForItsMinimum) {
  TestFleet fleet;
  fleet.Set(Preempting(1000));
  fleet.Join("east", Nodes(2));
  fleet.Run("low", Gpus(2, 8));
  fleet.Bind("low", {0, 1});
  PodSet pods = Gpus(10, 8);
  pods.min_count = 2;
  fleet.Run("high", pods, 10);
  fleet.End("low");
  EXPECT_EQ(fleet.Granted("high").count, 2);
}

TEST(Placement, PreemptsOnlyForQuotaWhileAWorkerHasRoom) {
  TestFleet fleet;
  fleet.Set(Preempting(100));
  fleet.Join("east", Nodes(1), {.priority = 1});
  fleet.Join("west", Nodes(1));
  fleet.Run("low", Gpus(1, 8));
  fleet.Bind("low", {0});
  fleet.Run("high", Gpus(1, 8), 10);
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run low/1 east", "Run high/1 west"));
}

TEST(Placement, TakesVictimsFromOneNodeOfOneWorker) {
  TestFleet fleet;
  fleet.Set(Preempting(32));
  fleet.Join("east", Nodes(2));
  fleet.Join("west", Nodes(2));
  // By age alone the last two would go, one from each worker.
  for (int i = 0; i < 8; ++i) {
    const std::string name = std::format("low-{}", i);
    fleet.Run(name, Gpus(1, 4));
    fleet.Bind(name, {i / 2 % 2});
  }
  fleet.Orders();
  fleet.Run("high", Gpus(1, 8), 10);
  EXPECT_THAT(fleet.Orders(), UnorderedElementsAre("Remove low-6/1 east", "Remove low-2/1 east"));
  fleet.End("low-6");
  fleet.Pass(3s);
  EXPECT_THAT(fleet.Orders(), IsEmpty());
  fleet.End("low-2");
  EXPECT_THAT(fleet.Orders(), ElementsAre("Run high/1 east"));
}

TEST(Placement, EvictsNobodyIfNoSetWouldMakeRoom) {
  TestFleet fleet;
  fleet.Set(Preempting(14));
  fleet.Join("east", Nodes(2, {.used = 1}));
  fleet.Run("low", Gpus(2, 7));
  fleet.Bind("low", {0, 1});
  fleet.Orders();
  fleet.Run("high", Gpus(1, 8), 10);
  EXPECT_THAT(fleet.Orders(), IsEmpty());
  EXPECT_EQ(fleet.GpusUsed(), "14");
}

// Plays a scheduler that binds pods late, in any order, to any node with room.
class RandomScheduler {
 public:
  explicit RandomScheduler(unsigned seed) : random_(seed) {
    fleet_.Set(Preempting(60));
    for (const char* worker : {"east", "west"}) {
      free_[worker].assign(2 + random_() % 4, 8);
      fleet_.Join(worker, Nodes(free_[worker].size()));
    }
  }

  void Submit() {
    const std::string name = std::format("job-{}", names_.size());
    fleet_.Run(
        names_.emplace_back(name),
        Gpus(static_cast<int32_t>(1 + random_() % 2), 1 + static_cast<int64_t>(random_() % 8)),
        static_cast<int32_t>(random_() % 3));
  }

  // False if a job was sent that has no place.
  bool Act() {
    fleet_.Pass(random_() % 20 * 1s);
    const std::string& name = names_[random_() % names_.size()];
    const Attempt* const attempt = fleet_.Job(name).charged();
    if (attempt == nullptr) return true;
    std::vector<int64_t>& free = free_[attempt->worker];
    const PodSet& pods = fleet_.Job(name).spec.shape->at(0);
    const int64_t each = ToNodeAmount("gpu", pods.requests.at("gpu"));
    if (attempt->state != AttemptState::kDispatched) {
      for (const int node : std::exchange(bound_[name], {})) free[node] += each;
      fleet_.End(name);
      return true;
    }
    for (int32_t pod = 0; pod < pods.count; ++pod) {
      std::vector<int> open;
      for (int node = 0; node < std::ssize(free); ++node) {
        if (free[node] >= each && !fleet_.Granted(name).not_nodes.contains(std::to_string(node)))
          open.push_back(node);
      }
      if (open.empty()) return false;
      free[bound_[name].emplace_back(open[random_() % open.size()])] -= each;
    }
    fleet_.Bind(name, bound_[name]);
    return true;
  }

  bool all_finished() const {
    return std::ranges::all_of(
        names_, [&](const std::string& name) { return fleet_.Job(name).progress->finished(); });
  }

 private:
  std::mt19937 random_;
  TestFleet fleet_;
  std::vector<std::string> names_;
  std::map<std::string, std::vector<int64_t>> free_;
  std::map<std::string, std::vector<int>> bound_;
};

TEST(Placement, EveryPodHasAPlaceWhereverTheSchedulerPutsTheOthers) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    RandomScheduler scheduler(seed);
    for (int step = 0; step < 5000 && (step < 200 || !scheduler.all_finished()); ++step) {
      if (step < 200 && step % 5 == 0) scheduler.Submit();
      ASSERT_TRUE(scheduler.Act()) << "seed " << seed << ", step " << step;
    }
    ASSERT_TRUE(scheduler.all_finished()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace berth::hub
