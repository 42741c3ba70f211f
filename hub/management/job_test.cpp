// What the hub reads from, and writes on, a Job and its Workload.

#include <format>

#include "common/base/text.h"
#include "common/json/yaml.h"
#include "common/testing/results.h"
#include "hub/fleet/receipts.h"
#include "hub/management/job_mirror.h"
#include "hub/management/job_record.h"
#include "hub/management/job_review.h"
#include "hub/management/job_workload.h"
#include "hub/management/pod_defaults.h"
#include "hub/management/workload_status.h"
#include "worker-agent/remote_job.h"

namespace berth::hub {
namespace {

constexpr Instant kNow(1000s);

Json Yaml(std::string_view text) { return Must(ParseDocument(text)); }

HubIdentity Hub() { return {.id = "hub", .receipt_key = "key"}; }

Json Waiting() {
  return Yaml(
      R"({apiVersion: batch/v1, kind: Job, spec: {suspend: true, parallelism: 1, template: {spec: {nodeSelector: {os: linux}}}},
      metadata: {name: train, namespace: ml, uid: u, resourceVersion: "7", labels: {kueue.x-k8s.io/queue-name: main}}})");
}

Json Merged(Json object, const Json& patch) {
  if (!patch.is_object()) return patch;
  for (const auto& [key, value] : patch.members()) {
    value.is_null() ? object.Erase(key)
                    : static_cast<void>(object.At(key) = Merged(object[key], value));
  }
  return object;
}

Json Patched(const Json& job, const ApiRequest& patch) {
  return Merged(job, Must(Json::Parse(patch.body)));
}

Attempt AnAttempt(const std::string& worker = "") {
  const PodSetAssignment pods{"main", 1, {{"os", "linux"}, {"pool", "spot"}}, {{"spot", true}}};
  return {.number = 2,
          .worker = worker,
          .admission = std::make_shared<const Admission>(Admission{"team", "ml", "main", {pods}})};
}

Json Started(const std::string& worker = "") {
  return Patched(Waiting(), JobPatcher(Waiting(), Hub()).Start(AnAttempt(worker)));
}

std::string Review(const Json& before, const Json& after) {
  return Verdict(ReviewChangedJob(before, after, {}, false, Hub()));
}

TEST(JobRecord, IsReadBackOnlyFromTheJobThatItWasWrittenOn) {
  EXPECT_TRUE(JobRecord::Of(Started("east"), Hub()).Shows(AnAttempt("east")));
  for (const char* change :
       {"metadata: {uid: copy}", "metadata: {annotations: {berth.dev/worker: west}}",
        "metadata: {annotations: {berth.dev/attempt: '3'}}"}) {
    EXPECT_EQ(JobRecord::Of(Merged(Started("east"), Yaml(change)), Hub()).admission, nullptr)
        << change;
  }
  EXPECT_EQ(
      JobRecord::Of(
          Merged(Waiting(), Yaml("metadata: {annotations: {berth.dev/attempt: '2147483647'}}")),
          Hub())
          .attempt,
      0);
}

TEST(JobRecord, ClearingTakesOffJustWhatWasInjected) {
  const Json started = Started();
  EXPECT_EQ(
      started["spec"]["template"]["spec"].Dump(),
      R"({"nodeSelector":{"os":"linux","pool":"spot"},"tolerations":[{"key":"spot","operator":"Exists"}]})");
  const Json cleared = Patched(started, JobPatcher(started, Hub()).Clear());
  EXPECT_EQ(cleared["spec"].Dump(), Waiting()["spec"].Dump());
  EXPECT_EQ(JobRecord::Of(cleared, Hub()).attempt, 2);
  EXPECT_EQ(Started("east")["spec"]["template"].Dump(), Waiting()["spec"]["template"].Dump());
}

TEST(JobRecord, ClearingUndoesAPinningAndKeepsTheJobsOwnAffinity) {
  const Admission pinned{.pod_sets = {{.name = "main", .levels = {"rack"}, .domains = {{"r7"}}}}};
  const Attempt attempt{.number = 1, .admission = std::make_shared<const Admission>(pinned)};
  for (const char* own : {"{}", "spec: {template: {spec: {affinity: {podAffinity: {a: b}}}}}"}) {
    const Json job = Merged(Merged(Waiting(), Yaml(own)),
                            Yaml("spec: {template: {metadata: {labels: {a: b}}}}"));
    const Json started = Patched(job, JobPatcher(job, Hub()).Start(attempt));
    EXPECT_THAT(started["spec"]["template"]["spec"]["affinity"].Dump(), HasSubstr("r7"));
    EXPECT_EQ(Patched(started, JobPatcher(started, Hub()).Clear())["spec"].Dump(),
              job["spec"].Dump());
  }
}

TEST(JobRecord, ShrinksCompletionsTooOnlyWhileNoIndexIsDone) {
  const Json wide = Merged(Waiting(), Yaml(R"({spec: {parallelism: 10, completions: 10},
      metadata: {annotations: {kueue.x-k8s.io/job-completions-equal-parallelism: 'true'}}})"));
  Attempt attempt = AnAttempt();
  attempt.admission = std::make_shared<const Admission>(
      Admission{"team", "ml", "main", {{.name = "main", .count = 3, .shrunk = true}}});
  for (const int succeeded : {0, 6}) {
    const Json job = Merged(wide, Yaml(std::format("status: {{succeeded: {}}}", succeeded)));
    const Json started = Patched(job, JobPatcher(job, Hub()).Start(attempt));
    EXPECT_EQ(started["spec"]["parallelism"].integer(), 3);
    EXPECT_EQ(started["spec"]["completions"].integer(), succeeded == 0 ? 3 : 10);
    EXPECT_EQ(Patched(started, JobPatcher(started, Hub()).Clear())["spec"], wide["spec"]);
  }
}

TEST(JobReview, TheHubsSealIsGoodForOneVersionOnly) {
  EXPECT_EQ(Review(Waiting(), Started()), "ok");
  const Json later = Merged(Waiting(), Yaml("metadata: {resourceVersion: '8'}"));
  EXPECT_THAT(Review(later, Started()), HasSubstr("is set only by the hub"));
}

TEST(JobReview, NoJobCanBeDressedUpAsAnAgentsCopy) {
  const Attempt attempt = AnAttempt("east");
  const auto dressed = [&](const std::string& receipt) {
    const Order order{.id = {"u", 2},
                      .object = {"batch/v1", "Job", "ml", "train"},
                      .manifest = Waiting().Dump(),
                      .receipt = receipt};
    return Must(agent::MarkedManifest({"hub", "east"}, order));
  };
  const Json copy = dressed(
      SignReceipt("key", "east", {"u", 2}, {"batch/v1", "Job", "ml", "train"}, *attempt.admission));
  ASSERT_TRUE(MarksOfCopy(copy, Hub()));
  EXPECT_THAT(Review(Waiting(), copy), HasSubstr("the marks of another job"));
  EXPECT_FALSE(MarksOfCopy(
      dressed(Started("east")["metadata"]["annotations"][kAdmissionAnnotation].string()), Hub()));
}

TEST(JobMirror, KeepsToWhatTheApiServerAllowsWhenAJobMoves) {
  const Json job = Merged(Started("east"), Yaml("status: {failed: 2, succeeded: 3, active: 4, "
                                                "ready: 4, startTime: '2026-01-01T00:00:00Z'}"));
  const std::string remote =
      Yaml(R"({failed: 1, active: 1, ready: 5, startTime: '2026-02-02T00:00:00Z',
      completionTime: '2025-01-01T00:00:00Z', conditions: [{type: FailureTarget, status: 'True'}]})")
          .Dump();
  EXPECT_EQ(
      MirroredStatus(job, remote, {.succeeded = 1}, kNow).Dump(),
      R"({"active":1,"failed":2,"ready":1,"startTime":"2026-01-01T00:00:00Z","succeeded":3})");

