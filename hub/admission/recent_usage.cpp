#include "hub/admission/recent_usage.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace berth::hub {
namespace {

// Less than a status can show. Dropping it lets an idle hub stop sampling.
constexpr double kNegligible = 1e-4;

// How much of the average the latest `period` makes up.
double WeightOf(Duration period, const SharingByUsage& rules) {
  if (rules.half_life == Duration()) return 0;
  return 1 - std::exp2(-static_cast<double>(period.count()) /
                       static_cast<double>(rules.half_life.count()));
}

}  // namespace

void RecentUsage::Advance(Instant now, const Usage& in_use, const SharingByUsage& rules) {
  if (now <= consumption_.at) return;
  const double weight = consumption_.at == Instant() ? 0 : WeightOf(now - consumption_.at, rules);
  consumption_.at = now;
  for (auto& [resource, amount] : consumption_.amounts) amount *= 1 - weight;
  std::erase_if(consumption_.amounts, [&](const auto& entry) {
    return rules.half_life == Duration() || (entry.second < kNegligible && in_use.empty());
  });
  for (const auto& [what, amount] : in_use)
    consumption_.amounts[what.resource] += weight * amount.Approximately();
  Sum(rules);
}

void RecentUsage::AddEntry(const Usage& granted, const SharingByUsage& rules) {
  on_record_ = true;
  const double weight = WeightOf(rules.sampling_interval, rules);
  for (const auto& [what, amount] : granted)
    consumption_.amounts[what.resource] += weight * amount.Approximately();
  Sum(rules);
}

void RecentUsage::Restore(const Consumption& consumption, const SharingByUsage& rules) {
  if (std::exchange(on_record_, true)) return;
  consumption_ = consumption;
  Sum(rules);
}

void RecentUsage::Sum(const SharingByUsage& rules) {
  total_ = 0;
  for (const auto& [resource, amount] : consumption_.amounts) {
    const auto weight = rules.weights.find(resource);
    total_ += amount * (weight == rules.weights.end() ? 1 : weight->second);
  }
}

}  // namespace berth::hub
