// QueueSet: choosing who is next.

#include "hub/admission/flavor_assigner.h"
#include "hub/admission/head_order.h"
#include "hub/admission/hope.h"
#include "hub/admission/prefetch.h"
#include "hub/admission/queue_set.h"

namespace berth::hub {
namespace {

bool BorrowsAnywhere(const Charges& charges) {
  for (const Charge& charge : charges) {
    for (const Cell* cell = charge.cell; cell->up != nullptr; cell = cell->up) {
      if (cell->WouldBorrow(charge.amount)) return true;
    }
  }
  return false;
}

}  // namespace

// What a job that waits for quota keeps from those after it in the round.
void QueueSet::SetAside(const Plan& plan, Charges& set_aside) {
  for (const Charge& charge : plan.charges) {
    Cell& cell = *charge.cell;
    Quantity amount = charge.amount;
    if (plan.borrow_height == 0 || cell.borrowing_limit) {
      const Quantity most =
          cell.nominal + (plan.borrow_height == 0 ? Quantity() : *cell.borrowing_limit);
      amount = std::clamp(most - cell.used[kPlanned], Quantity(), amount);
    }
    cell.Add(kPlanned, amount);
    set_aside.push_back({&cell, amount});
  }
}

void QueueSet::Wake(Queue& queue) {
  Tree& tree = *queue.tree;
  ++tree.news;
  queue.blocked = false;
  queue.turn.exhausted_at.reset();
  if (!std::exchange(queue.open, true)) tree.open.push_back(&queue);
  if (!std::exchange(tree.due, true)) due_.push_back(queue.tree);
}

void QueueSet::WakeAll(Tree& tree) {
  tree.room_freed = true;
  Wake(*tree.queues.at(0));
}

void QueueSet::Reopen(Queue& queue) {
  queue.ForEachLine([](WaitingLine& line) { line.Reopen(); });
  queue.blocked = false;
  queue.owed_a_look = false;
  queue.turn.exhausted_at.reset();
  if (!std::exchange(queue.open, true)) queue.tree->open.push_back(&queue);
}

void QueueSet::NoteLackOfWorker(Queue& queue) {
  if (!std::exchange(queue.lacks_worker, true)) lacking_worker_.push_back(queue.name);
}

void QueueSet::RetryUnplaced() {
  for (const std::string& name : std::exchange(lacking_worker_, {})) {
    const auto queue = queues_.find(name);
    if (queue == queues_.end()) continue;
    queue->second.lacks_worker = false;
    Reopen(queue->second);
    Wake(queue->second);
  }
}

bool QueueSet::HasRoundDue() {
  Refresh();
  return !due_.empty() && !admission_is_blocked();
}

std::vector<QueueSet::Eviction> QueueSet::PlayRound(Host& host) {
  // Trees take turns. But if only one job can start at a time, it is the best of them all.
  const bool all_at_once = policy_.pods_ready && policy_.pods_ready->blocks_admission;
  const auto end = all_at_once ? due_.end() : due_.begin() + 1;
  const std::vector<std::shared_ptr<Tree>> trees(due_.begin(), end);
  due_.erase(due_.begin(), end);

  Round round{host};
  for (const auto& tree : trees) {
    tree->due = false;
    HonourClaims(*tree, round);
    ChooseTurns(*tree, round);
  }
  for (Queue* queue : round.turns) PlanTurn(*queue, round);
  for (const Queue* queue : round.turns) {
    if (queue->turn.plan.fit == Plan::Fit::kNow) Prefetch(&waiters_.at(queue->turn.place.job));
  }
  const auto hopeless = std::ranges::partition(
      round.turns, [](const Queue* queue) { return queue->turn.plan.fit != Plan::Fit::kNever; });
  for (Queue* queue : hopeless) PassOver(*queue, /*outrun=*/false, round);
  InOrderOfRight({round.turns.begin(), hopeless.begin()}, policy_,
                 [&](Queue& queue) { Decide(queue, round); });
  RemoveAll(kPlanned, round.set_aside);
  for (const ObjectId job : round.to_reseat) {
    // It may have been admitted since, on another flavor.
    if (const auto waiter = waiters_.find(job); waiter != waiters_.end()) Reseat(waiter->second);
  }
  for (const auto& tree : trees) Conclude(*tree, round);
  return std::move(round.evictions);
}

void QueueSet::ChooseTurns(Tree& tree, Round& round) const {
  if (std::exchange(tree.room_freed, false)) {
    for (const Queue* queue : tree.queues) Prefetch(queue);
    for (Queue* queue : tree.queues) Reopen(*queue);
    for (const Queue* queue : tree.queues) {
      if (const WaitingLine::Group* const group = queue->line.First()) Prefetch(group);
    }
    tree.new_borrower = false;
    tree.settling_since.reset();
  }
  const size_t first = round.turns.size();
  bool hope = round.moved;
  std::erase_if(tree.open, [&](Queue* queue) {
    Turn& turn = queue->turn;
    if (!queue->inactive) ParkLongHopelessLines(*queue, FairSharingOf(*queue));
    turn.line = queue->inactive ? nullptr : queue->NextLine();
    turn.group = turn.line != nullptr ? turn.line->FirstOpen() : nullptr;
    if (turn.group == nullptr || IsHeldUp(*queue, turn.group->first)) {
      queue->open = false;
      queue->outrun_by = 0;
      return true;
    }
    if (std::exchange(turn.place, turn.group->first) != turn.group->first) turn.Restart();
    Prefetch(turn.group->demand);
    waiters_.prefetch(turn.place.job);
    hope = hope || HasHope(*queue, FairSharingOf(*queue));
    round.turns.push_back(queue);
    return false;
  });
  if (hope) return;
  // Every round to come would only park a group, so they are all skipped.
  for (size_t i = first; i < round.turns.size(); ++i) {
    Queue& queue = *round.turns[i];
    queue.outrun_by = 0;
    queue.turn.Restart();
    if (!queue.strict()) queue.ForEachLine([](WaitingLine& line) { line.ParkAll(); });
  }
  round.turns.resize(first);
}

std::function<bool(ObjectId)> QueueSet::MayEvictFor(Queue& queue, Host& host) {
  return [this, &queue, &host](ObjectId victim) {
    if (host.CanEvict(victim)) return guard_.Allows(queue.turn.place.job, victim);
    NoteLackOfWorker(queue);
    return false;
  };
}

bool QueueSet::MayPreempt(const Queue& queue) {
  const Preemption& policy = queue.spec->preemption;
  return queue.turn.group->demand->may_preempt && (policy.within_queue != Preemptible::kNever ||
                                                   policy.within_cohort != Preemptible::kNever);
}

void QueueSet::PlanTurn(Queue& queue, const Round& round) {
  Turn& turn = queue.turn;
  if (turn.resume_at.size() != turn.group->needs.parts.size()) turn.Restart();
  if (turn.searches == 0) turn.began_at = queue.tree->moves;
  const bool may_preempt = MayPreempt(queue);
  const std::function<bool(ObjectId)> may_evict =
      may_preempt ? MayEvictFor(queue, round.host) : nullptr;
  MakePlan({queue, turn.place, FairSharingOf(queue), may_evict}, turn.group->needs, may_preempt,
           turn.resume_at, turn.plan);
}

void QueueSet::Decide(Queue& queue, Round& round) {
  // A turn each would share Volcano's queues out equally, whatever their weights and priorities.
  if (admission_is_blocked() || (queue.stands_in && round.gave)) return;
  Turn& turn = queue.turn;
  const Plan& plan = turn.plan;
  if (plan.fit == Plan::Fit::kNoVictims) {
    // A queue that can reclaim from anyone need not keep them out.
    if (queue.spec->preemption.within_cohort != Preemptible::kAny && queue.parent != nullptr) {
      SetAside(plan, round.set_aside);
      round.set_aside_for = turn.place.job;
    }
    return PassOver(queue, /*outrun=*/false, round);
  }
  if (plan.fit == Plan::Fit::kNow ? !AllFit(kPlanned, plan.charges) || !AllFit(kHeld, plan.charges)
                                  : !CanStillPreempt(queue, round)) {
    return PassOver(queue, /*outrun=*/true, round);
  }
  if (plan.fit != Plan::Fit::kNow && HasVariantThatFits(queue, round.host)) {
    turn.plan.resume_at.clear();
    turn.was_outrun = true;  // Another may yet take that room.
    return PassOver(queue, /*outrun=*/false, round);
  }
  if (const Host::Room room = FitToRoom(queue, round.host); room != Host::Room::kFound)
    return PassOverUnplaced(queue, room, round);
  turn.Restart();
  queue.outrun_by = 0;
  if (plan.fit != Plan::Fit::kNow) return MakeClaim(queue, round);
  Give(queue, std::move(turn.admission), plan.charges, turn.place.job, /*preempted_for=*/false,
       round);
}

// A job that was outrun stays first in its queue, and so does one with flavors left to try.
void QueueSet::PassOver(Queue& queue, bool outrun, Round& round) {
  Turn& turn = queue.turn;
  turn.was_outrun = turn.was_outrun || outrun;
  if (outrun) queue.outrun_by = round.set_aside_for;
  ++turn.searches;
  if (!turn.plan.resume_at.empty() && turn.searches < Turn::kSearchesMax) {
    turn.resume_at = turn.plan.resume_at;
    return;
  }
  if (!turn.was_outrun) queue.outrun_by = 0;
  if (outrun || queue.strict()) {
    turn.exhausted_at = turn.began_at;
    queue.blocked = !turn.was_outrun;
  } else {
    if (turn.was_outrun) queue.owed_a_look = queue.tree->owes_looks = true;
    turn.line->ParkFirstOpen();
    round.moved = true;
  }
  turn.Restart();
}

void QueueSet::PassOverUnplaced(Queue& queue, Host::Room room, Round& round) {
  Turn& turn = queue.turn;
  NoteLackOfWorker(queue);
  turn.plan.resume_at.clear();
  const bool so_are_the_rest = room == Host::Room::kNoWorker && !queue.strict() &&
                               turn.line->AllGoTheWayOf(*turn.group->demand);
  PassOver(queue, /*outrun=*/false, round);
  if (so_are_the_rest) turn.line->ParkAll();
}

AdmissionPtr QueueSet::AdmissionFor(const Queue& queue, const WaitingLine::Group& group,
                                    ObjectId job, const Plan& plan) const {
  const Demand& demand = *group.demand;
  Local& local = *waiters_.at(job).local;
  Prefetch(&local);
  std::vector<Precedent>& precedents = local.precedents;
  Prefetch(precedents.data(), precedents.size());
  const auto precedent = std::ranges::find_if(precedents, [&](const Precedent& one) {
    return one.shape == demand.shape && one.priority == demand.priority &&
           one.door == demand.door && one.shrunk_to == plan.shrunk_to &&
           one.flavors == plan.flavors &&
           (one.is_variant ? one.admission->variant == demand.flavor : demand.flavor.empty());
  });
  if (precedent != precedents.end()) return precedent->admission;

  Admission admission = AdmissionBy(plan, *demand.shape, group.needs, queue.layout);
  admission.cluster_queue = queue.name;
  std::tie(admission.ns, admission.local_queue) = local.key;
  admission.door = demand.door;
  admission.priority = demand.priority;
  admission.variant = demand.flavor;
  if (precedents.size() == Precedent::kKeptMax) precedents.erase(precedents.begin());
  precedents.push_back({demand.shape, demand.priority, demand.door, plan.shrunk_to, plan.flavors,
                        std::make_shared<const Admission>(std::move(admission)),
                        !demand.flavor.empty()});
  return precedents.back().admission;
}

void QueueSet::Give(Queue& queue, AdmissionPtr admission, const Charges& charges, ObjectId job,
                    bool preempted_for, Round& round) {
  round.moved = round.gave = true;
  Tree& tree = *queue.tree;
  tree.new_borrower = tree.new_borrower || BorrowsAnywhere(charges);
  Local& local = *waiters_.at(job).local;
  if (queue.by_usage) {
    BringUsageUpToDate(local);
    local.recent.AddEntry(admission->usage, policy_.sharing_by_usage.value());
  }
  giving_ = {admission, &queue, &local, &charges};
  round.host.Give({job, &queue.spec.value(), std::move(admission), preempted_for});
  giving_ = {};
}

// The tree rests once every job that is still first in its queue has been through all its flavors
// since anything last moved.
void QueueSet::Conclude(Tree& tree, const Round& round) {
  if (tree.queues.empty()) return;
  if (round.moved) ++tree.moves;
  const auto unfinished = [&](const Queue* queue) {
    return queue->tree.get() == &tree && queue->turn.exhausted_at != tree.moves;
  };
  const bool again = tree.due || round.moved || std::ranges::any_of(round.turns, unfinished) ||
                     FinishSettling(tree) || ReopenForSecondLook(tree);
  if (again && !std::exchange(tree.due, true)) due_.push_back(tree.queues[0]->tree);
}

// What victims left over goes to the parked jobs only once the victims have had their turn, and
// theirs in turn. True if that is now.
bool QueueSet::FinishSettling(Tree& tree) const {
  if (!tree.settling_since) return false;
  const auto is_fresh = [](const Holder* holder) { return holder->claim->fresh; };
  if (now_ - *tree.settling_since < kSettlingTime && std::ranges::any_of(tree.claims, is_fresh))
    return false;
  tree.room_freed = true;
  return true;
}

// For the parked jobs that may have a chance although no room was freed. True if there are any.
bool QueueSet::ReopenForSecondLook(Tree& tree) {
  for (Queue* queue : tree.open) queue->turn.Restart();
  const bool new_borrower = std::exchange(tree.new_borrower, false);
  if (!std::exchange(tree.owes_looks, false) && !new_borrower) return false;
  bool any = false;
  for (Queue* queue : tree.queues) {
    if (queue->inactive) continue;
    const bool owed =
        queue->owed_a_look && std::exchange(queue->looked_again_at, tree.news) != tree.news;
    const bool reclaims = queue->spec->preemption.within_cohort != Preemptible::kNever;
    if (owed || (new_borrower && reclaims)) {
      Reopen(*queue);
      any = true;
    }
    tree.owes_looks = tree.owes_looks || queue->owed_a_look;
  }
  return any;
}

}  // namespace berth::hub
