// QueueSet: what one waiting job lacks, and who has it.

#include <bit>

#include "hub/admission/explain.h"
#include "hub/admission/flavor_assigner.h"
#include "hub/admission/queue_set.h"

namespace berth::hub {
namespace {

// By the root's cell, which alike cells of one tree share. No decision follows its order.
using Shortfalls = std::map<const Cell*, Quantity>;

void ListNeeds(const Shape& shape, const Needs& needs, const Layout& layout, QuotaPicture& picture,
               Shortfalls& shortfalls) {
  for (size_t group = 0; group < layout.groups.size(); ++group) {
    const auto& flavors = layout.groups[group].flavors;
    for (size_t flavor = 0; flavor < flavors.size(); ++flavor) {
      std::map<size_t, Quantity> wanted;  // By resource.
      std::string unsuitable;
      for (const Needs::Part& part : needs.parts) {
        if (part.group != group) continue;
        if ((part.suitable >> flavor & 1U) == 0)
          unsuitable = WhyUnsuitable(layout, *flavors[flavor].spec, shape[part.pod_set]).message;
        for (const Needs::Ask& ask : part.asks)
          wanted[ask.resource] += needs.AmountOf(part, ask, needs.smallest());
      }
      for (const auto& [resource, amount] : wanted) {
        const Cell& cell = *flavors[flavor].cells[resource];
        const auto& need = picture.needs.emplace_back(
            QuotaPicture::Need{*cell.key, amount, cell.Room(), cell.reach, unsuitable});
        if (unsuitable.empty() && !need.shortfall().is_zero())
          shortfalls[cell.top] = need.shortfall();
      }
    }
  }
}

// How much of what is short it has, in shortfalls.
double WeightOf(const Holder& holder, const Shortfalls& shortfalls) {
  double weight = 0;
  for (const Charge& charge : holder.charges) {
    if (const auto found = shortfalls.find(charge.cell->top); found != shortfalls.end())
      weight += charge.amount.Approximately() / found->second.Approximately();
  }
  return weight;
}

QuotaPicture::Holding HoldingOf(const Holder& holder, const Shortfalls& shortfalls) {
  QuotaPicture::Holding holding{.job = holder.terms.job,
                                .queue = holder.queue->name,
                                .priority = holder.terms.priority,
                                .since = holder.terms.granted_at,
                                .is_kept = holder.claim != nullptr};
  for (const Charge& charge : holder.charges) {
    if (shortfalls.contains(charge.cell->top)) holding.used[*charge.cell->key] = charge.amount;
  }
  return holding;
}

QuotaPicture::Share ShareIn(const Queue& queue, const Shortfalls& shortfalls) {
  QuotaPicture::Share share{queue.name};
  for (const auto& [what, cell] : queue.cells) {
    const Quantity used = std::max(cell.used[kHeld], cell.used[kPlanned]);
    if (!shortfalls.contains(cell.top) || used.is_zero()) continue;
    share.used[what] = used;
    if (used > cell.nominal && queue.parent != nullptr) share.borrowed[what] = used - cell.nominal;
  }
  return share;
}

}  // namespace

QuotaPicture QueueSet::PictureOf(ObjectId job, size_t holdings_max) const {
  QuotaPicture picture;
  const auto waiter = waiters_.find(job);
  if (waiter == waiters_.end() || waiter->second.seats.empty() || waiter->second.queue->inactive)
    return picture;
  const Queue& own = *waiter->second.queue;
  const Shape& shape = *waiter->second.ticket().demand.shape;
  Shortfalls shortfalls;
  ListNeeds(shape, NeedsOf(shape, own.layout, policy_.resources, ""), own.layout, picture,
            shortfalls);
  if (shortfalls.empty()) return picture;

  std::vector<std::pair<double, const Holder*>> holders;
  for (const Queue* queue : own.tree->queues) {
    QuotaPicture::Share share = ShareIn(*queue, shortfalls);
    if (share.used.empty()) continue;
    const auto weigh = [&](const Holder* holder) {
      const double weight = WeightOf(*holder, shortfalls);
      if (weight == 0) return;
      ++share.jobs;
      holders.emplace_back(weight, holder);
    };
    std::ranges::for_each(queue->holders.all(), weigh);
    std::ranges::for_each(queue->victims, weigh);
    picture.shares.push_back(std::move(share));
  }
  const auto end = holders.begin() + static_cast<int64_t>(std::min(holders.size(), holdings_max));
  std::ranges::partial_sort(holders, end, {}, [](const auto& entry) {
    return std::pair(-entry.first, entry.second->id);
  });
  for (auto at = holders.begin(); at != end; ++at)
    picture.holdings.push_back(HoldingOf(*at->second, shortfalls));
  return picture;
}

std::vector<Admission> QueueSet::WaysOf(ObjectId job, size_t most) const {
  std::vector<Admission> ways;
  const auto waiter = waiters_.find(job);
  if (waiter == waiters_.end() || waiter->second.seats.empty() || waiter->second.queue->inactive)
    return ways;
  const Layout& layout = waiter->second.queue->layout;
  const Shape& shape = *waiter->second.ticket().demand.shape;
  Needs needs = NeedsOf(shape, layout, policy_.resources, "");
  if (!needs.uncovered.empty() || std::ranges::count(needs.parts, 0, &Needs::Part::suitable) > 0)
    return ways;
  for (bool has_more = true; has_more && ways.size() < most;) {
    has_more = false;
    Plan plan{.shrunk_to = needs.smallest()};
    for (Needs::Part& part : needs.parts) {
      plan.flavors.push_back(std::countr_zero(part.suitable));
      if (std::has_single_bit(part.suitable)) continue;
      part.suitable &= part.suitable - 1;
      has_more = true;
    }
    ways.push_back(AdmissionBy(plan, shape, needs, layout));
  }
  return ways;
}

}  // namespace berth::hub
