#include "hub/model/pod_set_updates.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"

namespace berth::hub {
namespace {

Status Merge(const Labels& more, const Labels& fixed, Labels& into, std::string_view what) {
  for (const auto& [key, value] : more) {
    const std::string& settled =
        fixed.contains(key) ? fixed.at(key) : into.try_emplace(key, value).first->second;
    if (settled == value) continue;
    return Invalid(std::format("sets the {} {} to {}, which is already {}", what, Quote(key),
                               Quote(value), Quote(settled)));
  }
  return {};
}

Status ApplyUpdate(const PodSetUpdate& update, const Shape& shape, Admission& admission) {
  const auto pods = std::ranges::find(admission.pod_sets, update.pod_set, &PodSetAssignment::name);
  const auto own = std::ranges::find(shape, update.pod_set, &PodSet::name);
  if (pods == admission.pod_sets.end() || own == shape.end()) {
    return Invalid(
        std::format("updates the pod set {}, which the job does not have", Quote(update.pod_set)));
  }
  BERTH_TRY(Merge(update.node_selector, own->node_selector, pods->node_labels, "node selector"));
  BERTH_TRY(Merge(update.labels, {}, pods->pod_labels, "label"));
  BERTH_TRY(Merge(update.annotations, {}, pods->pod_annotations, "annotation"));
  pods->tolerations.insert(pods->tolerations.end(), update.tolerations.begin(),
                           update.tolerations.end());
  return {};
}

}  // namespace

Result<AdmissionPtr> WithUpdates(Admission admission, const std::vector<CheckState>& checks,
                                 const Shape& shape) {
  for (const CheckState& check : checks) {
    for (const PodSetUpdate& update : check.updates) {
      const Status applied = ApplyUpdate(update, shape, admission);
      if (!applied)
        return Invalid(
            std::format("AdmissionCheck {} {}", Quote(check.name), applied.error().message));
    }
  }
  return std::make_shared<const Admission>(std::move(admission));
}

}  // namespace berth::hub
