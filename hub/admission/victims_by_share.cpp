// The search for victims under fair sharing. All shares here count the preemptor in.

#include "hub/admission/candidates.h"
#include "hub/admission/deserving.h"

namespace berth::hub {
namespace {

// The part of the tree that has candidates.
struct Branch {
  QuotaNode* node = nullptr;
  // The two ancestors whose shares are compared: the preemptor's and this one's, each just below
  // the cohort that they have in common. Null on the preemptor's own path.
  const QuotaNode* ours = nullptr;
  const QuotaNode* theirs = nullptr;
  std::vector<Branch> branches;
  std::optional<Candidates> candidates;  // For a queue.
  Holder* first_spared = nullptr;
  bool spent = false;
};

class ShareSearch {
 public:
  ShareSearch(const Shortage& shortage, std::vector<Victim>& victims)
      : shortage_(shortage), trial_(victims) {
    Queue& own = shortage.who.queue;
    root_ = {.node = &own, .candidates = Candidates(shortage, own)};
    const bool reclaims = own.spec->preemption.within_cohort != Preemptible::kNever;
    while (reclaims && root_.node->parent != nullptr) {
      const QuotaNode* const ours = root_.node;
      Branch cohort{.node = ours->parent};
      cohort.branches.push_back(std::move(root_));
      for (QuotaNode* sibling : ours->parent->children) {
        if (sibling != ours) Grow(cohort, *sibling, ours, sibling);
      }
      root_ = std::move(cohort);
    }
    AddAll(kPlanned, shortage_.charges);
  }
  ~ShareSearch() { RemoveAll(kPlanned, shortage_.charges); }
  ShareSearch(const ShareSearch&) = delete;
  ShareSearch& operator=(const ShareSearch&) = delete;

  bool Run(const FairSharing& rules) {
    bool found = Sweep(rules.at_most_final_share);
    if (!found && rules.at_most_final_share && rules.below_initial_share) {
      OfferTheSpared(root_);
      found = Sweep(/*by_final_share=*/false);
    }
    if (found) trial_.SpareTheNeedless([&] { return Fits(); });
    return found;
  }

 private:
  void Grow(Branch& parent, QuotaNode& node, const QuotaNode* ours, const QuotaNode* theirs) const {
    if (node.rootless || (shortage_.who.queue.stands_in && !shortage_.IsOverdrawn(node))) return;
    Branch branch{&node, ours, theirs};
    if (node.is_queue && shortage_.IsOverdrawn(node))
      branch.candidates.emplace(shortage_, static_cast<Queue&>(node));
    for (QuotaNode* child : node.children) Grow(branch, *child, ours, theirs);
    if (!branch.branches.empty() || (branch.candidates && !branch.candidates->empty()))
      parent.branches.push_back(std::move(branch));
  }

  static void OfferTheSpared(Branch& branch) {
    branch.spent = false;
    if (branch.candidates) branch.candidates->Clear();
    if (branch.candidates && branch.first_spared != nullptr)
      branch.candidates->KeepOnly(*branch.first_spared);
    for (Branch& child : branch.branches) OfferTheSpared(child);
  }

  static bool WinsTie(const Branch& a, const Branch& b) {
    if (!a.candidates || !b.candidates) return !a.candidates;
    Holder& first = a.candidates->front();
    Holder& second = b.candidates->front();
    const bool one_is_own = (a.ours == nullptr) != (b.ours == nullptr);
    if (first.ending() == second.ending() && one_is_own) return a.ours != nullptr;
    return VictimOrder()(first, second);
  }

  // The queue that is reached by the highest share at each level; null if none is left.
  static Branch* Greediest(Branch& branch) {
    if (branch.candidates) return branch.candidates->empty() ? nullptr : &branch;
    while (true) {
      Branch* best = nullptr;
      Share highest;
      for (Branch& child : branch.branches) {
        if (child.spent) continue;
        const Share share = ShareOf(*child.node);
        child.spent = (child.ours != nullptr && !share.borrows) ||
                      (child.candidates && child.candidates->empty());
        if (child.spent || (best != nullptr && share < highest)) continue;
        if (best != nullptr && share <= highest && !WinsTie(child, *best)) continue;
        best = &child;
        highest = share;
      }
      if (best == nullptr) return nullptr;
      if (Branch* const queue = Greediest(*best)) return queue;
      best->spent = true;
    }
  }

  bool Fits() const {
    RemoveAll(kPlanned, shortage_.charges);
    const bool fits = shortage_.Fits(/*may_borrow=*/true);
    AddAll(kPlanned, shortage_.charges);
    return fits;
  }

  static bool IsFairToTake(const Branch& queue, const Holder& holder, bool by_final_share) {
    if (queue.theirs->rank > queue.ours->rank) return false;
    const Share ours = ShareOf(*queue.ours);
    if (!by_final_share) return ours < ShareOf(*queue.theirs);
    RemoveAll(kPlanned, holder.charges);
    const Share theirs = ShareOf(*queue.theirs);
    AddAll(kPlanned, holder.charges);
    return ours <= theirs;
  }

  Ground GroundFor(const Branch& queue, const Holder& holder) const {
    if (queue.ours == nullptr) return Ground::kPriority;
    const bool is_due = within_quota_ || MustYieldTo(shortage_, holder, /*counted=*/true);
    return is_due ? Ground::kReclaim : Ground::kFairShare;
  }

  // False if the queue has no one that it would be fair to take.
  bool TakeOne(Branch& queue, bool by_final_share) {
    Candidates& candidates = queue.candidates.value();
    while (!candidates.empty()) {
      Holder& holder = candidates.front();
      const Ground ground = GroundFor(queue, holder);
      candidates.Pop();
      if (ground != Ground::kFairShare || IsFairToTake(queue, holder, by_final_share)) {
        trial_.Take(holder, ground);
        return true;
      }
      if (queue.first_spared == nullptr) queue.first_spared = &holder;
      // No other victim would change the verdict.
      if (!by_final_share || ShareOf(*queue.ours) > ShareOf(*queue.theirs)) candidates.Clear();
    }
    return false;
  }

  bool Sweep(bool by_final_share) {
    while (Branch* const queue = Greediest(root_)) {
      if (TakeOne(*queue, by_final_share) && Fits()) return true;
    }
    return false;
  }

  bool StaysWithinQuota() const {
    return std::ranges::none_of(shortage_.charges, [&](const Charge& charge) {
      return shortage_.Lacks(*charge.cell) && charge.cell->WouldBorrow(charge.amount);
    });
  }

  const Shortage& shortage_;
  const bool within_quota_ = StaysWithinQuota();
  Trial trial_;
  Branch root_;
};

}  // namespace

bool FindVictimsByShare(const Shortage& shortage, std::vector<Victim>& victims) {
  return ShareSearch(shortage, victims).Run(shortage.who.fair_sharing.value());
}

}  // namespace berth::hub
