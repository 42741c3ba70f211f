#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "hub/model/resources.h"

// The arithmetic of a tree of queues and cohorts.
namespace berth::hub {

// Up to `N` are kept in place. A round's time goes on fetching from memory, not on arithmetic.
template <typename T, size_t N>
using Few = absl::InlinedVector<T, N>;

// Usage is kept twice. They differ only while preempted jobs stop, and a job must fit both.
enum View : size_t {
  kHeld,     // What is charged now.
  kPlanned,  // What will be, once the victims are gone and their preemptors have started.
};

// One node's quota of one resource in one flavor.
struct Cell {
  // By View. A cohort's is what its children use beyond what they keep.
  std::array<Quantity, 2> used;
  Quantity quota;  // Its nominal, and all that its children lend it.
  Quantity kept;   // The part of `quota` that it does not lend.
  Quantity reach;  // The most that it could have if the whole tree were idle.
  Cell* up = nullptr;
  const Cell* top = nullptr;  // The root's. Cells of one tree are alike if they share it.
  const FlavorResource* key = nullptr;
  int height = 0;  // Of its node, above the furthest queue.

  Quantity nominal;
  std::optional<Quantity> borrowing_limit;
  std::optional<Quantity> lending_limit;
  // In a node's last cell of each resource: how much of it, in all flavors, the parent can reach.
  std::optional<double> pool;

  // `amount` may be negative.
  void Add(View view, Quantity amount);
  Quantity Room(View view) const;
  Quantity Room() const { return std::min(Room(kHeld), Room(kPlanned)); }
  bool WouldBorrow(Quantity more) const { return used[kPlanned] + more > quota; }
  Quantity KeptFree() const { return std::max(Quantity(), kept - used[kPlanned]); }
};

struct Charge {
  Cell* cell = nullptr;
  Quantity amount;
};
using Charges = Few<Charge, 3>;  // Each cell at most once.

void AddAll(View view, std::span<const Charge> charges);
void RemoveAll(View view, std::span<const Charge> charges);
bool AllFit(View view, std::span<const Charge> charges);

// The lowest node, from a queue upwards, whose own quota covers some amount more.
struct Source {
  int height = 0;  // The root's, if none does.
  bool below_root = false;
};
Source SourceOf(const Cell& cell, Quantity amount);

// A queue or a cohort.
struct QuotaNode {
  std::string name;
  bool is_queue = false;
  double weight = 1;
  int32_t rank = 0;  // Under fair sharing, it comes before any share.
  std::map<FlavorResource, Cell> cells;
  std::vector<Cell*> by_resource;
  QuotaNode* parent = nullptr;
  std::vector<QuotaNode*> children;  // By name.
  bool rootless = false;  // Its ancestors form a cycle, or are too many. It shares with none.
  bool stale = false;

  // Or is it.
  bool IsWithin(const QuotaNode& ancestor) const {
    const QuotaNode* at = this;
    while (at != nullptr && at != &ancestor) at = at->parent;
    return at != nullptr;
  }
};

// What a node borrows of the resource that it borrows most of, in thousandths of what its parent
// can reach.
struct Share {
  double thousandths = 0;
  double weight = 1;
  bool borrows = false;

  // Infinite for a borrower of weight 0.
  double weighted() const { return thousandths == 0 ? 0 : thousandths / weight; }
  std::partial_ordering operator<=>(const Share& other) const;
};
Share ShareOf(const QuotaNode& node, View view = kPlanned);

}  // namespace berth::hub
