#include <format>

#include "hub/core/test_fleet.h"

namespace berth::hub {
namespace {

using enum Provision::State;

// Neither worker has a GPU yet.
class Provisioning : public ::testing::Test {
 protected:
  Provisioning() {
    fleet_.Set(ProvisioningConfig{.name = "gpus",
                                  .class_name = "queued",
                                  .managed_resources = {"gpu"},
                                  .retries_max = 1,
                                  .selectors_from_details = {{"pool", "PoolName"}}});
    fleet_.Set(AdmissionCheck{.name = "nodes", .config = "gpus", .provisions = true});
    ClusterQueue queue = GpuQueue({{"standard", 100}});
    queue.checks = {{"nodes"}};
    fleet_.Set(queue);
    fleet_.Join("east", {{.gpus = 0}});
    fleet_.Join("west", {{.gpus = 0}});
  }

  // As "Run ProvisioningRequest east". It remembers the latest request that is to run.
  std::vector<std::string> Orders() {
    std::vector<std::string> orders;
    for (const Dispatch& sent : std::exchange(fleet_.dispatches, {})) {
      orders.push_back(std::format("{} {} {}", kActionNames[sent.order.action],
                                   sent.order.object.kind, sent.worker));
      if (sent.provisioning) request_ = sent;
    }
    return orders;
  }

  Observation Request(Provision::State state, Presence presence = Presence::kPresent) const {
    return {{.id = request_.order.id,
             .object = request_.order.object,
             .presence = presence,
             .provision = {state, "the autoscaler's words", {{"PoolName", "fresh"}}}}};
  }
  void Say(Provision::State state, Presence presence = Presence::kPresent) {
    fleet_.Tell(request_.worker, Request(state, presence));
  }

  void Start() {
    fleet_.Run("train", Gpus(2, 8));
    EXPECT_THAT(Orders(), ElementsAre("Run ProvisioningRequest east"));
  }

  TestFleet fleet_;
  Dispatch request_;
};

TEST_F(Provisioning, TheJobFollowsItsRequestAndTakesItAway) {
  Start();
  Say(kPending);
  EXPECT_THAT(fleet_.Why("train"),
              HasSubstr(R"(on worker "east" is created: the autoscaler's words)"));
  EXPECT_EQ(fleet_.GpusUsed(), "16");
  fleet_.SetNodes("west", {{}, {}});
  Say(kProvisioned);
  EXPECT_THAT(Orders(), ElementsAre("Run Job east"));
  EXPECT_EQ(fleet_.Granted("train").node_labels.at("pool"), "fresh");
  EXPECT_EQ(fleet_.Granted("train").pod_annotations.at(
                "autoscaling.x-k8s.io/consume-provisioning-request"),
            request_.order.object.name);
  Say(kBookingExpired);
  EXPECT_THAT(Orders(), IsEmpty());
  fleet_.End("train");
  EXPECT_THAT(Orders(), ElementsAre("Remove ProvisioningRequest east"));
}

TEST_F(Provisioning, OnlyACheckThatIsNotReadyIsRequestedAgain) {
  Start();
  fleet_.Sync("east");
  EXPECT_THAT(Orders(), ElementsAre("Run ProvisioningRequest east"));
  Say(kPending, Presence::kVanished);
  Say(kPending, Presence::kGone);
  EXPECT_THAT(Orders(),
              ElementsAre("Remove ProvisioningRequest east", "Run ProvisioningRequest east"));
  Say(kProvisioned);
  Say(kProvisioned, Presence::kGone);
  fleet_.Sync("east", {TestHub::About("train", 1, Presence::kPresent)});
  EXPECT_THAT(Orders(), ElementsAre("Run Job east"));
}

TEST_F(Provisioning, AFailureIsRetriedElsewhereAndThenIsFinal) {
  Start();
  const Observation first = Request(kProvisioned);
  Say(kFailed);
  EXPECT_THAT(Orders(), ElementsAre("Remove ProvisioningRequest east"));
  EXPECT_EQ(fleet_.GpusUsed(), "0");
  fleet_.Pass(60s);
  EXPECT_THAT(Orders(), ElementsAre("Run ProvisioningRequest west"));
  fleet_.Tell("east", first);
  EXPECT_THAT(Orders(), ElementsAre("Remove ProvisioningRequest east"));
  Say(kBookingExpired);
  EXPECT_THAT(fleet_.Why("train"), HasSubstr("says Rejected"));
  EXPECT_THAT(Orders(), ElementsAre("Remove ProvisioningRequest west"));
}

TEST_F(Provisioning, AJobThatLacksSomethingDoesNotAskForNodesWithoutEnd) {
  Start();
  for (const int attempt : {1, 2}) {
    Say(kProvisioned);
    Observation lacking = TestHub::About("train", attempt, Presence::kLacking);
    lacking.report.message = "ConfigMap x";
    fleet_.Tell(request_.worker, lacking);
    fleet_.End("train");
    fleet_.Pass(1h);
    Orders();
  }
  EXPECT_EQ(request_.worker, "west");
  EXPECT_THAT(fleet_.Why("train"), HasSubstr(R"(says Rejected: worker "west" lacks ConfigMap x)"));
}

TEST_F(Provisioning, RevokedCapacityDeactivatesAJobThatRuns) {
  Start();
  Say(kProvisioned);
  Say(kCapacityRevoked);
  EXPECT_THAT(Orders(),
              ElementsAre("Run Job east", "Remove Job east", "Remove ProvisioningRequest east"));
  EXPECT_TRUE(fleet_.ProgressOf("train").deactivated);
}

TEST_F(Provisioning, ARequestLeavesAWorkerThatIsLost) {
  Start();
  fleet_.Disconnect("east");
  const Observation first = Request(kPending);
  fleet_.Pass(20s);
  fleet_.Sync("east", {first});
  EXPECT_THAT(Orders(),
              ElementsAre("Run ProvisioningRequest west", "Remove ProvisioningRequest east"));
}

TEST_F(Provisioning, RequestsCountAgainstACeiling) {
  for (const char* worker : {"east", "west"})
    fleet_.Set(Worker{.name = worker, .settings = {.ceiling = Amounts({{"gpu", "16"}})}});
  Start();
  fleet_.Run("second", Gpus(2, 8));
  fleet_.Run("third", Gpus(2, 8));
  EXPECT_THAT(Orders(), ElementsAre("Run ProvisioningRequest west"));
  Say(kProvisioned);
  EXPECT_THAT(Orders(), ElementsAre("Run Job west"));
}

TEST_F(Provisioning, ARackIsChosenOnceTheNodesHaveCome) {
  fleet_.Set(Topology{"site", {"rack"}});
  fleet_.Set(ResourceFlavor{.name = "standard", .topology = "site"});
  PodSet pods = Gpus(1, 8);
  pods.topology = {"rack", true};
  fleet_.Run("train", pods);
  Orders();
  Say(kProvisioned);
  EXPECT_THAT(Orders(), IsEmpty());
  fleet_.SetNodes("east", {{.labels = {{"rack", "7"}, {"pool", "fresh"}}}});
  EXPECT_THAT(fleet_.Granted("train").domains, ElementsAre(Domain{"7"}));
}

TEST_F(Provisioning, AJobWithNoManagedResourceNeedsNoRequest) {
  fleet_.Run("idle", {.name = "main", .count = 1});
  EXPECT_THAT(Orders(), ElementsAre("Run Job east"));
}

}  // namespace
}  // namespace berth::hub
