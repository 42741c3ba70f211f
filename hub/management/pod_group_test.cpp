#include <format>

#include "hub/management/pod_group.h"

#include "common/base/text.h"
#include "common/json/yaml.h"
#include "common/testing/results.h"

namespace berth::hub {
namespace {

using Move = PodMove::Kind;

Json Admitted(const char* annotations = "") {
  return Must(ParseDocument(
      std::format(R"({{metadata: {{uid: w, labels: {{app.kubernetes.io/part-of: berth}},
      annotations: {{kueue.x-k8s.io/is-group-workload: 'true', {}}}}}, spec: {{queueName: q, podSets: [{{name: r, count: 2}}]}},
      status: {{admission: {{}}, conditions: [{{type: Admitted, status: 'True'}}]}}}})",
                  annotations)));
}

QueuedPod Gated(const std::string& name) {
  return {.name = name,
          .uid = name,
          .queue = "q",
          .role = "r",
          .in_group = true,
          .group_size = 2,
          .gated = true};
}

QueuedPod Running(const std::string& name) {
  QueuedPod pod = Gated(name);
  pod.gated = false;
  pod.started_under = "w";
  pod.has_finalizer = true;
  return pod;
}

QueuedPod Ended(const std::string& name, Outcome outcome) {
  QueuedPod pod = Running(name);
  pod.ended = true;
  pod.outcome = outcome;
  return pod;
}

QueuedPods ByName(const std::vector<QueuedPod>& list) {
  QueuedPods pods;
  for (const QueuedPod& pod : list) pods[pod.name] = pod;
  return pods;
}

Move Next(const std::vector<QueuedPod>& pods, const Json& workload, bool may_start = true) {
  return NextPodMove(ByName(pods), workload, may_start, Instant()).kind;
}

TEST(PodGroup, ASuccessorStartsOnlyOnceThePodThatItReplacesHasEnded) {
  QueuedPod leaving = Running("b");
  leaving.deleting = true;
  EXPECT_EQ(Next({Running("a"), Running("b"), Gated("c")}, Admitted()), Move::kDelete);
  EXPECT_EQ(Next({Running("a"), leaving, Gated("c")}, Admitted()), Move::kWriteStatus);
  EXPECT_EQ(Next({Running("a"), Gated("c")}, Admitted()), Move::kStart);
  EXPECT_EQ(Next({Running("a"), Gated("c")}, Admitted(), /*may_start=*/false), Move::kWriteStatus);
}

TEST(PodGroup, ASuccessIsRecordedBeforeItsFinalizerGoesAndCountsAfterItsPodHas) {
  const std::vector<QueuedPod> pods = {Ended("a", Outcome::kSucceeded), Running("b")};
  const Json recorded = Admitted("berth.dev/succeeded-pods: r/a");
  EXPECT_EQ(Next(pods, Admitted()), Move::kAnnotateWorkload);
  EXPECT_EQ(Next(pods, recorded), Move::kDropFinalizer);
  EXPECT_EQ(Next({Running("b"), Gated("c")}, recorded), Move::kDelete);
  const PodMove last =
      NextPodMove(ByName({Ended("b", Outcome::kSucceeded)}),
                  Admitted("berth.dev/succeeded-pods: 'r/a,r/b'"), true, Instant());
  EXPECT_EQ(FindCondition(last.change, "Finished")["reason"].string(), "Succeeded");
  EXPECT_EQ(Next({Ended("a", Outcome::kNone)}, Json()), Move::kDropFinalizer);
}

TEST(PodGroup, AnExcessPodThatWouldBeMadeAgainIsLeftAtItsGate) {
  QueuedPod owned = Gated("c");
  owned.has_controller = true;
  const QueuedPods pods = ByName({Running("a"), Running("b"), owned});
  Json workload = Admitted();
  const Json status = NextPodMove(pods, workload, true, Instant()).change;
  workload.At("status") = status;
  const PodMove move = NextPodMove(pods, workload, true, Instant());
  EXPECT_EQ(move.kind, Move::kNone);
  EXPECT_EQ(move.notice.reason, "ExcessPod");
}

TEST(PodGroup, APodCannotJoinByWritingTheHubsLabels) {
  const QueuedPods pods = ByName({Running("a"), Running("b"), Running("c")});
  const PodMove move = NextPodMove(pods, Admitted(), true, Instant());
  ASSERT_EQ(move.kind, Move::kDelete);
  EXPECT_EQ(move.pod->name, "c");
  const Json started = Must(ParseDocument(R"(metadata: {uid: c, labels:
      {kueue.x-k8s.io/pod-group-name: g, berth.dev/queued: 'true', berth.dev/job-uid: w,
       berth.dev/pod-set: r}})"));
  QueuedPod before = Gated("c");
  EXPECT_EQ(QueuedPod::Read(started, &before).started_under, "w");
  before.role = "larger";
  before = QueuedPod::Read(started, &before);
  EXPECT_EQ(QueuedPod::Read(started, &before).started_under, "");
}

TEST(PodGroup, IsNotAdmittedAgainUntilItIsWholeAgain) {
  Json evicted = Admitted("berth.dev/succeeded-pods: r/a");
  evicted.Erase("status");
  EXPECT_EQ(WhyGroupIsNotWhole({}, evicted), "it lacks 1 of its 2 pods");
  EXPECT_EQ(WhyGroupIsNotWhole(ByName({Gated("c")}), evicted), "");
  QueuedPod eager = Gated("a");
  EXPECT_EQ(Next({eager}, Json()), Move::kNone);
  eager.goes_ahead = true;
  EXPECT_EQ(NextPodMove(ByName({eager}), {}, false, Instant()).roles.at("r").count, 2);
}

TEST(PodGroup, APodThatExitsWellWhenToldToStopHasNotSucceeded) {
  const auto outcome = [](const char* finished_at) {
    return QueuedPod::Read(Must(ParseDocument(std::format(R"({{
        metadata: {{deletionTimestamp: '2026-01-01T00:00:40Z', deletionGracePeriodSeconds: 30}},
        status: {{phase: Succeeded, containerStatuses: [{{state: {{terminated: {{finishedAt: '{}'}}}}}}]}}}})",
                                                          finished_at))),
                           nullptr)
        .outcome;
  };
  EXPECT_EQ(outcome("2026-01-01T00:00:09Z"), Outcome::kSucceeded);
  EXPECT_EQ(outcome("2026-01-01T00:00:11Z"), Outcome::kNone);
}

}  // namespace
}  // namespace berth::hub
