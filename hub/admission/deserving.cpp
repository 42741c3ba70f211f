#include "hub/admission/deserving.h"

namespace berth::hub {
namespace {

// How many nodes lead up from `queue`, itself included, before one that is above `other` too.
size_t LevelsApart(const QuotaNode& queue, const QuotaNode& other) {
  size_t levels = 0;
  for (const QuotaNode* at = &queue; at != nullptr && !other.IsWithin(*at); at = at->parent)
    ++levels;
  return levels;
}

// Null if it has no quota at that level.
const Cell* QuotaAt(const Cell* cell, size_t level) {
  for (; cell != nullptr && level > 0; --level) cell = cell->up;
  return cell != nullptr && !cell->quota.is_zero() ? cell : nullptr;
}

// At some level there is quota for one of the charges, and none that has quota goes past it.
bool AreDeserved(std::span<const Charge> charges, size_t levels, bool counted) {
  for (size_t level = 0; level < levels; ++level) {
    bool any = false;
    bool over = false;
    for (const Charge& charge : charges) {
      const Cell* const cell = QuotaAt(charge.cell, level);
      if (cell == nullptr || charge.amount.is_zero()) continue;
      any = true;
      over = over || cell->WouldBorrow(counted ? Quantity() : charge.amount);
    }
    if (any && !over) return true;
  }
  return false;
}

bool IsDeserved(const Holder& holder, const Queue& rival) {
  return !holder.ending() &&
         AreDeserved(holder.charges, LevelsApart(*holder.queue, rival), /*counted=*/true);
}

}  // namespace

bool IsSafeFrom(const Shortage& shortage, const Holder& holder) {
  if (!holder.queue->stands_in || !IsDeserved(holder, shortage.who.queue)) return false;
  const size_t levels = LevelsApart(shortage.who.queue, *holder.queue);
  for (size_t level = 0; level < levels; ++level) {
    for (const Cell* cell : shortage.lacking) {
      if (QuotaAt(cell, level) != nullptr) return false;
    }
  }
  return true;
}

bool MustYieldTo(const Shortage& shortage, const Holder& holder, bool counted) {
  const Queue& own = shortage.who.queue;
  return own.stands_in && AreDeserved(shortage.charges, LevelsApart(own, *holder.queue), counted) &&
         !IsDeserved(holder, own);
}

bool DeservesMore(const Queue& queue) {
  for (const Cell* cell : queue.by_resource) {
    for (; cell->up != nullptr; cell = cell->up) {
      if (cell->used[kPlanned] < cell->quota) return true;
    }
  }
  return false;
}

}  // namespace berth::hub
