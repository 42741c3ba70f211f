// Core: pods that become ready, or fail to; and pods that have ended, and give their quota back.

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {

void Core::FollowPods(Job& job, Attempt& attempt, const PodTally& pods) {
  if (!IsUnderWay(attempt.state) || job.progress->finished()) return;
  SetReady(job, attempt, pods.ready);
  for (size_t i = 0; i < pods.left.size(); ++i) Reclaim(job, attempt, i, pods.left[i]);
}

void Core::SetReady(Job& job, Attempt& attempt, bool ready) {
  if (!settings_.policy.pods_ready || IsReady(attempt.readiness) == ready) return;
  attempt.readiness = NextReadiness(attempt.readiness, ready);
  attempt.unready_since = now_;
  if (attempt.readiness == Readiness::kStarted) {
    Mark(job, Milestone::What::kReady, attempt.admission, QueuedAt(job));
    Mark(job, Milestone::What::kStarted, attempt.admission, attempt.started_at);
  }
  Save(job, attempt);
}

// Quota that has been given back is never charged again.
void Core::Reclaim(Job& job, Attempt& attempt, size_t pod_set, int32_t left) {
  const std::vector<PodSetAssignment>& granted = attempt.admission->pod_sets;
  std::vector<int32_t>& charged = attempt.pods_charged;
  if (pod_set >= granted.size()) return;
  if (left >= (pod_set < charged.size() ? charged[pod_set] : granted[pod_set].count)) return;
  while (charged.size() < granted.size()) charged.push_back(granted[charged.size()].count);
  std::vector<int32_t> given_back(granted.size());
  given_back[pod_set] = std::exchange(charged[pod_set], left) - left;
  if (HoldsQuota(attempt.state)) {
    effects_.records.emplace_back(UsageMetered{job.spec.object.ns, attempt.admission,
                                               std::move(given_back), attempt.started_at, now_});
  }
  Save(job, attempt);
}

void Core::ReclaimBySpec(Job& job) {
  for (const PodSet& pods : *job.spec.shape) {
    if (pods.reclaimable == 0 || job.wanted() == nullptr || job.progress->finished()) continue;
    Attempt& attempt = *FindAttempt(job, job.wanted()->number);
    const std::vector<PodSetAssignment>& granted = attempt.admission->pod_sets;
    Reclaim(job, attempt,
            std::ranges::find(granted, pods.name, &PodSetAssignment::name) - granted.begin(),
            pods.needed());
  }
}

// While its worker is silent the pods may well be ready, and workerLostTimeout is the limit. What
// MultiKueue sent out is timed by its worker's Kueue.
std::optional<Instant> Core::ReadinessDeadlineOf(const Job& job) const {
  const std::optional<WaitForPodsReady>& rules = settings_.policy.pods_ready;
  const Attempt* const attempt = job.wanted();
  if (!rules || attempt == nullptr || !IsUnderWay(attempt->state) || IsReady(attempt->readiness))
    return std::nullopt;
  if (job.IsMultiKueues(*attempt) ||
      (!attempt->in_place() && workers_.Find(attempt->worker)->reach != Reach::kReady))
    return std::nullopt;
  const std::optional<Duration> limit =
      attempt->readiness == Readiness::kStarting ? rules->timeout : rules->recovery_timeout;
  return limit ? std::optional(attempt->unready_since + *limit) : std::nullopt;
}

void Core::TimeOutUnready(Job& job) {
  const WaitForPodsReady& rules = settings_.policy.pods_ready.value();
  const Readiness readiness = job.wanted()->readiness;
  const bool starting = readiness == Readiness::kStarting;
  const std::string why =
      std::format("its pods were not all ready{} within {}", starting ? "" : " again",
                  FormatDuration(starting ? rules.timeout : rules.recovery_timeout.value()));
  const int32_t requeues = job.progress->evictions ? job.progress->evictions->requeues : 0;
  if (requeues >= rules.requeues_max.value_or(INT32_MAX)) {
    return Deactivate(job, "RequeuingLimitExceeded",
                      std::format("{}, and it has been requeued {}", why, Count(requeues, "time")));
  }
  Duration backoff = rules.backoff_base;
  for (int32_t i = 0; i < requeues && Duration() < backoff && backoff < rules.backoff_max; ++i)
    backoff *= 2;
  if (job.wanted()->unschedulable_since) Avoid(job, std::string(job.wanted()->place()));
  Evict(job, {"PodsReadyTimeout", std::string(kReadinessNames[readiness])}, why);
  EditEvictions(job, [&](Evictions& evictions) {
    evictions.requeues = requeues + 1;
    evictions.requeue_at = now_ + std::min(backoff, rules.backoff_max);
    if (rules.loses_place) evictions.ranked_at = now_;
  });
}

}  // namespace berth::hub
