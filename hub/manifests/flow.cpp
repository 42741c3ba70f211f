#include "hub/manifests/flow.h"

#include "common/base/graph.h"
#include "common/base/names.h"

namespace berth::hub {
namespace {

// Volcano's API has jobSpec, and its guide has spec.
Json ReadPatch(const Field& patch) {
  patch.Only({"jobSpec", "spec"});
  if (patch["jobSpec"].present() && patch["spec"].present())
    patch.Fail("must have only one of jobSpec and spec");
  const Field spec = patch[patch["spec"].present() ? "spec" : "jobSpec"];
  spec.Members();
  return spec.json();
}

}  // namespace

Flow ReadFlow(const Field& spec) {
  spec.Required().Only({"flows", "jobRetainPolicy"});
  Flow flow{.deletes_jobs = spec["jobRetainPolicy"].OneOf({"retain", "delete"}) == "delete"};
  const std::vector<Field> items = spec["flows"].Required().Items(kFlowStepsMax);
  for (const Field& item : items) {
    item.Only({"name", "dependsOn", "patch"});
    std::string name = item["name"].Required().String(CheckDnsLabel);
    if (std::ranges::count(flow.steps, name, &Flow::Step::name) > 0)
      item["name"].Fail("another step has this name");
    flow.steps.push_back({std::move(name), {}, ReadPatch(item["patch"])});
  }
  for (size_t i = 0; i < items.size(); ++i) {
    const Field depends = items[i]["dependsOn"];
    depends.Only({"targets", "probe"});
    if (depends["probe"].present())
      depends["probe"].Fail(
          "is not honoured by Berth; a step starts once its targets have completed");
    for (const Field& target : depends["targets"].Items(kFlowStepsMax)) {
      const auto other = std::ranges::find(flow.steps, target.String(), &Flow::Step::name);
      other == flow.steps.end() ? target.Fail("there is no step " + Quote(target.String()))
                                : flow.steps[i].needs.push_back(other - flow.steps.begin());
    }
  }
  Result<std::vector<size_t>> order = InOrderOfNeeds(flow.steps);
  order ? static_cast<void>(flow.order = *std::move(order))
        : spec["flows"].Fail(order.error().message);
  return flow;
}

Flow FlowOf(const Json& flow) {
  Status sound;
  Flow read = ReadFlow(Field(flow, sound)["spec"]);
  if (!sound) read.order.clear();
  return read;
}

std::string JobNameOf(const Json& flow, const Flow::Step& step) {
  return flow["metadata"]["name"].string() + "-" + step.name;
}

const Json& RecordOfStep(const Json& flow, const std::string& job) {
  static const Json none;
  for (const Json& record : flow["status"]["jobStatusList"].items()) {
    if (record["name"].string() == job) return record;
  }
  return none;
}

bool StepHasEnded(const Json& record) {
  const std::string& state = record["state"].string();
  return state == "Completed" || state == "Failed" || state == "Terminated" || state == "Aborted";
}

}  // namespace berth::hub
