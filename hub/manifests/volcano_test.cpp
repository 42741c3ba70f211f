// Reading Volcano's kinds, and what a flow does next.

#include <format>

#include "common/base/text.h"
#include "common/json/path.h"
#include "common/json/yaml.h"
#include "common/system/files.h"
#include "common/testing/results.h"
#include "hub/manifests/flow_progress.h"
#include "hub/manifests/manifest.h"
#include "hub/manifests/stored.h"

namespace berth::hub {
namespace {

using Edits = std::vector<std::pair<const char*, const char*>>;  // Paths, with YAML for each.

Json Edited(Json object, const Edits& edits) {
  for (const auto& [path, value] : edits) JsonPath(path).At(object) = Must(ParseDocument(value));
  return object;
}

Json Example(const std::string& file) {
  return Must(ParseDocument(Must(ReadFile("docs/examples/volcano/" + file + ".yaml"))));
}

TEST(VolcanoManifest, MinAvailableIsSpreadOverTheTasksByPriority) {
  const std::pair<Edits, const char*> cases[] = {
      {{}, "4 4"},
      {{{"spec.minAvailable", "1"}}, "1 1"},
      {{{"spec.minAvailable", "6"}}, "4 2"},
      {{{"spec.minAvailable", "6"},
        {"spec.tasks.1.template.metadata.annotations", "{volcano.sh/task-priority: '9'}"}},
       "2 4"},
      {{{"spec.tasks.1.minAvailable", "3"}}, "4 3"},
      {{{"spec.minAvailable", "1"}, {"spec.tasks.0.dependsOn", "name: [worker]"}}, "1 4"},
      {{{"spec.minAvailable", "1"}, {"spec.plugins", "tensorflow: []"}}, "4 4"}};
  for (const auto& [edits, want] : cases) {
    const Json job = Edited(
        Example("tensorflow"),
        {{"spec.plugins", "{}"}, {"spec.tasks.0.replicas", "4"}, {"spec.tasks.1.replicas", "4"}});
    const auto spec = std::get<WorkloadSpec>(Must(DecodeManifest(Edited(job, edits), "ml")).model);
    const Shape& shape = *spec.shape;
    EXPECT_EQ(std::format("{} {}", shape.at(0).min_count.value_or(shape[0].count),
                          shape.at(1).min_count.value_or(shape[1].count)),
              want);
    EXPECT_EQ(*Must(DecodeShape(EncodeShape(shape))), shape);
    EXPECT_TRUE(spec.in_volcano_queue);
    EXPECT_EQ(spec.queue, "default");
  }
}

TEST(VolcanoManifest, TellsTheCoreWhatAnEvictionMeansAndWhetherItHasVolumes) {
  const auto terms = [](const Edits& edits) {
    return std::get<WorkloadSpec>(
        Must(DecodeManifest(Edited(Example("tensorflow"), edits), "ml")).model);
  };
  EXPECT_FALSE(terms({}).ends_if_evicted);
  EXPECT_TRUE(
      terms({{"spec.tasks.0.policies", "[{event: '*', action: AbortJob}]"}}).ends_if_evicted);
  EXPECT_FALSE(terms({{"spec.volumes", "[{mountPath: /x, volumeClaimName: x}]"}}).owns_volumes);
  EXPECT_TRUE(
      terms({{"spec.volumes", "[{mountPath: /x, volumeClaim: {volumeName: v}}]"}}).owns_volumes);
  const Edits both{{"spec.queue", "q"}, {"metadata.labels", "kueue.x-k8s.io/queue-name: main"}};
  EXPECT_THAT(Verdict(DecodeManifest(Edited(Example("tensorflow"), both), "ml")),
              HasSubstr("spec.queue"));
}

TEST(VolcanoManifest, AJobIsRefusedByTheNameOfWhatIsNotHonoured) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"spec.networkTopology", "{mode: hard}", "spec.networkTopology"},
      {"spec.minAvailible", "1", "minAvailible"},
      {"spec.minAvailable", "4", "spec.minAvailable"},
      {"spec.policies.0.timeout", "5m", "spec.policies[0].timeout"},
      {"spec.policies.0.event", "PodPending", "PodPending"},
      {"spec.policies.0.action", "SyncJob", "spec.policies[0].action"},
      {"spec.policies.0.exitCode", "1", "either events or an exitCode"},
      {"spec.plugins", "{ray: []}", "spec.plugins.ray"},
      {"spec.plugins", "{ssh: [--ssh-private-key=k]}", "\"--ssh-private-key\";"},
      {"spec.plugins", "{mpi: []}", "no task \"master\""},
      {"spec.tasks.0.topologyPolicy", "restricted", "spec.tasks[0].topologyPolicy"},
      {"spec.tasks.0.name", "worker", "spec.tasks[1].name"},
      {"spec.tasks.0.dependsOn", "{name: [ps]}", "cycle: ps -> ps"},
      {"spec.tasks.0.dependsOn", "{name: [chief]}", "no task \"chief\""},
      {"spec.tasks.0.template.spec.restartPolicy", "Always", "restartPolicy"},
      {"spec.volumes", "[{mountPath: /x}]", "spec.volumes[0]"},
      {"metadata.annotations", "{volcano.sh/cooldown-time: 5m}", "volcano.sh/cooldown-time"},
      {"metadata.annotations", "{berth.dev/after: classify}", "after itself"},
      {"metadata.annotations", "{berth.dev/after: 'a,,b'}", "must be NAME or KIND/NAME"}};
  for (const auto& [path, value, said] : cases) {
    EXPECT_THAT(Verdict(DecodeManifest(Edited(Example("tensorflow"), {{path, value}}), "ml")),
                HasSubstr(said));
  }
}

