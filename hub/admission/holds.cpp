// QueueSet: charging quota, and giving it back.

#include "hub/admission/prefetch.h"
#include "hub/admission/queue_set.h"

namespace berth::hub {

using Stage = HoldTerms::Stage;

Holder& QueueSet::NewHolder(AdmissionPtr admission, HoldTerms terms) {
  const HoldId id = ++last_hold_;
  if (admission == giving_.admission && terms.pods_charged.empty()) {
    return holders_[id] = {id,
                           std::move(terms),
                           std::move(admission),
                           giving_.queue,
                           giving_.local,
                           *giving_.charges};
  }
  Local& local = LocalNamed({admission->ns, admission->local_queue});
  const bool still_linked = local.queue != nullptr && local.queue->name == admission->cluster_queue;
  Queue& queue = still_linked ? *local.queue : QueueNamed(admission->cluster_queue);
  Holder& holder = holders_[id] = {id, std::move(terms), std::move(admission), &queue, &local};
  WorkOutCharges(holder);
  return holder;
}

void QueueSet::WorkOutCharges(Holder& holder) {
  const std::vector<int32_t>& pods = holder.terms.pods_charged;
  const Usage reduced = pods.empty() ? Usage() : holder.admission->UsageOf(pods);
  const Usage& usage = pods.empty() ? holder.admission->usage : reduced;
  holder.charges.clear();
  holder.charges.reserve(usage.size());
  for (const auto& [what, amount] : usage)
    holder.charges.push_back({&cohorts_.CellOf(*holder.queue, what), amount});
  Refresh();
}

// Enters a holder in every account, or with a `sign` of -1 takes it out.
void QueueSet::Book(Holder& holder, int64_t sign) {
  Queue& queue = *holder.queue;
  const auto apply = sign > 0 ? AddAll : RemoveAll;
  apply(kHeld, holder.charges);
  if (holder.claimed_by == nullptr) {
    apply(kPlanned, holder.charges);
    sign > 0 ? queue.holders.Insert(holder) : queue.holders.Erase(holder);
  }
  BringUsageUpToDate(*holder.local);
  const Stage stage = holder.terms.stage;
  for (Accounts* accounts : {&queue.accounts, &holder.local->accounts})
    (stage == Stage::kReserved ? accounts->reserved : accounts->admitted)
        .Post(holder.charges, sign);
  if (policy_.pods_ready && policy_.pods_ready->blocks_admission && stage <= Stage::kNotReady) {
    sign > 0 ? static_cast<void>(not_ready_[holder.id] = holder.terms.job)
             : static_cast<void>(not_ready_.erase(holder.id));
  }
  NoteChanged(queue);
  NoteChanged(*holder.local);
}

bool QueueSet::admission_is_blocked() const { return !not_ready_.empty(); }

HoldId QueueSet::Hold(AdmissionPtr admission, HoldTerms terms) {
  Holder& holder = NewHolder(std::move(admission), std::move(terms));
  Book(holder, 1);
  return holder.id;
}

void QueueSet::Update(HoldId id, HoldTerms terms) {
  Holder& holder = holders_.at(id);
  if (holder.terms == terms) return;
  const bool reranked = holder.terms.priority != terms.priority;
  const bool resized = holder.terms.pods_charged != terms.pods_charged;
  Refresh();
  Book(holder, -1);
  holder.terms = std::move(terms);
  if (resized) WorkOutCharges(holder);
  Book(holder, 1);
  if (reranked) guard_.Clear();
  if (reranked || resized) WakeAll(*holder.queue->tree);
}

void QueueSet::Release(HoldId id) {
  Refresh();
  const auto entry = holders_.find(id);
  Holder& holder = entry->second;
  Prefetch(&holder);
  Queue& queue = *holder.queue;
  Prefetch(&queue);
  Prefetch(holder.local);
  Book(holder, -1);
  if (holder.claimed_by != nullptr) {
    std::erase(holder.claimed_by->claim->victims, id);
    queue.victims.erase(&holder);
  }
  // Its queue may have left its preemptor's cohort since.
  const Holder* const claim = holder.claimed_by;
  const bool apart = claim != nullptr && claim->queue->tree != queue.tree;
  if (apart) WakeAll(*claim->queue->tree);
  const bool settling = claim != nullptr && claim->claim->fresh && !apart;
  settling ? Wake(queue) : WakeAll(*queue.tree);
  holders_.erase(entry);
  FinishDeleting(queue);
}

void QueueSet::BringUsageUpToDate(Local& local) {
  if (local.queue == nullptr || !local.queue->by_usage) return;
  const SharingByUsage& rules = policy_.sharing_by_usage.value();
  local.recent.Advance(now_, local.accounts.admitted.usage(), rules);
  local.consumption_changed = true;
  NoteChanged(local);
  if (local.queue->strict()) Wake(*local.queue);
  if (!next_sample_) next_sample_ = now_ + rules.sampling_interval;
}

void QueueSet::Restore(const ConsumptionSaved& saved) {
  const auto local = locals_.find({saved.ns, saved.local_queue});
  if (local == locals_.end() || !policy_.sharing_by_usage) return;
  local->second.recent.Restore({saved.consumption.amounts, std::min(saved.consumption.at, now_)},
                               *policy_.sharing_by_usage);
  local->second.consumption_changed = true;  // Jobs restored before it have saved an empty one.
  NoteChanged(local->second);
  if (!next_sample_) next_sample_ = now_;
}

void QueueSet::PassTime(Instant now) {
  now_ = now;
  for (; !fresh_claims_.empty(); fresh_claims_.pop_front()) {
    const auto claim = holders_.find(fresh_claims_.front().second);
    if (claim == holders_.end()) continue;
    if (fresh_claims_.front().first > now) break;
    if (claim->second.claim->fresh_until > now) continue;
    claim->second.claim->fresh = false;
    WakeAll(*claim->second.queue->tree);
  }
  if (!next_sample_ || now < *next_sample_) return;
  next_sample_.reset();
  for (const auto& [key, local] : locals_in_order_) {
    if (!local->recent.consumption().amounts.empty() || local->accounts.admitted.holds > 0)
      BringUsageUpToDate(*local);
  }
}

std::optional<Instant> QueueSet::NextDeadline() const {
  if (fresh_claims_.empty()) return next_sample_;
  return std::min(fresh_claims_.front().first, next_sample_.value_or(Instant::max()));
}

}  // namespace berth::hub
