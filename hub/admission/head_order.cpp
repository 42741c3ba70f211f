#include "hub/admission/head_order.h"

namespace berth::hub {
namespace {

bool GoesFirst(const Queue& a, const Queue& b, const AdmissionPolicy& policy) {
  return policy.cohorts_sort_by_priority ? a.turn.place < b.turn.place
                                         : a.turn.place.IsOlderThan(b.turn.place);
}

// Each cohort puts forward the best job of its best child. A decision changes shares only along
// one path, so only that path is played again.
class Knockout {
 public:
  Knockout(std::span<Queue*> queues, const AdmissionPolicy& policy) : later_{policy} {
    for (Queue* queue : queues) {
      const QuotaNode* node = queue;
      for (bool is_new = true; is_new && node != nullptr; node = node->parent) {
        is_new = !heats_.contains(node->parent);
        heats_[node->parent].entrants.push_back(node);
      }
      winners_[queue] = queue;
    }
    Seed(nullptr);
  }

  void Play(const std::function<void(Queue&)>& decide) {
    while (Queue* const winner = WinnerOf(nullptr)) {
      decide(*winner);
      winners_[winner] = nullptr;
      for (const QuotaNode* node = winner; node != nullptr; node = node->parent) {
        std::vector<Contender>& heap = heats_.at(node->parent).heap;
        std::ranges::pop_heap(heap, later_);
        heap.pop_back();
        Enter(*node);
      }
    }
  }

 private:
  // A child of some cohort, as it would stand with its best job admitted.
  struct Contender {
    Queue* queue = nullptr;
    int32_t rank = 0;
    bool borrows_for_it = false;
    Share share;
  };

  struct Later {
    const AdmissionPolicy& policy;

    bool operator()(const Contender& a, const Contender& b) const {
      if (a.rank != b.rank) return a.rank < b.rank;
      if (a.borrows_for_it != b.borrows_for_it) return a.borrows_for_it;
      if (a.share < b.share || a.share > b.share) return a.share > b.share;
      return GoesFirst(*b.queue, *a.queue, policy);
    }
  };

  struct Heat {
    std::vector<const QuotaNode*> entrants;
    std::vector<Contender> heap;
  };

  void Seed(const QuotaNode* cohort) {
    for (const QuotaNode* entrant : heats_[cohort].entrants) {
      if (!entrant->is_queue) Seed(entrant);
      Enter(*entrant);
    }
  }

  Queue* WinnerOf(const QuotaNode* node) const {
    if (node != nullptr && node->is_queue) return winners_.at(node);
    const std::vector<Contender>& heap = heats_.at(node).heap;
    return heap.empty() ? nullptr : heap.front().queue;
  }

  void Enter(const QuotaNode& node) {
    Contender contender{WinnerOf(&node), node.rank};
    if (contender.queue == nullptr) return;
    const Charges& charges = contender.queue->turn.plan.charges;
    AddAll(kPlanned, charges);
    contender.share = ShareOf(node);
    for (const Charge& charge : charges) {
      const Cell* cell = charge.cell;
      for (const QuotaNode* at = contender.queue; at != &node; at = at->parent) cell = cell->up;
      if (cell->up != nullptr && !charge.amount.is_zero() && cell->WouldBorrow({}))
        contender.borrows_for_it = true;
    }
    RemoveAll(kPlanned, charges);
    std::vector<Contender>& heap = heats_.at(node.parent).heap;
    heap.push_back(contender);
    std::ranges::push_heap(heap, later_);
  }

  Later later_;
  // Neither is iterated. The roots' heat is under null.
  std::map<const QuotaNode*, Heat> heats_;
  std::map<const QuotaNode*, Queue*> winners_;
};

}  // namespace

void InOrderOfRight(std::span<Queue*> queues, const AdmissionPolicy& policy,
                    const std::function<void(Queue&)>& decide) {
  const bool is_fair = policy.fair_sharing || std::ranges::any_of(queues, &Queue::stands_in);
  if (is_fair && queues.size() > 1) return Knockout(queues, policy).Play(decide);
  std::ranges::sort(queues, [&](const Queue* a, const Queue* b) {
    const int first = a->turn.plan.borrow_height;
    const int second = b->turn.plan.borrow_height;
    return first != second ? first < second : GoesFirst(*a, *b, policy);
  });
  for (Queue* queue : queues) decide(*queue);
}

}  // namespace berth::hub
