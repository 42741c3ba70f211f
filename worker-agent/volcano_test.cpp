// Volcano's jobs as plain Jobs.

#include <format>

#include "worker-agent/test_group.h"

namespace berth::agent {
namespace {

std::string Task(const char* name, int replicas, const char* more = "",
                 const char* restart = "Never") {
  return std::format(
      "{{name: {}, replicas: {}, template: {{spec: {{restartPolicy: {}, containers: [{{}}]}}}}, "
      "{}}}",
      name, replicas, restart, more);
}

class Volcano : public TestGroup {
 public:
  explicit Volcano(const std::string& spec,
                   const std::vector<std::string>& tasks = {Task("lead", 1), Task("work", 2)},
                   const char* annotations = "")
      : TestGroup("batch.volcano.sh/v1alpha1", "Job",
                  std::format("{{metadata: {{annotations: {{{}}}}}, spec: {{tasks: [{}], {}}}}}",
                              annotations, Join(tasks, ", "), spec)) {}

  std::string Phase() const { return Status()["state"]["phase"].string(); }
  const Json& Pod(const std::string& name) const {
    return jobs.at(name)["spec"]["template"]["spec"];
  }
  Labels Env(const std::string& name) const {
    Labels values;
    for (const Json& one : Pod(name)["containers"].items().at(0)["env"].items())
      values[one["name"].string()] = one["value"].string();
    return values;
  }
  Json Fixture(const char* kind) const {
    const auto found = std::ranges::find_if(
        fixtures, [&](const Json& one) { return one["kind"].string() == kind; });
    return found == fixtures.end() ? Json() : *found;
  }
};

constexpr const char* kAllTasks = "s-lead-0 s-work-0 s-work-1";

TEST(VolcanoJob, RunsOnceMinAvailablePodsDoAndCountsThem) {
  Volcano job("minAvailable: 2");
  job.Ready("s-work-1");
  EXPECT_EQ(job.Phase(), "Pending");
  EXPECT_FALSE(job.Shown().pods.ready);
  job.Succeed("s-lead-0");
  EXPECT_TRUE(job.Shown().pods.ready);
  Json status = job.Status();
  status.At("state").Erase("lastTransitionTime");
  EXPECT_EQ(status,
            Must(ParseDocument("{state: {phase: Running}, minAvailable: 2, pending: 1, running: 1, "
                               "succeeded: 1, taskStatusCount: {lead: {phase: {Succeeded: 1}}, "
                               "work: {phase: {Pending: 1, Running: 1}}}}")));
}

TEST(VolcanoJob, WithNoPolicyIsJudgedOnceEveryPodHasEnded) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"", "", "Failed"},
      {"minAvailable: 2", "", "Completed"},
      {"", "minAvailable: 1", "Completed"},
      {"minSuccess: 3", "minAvailable: 1", "Failed"}};
  for (const auto& [spec, on_workers, phase] : cases) {
    Volcano job(spec, {Task("lead", 1), Task("work", 2, on_workers)});
    job.Exit("s-work-0", 1);
    job.Succeed("s-work-1");
    EXPECT_EQ(job.Shown().outcome, Outcome::kNone) << spec;
    EXPECT_THAT(job.Shown().pods.left, ElementsAre(1, 0));
    job.Succeed("s-lead-0");
    EXPECT_EQ(job.Phase(), phase) << spec << on_workers;
    EXPECT_EQ(job.jobs_made, 3);
  }
}

TEST(VolcanoJob, EndsAtMinSuccessAndStaysEndedAsItsPodsGo) {
  Volcano job("minSuccess: 1");
  job.Succeed("s-work-1");
  EXPECT_EQ(job.Phase(), "Completing");
  job.jobs.clear();
  job.Settle();
  EXPECT_EQ(job.Phase(), "Completed");
  EXPECT_EQ(job.Status()["succeeded"].integer(), 1);
  EXPECT_EQ(job.jobs_made, 3);
}

