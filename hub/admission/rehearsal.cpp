// QueueSet: what a job would get, without giving it.

#include "hub/admission/head_order.h"
#include "hub/admission/queue_set.h"

namespace berth::hub {
namespace {

bool FirstStaysFirst(const Queue& queue) { return queue.strict() || queue.outrun_by != 0; }

}  // namespace

QueueSet::Rehearsal::~Rehearsal() {
  RemoveAll(kHeld, held_);
  RemoveAll(kPlanned, planned_);
  for (Holder* victim : victims_) {
    AddAll(kPlanned, victim->charges);
    victim->queue->holders.Insert(*victim);
  }
}

Prospect QueueSet::Rehearsal::Play(ObjectId job, Host& host) {
  const Waiter& waiter = queues_.waiters_.at(job);
  if (waiter.queue == nullptr || !IsItsTurn(*waiter.queue, job)) return {};
  Queue& queue = *waiter.queue;
  Turn real = std::exchange(queue.turn, {});
  Prospect prospect;
  for (const Seat& seat : waiter.seats) {
    queue.turn = {seat.line, seat.group, seat.place};
    if (!FindPlan(queue, host)) continue;
    prospect = Take(queue.turn);
    break;
  }
  queue.turn = std::move(real);
  return prospect;
}

bool QueueSet::Rehearsal::IsItsTurn(Queue& queue, ObjectId job) const {
  const std::optional<WaitForPodsReady>& rules = queues_.policy_.pods_ready;
  const bool one_at_a_time = rules && rules->blocks_admission;
  if (queue.inactive || queues_.admission_is_blocked() || (one_at_a_time && any_started_) ||
      IsHeldUp(queue, queues_.waiters_.at(job).place))
    return false;
  const WaitingLine* const next = FirstStaysFirst(queue) ? queue.NextLine() : nullptr;
  return next == nullptr || next->FirstOpen()->first.job == job;
}

// A job that stays first in its queue is in every round, and may keep quota from those after it.
std::vector<Queue*> QueueSet::Rehearsal::RivalsOf(const Queue& queue) {
  std::vector<Queue*> rivals;
  for (Queue* other : queue.tree->open) {
    if (other == &queue || other->inactive || !FirstStaysFirst(*other) ||
        other->spec->preemption.within_cohort == Preemptible::kAny)
      continue;
    const WaitingLine* const line = other->NextLine();
    if (line != nullptr && !IsHeldUp(*other, line->FirstOpen()->first)) rivals.push_back(other);
  }
  return rivals;
}

bool QueueSet::Rehearsal::FindPlan(Queue& queue, Host& host) {
  std::vector<Queue*> players = RivalsOf(queue);
  std::vector<Turn> real;
  real.reserve(players.size());
  for (Queue* rival : players) {
    WaitingLine* const line = rival->NextLine();
    real.push_back(std::exchange(rival->turn, {line, line->FirstOpen(), line->FirstOpen()->first}));
  }
  players.push_back(&queue);
  const bool found = PlayRounds(players, host);
  for (size_t i = 0; i < real.size(); ++i) players[i]->turn = std::move(real[i]);
  return found;
}

// As in real rounds, each search for flavors goes on from where it stopped, until the job's own has
// been through them all. Its queue is the last of the players.
bool QueueSet::Rehearsal::PlayRounds(const std::vector<Queue*>& players, Host& host) {
  Queue& queue = *players.back();
  const Plan& plan = queue.turn.plan;
  for (int searches = 0; searches < Turn::kSearchesMax; ++searches) {
    for (Queue* player : players) queues_.PlanTurn(*player, Round{host});
    if (plan.fit > Plan::Fit::kNoVictims && !IsOutrun(players)) {
      return (plan.fit == Plan::Fit::kNow || !queues_.HasVariantThatFits(queue, host)) &&
             queues_.FitToRoom(queue, host) == Host::Room::kFound;
    }
    if (plan.resume_at.empty()) break;
    for (Queue* player : players) player->turn.resume_at = player->turn.plan.resume_at;
  }
  return false;
}

bool QueueSet::Rehearsal::IsOutrun(std::vector<Queue*> players) const {
  const Queue* const own = players.back();
  std::erase_if(players, [&](const Queue* one) {
    return one != own && one->turn.plan.fit != Plan::Fit::kNoVictims;
  });
  const Plan& plan = own->turn.plan;
  Charges set_aside;
  bool outrun = false;
  InOrderOfRight(players, queues_.policy_, [&](Queue& next) {
    if (&next != own) return SetAside(next.turn.plan, set_aside);
    for (const Victim& victim : plan.victims) RemoveAll(kPlanned, victim.holder->charges);
    outrun = !AllFit(kPlanned, plan.charges);
    for (const Victim& victim : plan.victims) AddAll(kPlanned, victim.holder->charges);
  });
  RemoveAll(kPlanned, set_aside);
  return outrun;
}

Prospect QueueSet::Rehearsal::Take(Turn& turn) {
  const Plan& plan = turn.plan;
  Prospect prospect{queues_.AdmissionFor(*queues_.waiters_.at(turn.place.job).queue, *turn.group,
                                         turn.place.job, plan)};
  prospect.waits_for_others_to_stop = plan.fit != Plan::Fit::kNow;
  any_started_ = true;
  for (const Victim& victim : plan.victims) {
    Holder& holder = *victims_.emplace_back(victim.holder);
    if (!holder.ending() && !holder.claim) prospect.victims.push_back(holder.terms.job);
    RemoveAll(kPlanned, holder.charges);
    holder.queue->holders.Erase(holder);
  }
  AddAll(kPlanned, plan.charges);
  planned_.insert(planned_.end(), plan.charges.begin(), plan.charges.end());
  if (prospect.waits_for_others_to_stop) return prospect;
  AddAll(kHeld, plan.charges);
  held_.insert(held_.end(), plan.charges.begin(), plan.charges.end());
  return prospect;
}

}  // namespace berth::hub
