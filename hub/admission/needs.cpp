#include "hub/admission/needs.h"

#include <algorithm>

namespace berth::hub {
namespace {

constexpr std::string_view kPodsResource = "pods";

// A cohort's quota is a sum, and so may be well past Quantity::Max().
Quantity BeyondAnyQuota() {
  static const Quantity beyond = [] {
    Quantity amount = Quantity::Max();
    for (int doublings = 0; doublings < 20; ++doublings) amount += amount;
    return amount;
  }();
  return beyond;
}

Quantity Total(Quantity each, int32_t count) {
  return each.Times(count).value_or(BeyondAnyQuota());
}

// A key that the flavor does not label is left for the worker's scheduler to judge.
bool NodesSuit(const ResourceFlavor& flavor, const PodSet& pods) {
  const Labels& labels = flavor.node_labels;
  const auto selector_holds = [&](const auto& wanted) {
    const auto label = labels.find(wanted.first);
    return label == labels.end() || label->second == wanted.second;
  };
  const auto term_holds = [&](const Selector& term) {
    return std::ranges::all_of(term.requirements, [&](const Requirement& requirement) {
      return !labels.contains(requirement.key) || requirement.Matches(labels);
    });
  };
  return std::ranges::all_of(pods.node_selector, selector_holds) &&
         (pods.node_affinity.empty() || std::ranges::any_of(pods.node_affinity, term_holds));
}

// `real` is whether the pods themselves request any of the group's resources.
uint64_t SuitableFlavors(const Layout& layout, const Layout::Group& group, const PodSet& pods,
                         bool real, const std::string& only) {
  uint64_t suitable = 0;
  for (size_t i = 0; i < group.flavors.size(); ++i) {
    const ResourceFlavor& flavor = *group.flavors[i].spec;
    if (!only.empty() && flavor.name != only) continue;
    const bool only_counts = !real && flavor.levels.empty();
    if (UntoleratedTaint(flavor, pods) == nullptr && NodesSuit(flavor, pods) &&
        (only_counts || TopologySuits(layout, flavor, pods)))
      suitable |= uint64_t{1} << i;
  }
  return suitable;
}

void AddElastic(const Shape& shape, size_t index, Needs& needs) {
  const PodSet& pods = shape[index];
  Needs::Elastic& elastic =
      needs.elastic ? *needs.elastic : needs.elastic.emplace(Needs::Elastic());
  const auto goes_later = [&](const auto& set) { return shape[set.pod_set].rank < pods.rank; };
  elastic.sets.insert(std::ranges::find_if(elastic.sets, goes_later), {index, *pods.min_count});
  elastic.least += *pods.min_count;
  elastic.most += pods.count;
}

}  // namespace

bool TopologySuits(const Layout& layout, const ResourceFlavor& flavor, const PodSet& pods) {
  if (flavor.levels.empty()) return !pods.topology;
  if (pods.topology)
    return pods.topology->level.empty() ||
           std::ranges::count(flavor.levels, pods.topology->level) > 0;
  return std::ranges::all_of(layout.groups, [](const Layout::Group& group) {
    return std::ranges::none_of(group.flavors,
                                [](const Layout::Flavor& one) { return one.spec->levels.empty(); });
  });
}

const Taint* UntoleratedTaint(const ResourceFlavor& flavor, const PodSet& pods) {
  for (const Taint& taint : flavor.node_taints) {
    const auto tolerates = [&](const Toleration& t) { return t.Tolerates(taint); };
    if (taint.keeps_pods_off() && std::ranges::none_of(pods.tolerations, tolerates) &&
        std::ranges::none_of(flavor.tolerations, tolerates)) {
      return &taint;
    }
  }
  return nullptr;
}

Resources ChargedFor(const Resources& requests, const ResourceRules& rules) {
  Resources asked = requests;
  std::erase_if(asked, [&](const auto& request) {
    return std::ranges::any_of(rules.excluded_prefixes, [&](const std::string& prefix) {
      return request.first.starts_with(prefix);
    });
  });
  Resources charged = asked;
  Resources made;
  for (const auto& [input, amount] : asked) {
    const auto found = rules.transformations.find(input);
    if (found == rules.transformations.end()) continue;
    const ResourceRules::Transformation& rule = found->second;
    if (rule.replaces) charged.erase(input);
    const auto by = asked.find(rule.multiply_by);
    const std::optional<Quantity> units = by == asked.end() ? amount : amount.Times(by->second);
    for (const auto& [output, factor] : rule.outputs) {
      made[output] += (units ? units->Times(factor) : std::nullopt).value_or(BeyondAnyQuota());
    }
  }
  // Outputs may cancel each other, but earn no credit against what the pod asked for.
  for (const auto& [output, amount] : made) {
    Quantity& total = charged[output] += std::clamp(amount, Quantity(), BeyondAnyQuota());
    total = output == "cpu" ? total.RoundedUpToMilli() : total.RoundedUpToUnit();
  }
  return charged;
}

Needs NeedsOf(const Shape& shape, const Layout& layout, const ResourceRules& rules,
              const std::string& only_flavor) {
  Needs needs;
  for (size_t index = 0; index < shape.size(); ++index) {
    const PodSet& pods = shape[index];
    const int32_t count = needs.counts.emplace_back(pods.needed());
    if (pods.min_count && *pods.min_count < count) AddElastic(shape, index, needs);
    Resources left = ChargedFor(pods.requests, rules);
    for (size_t g = 0; g < layout.groups.size(); ++g) {
      const Layout::Group& group = layout.groups[g];
      Needs::Part part{index, g};
      for (size_t r = 0; r < group.resources.size(); ++r) {
        const auto request = left.extract(group.resources[r]);
        if (group.resources[r] == kPodsResource) {
          part.asks.push_back({r, Quantity::Units(1), Quantity::Units(count)});
        } else if (request) {
          part.asks.push_back({r, request.mapped(), Total(request.mapped(), count)});
        }
      }
      if (part.asks.empty()) continue;
      const bool real = std::ranges::any_of(
          group.resources, [&](const std::string& one) { return pods.requests.contains(one); });
      part.suitable = SuitableFlavors(layout, group, pods, real, only_flavor);
      needs.parts.push_back(std::move(part));
    }
    for (const auto& [resource, each] : left) {
      if (!rules.ignores_undeclared && count > 0 && !each.is_zero()) needs.uncovered = resource;
    }
  }
  return needs;
}

int32_t Needs::CountOf(size_t pod_set, std::optional<int32_t> shrunk_to) const {
  if (!shrunk_to || !elastic) return counts[pod_set];
  int32_t spare = *shrunk_to - elastic->least;
  for (const Elastic::Set& set : elastic->sets) {
    const int32_t more = std::min(spare, counts[set.pod_set] - set.least);
    if (set.pod_set == pod_set) return set.least + more;
    spare -= more;
  }
  return counts[pod_set];
}

int32_t Needs::ElasticSize(std::optional<int32_t> shrunk_to) const {
  int32_t size = 0;
  for (const Elastic::Set& set : elastic.value().sets) size += CountOf(set.pod_set, shrunk_to);
  return size;
}

Quantity Needs::AmountOf(const Part& part, const Ask& ask, std::optional<int32_t> shrunk_to) const {
  return shrunk_to ? Total(ask.each, CountOf(part.pod_set, shrunk_to)) : ask.all;
}

}  // namespace berth::hub
