// Jobs of the other kinds, and their descriptions.

#include <format>

#include "hub/manifests/kinds.h"

#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "common/json/yaml.h"
#include "common/system/files.h"
#include "common/testing/results.h"
#include "hub/manifests/manifest.h"
#include "hub/manifests/stored.h"

namespace berth::hub {
namespace {

using Edits = std::vector<std::pair<const char*, const char*>>;  // Paths, with YAML for each.

Json Example(const std::string& file, const Edits& edits = {}) {
  Json job = Must(ParseDocument(Must(ReadFile("docs/examples/" + file + ".yaml"))));
  for (const auto& [path, value] : edits) JsonPath(path).At(job) = Must(ParseDocument(value));
  return job;
}

// Each pod set as NAME=COUNTxCPU; or the error.
std::string Charged(const Json& job) {
  const Result<Manifest> manifest = DecodeManifest(job, "ml");
  if (!manifest) return manifest.error().Text();
  const Shape& shape = *std::get<WorkloadSpec>(manifest->model).shape;
  EXPECT_EQ(*Must(DecodeShape(EncodeShape(shape))), shape);
  std::vector<std::string> parts;
  for (const PodSet& pods : shape)
    parts.push_back(
        std::format("{}={}x{}", pods.name, pods.count, pods.requests.at("cpu").Decimal()));
  return Join(parts, " ");
}

TEST(Kinds, AreChargedForEveryPodThatTheirControllerWillMake) {
  const std::tuple<const char*, Edits, const char*> cases[] = {
      {"jobset", {}, "leader=1x1 workers=4x1"},
      {"jobset",
       {{"spec.replicatedJobs.1.template.spec.parallelism", "9"}},
       "leader=1x1 workers=4x1"},
      {"kinds/rayjob", {}, "head=1x1 workers=2x1 submitter=1x500m"},
      {"kinds/rayjob", {{"spec.submissionMode", "HTTPMode"}}, "head=1x1 workers=2x1"},
      {"kinds/rayjob", {{"spec.submissionMode", "SidecarMode"}}, "head=1x1500m workers=2x1"},
      {"kinds/raycluster",
       {{"spec.workerGroupSpecs.0.minReplicas", "3"}, {"spec.workerGroupSpecs.0.numOfHosts", "4"}},
       "head=1x1 workers=12x1"},
      {"kinds/raycluster", {{"spec.workerGroupSpecs.0.numOfHosts", "0"}}, "head=1x1 workers=2x1"},
      {"kinds/pytorchjob", {}, "master=1x1 worker=2x1"},
      {"kinds/tfjob", {}, "chief=1x1 worker=2x1"},
      {"kinds/xgboostjob", {}, "master=1x1 worker=2x1"},
      {"kinds/paddlejob", {}, "master=1x1 worker=2x1"},
      {"kinds/jaxjob", {}, "worker=3x1"},
      {"kinds/mpijob", {}, "launcher=1x1 worker=2x1"},
  };
  for (const auto& [file, edits, want] : cases)
    EXPECT_EQ(Charged(Example(file, edits)), want) << file;
}

TEST(Kinds, AMistakeIsRefusedByItsField) {
  const std::tuple<const char*, const char*, const char*, const char*> cases[] = {
      {"jobset", "spec.replicatedJobs", "[]", "spec.replicatedJobs: is required"},
      {"jobset", "spec.replicatedJobs.1.name", "leader", "[1].name: two sets of pods are named"},
      {"jobset", "spec.replicatedJobs.1.replicas", "2147483647", "more pods than can be counted"},
      {"jobset", "spec.replicatedJobs.1.dependsOn.0.name", "workers", "listed before this one"},
      {"jobset", "spec.startupPolicy.startupPolicyOrder", "InOrder", "cannot be used together"},
      {"jobset", "spec.coordinator.podIndex", "1", "podIndex: must be from 0 to 0"},
      {"jobset", "spec.successPolicy.targetReplicatedJobs", "[x]", "no replicated job \"x\""},
      {"jobset", "spec.failurePolicy.rules",
       "[{action: FailJobSet, onJobFailureMessagePatterns: ['(']}]", "is not a regular expression"},
      {"jobset", "metadata.name", "a-name-that-is-too-long-for-the-pods-that-it-makes",
       "the limit is 63"},
      {"jobset", "metadata.annotations", "{kueue.x-k8s.io/job-min-parallelism: '1'}",
       "is only for a Job"},
      {"jobset", "spec.replicas", "2", "spec.replicas: unknown field"},
      {"jobset", "spec.replicatedJobs.0.template.spec.template.spec.resourceClaims",
       "[{resourceClaimName: c}]", "a shared claim"},
      {"kinds/rayjob", "spec.shutdownAfterJobFinishes", "false", "must be true"},
      {"kinds/rayjob", "spec.rayClusterSpec.headGroupSpec", "[]", "headGroupSpec: "},
      {"kinds/tfjob", "spec.runPolicy", "7", "spec.runPolicy: must be a map"},
      {"kinds/mpijob", "apiVersion", "kubeflow.org/v1", "must be kubeflow.org/v2beta1"},
  };
  for (const auto& [file, path, value, want] : cases)
    EXPECT_THAT(Charged(Example(file, {{path, value}})), HasSubstr(want)) << path;
}

TEST(Kinds, AJobSetNeedsItsControllerOnlyForWhatPlainJobsCannotDo) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"spec.failurePolicy.restartStrategy", "BlockingRecreate", ""},
      {"spec.volumeClaimPolicies", "[]", ""},
      {"spec.volumeClaimPolicies", "[{}]", "spec.volumeClaimPolicies"},
      {"spec.failurePolicy.restartStrategy", "InPlaceRestart",
       "the restartStrategy InPlaceRestart"},
      {"spec.failurePolicy.rules", "[{action: RestartJob}]", "the action RestartJob"},
      {"spec.network.later", "1", "spec.network.later"}};
  for (const auto& [path, value, field] : cases) {
    const Manifest manifest = Must(DecodeManifest(Example("jobset", {{path, value}}), "ml"));
    const KindNeed want{*field == 0 ? "JobSet" : "JobSet.v1alpha2.jobset.x-k8s.io", field};
    EXPECT_EQ(std::get<WorkloadSpec>(manifest.model).shape->at(0).needs, want) << path;
  }
}

