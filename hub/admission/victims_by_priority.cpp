// The search for victims without fair sharing.

#include "hub/admission/candidates.h"

namespace berth::hub {
namespace {

// In the order in which they are raided.
enum class Footing {
  kTrespassing,  // It uses quota of a part of the tree that the preemptor would fit in.
  kEqual,        // It borrows, but so would the preemptor.
  kOwn,
};

struct Raid {
  Candidates candidates;
  Footing footing = Footing::kOwn;
  const QuotaNode* common = nullptr;  // The lowest cohort that has both queues.
};

class PrioritySearch {
 public:
  explicit PrioritySearch(const Shortage& shortage)
      : shortage_(shortage), own_(shortage.who.queue) {
    if (own_.spec->preemption.within_cohort != Preemptible::kNever) SurveyCohorts();
    Consider(own_, Footing::kOwn, nullptr);
  }

  // More may be taken by a preemptor that ends up borrowing nothing, so both are tried.
  bool Run(std::vector<Victim>& victims) const {
    const bool may_preempt_to_borrow = own_.spec->preemption.to_borrow_up_to.has_value();
    const bool has_own_quota_left = std::ranges::all_of(
        shortage_.lacking, [](const Cell* cell) { return cell->used[kPlanned] < cell->quota; });
    const bool others = Has(Footing::kTrespassing) || Has(Footing::kEqual);
    if (!others || (!may_preempt_to_borrow && !has_own_quota_left)) return Try(true, victims);
    const bool borrow_first = may_preempt_to_borrow || Has(Footing::kTrespassing);
    return Try(borrow_first, victims) || Try(!borrow_first, victims);
  }

 private:
  bool Has(Footing footing) const {
    return std::ranges::count(raids_, footing, &Raid::footing) > 0;
  }

  void SurveyCohorts() {
    Charges beyond(shortage_.charges.begin(), shortage_.charges.end());
    bool fits_below = false;
    for (const QuotaNode* below = &own_; below->parent != nullptr; below = below->parent) {
      fits_below = fits_below || std::ranges::none_of(beyond, [](const Charge& charge) {
                     return charge.cell->WouldBorrow(charge.amount);
                   });
      for (Charge& charge : beyond)
        charge = {charge.cell->up, std::max(Quantity(), charge.amount - charge.cell->KeptFree())};
      for (QuotaNode* sibling : below->parent->children) {
        if (sibling != below)
          Survey(*sibling, fits_below ? Footing::kTrespassing : Footing::kEqual, below->parent);
      }
    }
  }

  void Survey(QuotaNode& node, Footing footing, const QuotaNode* common) {
    if (node.rootless || !shortage_.IsOverdrawn(node)) return;
    if (node.is_queue) return Consider(static_cast<Queue&>(node), footing, common);
    for (QuotaNode* child : node.children) Survey(*child, footing, common);
  }

  void Consider(Queue& queue, Footing footing, const QuotaNode* common) {
    Candidates candidates(shortage_, queue);
    if (!candidates.empty()) raids_.push_back({std::move(candidates), footing, common});
  }

  bool IsStillOverdrawn(const Raid& raid) const {
    for (const QuotaNode* node = &raid.candidates.queue(); node != raid.common;
         node = node->parent) {
      if (!shortage_.IsOverdrawn(*node)) return false;
    }
    return true;
  }

  Ground GroundFor(const Holder& holder, Footing footing) const {
    if (footing == Footing::kOwn) return Ground::kPriority;
    const std::optional<int32_t>& limit = own_.spec->preemption.to_borrow_up_to;
    const int32_t priority = holder.terms.priority;
    const bool to_borrow = footing == Footing::kEqual && limit && priority <= *limit &&
                           priority < shortage_.who.place.priority;
    return to_borrow ? Ground::kReclaimWhileBorrowing : Ground::kReclaim;
  }

  bool Try(bool may_borrow, std::vector<Victim>& victims) const {
    const auto later = [](const Raid& a, const Raid& b) {
      Holder& first = a.candidates.front();
      Holder& second = b.candidates.front();
      if (first.ending() == second.ending() && a.footing != b.footing) return a.footing > b.footing;
      return VictimOrder()(second, first);
    };
    std::vector<Raid> heap = raids_;
    if (may_borrow && !own_.spec->preemption.to_borrow_up_to) {
      std::erase_if(heap, [](const Raid& raid) { return raid.footing == Footing::kEqual; });
    }
    std::ranges::make_heap(heap, later);
    Trial trial(victims);
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, later);
      Raid& raid = heap.back();
      if (raid.footing != Footing::kOwn && !IsStillOverdrawn(raid)) {
        heap.pop_back();
        continue;
      }
      Holder& holder = raid.candidates.front();
      const Ground ground = GroundFor(holder, raid.footing);
      if (!may_borrow || raid.footing != Footing::kEqual || ground != Ground::kReclaim) {
        trial.Take(holder, ground);
        if (shortage_.Fits(may_borrow)) {
          trial.SpareTheNeedless([&] { return shortage_.Fits(may_borrow); });
          return true;
        }
      }
      raid.candidates.Pop();
      raid.candidates.empty() ? heap.pop_back()
                              : static_cast<void>(std::ranges::push_heap(heap, later));
    }
    return false;
  }

  const Shortage& shortage_;
  Queue& own_;
  std::vector<Raid> raids_;
};

}  // namespace

bool FindVictimsByPriority(const Shortage& shortage, std::vector<Victim>& victims) {
  return PrioritySearch(shortage).Run(victims);
}

}  // namespace berth::hub
