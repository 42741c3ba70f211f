#include "hub/model/admission.h"

#include <algorithm>

namespace berth::hub {

void Admission::SumUsage() {
  usage.clear();
  for (const PodSetAssignment& pod_set : pod_sets) {
    for (const auto& [resource, flavor] : pod_set.flavors) {
      usage[{flavor, resource}] += AmountOf(pod_set.usage, resource);
    }
  }
}

int64_t Admission::pods() const {
  int64_t total = 0;
  for (const PodSetAssignment& pod_set : pod_sets) total += pod_set.count;
  return total;
}

bool Admission::has_topology() const {
  return std::ranges::any_of(pod_sets,
                             [](const PodSetAssignment& pods) { return !pods.levels.empty(); });
}

const CheckState* Variant::FindCheck(CheckVerdict verdict) const {
  const auto found = std::ranges::find(checks, verdict, &CheckState::verdict);
  return found == checks.end() ? nullptr : &*found;
}

bool Variant::cleared() const {
  return reservation && std::ranges::count(checks, CheckVerdict::kReady, &CheckState::verdict) ==
                            std::ssize(checks);
}

Usage Admission::UsageOf(const std::vector<int32_t>& counts) const {
  Usage part;
  for (size_t i = 0; i < pod_sets.size(); ++i) {
    const PodSetAssignment& pods = pod_sets[i];
    const int32_t count = i < counts.size() ? std::clamp(counts[i], 0, pods.count) : pods.count;
    for (const auto& [resource, flavor] : pods.flavors)
      part[{flavor, resource}] += AmountOf(pods.usage, resource).Fraction(count, pods.count);
  }
  return part;
}

}  // namespace berth::hub
