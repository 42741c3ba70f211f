#include "hub/manifests/conversion.h"

#include "common/json/yaml.h"
#include "common/testing/results.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

std::string Converted(const char* kind, const char* body, std::string_view to) {
  Json object = Must(ParseDocument(body));
  object.At("kind") = kind;
  const Status status = ConvertKueueObjects({&object, 1}, to);
  object.Erase("kind");
  object.Erase("apiVersion");
  return status ? object.Dump() : Verdict(status);
}

std::string Plain(const char* body) { return Must(ParseDocument(body)).Dump(); }

TEST(Conversion, GoesBothWays) {
  const struct {
    const char* kind;
    const char* older;
    const char* newer;
  } cases[] = {
      {"ClusterQueue", "spec: {cohort: all}", "spec: {cohortName: all}"},
      {"LocalQueue", "status: {flavorUsage: [a]}", "status: {flavorsUsage: [a]}"},
      {"MultiKueueCluster", "spec: {kubeConfig: {location: a}}",
       "spec: {clusterSource: {kubeConfig: {location: a}}}"},
      {"Workload",
       "spec: {priorityClassName: a, priorityClassSource: scheduling.k8s.io/priorityclass}",
       "spec: {priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: a}}"},
      {"Workload", "status: {accumulatedPastExexcutionTimeSeconds: 3}",
       "status: {accumulatedPastExecutionTimeSeconds: 3}"},
      {"Workload",
       "status: {admission: {podSetAssignments: [{topologyAssignment: {levels: [l], domains: "
       "[{values: [a], count: 1}, {values: [b], count: 2}]}}]}}",
       "status: {admission: {podSetAssignments: [{topologyAssignment: {levels: [l], slices: "
       "[{domainCount: 2, podCounts: {individual: [1, 2]}, valuesPerLevel: [{individual: {roots: "
       "[a, b]}}]}]}}]}}"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(Converted(c.kind, c.older, kKueue), Plain(c.newer));
    EXPECT_EQ(Converted(c.kind, c.newer, kKueueV1beta1), Plain(c.older));
  }
}

TEST(Conversion, AListOfChecksReplacesTheStrategyThatItBecameBefore) {
  EXPECT_EQ(
      Converted(
          "ClusterQueue",
          "spec: {admissionChecks: [a], admissionChecksStrategy: {admissionChecks: [{name: a}]}}",
          kKueue),
      Plain("spec: {admissionChecksStrategy: {admissionChecks: [{name: a}]}}"));
}

TEST(Conversion, BoundsWhatATopologyExpandsTo) {
  EXPECT_THAT(Converted("Workload",
                        "status: {admission: {podSetAssignments: [{topologyAssignment: {slices: "
                        "[{domainCount: 9000000000, valuesPerLevel: [{universal: a}]}]}}]}}",
                        kKueueV1beta1),
              HasSubstr("too large for v1beta1"));
}

}  // namespace
}  // namespace berth::hub
