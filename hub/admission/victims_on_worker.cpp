#include "hub/admission/victims_on_worker.h"

#include "hub/admission/deserving.h"

namespace berth::hub {
namespace {

std::vector<const Cell*> CellsOf(const Charges& charges) {
  std::vector<const Cell*> cells;
  cells.reserve(charges.size());
  for (const Charge& charge : charges) cells.push_back(charge.cell);
  return cells;
}

class RoomSearch {
 public:
  RoomSearch(const Preemptor& who, const Host::Request& request, Host& host, const Plan& plan)
      : who_(who), request_(request), host_(host), plan_(plan) {
    const bool reclaims = who.queue.spec->preemption.within_cohort != Preemptible::kNever;
    for (Queue* queue : who.queue.tree->queues) {
      if (queue != &who.queue && !(reclaims && Borrows(*queue))) continue;
      Candidates candidates(of_nodes_, *queue);
      for (size_t taken = 0; taken < kCandidatesSearchedMax && !candidates.empty(); ++taken) {
        by_worker_[WorkerOf(candidates.front())].push_back(&candidates.front());
        candidates.Pop();
      }
    }
  }

  bool HasAnyOn(const std::string& worker) const { return by_worker_.contains(worker); }

  // Nothing if no set will do there.
  std::optional<std::vector<Victim>> On(const std::string& worker) {
    const std::vector<Victim> for_quota = ForQuotaOn(worker);
    std::vector<Victim> victims;
    {
      Trial trial(victims);
      for (const Victim& victim : for_quota) trial.Take(*victim.holder, victim.ground);
      const std::vector<Victim> further = CandidatesOn(worker, victims);
      const auto taken =
          host_.Clear(request_, worker, JobsOn(worker, victims), JobsOn(worker, further));
      if (!taken) return std::nullopt;
      for (const size_t index : *taken) trial.Take(*further[index].holder, further[index].ground);
      const bool borrows = !of_nodes_.Fits(/*may_borrow=*/false);
      if (!for_quota.empty() && !taken->empty()) {
        trial.SpareTheNeedless([&] {
          return of_nodes_.Fits(borrows) &&
                 host_.Clear(request_, worker, JobsOn(worker, victims), {});
        });
      }
    }
    return victims;
  }

  // A Trial has a victim without its holder while it tries sparing it.
  std::vector<ObjectId> JobsOn(const std::string& worker,
                               const std::vector<Victim>& victims) const {
    std::vector<ObjectId> jobs;
    for (const Victim& victim : victims) {
      if (victim.holder != nullptr && WorkerOf(*victim.holder) == worker)
        jobs.push_back(victim.holder->terms.job);
    }
    return jobs;
  }

 private:
  std::string_view WorkerOf(const Holder& holder) const {
    return host_.WorkerOf(holder.terms.job, holder.id);
  }

  // It, and each cohort of its that the preemptor is not in.
  bool Borrows(const Queue& queue) const {
    for (const QuotaNode* at = &queue; at != nullptr && !who_.queue.IsWithin(*at);
         at = at->parent) {
      if (!of_nodes_.IsOverdrawn(*at)) return false;
    }
    return true;
  }

  // From this worker if they will do, as those leave both quota and nodes.
  std::vector<Victim> ForQuotaOn(const std::string& worker) const {
    if (plan_.victims.empty()) return {};
    std::set<ObjectId> here;
    for (const Holder* holder : by_worker_.find(worker)->second) here.insert(holder->terms.job);
    const std::function<bool(ObjectId)> is_here = [&](ObjectId job) { return here.contains(job); };
    const Preemptor local{who_.queue, who_.place, who_.fair_sharing, is_here};
    std::vector<Victim> victims;
    return FindVictims({local, plan_.charges, plan_.lacking}, victims) ? victims : plan_.victims;
  }

  std::optional<Ground> GroundFor(const Holder& holder) const {
    if (holder.queue == &who_.queue) return Ground::kPriority;
    if (!Borrows(*holder.queue)) return std::nullopt;
    if (of_nodes_.Fits(/*may_borrow=*/false) || MustYieldTo(of_nodes_, holder, /*counted=*/false))
      return Ground::kReclaim;
    const std::optional<int32_t>& limit = who_.queue.spec->preemption.to_borrow_up_to;
    const int32_t priority = holder.terms.priority;
    const bool to_borrow =
        !who_.fair_sharing && limit && priority <= *limit && priority < who_.place.priority;
    return to_borrow ? std::optional(Ground::kReclaimWhileBorrowing) : std::nullopt;
  }

  // In the order in which they would be taken. No more of another queue's than it has borrowed.
  std::vector<Victim> CandidatesOn(const std::string& worker, const std::vector<Victim>& taken) {
    std::vector<Holder*> holders = by_worker_.find(worker)->second;
    std::ranges::sort(holders, [&](Holder* a, Holder* b) {
      const bool first_is_own = a->queue == &who_.queue;
      if (a->ending() == b->ending() && first_is_own != (b->queue == &who_.queue))
        return !first_is_own;
      return VictimOrder()(*a, *b);
    });
    std::vector<Victim> candidates;
    Trial trial(candidates);
    for (Holder* holder : holders) {
      if (std::ranges::count(taken, holder, &Victim::holder) > 0) continue;
      if (const std::optional<Ground> ground = GroundFor(*holder)) trial.Take(*holder, *ground);
    }
    return {candidates.begin(), candidates.end()};
  }

  const Preemptor& who_;
  const Host::Request& request_;
  Host& host_;
  const Plan& plan_;
  const std::vector<const Cell*> cells_ = CellsOf(plan_.charges);
  // Whoever holds any of what it asks for may be on the nodes that it needs.
  const Shortage of_nodes_{who_, plan_.charges, cells_};
  std::map<std::string_view, std::vector<Holder*>> by_worker_;
};

}  // namespace

bool FindVictimsOnOneWorker(const Preemptor& who, const Host::Request& request, Host& host,
                            Plan& plan) {
  // Less is better: one worker touched, then those that end anyway, lower priorities, and fewer.
  using Cost = std::tuple<bool, int64_t, size_t>;
  struct Found {
    Cost cost;
    std::string worker;
    std::vector<Victim> victims;
  };
  RoomSearch search(who, request, host, plan);
  std::optional<Found> best;
  size_t searched = 0;
  for (const std::string& worker : host.WorkersToClear(request)) {
    if (searched == kWorkersSearchedMax) break;
    if (!search.HasAnyOn(worker)) continue;
    ++searched;
    std::optional<std::vector<Victim>> victims = search.On(worker);
    const size_t here = victims ? search.JobsOn(worker, *victims).size() : 0;
    // With none to evict there, it only waits for pods to be bound.
    if (!victims || here == 0) continue;
    int64_t highest = INT64_MIN;
    for (const Victim& victim : *victims) {
      if (!victim.holder->ending())
        highest = std::max<int64_t>(highest, victim.holder->terms.priority);
    }
    const Cost cost{here < victims->size(), highest, victims->size()};
    if (!best || cost < best->cost) best = {cost, worker, *std::move(victims)};
  }
  if (!best) return false;
  host.KeepCleared(request, best->worker, search.JobsOn(best->worker, best->victims));
  plan.fit = Plan::Fit::kByPreempting;
  plan.victims = std::move(best->victims);
  return true;
}

}  // namespace berth::hub
