#include "worker-agent/remote_job.h"

#include "common/jobs/job_object.h"
#include "common/json/yaml.h"
#include "common/testing/results.h"
#include "worker-agent/cluster_api.h"

namespace berth::agent {
namespace {

Owner East() { return {"hub-1", "east"}; }

Order RunTrain() {
  return {
      .id = {"uid", 2},
      .object = {"batch/v1", "Job", "ml", "train"},
      .manifest =
          R"({"apiVersion":"batch/v1","kind":"Job","metadata":{"namespace":"ml","name":"train"},"spec":{}})",
      .receipt = "signed"};
}

TEST(RemoteJob, MarksTheJobAndItsPodsAndKnowsThemAgain) {
  const Json job = Must(MarkedManifest(East(), RunTrain()));
  const Labels marks{{"berth.dev/hub", "hub-1"},
                     {"berth.dev/worker", "east"},
                     {"berth.dev/job-uid", "uid"},
                     {"berth.dev/door", "direct"},
                     {"berth.dev/attempt", "2"}};
  EXPECT_EQ(job["metadata"]["labels"].strings(), marks);
  EXPECT_EQ(job["spec"]["template"]["metadata"]["labels"].strings(), marks);
  const RemoteJob read = ReadRemote(East(), "Job", job).value();
  EXPECT_EQ(read.id, RunTrain().id);
  EXPECT_EQ(read.receipt, "signed");
}

TEST(RemoteJob, DoesNotClaimAnothersJobOrAUsersCopy) {
  Json job = Must(MarkedManifest(East(), RunTrain()));
  EXPECT_FALSE(ReadRemote({"hub-2", "east"}, "Job", job));
  EXPECT_FALSE(ReadRemote({"hub-1", "west"}, "Job", job));
  job.At("metadata").At("name") = "train-copy";
  EXPECT_FALSE(ReadRemote(East(), "Job", job));
}

TEST(RemoteJob, MakesOnlyWhatItsOrderNamesAndItsAllowListHas) {
  Order order = RunTrain();
  order.object.ns = "default";
  EXPECT_THAT(Verdict(MarkedManifest(East(), order)),
              HasSubstr("not of the object that the order names"));
  order.object = {"rbac.authorization.k8s.io/v1", "RoleBinding", "ml", "train"};
  EXPECT_THAT(Verdict(MarkedManifest(East(), order)), HasSubstr("the kinds of job that it knows"));
}

TEST(RemoteJob, DoesNotTakeAFailureCausedByDeletionAsAnOutcome) {
  Json job = Must(MarkedManifest(East(), RunTrain()));
  job.At("status") = Must(ParseDocument(
      R"(conditions: [{type: Failed, status: "True", lastTransitionTime: "2026-01-01T10:00:05Z"}])"));
  job.At("metadata").At("deletionTimestamp") = "2026-01-01T10:00:09Z";
  EXPECT_EQ(ReadRemote(East(), "Job", job).value().outcome, Outcome::kFailed);
  job.At("metadata").At("deletionTimestamp") = "2026-01-01T10:00:01Z";
  EXPECT_EQ(ReadRemote(East(), "Job", job).value().outcome, Outcome::kNone);
}

TEST(RemoteJob, TalliesThePodsThatAreReadyAndThoseThatAreLeft) {
  const char* const plain = R"({"parallelism": 3, "completions": 5})";
  const char* const indexed =
      R"({"parallelism": 3, "completions": 5, "completionMode": "Indexed"})";
  const std::tuple<const char*, const char*, PodTally> cases[] = {
      {"{}", "{}", {false}},
      {"{}", R"({"ready": 1})", {true}},
      {"{}", R"({"succeeded": 1})", {true}},
      {plain, R"({"ready": 2})", {false}},
      {plain, R"({"ready": 2, "uncountedTerminatedPods": {"succeeded": ["a"]}})", {true}},
      {plain, R"({"ready": 3, "succeeded": 2, "failed": 9})", {true}},
      {plain, R"({"ready": 2, "succeeded": 3})", {true, {2}}},
      {R"({"parallelism": 3})", R"({"ready": 2, "succeeded": 1})", {true, {2}}},
      {indexed, R"({"ready": 1, "completedIndexes": "0,2-3", "failedIndexes": "1"})", {true, {1}}},
      {indexed, R"({"ready": 3, "completedIndexes": "4-9"})", {true}},
  };
  for (const auto& [spec, status, tally] : cases) {
    const Json job =
        Json::Object({{"spec", Must(Json::Parse(spec))}, {"status", Must(Json::Parse(status))}});
    EXPECT_EQ(TallyPodsOfJob(job), tally) << spec << status;
  }
}

TEST(RemoteJob, GivesAMissingRightTimeToComeBack) {
  const Json said = Json::Object(
      {{"message", R"(jobs.batch is forbidden: User "a" cannot create resource "jobs")"}});
  EXPECT_EQ(VerdictOnFailure(ApiResponse{403, said}).verdict,
            OperationResult::Verdict::kRefusedForNow);
}

TEST(RemoteJob, TellsLastingRefusalsFromPassingOnes) {
  const struct {
    int status;
    const char* message;
    bool lasting;
  } cases[] = {
      {403, R"(pods "a" is forbidden: violates PodSecurity "baseline:latest": privileged)", true},
      {403, R"(pods "a" is forbidden: no PriorityClass with name high was found)", true},
      {403,
       R"(pods "a" is forbidden: error looking up service account: serviceaccount "ml" not found)",
       true},
      {403, R"(pods "a" is forbidden: failed quota: team: must specify limits.cpu)", true},
      {422, R"(Pod "a" is invalid: spec.hostname: Invalid value)", true},
      {400, R"(admission webhook "policy.test" denied the request: no latest tags)", true},
      {403,
       "is forbidden: exceeded quota: q, requested: cpu=4,pods=1, used: cpu=1,pods=9, limited: "
       "cpu=4,pods=9",
       false},
      {403,
       "is forbidden: exceeded quota: q, requested: cpu=1,memory=2Gi, used: memory=0, limited: "
       "memory=2G",
       true},
      {403,
       R"(pods "a" is forbidden: error looking up service account: serviceaccount "default" not found)",
       false},
      {403,
       R"("a" is forbidden: unable to create new content in namespace ml because it is being terminated)",
       false},
      {500, R"(Internal error occurred: failed calling webhook "policy.test": permission denied)",
       false},
      {401, "Unauthorized", false},
  };
  for (const auto& c : cases) {
    const Json said = Json::Object({{"message", c.message}});
    EXPECT_EQ(ReadPodTrouble(said, true).lasting, c.lasting) << c.message;
    EXPECT_EQ(
        VerdictOnFailure(ApiResponse{c.status, said}).verdict == OperationResult::Verdict::kRefused,
        c.lasting)
        << c.message;
  }
}

}  // namespace
}  // namespace berth::agent
