// JobSets as plain Jobs: from the manifest, through the record, to each step and status.

#include <format>

#include "common/jobs/job_set.h"
#include "common/json/path.h"
#include "worker-agent/plain_job_set.h"
#include "worker-agent/reconciler.h"
#include "worker-agent/test_group.h"

namespace berth::agent {
namespace {

std::string Part(const char* name, int replicas, const char* more = "") {
  return std::format(
      "{{name: {}, replicas: {}, template: {{spec: {{completions: 1, template: {{spec: "
      "{{containers: [{{}}]}}}}}}}}, {}}}",
      name, replicas, more);
}

class Cluster : public TestGroup {
 public:
  explicit Cluster(const std::string& policies, const char* on_workers = "")
      : TestGroup("jobset.x-k8s.io/v1alpha2", "JobSet",
                  std::format("spec: {{replicatedJobs: [{}, {}], {}}}", Part("lead", 1),
                              Part("work", 2, on_workers), policies)) {}
};

constexpr const char* kAll = "s-lead-0 s-work-0 s-work-1";

TEST(PlainJobSet, GivesEachJobAndPodTheIdentityThatJobSetWould) {
  const Cluster cluster("coordinator: {replicatedJob: lead}, network: {subdomain: net}",
                        "groupName: g");
  const Json& job = cluster.jobs.at("s-work-1");
  const Labels want{{"coordinator", "s-lead-0-0.net"},
                    {"global-replicas", "3"},
                    {"group-name", "g"},
                    {"group-replicas", "2"},
                    {"job-global-index", "2"},
                    {"job-group-index", "1"},
                    {"job-index", "1"},
                    // printf ml/s-work-1 | sha1sum
                    {"job-key", "39801aae3ea20b399d12f5d0b139004602cb0578"},
                    {"jobset-name", "s"},
                    {"jobset-uid", "record"},
                    {"replicatedjob-name", "work"},
                    {"replicatedjob-replicas", "2"},
                    {"restart-attempt", "0"}};
  for (const Json* holder : {&job, &job["spec"]["template"]}) {
    for (const auto& [key, value] : want) {
      EXPECT_EQ((*holder)["metadata"]["labels"]["jobset.sigs.k8s.io/" + key].string(), value)
          << key;
      EXPECT_EQ((*holder)["metadata"]["annotations"]["jobset.sigs.k8s.io/" + key].string(), value)
          << key;
    }
  }
  EXPECT_EQ(job["spec"]["completionMode"].string(), "Indexed");
  EXPECT_EQ(job["spec"]["template"]["spec"]["subdomain"].string(), "net");
  EXPECT_EQ(job["spec"]["template"]["metadata"]["labels"][kPodSetLabel].string(), "1");
  const Cluster nameless("network: {enableDNSHostnames: false}");
  EXPECT_TRUE(kJobSetDialect.service_for(ReadRecord(nameless.record).value().job, nameless.record)
                  .is_null());
}

TEST(PlainJobSet, StartsAPartOnlyOnceWhatItNeedsHolds) {
  const struct {
    const char* policy;
    const char* depends;
    bool ready_is_enough;
  } cases[] = {{"startupPolicy: {startupPolicyOrder: InOrder}", "", true},
               {"", "dependsOn: [{name: lead, status: Ready}]", true},
               {"", "dependsOn: [{name: lead, status: Complete}]", false}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.depends);
    Cluster cluster(c.policy, c.depends);
    cluster.Set("s-lead-0", "{active: 1}");
    EXPECT_EQ(cluster.Names(), "s-lead-0");
    EXPECT_FALSE(cluster.Shown().pods.ready);
    cluster.Ready("s-lead-0");
    EXPECT_EQ(cluster.Names(), c.ready_is_enough ? kAll : "s-lead-0");
    EXPECT_EQ(cluster.Shown().pods.ready, !c.ready_is_enough);
    cluster.Succeed("s-lead-0");
    EXPECT_EQ(cluster.Names(), kAll);
    EXPECT_FALSE(cluster.Shown().pods.ready);
  }
}

TEST(PlainJobSet, SucceedsByItsPolicyAndThenStopsWhatStillRuns) {
  const std::pair<const char*, size_t> cases[] = {
      {"", 3},
      {"successPolicy: {operator: Any}", 1},
      {"successPolicy: {operator: Any, targetReplicatedJobs: [work]}", 1},
      {"successPolicy: {operator: Any, targetReplicatedJobs: [lead]}", 3},
      {"successPolicy: {operator: All, targetReplicatedJobs: [work]}", 2}};
  for (const auto& [policy, needed] : cases) {
    Cluster cluster(policy);
    const char* const order[] = {"s-work-0", "s-work-1", "s-lead-0"};
    for (size_t i = 0; i < needed; ++i) {
      EXPECT_EQ(cluster.Shown().outcome, Outcome::kNone) << policy;
      cluster.Succeed(order[i]);
    }
    cluster.Collect();
    EXPECT_EQ(cluster.Shown().outcome, Outcome::kSucceeded) << policy;
    EXPECT_EQ(cluster.jobs.size(), needed) << policy;
  }
}

TEST(PlainJobSet, TakesTheFirstRuleThatCoversAFailure) {
  const char* const rules = R"(failurePolicy: {maxRestarts: 1, rules: [
      {action: FailJobSet, targetReplicatedJobs: [lead]},
      {name: evicted, action: RestartJobSetAndIgnoreMaxRestarts, onJobFailureReasons: [PodFailurePolicy],
       onJobFailureMessagePatterns: ['code 14[0-9]']}]})";
  const struct {
    const char* policy;
    const char* job;
    const char* message;
    int restarts;  // Of 3 failures.
    const char* reason;
  } cases[] = {{"", "s-work-0", "", 0, "FailedJobs"},
               {"failurePolicy: {}", "s-work-0", "", 0, "ReachedMaxRestarts"},
               {rules, "s-lead-0", "code 143", 0, "FailJobSetFailurePolicyAction"},
               {rules, "s-work-1", "exit code 143 matched", 3, ""},
               {rules, "s-work-1", "exit code 1 matched", 1, "ReachedMaxRestarts"}};
  for (const auto& c : cases) {
    SCOPED_TRACE(std::string(c.policy) + c.message);
    Cluster cluster(c.policy);
    for (int i = 0; i < 3 && cluster.Shown().outcome == Outcome::kNone; ++i) {
      cluster.Fail(c.job, "PodFailurePolicy", c.message);
      cluster.Collect();
    }
    EXPECT_EQ(cluster.Status()["restarts"].integer(), c.restarts);
    EXPECT_EQ(FindCondition(cluster.Status(), "Failed")["reason"].string(), c.reason);
  }
}

