#pragma once

#include <absl/container/btree_set.h>

#include <memory>
#include <optional>
#include <vector>

#include "hub/admission/waiting_line.h"

// Those who hold a queue's quota.
namespace berth::hub {

struct Local;
struct Queue;

// What the owner of some quota says of it.
struct HoldTerms {
  enum class Stage { kReserved, kNotReady, kRunning, kEnding };

  ObjectId job = 0;  // 0 for one that cannot be preempted.
  int32_t priority = 0;
  Instant created_at;
  Instant granted_at;
  Stage stage = Stage::kRunning;
  std::vector<int32_t> pods_charged;  // Empty for all.

  bool operator==(const HoldTerms&) const = default;
};

// The room that a preemptor has made, kept for it while its victims stop.
struct Claim {
  Demand demand;
  Place place;
  Few<size_t, 2> flavors;  // These two are as in its Plan.
  std::optional<int32_t> shrunk_to;
  std::vector<HoldId> victims;
  bool fresh = true;  // See QueueSet::kSettlingTime.
  Instant fresh_until;
  bool has_lingered = false;  // For its victims' room to show, after they had gone.
};

struct Holder {
  HoldId id = 0;
  HoldTerms terms;
  AdmissionPtr admission;
  Queue* queue = nullptr;
  Local* local = nullptr;
  Charges charges;
  std::unique_ptr<Claim> claim;  // If it is one, it counts only in the view kPlanned.
  Holder* claimed_by = nullptr;  // If it is a victim, it counts only in the view kHeld.
  size_t index = 0;              // In its queue's Holders.

  bool ending() const { return terms.stage == HoldTerms::Stage::kEnding; }
};

// A holder in a set, with what orders it there. It must leave the set before that changes.
struct Listed {
  explicit Listed(Holder& one);

  Holder* holder;
  bool ending;
  int32_t priority;
  Instant granted_at;
  ObjectId job;
};

// Those that are ending anyway, then the lower priority, then the more recently admitted.
struct VictimOrder {
  bool by_usage = false;  // Before priority, those of the LocalQueue that has used more.

  bool operator()(const Listed& a, const Listed& b) const;
  bool operator()(Holder& a, Holder& b) const { return (*this)(Listed(a), Listed(b)); }
};
using InVictimOrder = absl::btree_set<Listed, VictimOrder>;

// They are kept in order only from when that is first asked for, as many queues never lose a job.
class Holders {
 public:
  void Insert(Holder& holder);
  void Erase(Holder& holder);

  const std::vector<Holder*>& all() const { return all_; }
  const InVictimOrder& InOrder() const;

 private:
  std::vector<Holder*> all_;
  mutable std::optional<InVictimOrder> in_order_;
};

}  // namespace berth::hub
