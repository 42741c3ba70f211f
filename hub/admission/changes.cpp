// QueueSet: telling the core what has changed in a step.

#include "hub/admission/queue_set.h"

namespace berth::hub {

void QueueSet::ReviewAllJobs() {
  for (const auto& [name, queue] : queues_) to_review_.insert(name);
}

std::set<ObjectId> QueueSet::TakeJobsToReview() {
  std::set<ObjectId> jobs;
  for (const std::string& name : std::exchange(to_review_, {})) {
    const auto queue = queues_.find(name);
    if (queue == queues_.end()) continue;
    for (const Holder* holder : queue->second.holders.all()) jobs.insert(holder->terms.job);
  }
  jobs.erase(0);
  return jobs;
}

void QueueSet::NoteChanged(Queue& queue) {
  if (!std::exchange(queue.changed, true)) changed_queues_.push_back(&queue);
}

void QueueSet::NoteChanged(Local& local) {
  if (!std::exchange(local.changed, true)) changed_locals_.push_back(&local);
  if (local.queue != nullptr) NoteChanged(*local.queue);
}

QueueSet::Changes QueueSet::TakeChanges() {
  Refresh();
  Changes changes{.removed = std::exchange(removed_, {})};
  changes.changed.reserve(changed_locals_.size() + changed_queues_.size());
  for (Local* local : std::exchange(changed_locals_, {})) {
    const auto& [ns, name] = local->key;
    local->changed = false;
    if (!ns.empty()) changes.changed.push_back({Kind::kLocalQueue, ns, name});
    if (std::exchange(local->consumption_changed, false))
      changes.consumptions.push_back({ns, name, local->recent.consumption()});
    if (local->queue != nullptr || !local->unranked.empty() || local->accounts.holds() > 0)
      continue;
    locals_in_order_.erase(local->key);
    locals_.erase(locals_.find(local->key));
  }
  for (Queue* queue : std::exchange(changed_queues_, {})) {
    queue->changed = false;
    queue->stands_in ? NoteChangedWithAncestors(VolcanoQueueOf(queue->name), changes.changed)
                     : changes.changed.push_back({Kind::kClusterQueue, "", queue->name});
    const bool shows_shares = policy_.fair_sharing && !queue->rootless && !queue->stands_in;
    const QuotaNode* cohort = shows_shares ? queue->parent : nullptr;
    for (; cohort != nullptr; cohort = cohort->parent)
      changes.changed.push_back({Kind::kCohort, "", cohort->name});
    if (queue->spec || !queue->locals.empty() || queue->accounts.holds() > 0) continue;
    *queue->tree = {};
    queues_.erase(queues_.find(queue->name));
  }
  return changes;
}

}  // namespace berth::hub