TEST(VolcanoJob, DoesWhatThePolicyForAFailureSays) {
  const struct {
    const char* policy;
    int code;  // 0 for an eviction.
    const char* phase;
    int made_again;
  } cases[] = {{"event: PodFailed, action: RestartJob", 1, "Pending", 3},
               {"event: PodFailed, action: RestartTask", 1, "Pending", 2},
               {"event: PodFailed, action: RestartPod", 1, "Pending", 1},
               {"event: PodFailed, action: AbortJob", 1, "Aborted", 0},
               {"event: '*', action: TerminateJob", 0, "Terminated", 0},
               {"exitCode: 3, action: CompleteJob", 3, "Completed", 0},
               {"exitCode: 3, action: TerminateJob", 33, "Pending", 0},
               {"events: [PodEvicted], action: RestartJob", 0, "Pending", 3},
               {"event: PodEvicted, action: RestartJob", 1, "Pending", 0},
               {"event: PodFailed, action: TerminateJob", 0, "Pending", 1}};
  for (const auto& c : cases) {
    SCOPED_TRACE(std::format("{}, {}", c.policy, c.code));
    Volcano job(std::format("policies: [{{{}}}]", c.policy));
    c.code != 0 ? job.Exit("s-work-0", c.code) : job.Fail("s-work-0");
    EXPECT_EQ(job.jobs_made, 3);
    job.Collect();
    EXPECT_EQ(job.Phase(), c.phase);
    EXPECT_EQ(job.jobs_made - 3, c.made_again);
  }
}

TEST(VolcanoJob, ATasksPolicyOutranksTheJobs) {
  Volcano job(
      "policies: [{event: PodFailed, action: AbortJob}]",
      {Task("lead", 1), Task("work", 2, "policies: [{event: PodFailed, action: RestartPod}]")});
  job.Exit("s-work-0", 1);
  job.Collect();
  EXPECT_EQ(job.Names(), kAllTasks);
  job.Exit("s-lead-0", 1);
  EXPECT_EQ(job.Phase(), "Aborting");
}

TEST(VolcanoJob, FailsAtMaxRetryAndKeepsItsQuotaUntilTheLastTry) {
  Volcano job("maxRetry: 2, policies: [{event: PodFailed, action: RestartJob}]");
  job.Succeed("s-lead-0");
  EXPECT_THAT(job.Shown().pods.left, IsEmpty());
  job.Exit("s-work-0", 1);
  EXPECT_EQ(job.Phase(), "Restarting");
  job.Collect();
  job.Succeed("s-lead-0");
  EXPECT_THAT(job.Shown().pods.left, ElementsAre(0, 2));
  job.Exit("s-work-0", 1);
  EXPECT_EQ(job.Phase(), "Failed");
  EXPECT_EQ(job.Status()["retryCount"].integer(), 2);
}

TEST(VolcanoJob, TellsALostPodFromContainersThatKeepFailing) {
  Volcano job("policies: [{event: TaskFailed, action: TerminateJob}]",
              {Task("work", 1, "maxRetry: 5", "OnFailure")});
  EXPECT_EQ(job.jobs.at("s-work-0")["spec"]["backoffLimit"].integer(), 5);
  job.Set("s-work-0", "{failed: 1}");
  job.Collect();
  EXPECT_EQ(job.jobs_made, 2);
  job.Fail("s-work-0");
  EXPECT_EQ(job.Phase(), "Terminated");
}

TEST(VolcanoJob, APodThatRestartsItsContainersIsNotMadeAgainOnceItHasFailed) {
  Volcano job("", {Task("work", 1, "", "OnFailure")});
  job.Exit("s-work-0", 137, /*job_goes_on=*/true);
  job.Collect();
  EXPECT_EQ(job.Phase(), "Failed");
  EXPECT_EQ(job.jobs_made, 1);
  EXPECT_EQ(job.Names(), "");
}

TEST(VolcanoJob, KeepsTheQuotaOfATaskThatRunsAgainOnceItHasCompleted) {
  Volcano job("policies: [{event: '*', action: RestartPod}]");
  job.Succeed("s-work-0");
  EXPECT_THAT(job.Shown().pods.left, IsEmpty());
}