TEST(PlainJobSet, RestartsOnceForAllThatFailAndOnlyAfterTheLastJobIsGone) {
  Cluster cluster("failurePolicy: {maxRestarts: 1}");
  cluster.Succeed("s-lead-0");
  EXPECT_THAT(cluster.Shown().pods.left, IsEmpty());
  cluster.Fail("s-work-0");
  cluster.Fail("s-work-1");
  cluster.Collect("s-lead-0");
  cluster.Collect("s-work-0");
  EXPECT_EQ(cluster.Names(), "");
  EXPECT_TRUE(IsTrue(cluster.Status(), "RestartingJobSet"));
  EXPECT_THAT(cluster.Shown().pods.left, IsEmpty());
  cluster.Collect();
  EXPECT_EQ(cluster.Names(), kAll);
  EXPECT_EQ(cluster.Status()["restarts"].integer(), 1);
  cluster.Succeed("s-work-1");
  EXPECT_THAT(cluster.Shown().pods.left, ElementsAre(1, 1));
}

TEST(PlainJobSet, AJobThatHasSucceededIsMadeAgainOnlyByARestart) {
  Cluster cluster("failurePolicy: {maxRestarts: 1}");
  cluster.Succeed("s-work-1");
  cluster.jobs.erase("s-work-1");
  cluster.Settle();
  EXPECT_EQ(cluster.Names(), "s-lead-0 s-work-0");
  EXPECT_EQ(cluster.Status()["replicatedJobsStatus"].items().at(1)["succeeded"].integer(), 1);
  cluster.Fail("s-lead-0");
  cluster.Collect();
  EXPECT_EQ(cluster.Names(), kAll);
}

