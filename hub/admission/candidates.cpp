#include "hub/admission/candidates.h"

#include "hub/admission/deserving.h"

namespace berth::hub {
namespace {

Preemptible PolicyFor(const Queue& own, const Queue& theirs) {
  // Closing one of Volcano's queues must not let it keep what others deserve.
  if (!theirs.spec || (theirs.inactive && !theirs.stands_in)) return Preemptible::kNever;
  if (&own != &theirs && !theirs.spec->reclaimable) return Preemptible::kNever;
  return &own == &theirs ? own.spec->preemption.within_queue : own.spec->preemption.within_cohort;
}

bool IsOutranked(const HoldTerms& terms, const Place& place, Preemptible policy) {
  switch (policy) {
    case Preemptible::kNever:
      return false;
    case Preemptible::kLowerPriority:
      return terms.priority < place.priority;
    case Preemptible::kLowerOrNewerEqualPriority:
      return place < Place{terms.priority, 0, terms.created_at, terms.job};
    case Preemptible::kAny:
      break;
  }
  return true;
}

bool CouldHaveTakenAnothersVictim(const Shortage& shortage) {
  for (const Queue* queue : shortage.who.queue.tree->queues) {
    for (const Holder* victim : queue->victims) {
      if (shortage.MayTake(*victim)) return true;
    }
  }
  return false;
}

}  // namespace

bool Shortage::Lacks(const Cell& cell) const {
  return std::ranges::any_of(lacking, [&](const Cell* one) { return one->top == cell.top; });
}

bool Shortage::IsOverdrawn(const QuotaNode& node) const {
  return std::ranges::any_of(
      node.by_resource, [&](const Cell* cell) { return cell->WouldBorrow({}) && Lacks(*cell); });
}

bool Shortage::MayTake(const Holder& holder) const {
  const HoldTerms& terms = holder.terms;
  if (terms.job == 0 || terms.job == who.place.job) return false;
  const auto helps = [&](const Charge& charge) {
    return !charge.amount.is_zero() && Lacks(*charge.cell);
  };
  return IsOutranked(terms, who.place, PolicyFor(who.queue, *holder.queue)) &&
         std::ranges::any_of(holder.charges, helps) && !IsSafeFrom(*this, holder) &&
         who.may_evict(terms.job);
}

bool Shortage::Fits(bool may_borrow) const {
  const auto borrows = [](const Charge& charge) {
    return !charge.amount.is_zero() && charge.cell->WouldBorrow(charge.amount);
  };
  return (may_borrow || std::ranges::none_of(charges, borrows)) && AllFit(kPlanned, charges);
}

bool FindVictims(const Shortage& shortage, std::vector<Victim>& victims) {
  victims.clear();
  const Preemption& policy = shortage.who.queue.spec->preemption;
  if (policy.within_queue == Preemptible::kNever && policy.within_cohort == Preemptible::kNever)
    return false;
  if (shortage.Fits(/*may_borrow=*/true)) return CouldHaveTakenAnothersVictim(shortage);
  const bool found = shortage.who.fair_sharing ? FindVictimsByShare(shortage, victims)
                                               : FindVictimsByPriority(shortage, victims);
  if (!found) victims.clear();
  return found;
}

Candidates::Candidates(const Shortage& shortage, Queue& queue)
    : shortage_(&shortage),
      queue_(&queue),
      next_(queue.holders.InOrder().begin()),
      end_(queue.holders.InOrder().end()) {
  if (PolicyFor(shortage.who.queue, queue) == Preemptible::kNever) Clear();
  SkipTheRest();
  if (!queue.by_usage || empty()) return;
  by_usage_ = std::make_shared<const InVictimOrder>(next_, end_, VictimOrder{.by_usage = true});
  next_ = by_usage_->begin();
  end_ = by_usage_->end();
  SkipTheRest();
}

void Candidates::Pop() {
  ++next_;
  SkipTheRest();
}

void Candidates::KeepOnly(Holder& holder) {
  next_ = (by_usage_ ? *by_usage_ : queue_->holders.InOrder()).find(Listed(holder));
  end_ = std::next(next_);
}

void Candidates::SkipTheRest() {
  const Preemptor& who = shortage_->who;
  const Preemptible policy = PolicyFor(who.queue, *queue_);
  for (; !empty() && !shortage_->MayTake(front()); ++next_) {
    if (by_usage_ || front().ending() || policy == Preemptible::kAny) continue;
    const int32_t priority = front().terms.priority;
    const bool rest_are_safe = policy == Preemptible::kLowerPriority
                                   ? priority >= who.place.priority
                                   : priority > who.place.priority;
    if (rest_are_safe) return Clear();
  }
}

Trial::~Trial() {
  for (const Victim& victim : victims_) AddAll(kPlanned, victim.holder->charges);
}

void Trial::Take(Holder& holder, Ground ground) {
  RemoveAll(kPlanned, holder.charges);
  victims_.push_back({holder.id, &holder, ground});
}

void Trial::SpareTheNeedless(const std::function<bool()>& fits) {
  for (size_t left = victims_.size(); left > 0; --left) {
    Holder* const holder = std::exchange(victims_[left - 1].holder, nullptr);
    AddAll(kPlanned, holder->charges);
    if (fits()) continue;
    RemoveAll(kPlanned, holder->charges);
    victims_[left - 1].holder = holder;
  }
  std::erase_if(victims_, [](const Victim& victim) { return victim.holder == nullptr; });
}

}  // namespace berth::hub
