// QueueSet: preempting, and keeping the room for the preemptor.

#include "hub/admission/flavor_assigner.h"
#include "hub/admission/queue_set.h"

namespace berth::hub {

// Earlier turns of the round may have taken the room, or the same victims.
bool QueueSet::CanStillPreempt(Queue& queue, const Round& round) {
  Plan& plan = queue.turn.plan;
  const auto is_taken = [&](const Victim& victim) {
    return !holders_.contains(victim.id) || victim.holder->claimed_by != nullptr;
  };
  const std::function<bool(ObjectId)> may_evict = MayEvictFor(queue, round.host);
  const Preemptor who{queue, queue.turn.place, FairSharingOf(queue), may_evict};
  const Shortage shortage{who, plan.charges, plan.lacking};
  if (std::ranges::any_of(plan.victims, is_taken)) return FindVictims(shortage, plan.victims);

  const std::vector<Victim> chosen = plan.victims;
  const bool others_preempted = !round.evictions.empty();
  Trial trial(plan.victims);
  for (const Victim& victim : chosen) trial.Take(*victim.holder, victim.ground);
  if (!shortage.Fits(/*may_borrow=*/true)) return false;
  const bool borrows = !shortage.Fits(/*may_borrow=*/false);
  if (others_preempted) trial.SpareTheNeedless([&] { return shortage.Fits(borrows); });
  return true;
}

// A flavor that the job would not move to is not worth preempting for while another has room.
bool QueueSet::HasVariantThatFits(Queue& queue, Host& host) {
  const Turn& turn = queue.turn;
  const std::function<bool(ObjectId)> no_one;
  for (const Seat& seat : waiters_.at(turn.place.job).seats) {
    if (seat.group == turn.group) continue;
    const Admission there{.cluster_queue = queue.name, .variant = seat.group->demand->flavor};
    if (std::ranges::count(FlavorsToPursue(queue.spec.value(), &there),
                           turn.group->demand->flavor) > 0)
      continue;
    Plan plan;
    MakePlan({queue, seat.place, FairSharingOf(queue), no_one}, seat.group->needs,
             /*may_preempt=*/false, {}, plan);
    if (plan.fit != Plan::Fit::kNow) continue;
    const AdmissionPtr admission = AdmissionFor(queue, *seat.group, seat.place.job, plan);
    if (host.LookForRoom({*seat.group->demand, queue.spec.value(), *admission, seat.place}) ==
        Host::Room::kFound)
      return true;
  }
  return false;
}

void QueueSet::MakeClaim(Queue& queue, Round& round) {
  const Turn& turn = queue.turn;
  const Place& place = turn.place;
  Holder& claim = NewHolder(AdmissionFor(queue, *turn.group, place.job, turn.plan),
                            {place.job, place.priority, place.since, now_});
  claim.claim = std::make_unique<Claim>(
      Claim{*turn.group->demand, place, turn.plan.flavors, turn.plan.shrunk_to});
  std::vector<HoldId>& victims = claim.claim->victims;
  for (const Victim& victim : turn.plan.victims) {
    Holder& holder = *victim.holder;
    guard_.Note(place.job, holder.terms.job);
    if (holder.claim) {
      // It has not started, so it only hands over the room that it was making.
      const std::vector<HoldId> handed_over = std::exchange(holder.claim->victims, {});
      victims.insert(victims.end(), handed_over.begin(), handed_over.end());
      round.to_reseat.push_back(holder.terms.job);
      EndClaim(holder);
      continue;
    }
    RemoveAll(kPlanned, holder.charges);
    holder.queue->holders.Erase(holder);
    holder.queue->victims.insert(&holder);
    victims.push_back(holder.id);
    if (!holder.ending())
      round.evictions.push_back(
          {holder.terms.job, holder.id, place.job, queue.name, victim.ground});
  }
  for (const HoldId victim : victims) holders_.at(victim).claimed_by = &claim;
  AddAll(kPlanned, claim.charges);
  queue.holders.Insert(claim);
  queue.claims.push_back(&claim);
  queue.tree->claims.push_back(&claim);
  Freshen(claim);
  waiters_.at(place.job).claim = &claim;
  round.to_reseat.push_back(place.job);
  round.moved = true;
}

// The caller must see that the job is seated again, if it still waits.
void QueueSet::EndClaim(Holder& claim) {
  Queue& queue = *claim.queue;
  if (cohorts_.stale()) RefreshTrees();
  for (const HoldId id : claim.claim->victims) {
    Holder& victim = holders_.at(id);
    victim.claimed_by = nullptr;
    victim.queue->victims.erase(&victim);
    victim.queue->holders.Insert(victim);
    AddAll(kPlanned, victim.charges);
  }
  RemoveAll(kPlanned, claim.charges);
  queue.holders.Erase(claim);
  std::erase(queue.claims, &claim);
  std::erase(queue.tree->claims, &claim);
  waiters_.at(claim.terms.job).claim = nullptr;
  holders_.erase(holders_.find(claim.id));
  WakeAll(*queue.tree);
}

bool QueueSet::FitsBesideItsVictims(const Holder& claim) const {
  RemoveAll(kPlanned, claim.charges);
  for (const HoldId id : claim.claim->victims) AddAll(kPlanned, holders_.at(id).charges);
  const bool fits = AllFit(kPlanned, claim.charges);
  for (const HoldId id : claim.claim->victims) RemoveAll(kPlanned, holders_.at(id).charges);
  AddAll(kPlanned, claim.charges);
  return fits;
}

// After its queue or a flavor has been edited: would the same choices give the same admission?
bool QueueSet::IsStillValid(const Holder& claim) const {
  const Queue& queue = *claim.queue;
  if (queue.inactive) return false;
  const Demand& demand = claim.claim->demand;
  const Needs needs = WorkOutFor(queue)(demand);
  const Plan plan{.shrunk_to = claim.claim->shrunk_to, .flavors = claim.claim->flavors};
  if (!needs.uncovered.empty() || needs.parts.size() != plan.flavors.size()) return false;
  for (size_t i = 0; i < plan.flavors.size(); ++i) {
    if ((needs.parts[i].suitable >> plan.flavors[i] & 1U) == 0) return false;
  }
  return AdmissionBy(plan, *demand.shape, needs, queue.layout).pod_sets ==
         claim.admission->pod_sets;
}

void QueueSet::Freshen(Holder& claim) {
  claim.claim->fresh = true;
  claim.claim->fresh_until = now_ + kSettlingTime;
  fresh_claims_.emplace_back(claim.claim->fresh_until, claim.id);
}

// For a claim that has its quota and no room. That may show a moment after its victims have gone.
bool QueueSet::WaitsForRoom(Holder& claim) {
  NoteLackOfWorker(*claim.queue);
  if (!claim.claim->victims.empty()) return true;
  if (!std::exchange(claim.claim->has_lingered, true)) Freshen(claim);
  return claim.claim->fresh;
}

void QueueSet::HonourClaims(Tree& tree, Round& round) {
  std::vector<HoldId> ids;
  ids.reserve(tree.claims.size());
  for (const Holder* claim : tree.claims) ids.push_back(claim->id);
  const auto is_under_way = [](const Holder* one) { return !one->claim->victims.empty(); };
  for (const HoldId id : ids) {
    if (admission_is_blocked()) return;
    Holder& claim = holders_.at(id);
    // With others waiting too, room that appears early may be theirs.
    if (is_under_way(&claim) && tree.claims.size() > 1 &&
        (claim.claim->fresh || !FitsBesideItsVictims(claim)))
      continue;
    const bool fits = AllFit(kHeld, claim.charges);
    if (!fits && std::ranges::any_of(tree.claims, is_under_way)) continue;

    Queue& queue = *claim.queue;
    const ObjectId job = claim.terms.job;
    const bool starts =
        fits && round.host.LookForRoom({claim.claim->demand, queue.spec.value(), *claim.admission,
                                        claim.claim->place}) == Host::Room::kFound;
    if (fits && !starts && WaitsForRoom(claim)) continue;
    AdmissionPtr admission = claim.admission;
    const Charges charges = claim.charges;
    const bool was_fresh = claim.claim->fresh;
    const bool room_freed = tree.room_freed;
    EndClaim(claim);
    Reseat(waiters_.at(job));
    if (!starts) continue;
    if (was_fresh) {
      tree.room_freed = room_freed;
      if (!tree.settling_since) tree.settling_since = now_;
    }
    Give(queue, std::move(admission), charges, job, /*preempted_for=*/true, round);
  }
}

bool QueueSet::IsHeldUp(const Queue& queue, const Place& next) {
  return std::ranges::any_of(queue.claims, [&](const Holder* holder) {
    return queue.strict() ? holder->claim->place < next : holder->claim->fresh;
  });
}

}  // namespace berth::hub
