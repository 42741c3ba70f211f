#include <format>
#include <random>

#include "hub/core/test_fleet.h"

namespace berth::hub {
namespace {

// Each pair is "block/rack", and the number of nodes there.
std::vector<TestNode> Racks(const std::vector<std::pair<const char*, int>>& racks) {
  std::vector<TestNode> nodes;
  for (const auto& [path, count] : racks) {
    const std::vector<std::string> names = Split(path, '/');
    nodes.insert(nodes.end(), count, {.labels = {{"block", names[0]}, {"rack", names[1]}}});
  }
  return nodes;
}

PodSet In(const char* level, int32_t count, bool required = true) {
  PodSet pods = Gpus(count, 8);
  pods.topology = {level, required};
  return pods;
}

class Topologies : public ::testing::Test {
 protected:
  Topologies() {
    fleet_.Set(Topology{"site", {"block", "rack"}});
    fleet_.Set(ResourceFlavor{.name = "standard", .topology = "site"});
  }

  // As "east: a/1 a/2".
  std::string Where(const std::string& name) const {
    if (fleet_.WorkerOf(name).empty()) return "";
    std::string text = fleet_.WorkerOf(name) + ":";
    for (const Domain& domain : fleet_.Granted(name).domains) text += " " + Join(domain, "/");
    return text;
  }

  TestFleet fleet_;
};

TEST_F(Topologies, TheTightestRackOfTheFleetWins) {
  fleet_.Join("east", Racks({{"a/1", 2}, {"b/1", 2}, {"b/2", 6}}));
  fleet_.Join("west", Racks({{"a/1", 5}, {"a/2", 4}}));
  for (const char* name : {"one", "two", "three", "four", "five"}) fleet_.Run(name, In("rack", 3));
  EXPECT_EQ(Where("one"), "west: a/2");
  EXPECT_EQ(Where("two"), "west: a/1");
  EXPECT_EQ(Where("three") + ", " + Where("four"), "east: b/2, east: b/2");
  EXPECT_EQ(Where("five"), "");
}

TEST_F(Topologies, RacksOfOneNameInTwoBlocksAreTwoRacks) {
  fleet_.Join("east", Racks({{"a/1", 2}, {"b/1", 2}}), {.autoscaled = true});
  fleet_.Run("a", In("rack", 3));
  EXPECT_EQ(
      fleet_.Why("a"),
      R"(no worker could ever hold it: "east" when empty would hold 2 of its 3 pods in one rack)");
}

TEST_F(Topologies, APreferenceTakesAsFewAsWillDo) {
  fleet_.Join("east",
              Racks({{"a/1", 4}, {"b/1", 3}, {"b/2", 1}, {"b/3", 2}, {"b/4", 3}, {"c/1", 1}}));
  fleet_.Run("five", In("rack", 5, /*required=*/false));
  EXPECT_EQ(Where("five"), "east: b/1 b/3");
  fleet_.Bind("five", {4, 5, 6, 8, 9});
  fleet_.Run("seven", In("rack", 7, /*required=*/false));
  EXPECT_EQ(Where("seven"), "east: a/1 b/4");
  fleet_.Bind("seven", {0, 1, 2, 3, 10, 11, 12});
  fleet_.Run("block", In("block", 1));
  EXPECT_EQ(Where("block"), "east: b");
}

TEST_F(Topologies, OneRackElsewhereBeatsTwoHere) {
  fleet_.Join("east", Racks({{"a/1", 2}, {"a/2", 2}}));
  fleet_.Join("west", Racks({{"a/1", 9}}));
  fleet_.Run("a", In("rack", 4, /*required=*/false));
  EXPECT_EQ(Where("a"), "west: a/1");
}

TEST_F(Topologies, VictimsAreTakenFromOneRack) {
  ClusterQueue queue = GpuQueue({{"standard", 1000}});
  queue.preemption.within_queue = Preemptible::kLowerPriority;
  fleet_.Set(queue);
  fleet_.Join("east", Racks({{"a/1", 2}, {"a/2", 2}}));
  for (const int node : {0, 2, 1, 3}) {
    fleet_.Run(std::format("on-{}", node), Gpus(1, 8));
    fleet_.Bind(std::format("on-{}", node), {node});
  }
  fleet_.Orders();
  fleet_.Run("high", In("rack", 2), 10);
  EXPECT_THAT(fleet_.Orders(), UnorderedElementsAre("Remove on-2/1 east", "Remove on-3/1 east"));
  fleet_.End("on-2");
  fleet_.End("on-3");
  EXPECT_EQ(Where("high"), "east: a/2");
}

TEST_F(Topologies, AFlavorWithATopologyIsForThoseWhoAskForOne) {
  fleet_.Set(ResourceFlavor{"plain"});
  fleet_.Set(GpuQueue({{"standard", 100}, {"plain", 100}}));
  fleet_.Join("east", Racks({{"a/1", 4}}));
  fleet_.Run("plain", Gpus(1, 1));
  fleet_.Run("racked", In("rack", 1));
  fleet_.Run("wrong", In("row", 1));
  EXPECT_EQ(fleet_.GpusUsed("plain") + " " + fleet_.GpusUsed(), "1 8");
  EXPECT_THAT(
      fleet_.Why("wrong"),
      HasSubstr(
          R"(flavor "standard" has no topology level "row"; flavor "plain" has no topologyName)"));
  fleet_.Delete(Kind::kTopology, "site");
  EXPECT_EQ(fleet_.Queue().inactive_reason, "TopologyNotFound");
}

TEST(NodeTable, CountsByDomainAsAFullScanDoes) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const auto some = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
    NodeTable table;
    for (int step = 0; step < 400; ++step) {
      if (step < 30 || step % 20 == 0) {
        const NodeFacts facts{
            {{"rack", std::to_string(some(4))}}, {}, true, {{"a/gpu", 8}, {"cpu", 800}}};
        table.Apply({std::to_string(some(30)),
                     false,
                     step < 30 ? std::optional(facts) : std::nullopt,
                     {{"a/gpu", some(8)}, {"cpu", some(800)}}});
      }
      const PodNeed need{{{"a/gpu", some(2)}, {"cpu", 80 + some(40)}}};
      const NodeSet rows = table.Suiting(need);
      const NodeTable::Division& racks = table.DividedBy({"rack"});
      ASSERT_EQ(table.FreePlaces(need, rows, racks),
                NodeTable::Gauge(table, need, NodeTable::Basis::kFree).Places(rows, racks))
          << "seed " << seed << ", step " << step;
    }
  }
}

}  // namespace
}  // namespace berth::hub