TEST(VolcanoManifest, AQueueIsRefusedByTheNameOfWhatIsNotHonoured) {
  const std::pair<const char*, const char*> cases[] = {
      {"affinity: {nodeGroupAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [a]}}",
       "spec.affinity"},
      {"extendClusters: [{name: a}]", "spec.extendClusters"},
      {"capability: {cpu: 1}, deserved: {cpu: 2}", "spec.deserved.cpu"},
      {"parent: q", "spec.parent"},
      {"weight: -1", "spec.weight"}};
  for (const auto& [spec, said] : cases) {
    const Json queue = Must(ParseDocument(
        std::format("{{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: "
                    "{{name: q}}, spec: {{{}}}}}",
                    spec)));
    EXPECT_THAT(Verdict(DecodeManifest(queue, "")), HasSubstr(said));
  }
}

// The example's diamond. Its status is all that is kept from one look to the next.
class Diamond : public ::testing::Test {
 protected:
  Diamond() { flow.At("metadata").At("namespace") = "ml"; }

  // Until it does no more. Gives the jobs that were made, without the flow's name.
  std::string Look() {
    std::vector<std::string> names;
    for (;;) {
      const FlowMove move = NextOfFlow(
          flow, [&](const std::string& name) { return jobs[name.substr(8)]; },
          [&](const std::string& name) { return name == missing ? Json() : items[0]; }, "", {});
      for (const std::string& name : move.remove) jobs.erase(name.substr(8));
      for (const Json& job : move.create) {
        const std::string& step = names.emplace_back(job["metadata"]["name"].string().substr(8));
        made[step] = job;
        jobs[step] = {Sighting::Presence::kOwn, step};
      }
      if (move.create.empty() && move.status == flow["status"]) return Join(names, " ");
      flow.At("status") = move.status;
    }
  }

  std::string After(const std::string& step, const char* phase) {
    jobs.at(step).status.At("state").At("phase") = phase;
    return Look();
  }

  const Json& State() const { return flow["status"]["state"]; }

  Json::Items items = Example("flow")["items"].items();
  Json flow = items.back();
  std::map<std::string, Sighting> jobs;
  std::map<std::string, Json> made;
  std::string missing;
};

TEST_F(Diamond, MakesEachJobOnceThoughNoneIsSeenRunningAndEachIsDeleted) {
  flow.At("spec").At("jobRetainPolicy") = "delete";
  EXPECT_EQ(Look(), "fetch");
  EXPECT_EQ(After("fetch", "Completed"), "train probe");
  jobs.erase("fetch");
  EXPECT_EQ(After("probe", "Completing"), "");
  EXPECT_EQ(After("train", "Completed"), "report");
  EXPECT_EQ(State()["phase"].string(), "Running");
  EXPECT_EQ(jobs.at("train").presence, Sighting::Presence::kOwn);
  EXPECT_EQ(After("report", "Completed"), "");
  EXPECT_EQ(State()["phase"].string(), "Succeed");
  EXPECT_THAT(flow["status"]["completedJobs"].items(), SizeIs(4));
  for (const auto& [step, job] : jobs) EXPECT_EQ(job.presence, Sighting::Presence::kNone) << step;
}

TEST_F(Diamond, StartsNothingMoreOnceAStepHasFailed) {
  Look();
  After("fetch", "Completed");
  EXPECT_EQ(After("probe", "Aborted") + After("train", "Completed"), "");
  EXPECT_EQ(State()["phase"].string(), "Failed");
  EXPECT_EQ(State()["message"].string(), "job nightly-probe ended as Aborted");
}

TEST_F(Diamond, WaitsForATemplateOrANameAndSaysWhich) {
  missing = "fetch";
  EXPECT_EQ(Look(), "");
  EXPECT_THAT(State()["message"].string(), HasSubstr("JobTemplate \"fetch\" does not exist"));
  missing = "";
  jobs["fetch"].presence = Sighting::Presence::kAnothers;
  EXPECT_EQ(After("fetch", "Completed"), "");
  EXPECT_THAT(State()["message"].string(), HasSubstr("another job is named \"nightly-fetch\""));
  jobs.clear();
  EXPECT_EQ(Look(), "fetch");
}

TEST_F(Diamond, APatchIsMergedByTheNamesOfTasksAndContainers) {
  flow = Edited(flow, {{"spec.flows.0.patch.jobSpec",
                        "{queue: q, tasks: [{name: main, replicas: 3, template: {spec: "
                        "{containers: [{name: main, image: new}]}}}]}"}});
  Look();
  const Json want = Edited(Example("flow")["items"].items()[0]["spec"],
                           {{"queue", "q"},
                            {"tasks.0.replicas", "3"},
                            {"tasks.0.template.spec.containers.0.image", "new"}});
  EXPECT_EQ(made.at("fetch")["spec"], want);
}

TEST_F(Diamond, ACycleOrAnUnknownTargetIsRefusedByName) {
  const auto with = [&](const char* targets) {
    return Verdict(DecodeManifest(Edited(flow, {{"spec.flows.0.dependsOn", targets}}), "ml"));
  };
  EXPECT_THAT(with("targets: [report]"), HasSubstr("cycle: fetch -> report -> train -> fetch"));
  EXPECT_THAT(with("targets: [lint]"), HasSubstr("no step \"lint\""));
  EXPECT_THAT(with("probe: {httpGetList: []}"), HasSubstr("dependsOn.probe"));
}

}  // namespace
}  // namespace berth::hub
