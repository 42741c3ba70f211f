#pragma once

#include <functional>
#include <span>

#include "hub/admission/queue.h"

// The search for victims. Each function leaves the usage as it found it.
namespace berth::hub {

struct Preemptor {
  Queue& queue;
  Place place;
  const std::optional<FairSharing>& fair_sharing;
  // Asked only of a job that the queue's policy lets it preempt.
  const std::function<bool(ObjectId victim)>& may_evict;
};

// What a preemptor needs room for.
struct Shortage {
  const Preemptor& who;
  std::span<const Charge> charges;
  std::span<const Cell* const> lacking;

  bool Lacks(const Cell& cell) const;
  // Does this node use more than its quota of anything that is lacking?
  bool IsOverdrawn(const QuotaNode& node) const;
  // Does the policy let it preempt this holder, and would that free anything that is lacking?
  bool MayTake(const Holder& holder) const;
  bool Fits(bool may_borrow) const;
};

// True if there is a way to make room. No victim in `victims` could be spared. There may be none,
// if others' victims will leave room enough.
bool FindVictims(const Shortage& shortage, std::vector<Victim>& victims);

// The rest is shared by the two kinds of search.

// The holders of one queue that may be taken, in order. They are found only as they are asked for.
class Candidates {
 public:
  Candidates(const Shortage& shortage, Queue& queue);

  Queue& queue() const { return *queue_; }
  bool empty() const { return next_ == end_; }
  Holder& front() const { return *next_->holder; }
  void Pop();
  void Clear() { next_ = end_; }
  // Goes back to `holder`, and offers no other.
  void KeepOnly(Holder& holder);

 private:
  void SkipTheRest();

  const Shortage* shortage_;
  Queue* queue_;
  std::shared_ptr<const InVictimOrder> by_usage_;
  InVictimOrder::const_iterator next_;
  InVictimOrder::const_iterator end_;
};

// Victims that are taken out of the planned usage until this ends.
class Trial {
 public:
  explicit Trial(std::vector<Victim>& victims) : victims_(victims) { victims_.clear(); }
  ~Trial();
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  void Take(Holder& holder, Ground ground);
  // From the last taken to the first, gives back each without whom `fits` still holds.
  void SpareTheNeedless(const std::function<bool()>& fits);

 private:
  std::vector<Victim>& victims_;
};

bool FindVictimsByPriority(const Shortage& shortage, std::vector<Victim>& victims);
bool FindVictimsByShare(const Shortage& shortage, std::vector<Victim>& victims);

}  // namespace berth::hub
