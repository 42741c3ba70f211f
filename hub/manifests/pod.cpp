#include "hub/manifests/pod.h"

#include <algorithm>
#include <format>
#include <utility>

#include "common/base/text.h"
#include "common/kube/pod_spec.h"
#include "hub/manifests/devices.h"
#include "hub/manifests/scheduling.h"

namespace berth::hub {

PodSet ReadPodSet(std::string name, int32_t count, const Field& pod_spec) {
  PodSet pods{.name = std::move(name),
              .count = count,
              .requests = RequestsOfPod(pod_spec),
              .node_selector = pod_spec["nodeSelector"].StringMap(),
              .tolerations = ReadTolerations(pod_spec["tolerations"]),
              .claims = ReadClaims(pod_spec)};
  if (const Json& grace = pod_spec.json()["terminationGracePeriodSeconds"]; grace.is_int())
    pods.grace_period = std::clamp<int64_t>(grace.integer(), 0, INT32_MAX) * 1s;
  for (auto& [resource, amount] : pods.requests) {
    if (resource != "cpu") amount = amount.RoundedUpToUnit();
    if (amount.Times(std::max(count, 1))) continue;
    pod_spec.Fail(std::format("{} of {} {} each come to more than can be counted",
                              Count(count, "pod"), amount.Decimal(), resource));
  }
  const Field required =
      pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  for (const Field& term : required["nodeSelectorTerms"].Items()) {
    pods.node_affinity.push_back(ReadRequirements(term["matchExpressions"]));
  }
  return pods;
}

PodSetAssignment WithoutAffinity(PodSetAssignment assignment) {
  const std::vector<Domain> domains = std::exchange(assignment.domains, {});
  for (size_t i = 0; !domains.empty() && i < domains[0].size(); ++i) {
    if (std::ranges::any_of(domains, [&](const Domain& one) { return one[i] != domains[0][i]; }))
      break;
    assignment.node_labels[assignment.levels[i]] = domains[0][i];
  }
  assignment.levels.clear();
  assignment.not_nodes.clear();
  return assignment;
}

void InjectIntoPods(const PodSetAssignment& assignment, Json& pod_template) {
  for (const auto& [key, value] : assignment.pod_labels)
    pod_template.At("metadata").At("labels").At(key) = value;
  for (const auto& [key, value] : assignment.pod_annotations)
    pod_template.At("metadata").At("annotations").At(key) = value;
  Json& pod_spec = pod_template.At("spec");
  for (const auto& [key, value] : assignment.node_labels)
    pod_spec.At("nodeSelector").At(key) = value;
  Selector elsewhere;
  for (const std::string& node : assignment.not_nodes)
    elsewhere.requirements.push_back({"metadata.name", Requirement::Operator::kNotIn, {node}});
  RequireOfNodes("matchFields", {elsewhere}, pod_spec);
  RequireOfNodes("matchExpressions", TermsFor(assignment.levels, assignment.domains), pod_spec);
  for (const Toleration& toleration : assignment.tolerations) {
    Status checked_when_submitted;
    const auto present = ReadTolerations(Field(pod_spec["tolerations"], checked_when_submitted));
    if (std::ranges::find(present, toleration) != present.end()) continue;
    pod_spec.At("tolerations").Push(TolerationsToJson({toleration}).items()[0]);
  }
}

}  // namespace berth::hub
