// Core: taking quota back from a job that has not finished.

#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {

// Room that a victim on a silent worker would leave might not come for a long time.
bool Core::CanEvict(const Job& job) const {
  if (IsFrozen(job.spec.door)) return false;
  const Attempt* const attempt = job.charged();
  return attempt == nullptr || attempt->in_place() || attempt->state == AttemptState::kReserved ||
         workers_.Find(attempt->worker)->reach == Reach::kReady;
}

void Core::Preempt(const QueueSet::Eviction& eviction) {
  constexpr auto kBecause = NamesOf<Ground>(
      "which goes before it in the same queue", "which takes back quota that was lent",
      "which has a higher priority, and may preempt so as to borrow",
      "which has had less than its fair share");
  Job& job = jobs_.at(eviction.job);
  const EvictionReason reason{"Preempted", std::string(kGroundNames[eviction.ground])};
  const std::string message =
      std::format("Preempted by {} (UID {}) of {}, {}", NameFor(job, eviction.preemptor),
                  jobs_.at(eviction.preemptor).spec.uid, DescribeQueue(eviction.preemptors_queue),
                  kBecause[eviction.ground]);
  Milestone& preempted = Mark(job, Milestone::What::kPreempted, nullptr);
  preempted.party = eviction.preemptors_queue;
  preempted.reason = reason;
  for (Variant& variant : job.EditVariants()) {
    if (variant.hold == eviction.hold) Withdraw(job, variant, reason, message);
  }
  if (job.wanted() != nullptr && job.wanted()->hold == eviction.hold) Evict(job, reason, message);
  // With nothing but age to order them, it would take the room back before its preemptor.
  if (eviction.ground == Ground::kReclaimWhileBorrowing &&
      !settings_.policy.cohorts_sort_by_priority) {
    EditEvictions(job, [&](Evictions& evictions) { evictions.ranked_at = now_ + 1ms; });
  }
  Settle(job);
}

void Core::FollowRecalls(Job& job) {
  for (Variant& variant : job.EditVariants()) {
    if (!variant.reservation) continue;
    if (const auto recall = queues_.WhyRecalled(*variant.reservation, /*admitted=*/false))
      Withdraw(job, variant, {recall->reason}, recall->message);
  }
  const Attempt* const attempt = job.wanted();
  if (attempt == nullptr || !HoldsQuota(attempt->state)) return;
  if (const auto recall = queues_.WhyRecalled(*attempt->admission, /*admitted=*/true))
    return Evict(job, {recall->reason}, recall->message);
  // On a silent worker it may yet finish, which the hub must not miss.
  if (!attempt->in_place() && workers_.Find(attempt->worker)->settings.drains && CanEvict(job))
    Evict(job, {kByWorker, "WorkerDrained"},
          std::format("worker {} is being drained", Quote(attempt->worker)));
}

void Core::Evict(Job& job, const EvictionReason& reason, const std::string& message) {
  if (job.progress->finished()) return;
  if (job.wanted() == nullptr) {
    if (job.progress->FindVariant("") != nullptr)
      Withdraw(job, VariantOf(job, ""), reason, message);
    return;
  }
  NoteEviction(job, reason, message);
  Warn(job, "Evicted", message);
  const bool has_started = job.wanted()->state != AttemptState::kReserved;
  Stop(job, *FindAttempt(job, job.wanted()->number), message);
  const bool is_taken_from_it = reason.reason == "Preempted" || reason.cause == "WorkerDrained";
  if (!job.spec.ends_if_evicted || !has_started || !is_taken_from_it) return;
  job.progress.Edit().failure = "its policy for PodEvicted ends it: " + message;
  job.progress.Edit().failure_reason = "Evicted";
  Finish(job, Outcome::kFailed);
}

// Before the attempt is stopped. What its checks said held only for the quota that it is losing.
void Core::NoteEviction(Job& job, const EvictionReason& reason, const std::string& message) {
  const std::string flavor = job.wanted() != nullptr ? job.wanted()->admission->variant : "";
  if (job.progress->FindVariant(flavor) != nullptr) ResetChecks(VariantOf(job, flavor));
  EditEvictions(job, [&](Evictions& evictions) {
    evictions.last = reason;
    evictions.message = message;
    evictions.ranked_at.reset();
    ++evictions.counts[reason];
  });
  MarkEviction(job, reason);
}

// Only for an attempt that has not started, which is no eviction unless checks have passed it.
void Core::CallOff(Job& job, const std::string& why) {
  const Attempt* const attempt = job.wanted();
  if (attempt == nullptr || attempt->state != AttemptState::kReserved) return;
  if (attempt->admission->round > 0) return Evict(job, {"OutOfSync"}, why);
  Stop(job, *FindAttempt(job, attempt->number), why);
}

void Core::Deactivate(Job& job, const std::string& cause, const std::string& because) {
  const EvictionReason reason{"Deactivated", cause};
  const std::string message = "it is deactivated, because " + because;
  const Variant* const single = job.progress->FindVariant("");
  if (job.wanted() != nullptr || (single != nullptr && single->reservation)) {
    Evict(job, reason, message);
  } else {
    NoteEviction(job, reason, message);
    Warn(job, "Deactivated", message);
  }
  job.progress.Edit().deactivated = true;
  ForgiveAll(job);
  Save(job);
}

// A job that is activated again starts with no back-off, and with every flavor open to it.
void Core::ForgiveAll(Job& job) {
  for (Variant& variant : job.EditVariants()) {
    for (CheckState& check : variant.checks) {
      if (queues_.checks().Provisions(check.name) && std::exchange(check.retries, 0) > 0) Save(job);
    }
    if (!variant.rejected && !variant.retry_at) continue;
    variant.rejected = false;
    variant.retry_at.reset();
    Save(job);
  }
  const Evictions* const known = job.progress->evictions.get();
  if (known == nullptr || (known->requeues == 0 && !known->requeue_at)) return;
  EditEvictions(job, [](Evictions& evictions) {
    evictions.requeues = 0;
    evictions.requeue_at.reset();
  });
}

void Core::EditEvictions(Job& job, const std::function<void(Evictions&)>& edit) {
  Evictions evictions = job.progress->evictions ? *job.progress->evictions : Evictions();
  edit(evictions);
  job.progress.Edit().evictions = std::make_shared<const Evictions>(std::move(evictions));
  Save(job);
}

}  // namespace berth::hub
