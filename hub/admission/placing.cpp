// QueueSet: fitting a plan that has quota to the room that the workers have.

#include <bit>

#include "hub/admission/flavor_assigner.h"
#include "hub/admission/queue_set.h"
#include "hub/admission/victims_on_worker.h"

namespace berth::hub {
namespace {

using Fit = Plan::Fit;

constexpr size_t kPlansTriedMax = 64;

bool CouldStart(const Plan& plan) { return plan.fit > Fit::kNoVictims; }

// Victims may leave room on a flavor that the preemptor would rather have. As in Kueue, it then
// takes that, and they go even if it no longer needs them all.
Plan PlanForRoomLeft(const Preemptor& who, const Needs& needs, const Plan& plan) {
  Plan after;
  for (const Victim& victim : plan.victims) RemoveAll(kPlanned, victim.holder->charges);
  MakePlanForLater(who, needs, after);
  for (const Victim& victim : plan.victims) AddAll(kPlanned, victim.holder->charges);
  if (after.fit != Fit::kNow) return plan;
  after.fit = plan.fit;
  after.victims = plan.victims;
  return after;
}

// Each choice of flavors that has quota, best first. The parts before `part` have theirs fixed.
void ListPlans(const Preemptor& who, Needs needs, bool may_preempt, size_t part,
               std::vector<Plan>& plans) {
  while (plans.size() < kPlansTriedMax) {
    Plan plan;
    MakePlan(who, needs, may_preempt, {}, plan);
    if (!CouldStart(plan)) return;
    if (part == needs.parts.size()) return plans.push_back(std::move(plan));
    const uint64_t chosen = uint64_t{1} << plan.flavors[part];
    const uint64_t others = needs.parts[part].suitable & ~chosen;
    needs.parts[part].suitable = chosen;
    ListPlans(who, needs, may_preempt, part + 1, plans);
    needs.parts[part].suitable = others;
  }
}

Needs WithFlavorsOf(const Plan& plan, Needs needs) {
  for (size_t i = 0; i < needs.parts.size(); ++i)
    needs.parts[i].suitable = uint64_t{1} << plan.flavors[i];
  return needs;
}

// Empty unless the job can shrink.
std::vector<Plan> AtSmallestSize(const Preemptor& who, const Needs& needs, bool may_preempt,
                                 const std::vector<Plan>& plans) {
  std::vector<Plan> smallest;
  if (!needs.elastic) return smallest;
  for (const Plan& larger : plans) {
    Plan plan;
    MakePlanOfSize(who, WithFlavorsOf(larger, needs), may_preempt, needs.elastic->least, plan);
    if (CouldStart(plan)) smallest.push_back(std::move(plan));
  }
  return smallest;
}

}  // namespace

// It is good until the next is made for that queue.
Host::Request QueueSet::RequestFor(Queue& queue, const Plan& plan) const {
  Turn& turn = queue.turn;
  turn.admission = AdmissionFor(queue, *turn.group, turn.place.job, plan);
  return {*turn.group->demand, queue.spec.value(), *turn.admission, turn.place};
}

// The turn's plan becomes the one that has room, and was the last to be asked about.
Host::Room QueueSet::FitToRoom(Queue& queue, Host& host) {
  Turn& turn = queue.turn;
  if (turn.plan.fit == Fit::kNow) {
    Host::Request request = RequestFor(queue, turn.plan);
    request.returns_to = 0;
    const Host::Room room = host.LookForRoom(request);
    if (room == Host::Room::kFound || room == Host::Room::kNoWorker) return room;
  }
  const std::function<bool(ObjectId)> may_evict = MayEvictFor(queue, host);
  return FitAnyPlan({queue, turn.place, FairSharingOf(queue), may_evict}, host);
}

Host::Room QueueSet::FitAnyPlan(const Preemptor& who, Host& host) {
  Queue& queue = who.queue;
  const Turn& turn = queue.turn;
  const Needs& needs = turn.group->needs;
  const size_t avoided = turn.group->demand->avoids.size();
  if (turn.plan.fit != Fit::kNow) {
    const Host::Room room =
        TryEach(queue, {PlanForRoomLeft(who, needs, turn.plan), turn.plan}, 0, host);
    if (room == Host::Room::kFound || room == Host::Room::kNoWorker) return room;
  }

  std::vector<Plan> plans;
  ListPlans(who, needs, MayPreempt(queue), 0, plans);
  std::vector<Plan> at_once_first;
  for (const bool at_once : {true, false}) {
    std::ranges::copy_if(plans, std::back_inserter(at_once_first),
                         [&](const Plan& plan) { return (plan.fit == Fit::kNow) == at_once; });
  }
  // Another flavor on another worker goes before a worker that it has had to leave.
  Host::Room room = Host::Room::kNone;
  for (size_t returns_to = 0; returns_to <= avoided && room == Host::Room::kNone; ++returns_to)
    room = TryEach(queue, at_once_first, returns_to, host);
  if (room == Host::Room::kFound || room == Host::Room::kNoWorker) return room;
  if (room == Host::Room::kNone && MakeRoom(who, plans, host)) return Host::Room::kFound;
  for (const Plan& plan : plans) host.NoteUnplaced(RequestFor(queue, plan));
  for (const Plan& plan : AtSmallestSize(who, needs, MayPreempt(queue), plans))
    host.NoteUnplaced(RequestFor(queue, plan));
  return Host::Room::kNone;
}

Host::Room QueueSet::TryEach(Queue& queue, const std::vector<Plan>& plans, size_t returns_to,
                             Host& host) const {
  bool soon = false;
  for (const Plan& plan : plans) {
    const bool evicts = plan.fit != Fit::kNow;
    if (evicts && soon) continue;
    Host::Request request = RequestFor(queue, plan);
    request.returns_to = returns_to;
    const Host::Room room = host.LookForRoom(request);
    if (room == Host::Room::kFound) queue.turn.plan = plan;
    if (room == Host::Room::kFound && evicts) host.KeepFound(request);
    if (room == Host::Room::kFound || room == Host::Room::kNoWorker) return room;
    soon = soon || room == Host::Room::kSoon;
  }
  return soon ? Host::Room::kSoon : Host::Room::kNone;
}

// As with quota, a job evicts before it shrinks.
bool QueueSet::MakeRoom(const Preemptor& who, std::vector<Plan>& plans, Host& host) {
  Queue& queue = who.queue;
  if (!MayPreempt(queue) || HasVariantThatFits(queue, host)) return ShrinkToRoom(who, plans, host);
  const auto is_being_freed = [&](const Plan& plan) {
    return plan.fit == Fit::kNow && host.KeepWhatIsBeingFreed(RequestFor(queue, plan));
  };
  if (std::ranges::any_of(plans, is_being_freed)) return false;
  if (ClearAWorker(who, plans, host) || ShrinkToRoom(who, plans, host)) return true;
  std::vector<Plan> smallest = AtSmallestSize(who, queue.turn.group->needs, true, plans);
  return std::ranges::none_of(smallest, is_being_freed) && ClearAWorker(who, smallest, host);
}

bool QueueSet::ClearAWorker(const Preemptor& who, std::vector<Plan>& plans, Host& host) {
  for (Plan& plan : plans) {
    if (!FindVictimsOnOneWorker(who, RequestFor(who.queue, plan), host, plan)) continue;
    who.queue.turn.plan = plan;
    return true;
  }
  return false;
}

// To the most pods that any of the plans' flavors has both quota and room for.
bool QueueSet::ShrinkToRoom(const Preemptor& who, const std::vector<Plan>& plans,
                            Host& host) const {
  Turn& turn = who.queue.turn;
  const std::optional<Needs::Elastic>& elastic = turn.group->needs.elastic;
  if (!elastic) return false;
  std::optional<Plan> best;
  int32_t fewest = elastic->least;
  for (const Plan& larger : plans) {
    const Needs needs = WithFlavorsOf(larger, turn.group->needs);
    for (int32_t most = needs.ElasticSize(larger.shrunk_to) - 1; fewest <= most;) {
      const int32_t size = fewest + (most - fewest) / 2;
      Plan plan;
      MakePlanOfSize(who, needs, /*may_preempt=*/false, size, plan);
      if (plan.fit == Fit::kNow &&
          host.LookForRoom(RequestFor(who.queue, plan)) == Host::Room::kFound) {
        best = std::move(plan);
        fewest = size + 1;
      } else {
        most = size - 1;
      }
    }
  }
  if (!best) return false;
  turn.plan = *std::move(best);
  return host.LookForRoom(RequestFor(who.queue, turn.plan)) == Host::Room::kFound;
}

QueueSet::Options QueueSet::OptionsOf(ObjectId job) const {
  const Waiter& waiter = waiters_.at(job);
  if (waiter.claim != nullptr) return {{*waiter.claim->admission}};
  Options options;
  const std::function<bool(ObjectId)> no_one;
  for (const Seat& seat : waiter.seats) {
    const Needs& needs = seat.group->needs;
    std::vector<Plan> plans;
    ListPlans({*waiter.queue, seat.place, FairSharingOf(*waiter.queue), no_one}, needs,
              /*may_preempt=*/false, 0, plans);
    size_t choices = 1;
    for (const Needs::Part& part : needs.parts)
      choices = std::min(choices * std::popcount(part.suitable), kPlansTriedMax);
    options.others_lack_quota = options.others_lack_quota || plans.size() < choices;
    for (Plan& plan : plans) {
      plan.shrunk_to = needs.smallest();
      options.admissions.push_back(
          AdmissionBy(plan, *seat.group->demand->shape, needs, waiter.queue->layout));
    }
  }
  return options;
}

}  // namespace berth::hub
