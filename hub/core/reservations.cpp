// Core: quota that a job holds before an attempt can take it over, because checks have yet to pass
// or because the job still runs on a worse flavor.

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"
#include "hub/model/pod_set_updates.h"

namespace berth::hub {

Variant& Core::VariantOf(Job& job, const std::string& flavor) {
  std::vector<Variant>& variants = job.progress.Edit().variants;
  const auto found = std::ranges::find(variants, flavor, &Variant::flavor);
  return found != variants.end() ? *found : variants.emplace_back(Variant{flavor});
}

void Core::Reserve(Job& job, AdmissionPtr admission, bool preempted_for) {
  Variant& variant = VariantOf(job, admission->variant);
  variant.round = std::max(variant.round, admission->round);
  variant.reserved_at = now_;
  variant.preempted_for = preempted_for && !variant.flavor.empty();
  variant.hold = queues_.Hold(admission, TermsOf(job, *admission, now_));
  variant.reservation = std::move(admission);
  ListChecks(job, *variant.reservation);
  Save(job);
  Tell(job, "QuotaReserved",
       std::format("quota is reserved in ClusterQueue {}{}",
                   Quote(variant.reservation->cluster_queue),
                   variant.flavor.empty() ? "" : ", of flavor " + Quote(variant.flavor)));
}

void Core::Withdraw(Job& job, Variant& variant, const EvictionReason& reason,
                    const std::string& message) {
  if (!variant.reservation) return;
  if (variant.flavor.empty()) {
    NoteEviction(job, reason, message);
    job.notes.Edit().requeued_at = now_;
    Warn(job, "Evicted", message);
  } else {
    ResetChecks(variant);
    Warn(job, "ReservationLost", std::format("on flavor {}: {}", Quote(variant.flavor), message));
  }
  // Its status shows the quota, which only its owner takes away.
  if (job.spec.is_bare() && variant.flavor.empty()) {
    BeginAttempt(job, {.number = job.progress->attempts_made + 1,
                       .state = AttemptState::kStopping,
                       .admission = variant.reservation,
                       .started_at = variant.reserved_at,
                       .note = message,
                       .hold = std::exchange(variant.hold, 0)});
  }
  DropReservation(job, variant);
}

void Core::DropReservation(Job& job, Variant& variant) {
  if (variant.hold != 0) queues_.Release(std::exchange(variant.hold, 0));
  variant.reservation = nullptr;
  variant.preempted_for = false;
  Save(job);
}

Variant* Core::BestCleared(Job& job) const {
  Variant* best = nullptr;
  for (Variant& variant : job.EditVariants()) {
    if (!variant.cleared()) continue;
    const ClusterQueue* const queue = queues_.FindQueue(variant.reservation->cluster_queue);
    if (best == nullptr ||
        (queue != nullptr &&
         std::ranges::count(QueueSet::FlavorsToPursue(*queue, best->reservation.get()),
                            variant.flavor) > 0))
      best = &variant;
  }
  return best;
}

// Once one variant runs or is about to, only those that the job would move to keep their quota.
void Core::SettleReservations(Job& job) {
  const auto drop_unless_better_than = [&](const Admission* leader) {
    const ClusterQueue* const queue =
        leader != nullptr ? queues_.FindQueue(leader->cluster_queue) : nullptr;
    const std::vector<std::string> better =
        queue != nullptr ? QueueSet::FlavorsToPursue(*queue, leader) : std::vector<std::string>();
    for (Variant& variant : job.EditVariants()) {
      if (!variant.reservation || variant.reservation.get() == leader ||
          std::ranges::count(better, variant.flavor) > 0)
        continue;
      DropReservation(job, variant);
      if (job.HoldsQuotaBy(variant) || variant.checks.empty()) continue;
      ResetChecks(variant);
      Save(job);
    }
  };
  if (!IsLive(job)) drop_unless_better_than(nullptr);
  if (job.wanted() != nullptr) drop_unless_better_than(job.wanted()->admission.get());
  const Variant* const best = BestCleared(job);
  if (best != nullptr) drop_unless_better_than(best->reservation.get());

  for (const Variant& variant : job.progress->variants) {
    if (variant.reservation)
      queues_.Update(variant.hold, TermsOf(job, *variant.reservation, variant.reserved_at));
  }
  const auto says_nothing = [](const Variant& variant) {
    return !variant.reservation && variant.checks.empty() && variant.round == 0 &&
           !variant.rejected;
  };
  if (std::erase_if(job.progress.Edit().variants, says_nothing) > 0) Save(job);
  cleared_and_unplaced_.erase(job.spec.id);
  if (best != nullptr && job.charged() == job.wanted()) cleared_.insert(job.spec.id);
}

void Core::StartCleared() {
  while (!cleared_.empty()) {
    const ObjectId id = cleared_.extract(cleared_.begin()).value();
    const auto job = jobs_.find(id);
    if (job != jobs_.end() && !TryToStart(job->second)) cleared_and_unplaced_.insert(id);
  }
}

// False if it has to wait for a worker, or for the management cluster.
bool Core::TryToStart(Job& job) {
  Variant* const variant = BestCleared(job);
  if (variant == nullptr || job.charged() != job.wanted()) return true;
  if (doubts_.jobs.contains(job.spec.id)) return false;
  const Result<AdmissionPtr> admission =
      WithUpdates(*variant->reservation, variant->checks, *job.spec.shape);
  const ClusterQueue* const queue = queues_.FindQueue(variant->reservation->cluster_queue);
  const Admission& granted = admission ? **admission : *variant->reservation;
  Spot spot = SeekSpot(job, queue, granted);
  if (!spot.found() && job.wanted() == nullptr) KeepNodesIfDue(job, queue, granted);
  if (!spot.found() || !CanEvict(job)) return false;
  if (admission && job.wanted() == nullptr) {
    if (!variant->checks.empty())
      Mark(job, Milestone::What::kChecksPassed, *admission, variant->reserved_at);
    const HoldId hold = std::exchange(variant->hold, 0);
    DropReservation(job, *variant);
    Admit(job, std::move(spot), *admission, hold);
    return true;
  }
  if (admission) {
    Evict(job, {"FlavorMigration"},
          std::format("it moves to flavor {}, which its queue prefers", Quote(variant->flavor)));
  } else {
    Reject(job, *variant, admission.error().message);
  }
  Settle(job);
  return true;
}

}  // namespace berth::hub