TEST(PlainJobSet, ItsSealCoversAllButItsState) {
  Cluster cluster("");
  cluster.Succeed("s-lead-0");
  EXPECT_TRUE(IsSealed(cluster.record, "key"));
  EXPECT_FALSE(IsSealed(cluster.record, "other"));
  for (const JsonPath& path : {JsonPath("data.manifest"), JsonPath("metadata.name"),
                               JsonPath("metadata.labels").Then("berth.dev/attempt"),
                               JsonPath("metadata.annotations").Then("berth.dev/receipt")}) {
    Json altered = cluster.record;
    path.At(altered) = "2";
    EXPECT_FALSE(IsSealed(altered, "key")) << path.Text();
  }
}

TEST(JobSet, IsNotReadyOnceAPartIsDueAndGivesNothingBackIfAJobHasATtl) {
  Json job_set = Must(ParseDocument(
      std::format("spec: {{replicatedJobs: [{}, {}, {}]}}", Part("server", 1), Part("setup", 1),
                  Part("train", 1, "dependsOn: [{name: setup, status: Complete}]"))));
  const auto tally = [&](const char* setup) {
    return TallyPodsOfJobSet(
        OutlineOfJobSet(job_set),
        Must(ParseDocument(std::format(
            "replicatedJobsStatus: [{{name: server, ready: 1}}, {{name: setup, {}: 1}}]", setup))));
  };
  EXPECT_TRUE(tally("ready").ready);
  EXPECT_FALSE(tally("succeeded").ready);
  EXPECT_THAT(tally("succeeded").left, ElementsAre(1, 0, 1));
  JsonPath("spec.replicatedJobs.1.template.spec.ttlSecondsAfterFinished").At(job_set) = 5;
  EXPECT_THAT(tally("succeeded").left, IsEmpty());
}

TEST(JobSet, AFollowerThatWaitsForItsLeaderIsNotRefused) {
  const Json event = Json::Object(
      {{"message",
        R"(Error creating: admission webhook "vpod.kb.io" denied the request: follower pod node selector not set)"}});
  EXPECT_FALSE(ReadPodTrouble(event, /*fresh=*/true).lasting);
}

TEST(PlainJobSet, NewsDoesNotHurryADoubtfulRefusal) {
  Cluster cluster("");
  cluster.jobs.clear();
  const RemoteJob job = cluster.Shown();
  Reconciler reconciler(1);
  reconciler.Observe(job);
  ASSERT_THAT(reconciler.TakeOperations(Instant()), SizeIs(1));
  reconciler.Complete(Instant(), job.id, {OperationResult::Verdict::kRefusedForNow, "no right"});
  reconciler.Observe(job);
  EXPECT_THAT(reconciler.TakeOperations(Instant()), IsEmpty());
  EXPECT_THAT(reconciler.TakeOperations(Instant(1s)), SizeIs(1));
}

TEST(PlainJobSet, DoesNothingUntilItHasSeenEveryJobNorForARecordThatIsSpoilt) {
  Cluster cluster("");
  GroupTracker tracker(East());
  tracker.ObserveRecord(cluster.record, false);
  EXPECT_EQ(tracker.TakeChanged().at(0).advance, nullptr);
  tracker.EndJobList();
  EXPECT_NE(tracker.TakeChanged().at(0).advance, nullptr);
  cluster.record.At("data").At("manifest") = "{";
  EXPECT_TRUE(cluster.Shown().deleting);
}

TEST(PlainJobSet, AStepIsTakenAgainIfNewsCameWhileItRan) {
  Cluster cluster("");
  cluster.jobs.clear();
  const RemoteJob job = cluster.Shown();
  Reconciler reconciler(1);
  reconciler.Observe(job);
  for (const bool news : {true, false}) {
    ASSERT_EQ(reconciler.TakeOperations(Instant()).at(0).kind, Operation::Kind::kAdvance);
    if (news) reconciler.Observe(job);
    reconciler.Complete(Instant(), job.id, {});
  }
  EXPECT_THAT(reconciler.TakeOperations(Instant(1h)), IsEmpty());
}

}  // namespace
}  // namespace berth::agent
