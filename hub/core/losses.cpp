// Core: the jobs of a worker that is lost. Each is queued again, waits for it, or is fenced.

#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {

using State = AttemptState;

void Core::LoseWorker(const std::string& worker) {
  for (const auto& [id, number] : AttemptsOn(worker)) {
    Job& job = jobs_.at(id);
    const Attempt* const attempt = FindAttempt(job, number);
    if (attempt == nullptr || IsFrozen(job.spec.door) || !OutlastsLoss(job, *attempt)) continue;
    Save(job, *attempt);
    Warn(job, "WorkerLost", WhyHeldForWorker(id));
  }
  SettleJobsOn(worker);
  LetGoOfStraysOn(worker);
}

LossPolicy Core::LossPolicyOf(const Job& job, const Admission& admission) const {
  return LossPolicyOf(job, queues_.FindQueue(admission.cluster_queue));
}

LossPolicy Core::LossPolicyOf(const Job& job, const ClusterQueue* queue) {
  return job.spec.on_worker_lost.value_or(queue != nullptr ? queue->on_worker_lost
                                                           : LossPolicy::kRequeue);
}

// A fence counts only if the agent was told of it. Without one, such a job waits.
bool Core::OutlastsLoss(const Job& job, const Attempt& attempt) const {
  if (!HoldsQuota(attempt.state) || attempt.state == State::kReserved || job.progress->finished() ||
      job.progress->deleting_since || LossPolicyOf(job, *attempt.admission) == LossPolicy::kRequeue)
    return false;
  return &attempt != job.charged() || now_ < FenceDeadlineOf(job).value_or(Instant::max());
}

bool Core::MustHearFrom(const std::string& worker) const {
  return std::ranges::any_of(berths_.at(worker).attempts, [&](const AttemptKey& key) {
    const Job& job = jobs_.at(key.first);
    return OutlastsLoss(job, *std::ranges::find(job.attempts, key.second, &Attempt::number));
  });
}

std::optional<Instant> Core::FenceDeadlineOf(const Job& job) const {
  const Attempt* const attempt = job.charged();
  if (attempt == nullptr || attempt->admission->fence_after == Duration() ||
      LossPolicyOf(job, *attempt->admission) != LossPolicy::kFence)
    return std::nullopt;
  const WorkerState& worker = *workers_.Find(attempt->worker);
  if (worker.reach != Reach::kLost) return std::nullopt;
  Duration grace_period{};
  for (const PodSet& pods : *job.spec.shape)
    grace_period = std::max(grace_period, pods.grace_period);
  return worker.since + attempt->admission->fence_after + grace_period + settings_.fence_margin;
}

// A finished job's object is still wanted if its lost worker returns in time.
void Core::FollowLoss(Job& job) {
  for (Attempt& attempt : job.attempts) {
    if (attempt.in_place() || !(HoldsQuota(attempt.state) || attempt.state == State::kRemoving) ||
        workers_.Find(attempt.worker)->reach != Reach::kLost || OutlastsLoss(job, attempt))
      continue;
    LetGoOf(job, attempt, State::kAbandoned, "WorkerLost",
            std::format("worker {} was out of reach for {}", Quote(attempt.worker),
                        FormatDuration(settings_.worker_lost_timeout)));
  }
}

// Gives the attempt's quota back at once. The caller must settle the job.
void Core::LetGoOf(Job& job, Attempt& attempt, State state, const std::string& reason,
                   const std::string& why) {
  if (IsWanted(attempt.state) && !job.progress->finished()) {
    attempt.note = why;
    NoteEviction(job, {kByWorker, reason}, why);
    Warn(job, reason, why + "; the job is queued again");
  }
  SetState(job, attempt, state);
  OrderFor(job, attempt);
}

void Core::Apply(JobReleased& event) {
  Job& job = jobs_.at(event.job);
  Attempt& attempt = *FindAttempt(job, job.charged()->number);
  LetGoOf(job, attempt, State::kAbandoned, "Released",
          std::format("{} released it from worker {}", Quote(event.by), Quote(attempt.worker)));
  Settle(job);
}

std::string Core::WhyHeldForWorker(ObjectId job) const {
  const auto found = jobs_.find(job);
  const Attempt* const attempt = found != jobs_.end() ? found->second.charged() : nullptr;
  if (attempt == nullptr || attempt->in_place() ||
      workers_.Find(attempt->worker)->reach != Reach::kLost ||
      !OutlastsLoss(found->second, *attempt))
    return "";
  const std::string lead = std::format("worker {} is lost", Quote(attempt->worker));
  if (const std::optional<Instant> time = FenceDeadlineOf(found->second))
    return std::format("{}, and is to have stopped the job by {}, when it is queued again", lead,
                       FormatTime(*time));
  const ObjectRef& object = found->second.spec.object;
  return std::format(
      "{}, and the job waits for it; once sure that it does not run there, run `berthctl release "
      "-n {} {}`",
      lead, object.ns, object.name);
}

}  // namespace berth::hub
