#include "hub/admission/hope.h"

#include "hub/admission/candidates.h"
#include "hub/admission/deserving.h"

namespace berth::hub {
namespace {

constexpr size_t kGroupsOfAShortLine = 32;

bool HasOwnCandidate(const Queue& queue, int32_t priority) {
  const Preemptible policy = queue.spec->preemption.within_queue;
  if (policy == Preemptible::kNever) return false;
  if (!queue.tree->claims.empty()) return true;
  for (const Listed& holder : queue.holders.InOrder()) {
    if (holder.priority < priority) return true;
    if (holder.priority == priority && policy != Preemptible::kLowerPriority) return true;
    if (!holder.ending) break;
  }
  return false;
}

// Is each resource that all the line's jobs need to be had on some flavor?
template <typename CouldHave>
bool EachLeastCouldBeHad(const Queue& queue, const WaitingLine& line, CouldHave could_have) {
  for (size_t g = 0; g < queue.layout.groups.size(); ++g) {
    const Layout::Group& group = queue.layout.groups[g];
    for (size_t r = 0; r < group.resources.size(); ++r) {
      const Quantity least = line.LeastOf(g, r);
      const auto has_it = [&](const Layout::Flavor& flavor) {
        return least <= flavor.cells[r]->Room(kPlanned) ||
               could_have(Charge{flavor.cells[r], least});
      };
      if (!least.is_zero() && std::ranges::none_of(group.flavors, has_it)) return false;
    }
  }
  return true;
}

bool Reclaims(const Queue& queue) {
  return queue.parent != nullptr && queue.spec->preemption.within_cohort != Preemptible::kNever;
}

bool PreemptsToBorrow(const Queue& queue, const std::optional<FairSharing>& fair_sharing) {
  return Reclaims(queue) && (fair_sharing || queue.spec->preemption.to_borrow_up_to);
}

bool LineHasHope(const Queue& queue, const WaitingLine& line,
                 const std::optional<FairSharing>& fair_sharing) {
  const WaitingLine::Group* const first = line.FirstOpen();
  if (first == nullptr) return false;
  if (PreemptsToBorrow(queue, fair_sharing) || (Reclaims(queue) && !queue.tree->claims.empty()) ||
      HasOwnCandidate(queue, first->demand->priority))
    return true;
  return EachLeastCouldBeHad(queue, line, [&](const Charge& least) {
    return Reclaims(queue) && SourceOf(*least.cell, least.amount).below_root;
  });
}

// Searches for victims once, for a job that is as small as the smallest and as early as the first.
bool SmallestCouldPreempt(Queue& queue, const WaitingLine& line,
                          const std::optional<FairSharing>& fair_sharing) {
  const Place& first = line.FirstOpen()->first;
  const std::function<bool(ObjectId)> anyone = [](ObjectId) { return true; };
  const Preemptor who{queue, {first.priority, 0, first.since, 0}, fair_sharing, anyone};
  // A job may lack several things, and then take from whoever has too much of any.
  const std::vector<const Cell*> all(queue.by_resource.begin(), queue.by_resource.end());
  std::vector<Victim> victims;
  return EachLeastCouldBeHad(queue, line, [&](const Charge& least) {
    return FindVictims({who, {&least, 1}, {&least.cell, 1}}, victims) ||
           (all.size() > 1 && FindVictims({who, {&least, 1}, all}, victims));
  });
}

}  // namespace

bool HasHope(Queue& queue, const std::optional<FairSharing>& fair_sharing) {
  if (queue.blocked) return false;
  bool hope = false;
  queue.ForEachLine(
      [&](const WaitingLine& line) { hope = hope || LineHasHope(queue, line, fair_sharing); });
  return hope;
}

void ParkLongHopelessLines(Queue& queue, const std::optional<FairSharing>& fair_sharing) {
  // What such a queue may take for one resource depends on the others that the job asks for.
  if (queue.strict() || (queue.stands_in && DeservesMore(queue))) return;
  queue.ForEachLine([&](WaitingLine& line) {
    if (line.groups() <= kGroupsOfAShortLine || line.FirstOpen() == nullptr) return;
    if (!LineHasHope(queue, line, fair_sharing) || !SmallestCouldPreempt(queue, line, fair_sharing))
      line.ParkAll();
  });
}

}  // namespace berth::hub
