// Core: what time brings. A job has one deadline at a time.

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {

std::optional<Instant> Earliest(std::initializer_list<std::optional<Instant>> times) {
  std::optional<Instant> earliest;
  for (const std::optional<Instant>& time : times) {
    if (time && (!earliest || *time < *earliest)) earliest = time;
  }
  return earliest;
}

// While its worker is silent it may well have finished in time.
std::optional<Instant> Core::ExecutionDeadlineOf(const Job& job) const {
  const Attempt* const wanted = job.wanted();
  if (!job.spec.max_execution_time || wanted == nullptr || !IsUnderWay(wanted->state)) return {};
  if (!wanted->in_place() && workers_.Find(wanted->worker)->reach != Reach::kReady) return {};
  return wanted->started_at + *job.spec.max_execution_time - job.progress->ran_for;
}

std::optional<Instant> Core::DeadlineOfUnfinished(const Job& job) const {
  const Evictions* const evictions = job.progress->evictions.get();
  std::optional<Instant> next = Earliest({ExecutionDeadlineOf(job), ReadinessDeadlineOf(job),
                                          SchedulingDeadlineOf(job), FenceDeadlineOf(job)});
  if (evictions != nullptr)
    next = Earliest({next, evictions->requeue_at, evictions->lacking_until});
  for (const Variant& variant : job.progress->variants) {
    next = Earliest({next, variant.retry_at});
    if (variant.preempted_for) next = Earliest({next, variant.reserved_at + kBetweenPreemptions});
  }
  return next;
}

void Core::PassDeadlineOfUnfinished(Job& job) {
  const auto is_due = [&](std::optional<Instant> time) { return time && *time <= now_; };
  Progress& progress = job.progress.Edit();
  if (is_due(ExecutionDeadlineOf(job))) {
    Deactivate(job, "MaximumExecutionTimeExceeded",
               "it ran for its maximum execution time of " +
                   FormatDuration(job.spec.max_execution_time.value()));
    progress.ran_for = {};
  }
  if (is_due(SchedulingDeadlineOf(job))) TimeOutUnschedulable(job);
  if (is_due(ReadinessDeadlineOf(job))) TimeOutUnready(job);
  if (progress.evictions && is_due(progress.evictions->requeue_at)) {
    EditEvictions(job, [](Evictions& evictions) { evictions.requeue_at.reset(); });
  }
  if (progress.evictions && is_due(progress.evictions->lacking_until)) {
    EditEvictions(job, [](Evictions& evictions) {
      evictions.lacking.clear();
      evictions.lacking_until.reset();
    });
  }
  for (Variant& variant : progress.variants) {
    if (is_due(variant.retry_at)) variant.retry_at.reset();
    if (is_due(variant.reserved_at + kBetweenPreemptions)) variant.preempted_for = false;
  }
  Save(job);
  Settle(job);
}

std::optional<Instant> Core::DeadlineOf(const Job& job) const {
  const Progress& progress = *job.progress;
  const Attempt* const wanted = job.wanted();
  if (progress.deleted_at && job.attempts.empty()) return *progress.deleted_at + kDeletedKeptFor;
  if (progress.deleting_since) return std::nullopt;
  if (!progress.finished()) return DeadlineOfUnfinished(job);
  const bool kept =
      wanted != nullptr && wanted->state == AttemptState::kKept && !job.spec.owns_volumes;
  const Instant collect_at = *progress.finished_at + settings_.keep_finished_for;
  // The cluster deletes its own jobs. Until it has the outcome, the worker's copy is the proof.
  if (job.spec.door == Door::kCluster) {
    if (wanted == nullptr || !job.notes->outcome_recorded) return std::nullopt;
    if (leaving_workers_.contains(wanted->worker)) return progress.finished_at;
    return kept ? std::optional(collect_at) : std::nullopt;
  }
  const Instant expire_at =
      *progress.finished_at + job.spec.ttl_after_finished.value_or(settings_.retain_finished_for);
  return kept ? std::min(collect_at, expire_at) : expire_at;
}

void Core::SetDeadline(Job& job) {
  const std::optional<Instant> before = job.notes->deadline;
  const std::optional<Instant> next = DeadlineOf(job);
  if (before) deadlines_.erase({*before, job.spec.id});
  if (next) deadlines_.emplace(*next, job.spec.id);
  if (next != before) job.notes.Edit().deadline = next;
}

void Core::PassDeadlines() {
  const std::vector<std::string> lost = workers_.PassTime(now_);
  for (const std::string& worker : lost) {
    effects_.warnings.push_back(std::format("worker {} was out of reach for {}, and is now lost",
                                            Quote(worker),
                                            FormatDuration(settings_.worker_lost_timeout)));
    effects_.changed.insert({Kind::kWorker, "", worker});
    LoseWorker(worker);
  }
  if (!lost.empty()) ReconsiderRefused();
  while (!deadlines_.empty() && deadlines_.begin()->first <= now_) {
    Job& job = jobs_.at(deadlines_.begin()->second);
    deadlines_.erase(deadlines_.begin());
    if (IsFrozen(job.spec.door)) {
      overdue_.insert(job.spec.id);
    } else {
      PassDeadline(job);
    }
  }
}

void Core::PassDeadline(Job& job) {
  const ObjectId id = job.spec.id;
  Progress& progress = job.progress.Edit();
  if (progress.deleted_at) {
    if (FindByUid(job.spec.uid) == &job) by_uid_.erase(&job);
    if (by_name_) by_name_->erase(&job);
    jobs_.erase(id);
    vanishings_.erase(id);
    effects_.records.emplace_back(JobForgotten{id});
    return;
  }
  if (!progress.finished()) return PassDeadlineOfUnfinished(job);
  const Duration retain_for = job.spec.ttl_after_finished.value_or(settings_.retain_finished_for);
  if (job.spec.door == Door::kDirect && now_ - *progress.finished_at >= retain_for) {
    BeginDeletion(job);
    effects_.expiring.push_back(job.spec.key());
  }
  for (Attempt& attempt : job.attempts) Stop(job, attempt, "");
  Settle(job);
}

}  // namespace berth::hub