// JobSet's controller counts a restart in the same write that still shows the run before it.
TEST(Kinds, AJobSetGivesNothingBackAsItsLastRestartBegins) {
  const auto left = [](const char* status) {
    return TallyPods(Example("jobset", {{"status", status}})).left;
  };
  EXPECT_THAT(left("{restartsCountTowardsMax: 2, replicatedJobsStatus: [{name: workers, succeeded: "
                   "1, failed: 1}]}"),
              IsEmpty());
  EXPECT_THAT(
      left("{restartsCountTowardsMax: 1, replicatedJobsStatus: [{name: workers, succeeded: 1}]}"),
      IsEmpty());
  EXPECT_THAT(
      left("{restartsCountTowardsMax: 2, replicatedJobsStatus: [{name: workers, succeeded: 1}]}"),
      ElementsAre(1, 2));
}

TEST(Kinds, ARayJobThatCompletesWithoutSuccessHasFailed) {
  const std::pair<const char*, Outcome> cases[] = {
      {"{jobDeploymentStatus: Running, jobStatus: SUCCEEDED}", Outcome::kNone},
      {"{jobDeploymentStatus: Retrying, jobStatus: FAILED}", Outcome::kNone},
      {"{jobDeploymentStatus: Complete, jobStatus: SUCCEEDED}", Outcome::kSucceeded},
      {"{jobDeploymentStatus: Complete, jobStatus: STOPPED}", Outcome::kFailed},
      {"{jobDeploymentStatus: ValidationFailed}", Outcome::kFailed}};
  for (const auto& [status, want] : cases)
    EXPECT_EQ(OutcomeOfJob(Example("kinds/rayjob", {{"status", status}})), want) << status;
}

TEST(Kinds, ADescriptionIsCheckedBeforeItIsUsed) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"0.ttl", "spec.ttl", "ok"},
      {"0.kind", "JobSet", "another kind has this name"},
      {"0.kind", "Pod", "another kind has the name"},
      {"0.plural", "workers", "another kind has the name"},
      {"0.suspend", "spec..x", "must be a path"},
      {"0.podSets", "[{name: a}]", "one of `at` and `each`"},
      {"0.failed", "[{path: spec.x, is: [1]}]", "paths under status"},
      {"0.ready", "[{path: status.x}]", "one of `is` and `isNot`"}};
  for (const auto& [path, value, want] : cases) {
    Json list = Must(ParseDocument(R"([{apiVersion: a.io/v1, kind: Sweep, plural: sweeps,
        suspend: spec.x, podSets: [{name: a, at: spec}], failed: [{condition: Failed}]}])"));
    JsonPath(path).At(list) = Must(ParseDocument(value));
    Status status;
    ReadMoreKinds(Field(list, status));
    EXPECT_THAT(Verdict(status), HasSubstr(want)) << path;
  }
}

}  // namespace
}  // namespace berth::hub
