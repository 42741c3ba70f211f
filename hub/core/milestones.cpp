// Core: noting the steps of a job's life, for the metrics.

#include "hub/core/core.h"

namespace berth::hub {

using enum Milestone::What;

Milestone& Core::Mark(const Job& job, Milestone::What what, AdmissionPtr admission,
                      std::optional<Instant> since) {
  // A cluster's clock gave its jobs their creation times, and may be ahead.
  const Duration took = std::max(Duration(), now_ - since.value_or(now_));
  return effects_.milestones.emplace_back(Milestone{what, job.spec.id, std::move(admission), took});
}

void Core::MarkChange(Job& job, Attempt& attempt, AttemptState next) {
  const bool is_remote = !attempt.in_place() && attempt.worker != kHomeWorker;
  if (is_remote && attempt.state == AttemptState::kDispatched && next == AttemptState::kRunning &&
      !attempt.adopted)
    Mark(job, kCreated, attempt.admission, attempt.started_at).party = attempt.worker;
  if (IsWanted(attempt.state) && !IsWanted(next)) attempt.told_to_go_at = now_;
  const bool gives_quota_back = HoldsQuota(attempt.state) && !HoldsQuota(next);
  if (gives_quota_back) job.notes.Edit().requeued_at = now_;
  if (!attempt.told_to_go_at || attempt.state == AttemptState::kReserved) return;
  const Progress& progress = *job.progress;
  if (gives_quota_back && progress.evictions && !progress.finished() && !progress.deleting_since)
    Mark(job, kStopped, attempt.admission, attempt.told_to_go_at).reason = progress.evictions->last;
  if (!attempt.in_place() && next == AttemptState::kGone)
    Mark(job, kRemoved, attempt.admission, attempt.told_to_go_at).party = attempt.worker;
}

void Core::MarkEnd(const Job& job) {
  const Attempt* const attempt = job.charged();
  const bool runs = attempt != nullptr && IsUnderWay(attempt->state);
  Mark(job, kFinished, attempt != nullptr ? attempt->admission : nullptr,
       (runs ? attempt->started_at : now_) - job.progress->ran_for);
}

// As in Kueue, a job that had no quota to lose does not count.
void Core::MarkEviction(const Job& job, const EvictionReason& reason) {
  const Variant* const single = job.progress->FindVariant("");
  AdmissionPtr lost = job.wanted() != nullptr ? job.wanted()->admission
                      : single != nullptr     ? single->reservation
                                              : nullptr;
  if (!lost) return;
  Milestone& evicted = Mark(job, kEvicted, std::move(lost));
  evicted.reason = reason;
  evicted.is_first = job.progress->evictions->counts.at(reason) == 1;
}

}  // namespace berth::hub
