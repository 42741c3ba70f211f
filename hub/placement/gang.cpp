#include "hub/placement/gang.h"

#include <algorithm>
#include <utility>

namespace berth::hub {

int64_t PodNeed::Displaces(const PodNeed& other) const {
  int64_t most = 0;
  for (const auto& [resource, theirs] : other.asks) {
    const auto ours = asks.find(resource);
    if (ours != asks.end()) most = std::max(most, (ours->second + theirs - 1) / theirs);
  }
  return most;
}

void Crew::PinTo(const Levels& all_levels, const std::vector<Domain>& domains) {
  const std::vector<Selector> terms = TermsFor(all_levels, domains);
  if (terms.empty()) return;
  if (need.node_affinity.empty()) need.node_affinity.emplace_back();
  for (const Selector& own : std::exchange(need.node_affinity, {})) {
    for (const Selector& term : terms) {
      std::vector<Requirement>& both = need.node_affinity.emplace_back(own).requirements;
      both.insert(both.end(), term.requirements.begin(), term.requirements.end());
    }
  }
  levels.clear();
}

bool AsksForDomains(const Gang& gang) {
  return std::ranges::any_of(gang, [](const Crew& crew) { return !crew.levels.empty(); });
}

Gang GangOf(const Shape& shape, const Admission& admission) {
  Gang gang;
  for (size_t i = 0; i < std::min(shape.size(), admission.pod_sets.size()); ++i) {
    const PodSet& pods = shape[i];
    const PodSetAssignment& granted = admission.pod_sets[i];
    PodNeed need{{{"pods", 1}},
                 granted.node_labels,
                 pods.node_affinity,
                 pods.tolerations,
                 granted.not_nodes};
    for (const auto& [resource, amount] : pods.requests) {
      if (!amount.is_zero()) need.asks.try_emplace(resource, ToNodeAmount(resource, amount));
    }
    need.asks.insert(granted.devices.begin(), granted.devices.end());
    need.node_selector.insert(pods.node_selector.begin(), pods.node_selector.end());
    need.tolerations.insert(need.tolerations.end(), granted.tolerations.begin(),
                            granted.tolerations.end());
    Crew& crew = gang.emplace_back(Crew{std::move(need), granted.count});
    crew.PinTo(granted.levels, granted.domains);
    if (!pods.topology || !granted.domains.empty() || granted.count == 0) continue;
    const auto level = std::ranges::find(granted.levels, pods.topology->level);
    if (level == granted.levels.end()) continue;
    crew.levels = {granted.levels.begin(), level + 1};
    crew.required = pods.topology->required;
  }
  return gang;
}

Resources TotalOf(const Gang& gang) {
  Resources total;
  for (const Crew& crew : gang) {
    for (const auto& [resource, each] : crew.need.asks)
      total[resource] += FromNodeAmount(resource, each).Times(crew.count).value_or(Quantity::Max());
  }
  return total;
}

}  // namespace berth::hub
