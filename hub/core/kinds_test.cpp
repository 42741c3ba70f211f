// What the core makes of jobs with several pod sets, of their kinds, and of devices.

#include "common/testing/results.h"
#include "hub/core/test_fleet.h"
#include "hub/core/test_site.h"

namespace berth::hub {
namespace {

TEST(Gang, CountsEachBoundPodAsOneOfItsOwnSet) {
  TestFleet fleet;
  fleet.Join("east", {{}, {}});
  WorkloadSpec spec = fleet.Spec("set", Gpus(1, 1));
  spec.shape = std::make_shared<const Shape>(Shape{Gpus(1, 1), Gpus(1, 6)});
  fleet.Submit(spec);
  ASSERT_EQ(fleet.WorkerOf("set"), "east");
  // The large pod is bound. Were it taken for the small one, 6 GPUs more would be kept free.
  fleet.Step({CapacityChanged{"east",
                              {.nodes = {{.name = "0", .used = {{"gpu", 6}}}},
                               .attempts = {{{"set", 1}, {{}, {{"0", 1}}}}}}}});
  fleet.Run("next", Gpus(1, 7));
  EXPECT_EQ(fleet.WorkerOf("next"), "east");
}

TEST(Kinds, AJobWaitsWithoutQuotaForAWorkerThatServesItsKindAndHoldsUpNoOther) {
  TestFleet fleet;
  fleet.Join("east", {{}});
  PodSet ray = Gpus(1, 1);
  ray.needs = {"RayJob.v1.ray.io"};
  fleet.Run("ray", ray);
  fleet.Run("plain", Gpus(1, 1));
  EXPECT_EQ(fleet.WorkerOf("plain"), "east");
  EXPECT_THAT(fleet.core.WhyWaiting(fleet.IdOf("ray")).message, HasSubstr("does not serve RayJob"));
  EXPECT_EQ(fleet.GpusUsed(), "1");
  fleet.Step({CapacityChanged{"east", {.kinds = std::set<std::string>{"RayJob.v1.ray.io"}}}});
  EXPECT_EQ(fleet.WorkerOf("ray"), "east");
}

TEST(Devices, AreChargedAsTheirTemplateSaysNow) {
  TestSite site({.resources = {.device_classes = {{"gpu.io", "cpu"}}}});
  site.Open(AQueue("q", "10"));
  PodSet pods = Pods(2, "1");
  pods.claims = {"t", "t"};
  site.Submit(site.Spec("job", "q", pods));
  EXPECT_THAT(site.Why("job").message, HasSubstr("\"t\" does not exist"));
  site.Set(ClaimTemplate{"ml", "t", {{"other.io", 1}}});
  EXPECT_THAT(site.Why("job").message, HasSubstr("deviceClassMappings lacks"));
  site.Set(ClaimTemplate{"ml", "t", {{"gpu.io", 1}}});
  EXPECT_EQ(site.Cpu("q"), "6");

  site.Step({ConfigDeleted{{Kind::kClaimTemplate, "ml", "t"}}});
  site.Set(ClaimTemplate{"ml", "t", {{"gpu.io", 1}}});
  EXPECT_EQ(site.TakeEvicted(), "");
  site.Set(ClaimTemplate{"ml", "t", {{"gpu.io", 2}}});
  EXPECT_EQ(site.TakeEvicted(), "job");
  EXPECT_EQ(site.Cpu("q"), "10");
}

}  // namespace
}  // namespace berth::hub