TEST(VolcanoJob, StartsATaskAfterAnyOrAllThatItDependsOn) {
  for (const bool any : {true, false}) {
    Volcano job("", {Task("a", 1), Task("b", 2),
                     Task("c", 1,
                          any ? "dependsOn: {name: [a, b], iteration: any}"
                              : "dependsOn: {name: [a, b], iteration: all}")});
    job.Ready("s-b-0");
    EXPECT_FALSE(job.jobs.contains("s-c-0"));
    job.Ready("s-b-1");
    EXPECT_EQ(job.jobs.contains("s-c-0"), any);
    job.Succeed("s-a-0");
    EXPECT_TRUE(job.jobs.contains("s-c-0"));
  }
}

TEST(VolcanoJob, NeverHasMorePodsThanItHasQuotaFor) {
  Volcano job("minAvailable: 1", {Task("work", 3)}, "berth.dev/pods-at-once: '2'");
  EXPECT_EQ(job.Names(), "s-work-0 s-work-1");
  job.Succeed("s-work-1");
  EXPECT_EQ(job.jobs_made, 3);
  EXPECT_THAT(job.Shown().pods.left, IsEmpty());
  job.Succeed("s-work-0");
  EXPECT_THAT(job.Shown().pods.left, ElementsAre(1));
}

TEST(VolcanoPlugins, TellEachPodItsPlaceAndItsPeers) {
  const Volcano torch("plugins: {env: [], pytorch: [--master=lead, --worker, work]}");
  const Labels want{
      {"MASTER_ADDR", "s-lead-0.s"}, {"MASTER_PORT", "23456"}, {"RANK", "2"},
      {"WORLD_SIZE", "3"},           {"VC_TASK_INDEX", "1"},   {"VK_TASK_INDEX", "1"}};
  EXPECT_THAT(torch.Env("s-work-1"), ::testing::IsSupersetOf(want));
  EXPECT_EQ(torch.Env("s-lead-0").at("RANK"), "0");
  EXPECT_EQ(torch.Pod("s-work-1")["hostname"].string(), "s-work-1");
  EXPECT_EQ(torch.Pod("s-work-1")["subdomain"].string(), "s");
  const Json hosts = torch.Fixture("ConfigMap")["data"];
  EXPECT_EQ(hosts["work.host"].string(), "s-work-0.s\ns-work-1.s");
  EXPECT_EQ(hosts["VC_WORK_HOSTS"].string(), "s-work-0.s,s-work-1.s");
  EXPECT_EQ(hosts["VC_WORK_NUM"].string(), "2");
  EXPECT_FALSE(torch.Fixture("NetworkPolicy").is_null());
  EXPECT_TRUE(
      Volcano("plugins: {svc: [--disable-network-policy]}").Fixture("NetworkPolicy").is_null());

  const Volcano flow("plugins: {tensorflow: [--chief=lead, --worker=work]}");
  EXPECT_EQ(Must(Json::Parse(flow.Env("s-work-1").at("TF_CONFIG"))),
            Must(ParseDocument("{cluster: {chief: ['s-lead-0.s:2222'], worker: ['s-work-0.s:2222', "
                               "'s-work-1.s:2222']}, task: {type: worker, index: 1}}")));
}

TEST(VolcanoPlugins, AKeyAndAClaimAreMadeOnceAndOutlastARestart) {
  Volcano job(
      "plugins: {ssh: []}, policies: [{event: PodFailed, action: RestartJob}], "
      "volumes: [{mountPath: /in, volumeClaimName: corpus}, {mountPath: /out, volumeClaim: "
      "{accessModes: [ReadWriteMany]}}]");
  job.Exit("s-lead-0", 1);
  job.Collect();
  EXPECT_THAT(job.fixtures, SizeIs(2));
  const Json::Items& volumes = job.Pod("s-lead-0")["volumes"].items();
  EXPECT_EQ(volumes.at(0)["persistentVolumeClaim"]["claimName"].string(), "corpus");
  EXPECT_EQ(volumes.at(1)["persistentVolumeClaim"]["claimName"],
            job.Fixture("PersistentVolumeClaim")["metadata"]["name"]);
  EXPECT_EQ(volumes.at(2)["secret"]["secretName"], job.Fixture("Secret")["metadata"]["name"]);
}

}  // namespace
}  // namespace berth::agent
