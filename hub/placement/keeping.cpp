// Placer: nodes that are kept for a job which cannot start yet.

#include "hub/placement/placer.h"

namespace berth::hub {

bool Placer::Outranks(ObjectId job, const Kept& kept, const Wish& wish) const {
  if (job == wish.job) return false;
  // Nothing that is only waited for stands in the way of a job that has preempted.
  if (has_claim_(job) || has_claim_(wish.job)) return has_claim_(job);
  if (kept.priority != wish.priority) return kept.priority > wish.priority;
  return std::tie(kept.since, job) < std::tie(wish.since, wish.job);
}

NodeSet Placer::KeptFrom(const Wish& wish, const Harbour& harbour) const {
  NodeSet nodes;
  for (const auto& [job, kept] : harbour.kept) {
    if (Outranks(job, kept, wish)) nodes.Add(kept.nodes);
  }
  return nodes;
}

Resources Placer::CeilingFor(const Wish& wish, const WorkerState& worker,
                             const Harbour& harbour) const {
  Resources ceiling = worker.settings.ceiling;
  for (const auto& [job, kept] : harbour.kept) {
    if (!Outranks(job, kept, wish)) continue;
    for (auto& [resource, most] : ceiling) most += -AmountOf(kept.total, resource);
  }
  return ceiling;
}

void Placer::Keep(const Wish& wish, const std::string& worker, NodeSet nodes, Instant now) {
  if (const auto old = leases_.find(wish.job); old != leases_.end())
    harbours_.at(old->second.worker).kept.erase(wish.job);
  harbours_[worker].kept[wish.job] = {wish.priority, wish.since, std::move(nodes),
                                      TotalOf(wish.gang)};
  leases_[wish.job] = {worker, now + kKeptFor};
}

bool Placer::KeepWhatIsBeingFreed(const Wish& wish, Instant now) {
  bool found = false;
  ForEachCandidate(wish, [&](const std::string& name, const WorkerState& worker) {
    if (!RoomOf(name).has_stopping() || FitOn(name, worker, wish) == Fit::kNever) return true;
    std::optional<Room::Clearing> clearing = Clear(wish, name, {}, {});
    found = clearing.has_value();
    if (clearing) Keep(wish, name, std::move(clearing->nodes), now);
    return !found;
  });
  return found;
}

void Placer::KeepNearestNodes(const Wish& wish, Instant now) {
  if (const auto lease = leases_.find(wish.job); lease != leases_.end()) {
    if (lease->second.until) return;
    // It stays where nodes have been emptying for it, however the workers rank by now.
    bool renewed = false;
    ForEachCandidate(wish, [&, kept_on = lease->second.worker](const std::string& name,
                                                               const WorkerState& worker) {
      renewed = name == kept_on && KeepNearestNodesOn(name, worker, wish, now);
      return name != kept_on;
    });
    if (renewed) return;
  }
  ForEachCandidate(wish, [&](const std::string& name, const WorkerState& worker) {
    return !KeepNearestNodesOn(name, worker, wish, now);
  });
}

bool Placer::KeepNearestNodesOn(const std::string& name, const WorkerState& worker,
                                const Wish& wish, Instant now) {
  const Harbour& harbour = HarbourOf(name);
  std::vector<ObjectId> later;
  for (const auto& [job, kept] : harbour.kept) {
    if (job == wish.job || has_claim_(job)) continue;
    if (Outranks(job, kept, wish)) return false;
    later.push_back(job);
  }
  NodeSet nodes;
  if ((worker.settings.autoscaled && !AsksForDomains(wish.gang)) || !harbour.room.blind().empty()) {
    if (FitUnderCeiling(worker, harbour, wish).first != Fit::kLater) return false;
  } else {
    const NodeSet kept = KeptFrom(wish, harbour);
    const std::vector<Gang> ways = harbour.room.WaysToPin(wish.gang, kept);
    if (!ways.empty()) nodes = harbour.room.NodesToWaitFor(ways[0], kept);
    if (nodes.empty() || FitOn(name, worker, wish) == Fit::kNever) return false;
  }
  for (const ObjectId job : later) StopKeeping(job);
  Keep(wish, name, std::move(nodes), now);
  return true;
}

void Placer::HoldOthersBack(ObjectId job, Instant now) {
  const auto lease = leases_.find(job);
  if (lease == leases_.end()) return;
  Kept& kept = harbours_.at(lease->second.worker).kept.at(job);
  if (!kept.holds_back_until) kept.holds_back_until = now + kBindingTime;
}

std::optional<Instant> Placer::HeldBackUntil(const Wish& wish, const Harbour& harbour,
                                             Instant now) const {
  for (const auto& [job, kept] : harbour.kept) {
    if (kept.holds_back_until > now && Outranks(job, kept, wish)) return kept.holds_back_until;
  }
  return std::nullopt;
}

void Placer::StopKeeping(ObjectId job) {
  const auto lease = leases_.extract(job);
  if (!lease) return;
  harbours_.at(lease.mapped().worker).kept.erase(job);
  opened_ = true;
}

void Placer::PassTime(Instant now) {
  if (retry_at_ && *retry_at_ <= now) {
    retry_at_.reset();
    opened_ = true;
  }
  for (auto& [job, lease] : leases_) {
    if (!lease.until || now < *lease.until) continue;
    lease.until = has_claim_(job) ? std::optional(now + kKeptFor) : std::nullopt;
    opened_ = true;
  }
}

bool Placer::DropStale() {
  std::vector<ObjectId> stale;
  for (const auto& [job, lease] : leases_) {
    if (!lease.until) stale.push_back(job);
  }
  for (const ObjectId job : stale) StopKeeping(job);
  return !stale.empty();
}

std::optional<Instant> Placer::NextDeadline() const {
  std::optional<Instant> next = retry_at_;
  for (const auto& [job, lease] : leases_) {
    if (lease.until) next = std::min(*lease.until, next.value_or(Instant::max()));
  }
  return next;
}

}  // namespace berth::hub
