// Core: who starts.

#include <format>

#include "common/base/text.h"
#include "hub/core/round_host.h"

namespace berth::hub {

namespace {

std::string WherePinned(const Admission& admission) {
  std::vector<std::string> names;
  for (const PodSetAssignment& pods : admission.pod_sets) {
    for (const Domain& domain : pods.domains) names.push_back(Join(domain, "/"));
  }
  return names.empty() ? "" : ", pinned to " + Truncate(Join(names, ", "), 512);
}

}  // namespace

void Core::AdmitWaiting() {
  if (!deciding_ || workers_.awaits_reports()) return;
  RoundHost host(*this);
  while (true) {
    const bool more_room = placer_.TakeOpening();
    if (workers_.TakeOpening() || more_room) RetryUnplaced();
    StartCleared();
    if (CouldPlaceAny() && queues_.HasRoundDue()) {
      for (const QueueSet::Eviction& eviction : queues_.PlayRound(host)) Preempt(eviction);
      continue;
    }
    // Their jobs have had the chance to renew them.
    if (!placer_.DropStale()) return;
  }
}

void Core::RetryUnplaced() {
  queues_.RetryUnplaced();
  cleared_.merge(cleared_and_unplaced_);
}

bool Core::CouldPlaceAny() const {
  const auto has_both = [&](Venue v) { return queues_.HasWaiting(v) && workers_.HasFree(v); };
  return has_both(Venue::kWorker) || has_both(Venue::kHome) ||
         (queues_.HasWaiting(Venue::kInPlace) && cluster_in_reach_);
}

void Core::Grant(Host::Grant grant, Spot spot) {
  Job& job = jobs_.at(grant.job);
  AdmissionPtr admission = std::move(grant.admission);
  Mark(job, Milestone::What::kQuotaReserved, admission, QueuedAt(job));
  const bool has_checks = !queues_.checks().ToPass(*grant.queue, admission.get()).empty();
  if (has_checks) {
    Admission numbered = *admission;
    numbered.round = VariantOf(job, admission->variant).round + 1;
    if (NeedsRequests(job, grant.queue, numbered))
      numbered.provider = job.spec.venue == Venue::kInPlace ? kHomeWorker : spot.choice.worker;
    admission = std::make_shared<const Admission>(std::move(numbered));
  }
  if (!has_checks && job.charged() == nullptr)
    return Admit(job, std::move(spot), std::move(admission));
  Reserve(job, std::move(admission), grant.preempted_for);
  Settle(job);
}

void Core::Admit(Job& job, Spot spot, AdmissionPtr admission, HoldId hold) {
  admission = AsPlaced(job, spot.choice, std::move(admission));
  if (!spot.choice.worker.empty()) placer_.NoteSent(spot.choice.worker, now_);
  if (job.spec.venue == Venue::kInPlace) spot.choice.worker.clear();
  Mark(job, Milestone::What::kAdmitted, admission, QueuedAt(job));
  const bool direct = job.spec.door == Door::kDirect;
  const Attempt& attempt =
      BeginAttempt(job, {.number = job.progress->attempts_made + 1,
                         .worker = std::move(spot.choice.worker),
                         .state = direct ? AttemptState::kDispatched : AttemptState::kReserved,
                         .admission = std::move(admission),
                         .started_at = now_,
                         .hold = hold});
  const std::string sent =
      attempt.in_place() ? "" : ", and sent to worker " + Quote(attempt.worker);
  Tell(job, "Admitted",
       std::format("admitted by {}{} as attempt {}{}",
                   DescribeQueue(attempt.admission->cluster_queue), sent, attempt.number,
                   WherePinned(*attempt.admission)));
  OrderFor(job, attempt);
  Settle(job);
}

Demand Core::DemandOf(const Job& job) const {
  Demand demand{ShapeToCharge(job), RefusersOf(job), job.spec.venue, job.spec.door,
                job.spec.priority};
  const Evictions* const evictions = job.progress->evictions.get();
  if (evictions == nullptr) return demand;
  demand.avoids = evictions->left;
  for (const auto& [worker, what] : evictions->lacking) demand.refused_by.insert(worker);
  // Or it would evict others each time that it asks a worker again.
  if (evictions->last == kForLack && evictions->counts.contains(kForLack))
    demand.may_preempt = evictions->counts.at(kForLack) <= std::ssize(evictions->lacking);
  return demand;
}

// Nothing for a job that wants no more quota than it has.
std::optional<Ticket> Core::TicketOf(const Job& job) const {
  const WorkloadSpec& spec = job.spec;
  const Progress& progress = *job.progress;
  const Attempt* const charged = job.charged();
  const Variant* const single = progress.FindVariant("");
  if (!IsLive(job) || (single != nullptr && single->reservation)) return std::nullopt;
  if (charged != nullptr) {
    if (charged != job.wanted() || charged->admission->variant.empty()) return std::nullopt;
    const ClusterQueue* const queue = queues_.FindQueue(charged->admission->cluster_queue);
    if (queue == nullptr || QueueSet::FlavorsToPursue(*queue, charged->admission.get()).empty())
      return std::nullopt;
  }

  Ticket ticket{.job = spec.id,
                .queue = {spec.queue_namespace(), spec.queue},
                .priority_class = spec.class_to_follow(),
                .since = spec.created_at,
                .demand = DemandOf(job),
                .holds_quota = charged != nullptr || progress.has_reservation(),
                .running = charged != nullptr ? charged->admission : nullptr};
  for (const Variant& variant : progress.variants) {
    if (variant.reservation || variant.retry_at || variant.rejected)
      ticket.not_flavors.insert(variant.flavor);
    if (variant.preempted_for) ticket.demand.may_preempt = false;
    if (variant.cleared()) ticket.running = variant.reservation;
  }
  if (const Evictions* const evictions = progress.evictions.get()) {
    ticket.since = evictions->ranked_at.value_or(spec.created_at);
    if (evictions->requeue_at) {
      ticket.obstacle = {Wait::Cause::kBackingOff,
                         std::format("it stands aside until {}, after this: {}",
                                     FormatTime(*evictions->requeue_at), evictions->message)};
    }
  }
  if (const CheckState* const check = EarlyObjectionTo(job)) {
    ticket.obstacle = {Wait::Cause::kNone,
                       std::format("AdmissionCheck {} says {}", Quote(check->name),
                                   kVerdictNames[check->verdict])};
  }
  if (const auto devices = claimants_.find(spec.id);
      devices != claimants_.end() && !devices->second)
    ticket.obstacle = {Wait::Cause::kMisconfigured, devices->second.error().message};
  if (awaited_.contains(spec.id)) ticket.obstacle = {Wait::Cause::kNone, "it waits for other jobs"};
  if (doubts_.jobs.contains(spec.id)) ticket.obstacle = {Wait::Cause::kNone, "it may have run"};
  if (!spec.obstacle->empty()) ticket.obstacle = {Wait::Cause::kMisconfigured, *spec.obstacle};
  return ticket;
}

}  // namespace berth::hub