  const Json done = MirroredStatus(job, remote, {.outcome = Outcome::kSucceeded}, kNow);
  EXPECT_TRUE(IsTrue(done, "SuccessCriteriaMet") && IsTrue(done, "Complete"));
  EXPECT_FALSE(IsTrue(done, "FailureTarget"));
  EXPECT_EQ(done["completionTime"].string(), "2026-01-01T00:00:00Z");
  EXPECT_TRUE(done["active"].is_null());
  EXPECT_EQ(MirroredStatus(Json::Object({{"kind", "Job"}, {"status", done}}), remote,
                           {.outcome = Outcome::kFailed}, kNow)
                .Dump(),
            done.Dump());
}

TEST(JobMirror, ShowsAnotherKindsOutcomeOnlyOnceTheHubHasIt) {
  const Json job = Yaml("{kind: PyTorchJob, spec: {runPolicy: {suspend: true}}}");
  const std::string failed = R"({"conditions":[{"status":"True","type":"Failed"}]})";
  const Json waiting = MirroredStatus(job, failed, {}, kNow);
  EXPECT_TRUE(IsTrue(waiting, "Suspended") && !IsTrue(waiting, "Failed"));
  EXPECT_EQ(MirroredStatus(Merged(job, Json::Object({{"status", waiting}})), "", {}, kNow + 1h),
            waiting);
  EXPECT_EQ(MirroredStatus(job, failed, {.outcome = Outcome::kFailed}, kNow).Dump(), failed);
  EXPECT_EQ(
      MirroredStatus(Yaml("kind: RayJob"), "", {.outcome = Outcome::kFailed, .failure = "no"}, kNow)
          .Dump(),
      R"({"jobDeploymentStatus":"Failed","message":"no"})");
}

