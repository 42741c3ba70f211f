#include <format>

#include "worker-agent/capacity_tracker.h"

#include "common/base/text.h"
#include "common/json/yaml.h"
#include "common/protocol/messages.h"
#include "common/testing/results.h"

namespace berth::agent {
namespace {

Json ANode(const char* name, const char* ready = "True") {
  return Must(ParseDocument(std::format(R"(
      metadata: {{name: {}, labels: {{rack: r1}}}}
      spec: {{taints: [{{key: a, effect: NoSchedule}}, {{key: b, effect: PreferNoSchedule}}]}}
      status: {{allocatable: {{cpu: 3500m, pods: "110"}}, conditions: [{{type: Ready, status: "{}"}}]}})",
                                        name, ready)));
}

Json APod(const char* uid, const char* node, const char* cpu = "1") {
  return Must(
      ParseDocument(std::format("{{metadata: {{uid: {}}}, spec: {{nodeName: '{}', containers: "
                                "[{{resources: {{limits: {{cpu: {}}}}}}}]}}}}",
                                uid, node, cpu)));
}

class Tracking : public ::testing::Test {
 protected:
  Tracking() {
    tracker_.SetBlind("");
    tracker_.ObserveNode(ANode("n1"), false);
  }

  // As the hub would get it.
  CapacityReport Changes() {
    const std::vector<CapacityReport> reports = tracker_.TakeChanges();
    EXPECT_LE(reports.size(), 1U);
    if (reports.empty()) return {};
    return std::get<CapacityReport>(
        Must(protocol::DecodeAgentMessage(protocol::EncodeAgentMessage(reports[0]))));
  }

  Owner owner_{"hub", "east"};
  CapacityTracker tracker_{owner_};
};

TEST_F(Tracking, SendsANodesFactsOnceAndThenOnlyItsUse) {
  const NodeFacts facts{
      {{"rack", "r1"}}, {{"a", "", "NoSchedule"}}, true, {{"cpu", 3500}, {"pods", 110}}};
  EXPECT_THAT(Changes().nodes, ElementsAre(NodeReport{"n1", false, facts}));
  tracker_.ObservePod(APod("p1", "n1", "250m"), false);
  tracker_.ObservePod(APod("p2", "n1"), false);
  tracker_.ObservePod(APod("unbound", ""), false);
  EXPECT_THAT(Changes().nodes,
              ElementsAre(NodeReport{.name = "n1", .used = {{"cpu", 1250}, {"pods", 2}}}));
  tracker_.ObserveNode(ANode("n1"), false);
  tracker_.ObservePod(APod("p2", "n1"), false);
  EXPECT_THAT(tracker_.TakeChanges(), IsEmpty());
  tracker_.ObserveNode(ANode("n1", "Unknown"), false);
  EXPECT_FALSE(Changes().nodes.at(0).facts.value().usable);
}

TEST_F(Tracking, ForgetsWhatANewListLacks) {
  tracker_.ObserveNode(ANode("n2"), false);
  tracker_.ObservePod(APod("p1", "n1"), false);
  Changes();
  tracker_.BeginPodList();
  tracker_.EndPodList();
  tracker_.BeginNodeList();
  tracker_.ObserveNode(ANode("n1"), false);
  tracker_.EndNodeList();
  EXPECT_THAT(Changes().nodes, ElementsAre(NodeReport{"n1"}, NodeReport{"n2", true}));
}

TEST_F(Tracking, SaysWhereAnAttemptsPodsAreAndWhyOneHasNoPlace) {
  const AttemptId id{"uid", 2};
  Json pod = APod("p1", "");
  owner_.Mark(pod.At("metadata").At("labels"), id, Door::kDirect);
  pod.At("status") = Must(
      ParseDocument("conditions: [{type: PodScheduled, reason: Unschedulable, message: full}]"));
  tracker_.ObservePod(pod, false);
  EXPECT_THAT(Changes().attempts, ElementsAre(PodsReport{id, {}, "full"}));
  pod.At("spec").At("nodeName") = "n1";
  tracker_.ObservePod(pod, false);
  EXPECT_THAT(Changes().attempts, ElementsAre(PodsReport{id, BoundPods(1, {{"n1", 1}})}));
  pod.At("status").At("phase") = "Succeeded";
  tracker_.ObservePod(pod, false);
  EXPECT_THAT(Changes().attempts, ElementsAre(PodsReport{id}));
}

TEST(Devices, AreCountedByAsMuchOfTheirClassAsCanBeFollowed) {
  const Json slice =
      Must(ParseDocument(R"(spec: {driver: d.io, nodeName: one, pool: {name: p}, devices: [
      {name: a, attributes: {type: {string: gpu}, x.io/fast: {bool: true}}},
      {name: b, attributes: {type: {string: gpu}}}, {name: c, attributes: {type: {string: mig}}}]})"));
  const Json claim = Must(ParseDocument(R"(status: {allocation: {devices: {results: [
      {driver: d.io, pool: p, device: c}, {driver: d.io, pool: p, device: a, adminAccess: true}]}}})"));
  const std::tuple<const char*, int64_t, int64_t> cases[] = {
      {"device.driver == 'd.io'", 3, 1},
      {R"(device.driver == "other.io")", 0, 0},
      {"device.driver == 'd.io' && device.attributes['d.io'].type == 'gpu'", 2, 0},
      {"device.attributes['x.io']['fast'] == true && size(device.capacity) > 1", 1, 0},
      {"device.attributes['d.io'].type == 'mig' && true || true", 3, 1},
      {"!(true && device.driver == 'other.io' && true)", 3, 1}};
  for (const auto& [expression, all, used] : cases) {
    Json device_class = Must(ParseDocument("{metadata: {name: k}, spec: {selectors: [{}]}}"));
    device_class.At("spec").At("selectors").MutableItems()[0].At("cel").At("expression") =
        expression;
    DeviceTracker devices;
    devices.Observe(DeviceTracker::Sort::kClaim, claim, false);
    devices.Observe(DeviceTracker::Sort::kSlice, slice, false);
    devices.Observe(DeviceTracker::Sort::kClass, device_class, false);
    ASSERT_TRUE(devices.Recount());
    EXPECT_EQ(devices.StockOf("one").all["deviceclass/k"], all) << expression;
    EXPECT_EQ(devices.StockOf("one").used["deviceclass/k"], used) << expression;
    EXPECT_THAT(devices.StockOf("other").all, IsEmpty());
  }
}

}  // namespace
}  // namespace berth::agent
