#include "hub/admission/queue.h"

#include <limits>

namespace berth::hub {

double Local::share() const {
  return weight > 0 ? recent.total() / weight : std::numeric_limits<double>::infinity();
}

void Account::Post(const Charges& hold, int64_t sign) {
  holds += sign;
  BERTH_CHECK(holds >= 0);
  for (const Charge& charge : hold) {
    auto* entry = std::ranges::find(charges, charge.cell, &Charge::cell);
    if (entry == charges.end()) entry = &charges.emplace_back(Charge{charge.cell});
    entry->amount += sign > 0 ? charge.amount : -charge.amount;
    BERTH_CHECK(!entry->amount.is_negative());
    if (entry->amount.is_zero()) charges.erase(entry);
  }
}

Usage Account::usage() const {
  Usage usage;
  for (const Charge& charge : charges) usage[*charge.cell->key] += charge.amount;
  return usage;
}

void Turn::Restart() {
  resume_at.clear();
  searches = 0;
  was_outrun = false;
}

WaitingLine* Queue::NextLine() {
  if (!by_usage) return line.FirstOpen() != nullptr ? &line : nullptr;
  Local* next = nullptr;
  const auto order = [](const Local* local) {
    return std::pair(local->share(), local->line.FirstOpen()->first);
  };
  for (const auto& [key, local] : locals) {
    if (local->line.FirstOpen() == nullptr) continue;
    if (next == nullptr) next = local;
    const auto [share, place] = order(local);
    const auto [best_share, best_place] = order(next);
    if (share != best_share ? share < best_share : place < best_place) next = local;
  }
  return next != nullptr ? &next->line : nullptr;
}

}  // namespace berth::hub
