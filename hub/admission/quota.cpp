#include "hub/admission/quota.h"

#include <cmath>

namespace berth::hub {
namespace {

Quantity AtLeastZero(Quantity amount) { return std::max(Quantity(), amount); }

// Negative if the node is in debt, as after a quota was lowered.
Quantity Balance(const Cell& cell, View view) {
  const Quantity used = cell.used[view];
  if (cell.up == nullptr) return cell.quota - used;
  const Quantity balance = AtLeastZero(cell.kept - used) + Balance(*cell.up, view);
  return cell.borrowing_limit ? std::min(balance, cell.quota + *cell.borrowing_limit - used)
                              : balance;
}

}  // namespace

void Cell::Add(View view, Quantity amount) {
  for (Cell* cell = this; cell != nullptr && !amount.is_zero(); cell = cell->up) {
    const Quantity beyond_kept = AtLeastZero(cell->used[view] - cell->kept);
    cell->used[view] += amount;
    amount = AtLeastZero(cell->used[view] - cell->kept) - beyond_kept;
  }
}

Quantity Cell::Room(View view) const { return AtLeastZero(Balance(*this, view)); }

void AddAll(View view, std::span<const Charge> charges) {
  for (const Charge& charge : charges) charge.cell->Add(view, charge.amount);
}

void RemoveAll(View view, std::span<const Charge> charges) {
  for (const Charge& charge : charges) charge.cell->Add(view, -charge.amount);
}

bool AllFit(View view, std::span<const Charge> charges) {
  return std::ranges::all_of(
      charges, [&](const Charge& charge) { return charge.amount <= charge.cell->Room(view); });
}

Source SourceOf(const Cell& cell, Quantity amount) {
  const Cell* at = &cell;
  for (; at->up != nullptr && at->WouldBorrow(amount); at = at->up) amount -= at->KeptFree();
  return {at->height, at->up != nullptr};
}

std::partial_ordering Share::operator<=>(const Share& other) const {
  if (std::isinf(weighted()) && std::isinf(other.weighted()))
    return thousandths <=> other.thousandths;
  return weighted() <=> other.weighted();
}

Share ShareOf(const QuotaNode& node, View view) {
  Share share{.weight = node.weight};
  if (node.parent == nullptr) return share;
  Quantity borrowed;
  for (const Cell* cell : node.by_resource) {
    if (cell->used[view] > cell->quota) borrowed += cell->used[view] - cell->quota;
    if (!cell->pool || borrowed.is_zero()) continue;
    share.borrows = true;
    // Whole thousandths, so that equal fractions compare equal.
    const double pool = std::round(*cell->pool * 1000);
    const double taken = std::round(borrowed.Approximately() * 1000);
    if (pool > 0) share.thousandths = std::max(share.thousandths, taken * 1000 / pool);
    borrowed = {};
  }
  return share;
}

}  // namespace berth::hub
