#include "worker-agent/pod_report.h"

#include "common/json/yaml.h"
#include "common/testing/results.h"

namespace berth::agent {
namespace {

Json PodWith(const std::string& status) {
  return Must(
      ParseDocument("{metadata: {name: p, uid: u}, spec: {containers: [{name: main}]}, "
                    "status: " +
                    status + "}"));
}

TEST(PodReport, NamesWhatIsWrongWithAPod) {
  const std::pair<const char*, const char*> cases[] = {
      {"{containerStatuses: [{state: {waiting: {reason: ContainerCreating}}}]}", ""},
      {"{containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]}", "ErrImagePull"},
      {"{containerStatuses: [{state: {terminated: {exitCode: 0}}}]}", ""},
      {"{initContainerStatuses: [{state: {terminated: {exitCode: 2}}}]}", "Error"},
      {"{containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}, "
       "lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]}",
       "OOMKilled"},
      {"{conditions: [{type: PodScheduled, reason: Unschedulable}]}", "FailedScheduling"},
      {"{phase: Failed, reason: Evicted}", "Evicted"},
      {"{phase: Succeeded, initContainerStatuses: [{state: {terminated: {exitCode: 143}}}]}", ""},
  };
  for (const auto& [status, reason] : cases)
    EXPECT_EQ(FaultOf(EssentialsOf(PodWith(status))).value_or(PodFault()).reason, reason) << status;
}

TEST(PodReport, ShowsEachWarningOnceAndNoneAboutOthersObjects) {
  const Json events = Must(ParseDocument(R"(items:
    - {involvedObject: {name: p, uid: u}, reason: FailedScheduling, message: full, count: 3}
    - {involvedObject: {name: p, uid: earlier}, reason: Failed, message: not ours})"));
  const Json pod = PodWith("{conditions: [{type: PodScheduled, reason: Unschedulable}]}");
  const Json warnings =
      ReportOnPods({pod}, EventsAbout({pod}, events["items"].items()))["warnings"];
  ASSERT_EQ(warnings.items().size(), 1);
  EXPECT_EQ(warnings.items()[0]["message"].string(), "full");
  EXPECT_EQ(warnings.items()[0]["count"].integer(), 3);
}

}  // namespace
}  // namespace berth::agent