TEST(JobRecord, PinsAJobSetByItsNodeSelectorAsItsAffinityCannotChange) {
  const Json job = Merged(Waiting(), Yaml(R"({kind: JobSet, spec: {replicatedJobs: [
      {name: a, template: {spec: {template: {spec: {containers: []}}}}}]}})"));
  const Admission pinned{
      .pod_sets = {{.levels = {"block", "rack"}, .domains = {{"b", "r1"}, {"b", "r2"}}}}};
  const Attempt attempt{.number = 1, .admission = std::make_shared<const Admission>(pinned)};
  EXPECT_EQ(JsonPath("spec.replicatedJobs.0.template.spec.template.spec")
                .In(Patched(job, JobPatcher(job, Hub()).Start(attempt)))
                .Dump(),
            R"({"containers":[],"nodeSelector":{"block":"b"}})");
}

TEST(WorkloadName, IsTheOneThatKueueGives) {
  // printf 'Job\nbatch\ntrain\nu' | sha1sum
  EXPECT_EQ(WorkloadNameOf(Waiting()), "job-train-e479b");
}

TEST(WorkloadStatus, IsUnchangedWhileNothingIsAndRestartsItsClockOnAMove) {
  Standing standing{.admission = AnAttempt().admission, .worker = "east"};
  const Json admitted = WorkloadStatusFor({}, standing, kNow);
  EXPECT_TRUE(
      MergePatchBetween(admitted, WorkloadStatusFor(admitted, standing, kNow + 1h)).is_null());

  const EvictionReason lost{"AdmissionCheck", "WorkerLost"};
  standing.worker = "west";
  standing.ran_for = 1h;
  standing.evictions = std::make_shared<const Evictions>(Evictions{lost, "lost", {{lost, 1}}});
  const Json moved = WorkloadStatusFor(admitted, standing, kNow + 1h);
  EXPECT_EQ(FindCondition(moved, "Admitted")["lastTransitionTime"].string(), FormatTime(kNow + 1h));
  EXPECT_EQ(FindCondition(moved, "Evicted")["message"].string(), "Previously: lost");
  EXPECT_EQ(NoticesBetween(admitted, moved).at(0).reason,
            "EvictedDueToAdmissionCheckDueToWorkerLost");
  EXPECT_TRUE(MergePatchBetween(moved, WorkloadStatusFor(moved, standing, kNow + 2h)).is_null());
}

TEST(WorkloadStatus, KeepsNoAnswerPastAnEvictionEvenIfItsQueueIsUnknown) {
  const Json before = Yaml("admissionChecks: [{name: budget, state: Ready}]");
  const EvictionReason reason{"Deactivated"};
  Standing standing{.checks = {{{"budget"}}}};
  EXPECT_EQ(WorkloadStatusFor(before, standing, kNow)["admissionChecks"],
            before["admissionChecks"]);
  standing.evictions = std::make_shared<const Evictions>(Evictions{reason, "", {{reason, 1}}});
  EXPECT_THAT(WorkloadStatusFor(before, standing, kNow)["admissionChecks"].Dump(),
              HasSubstr(R"("state":"Pending")"));
  standing.checks.reset();
  EXPECT_TRUE(WorkloadStatusFor(before, standing, kNow)["admissionChecks"].is_null());
}

TEST(LimitRange, GivesWhatThePodWillGetOrSaysWhyItWouldBeRefused) {
  const Json range = Yaml(R"({metadata: {name: r}, spec: {limits: [
      {type: Container, default: {cpu: 3}, defaultRequest: {cpu: 2}, min: {cpu: 1}}, {type: Pod, max: {cpu: 4}}]}})");
  const std::pair<const char*, const char*> cases[] = {
      {"{}", "2"},
      {"{limits: {cpu: 4}}", "4"},
      {"{requests: {cpu: 1}}", "1"},
      {"{requests: {cpu: 999m}}", "allows at least 1"},
      {"{requests: {cpu: 4}}", "above its limit"},
      {"{limits: {cpu: 5}}", "each pod asks for 5 cpu"},
  };
  for (const auto& [resources, want] : cases) {
    Json pod = Yaml(std::format("containers: [{{resources: {}}}]", resources));
    const Status status = ApplyLimitRanges({range}, pod);
    EXPECT_THAT(status ? pod["containers"].items()[0]["resources"]["requests"]["cpu"].Dump()
                       : Verdict(status),
                HasSubstr(want));
    EXPECT_EQ(status.has_value(), std::string_view(want).size() == 1) << resources;
  }
}

}  // namespace
}  // namespace berth::hub
