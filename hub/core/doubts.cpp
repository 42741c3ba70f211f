// Core: the direct jobs of a ledger that is out of date. Any of them may have run since, on any
// worker, and only that worker can tell.

#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {

void Core::Apply(LedgerOutdated& /*event*/) {
  for (const auto& [id, job] : jobs_) {
    if (job.spec.door == Door::kDirect && !job.progress->finished()) doubts_.jobs.insert(id);
  }
  for (const ObjectId id : doubts_.jobs) Settle(jobs_.at(id));
  if (!settings_.has_cluster && has_doubts())
    doubts_.at_least_until = now_ + WorkerPool::kStartGrace;
}

// As with any lost worker, only a job that may run twice gives up on it.
void Core::FollowDoubts() {
  if (doubts_.jobs.empty()) return;
  if (doubts_.at_least_until && now_ >= *doubts_.at_least_until) {
    doubts_.at_least_until.reset();
    doubts_.unheard.reset();
  }
  std::string awaited;
  std::string lost;
  workers_.WhileAny([&](const std::string& name, const WorkerState& worker) {
    if (worker.reach == Reach::kReady) doubts_.heard.insert(name);
    if (worker.reach != Reach::kNotJoined && !doubts_.heard.contains(name))
      (worker.reach == Reach::kLost ? lost : awaited) = name;
    return true;
  });
  // Until one is heard, the hub may not yet know them all.
  if (doubts_.heard.empty() && awaited.empty()) return;
  const std::pair unheard(awaited, lost);
  if (std::exchange(doubts_.unheard, unheard) == unheard || !awaited.empty() ||
      doubts_.at_least_until)
    return;
  for (const ObjectId id : std::set(doubts_.jobs)) {
    const auto found = jobs_.find(id);
    if (found != jobs_.end() && !lost.empty() &&
        LossPolicyOf(found->second, queues_.ClusterQueueOf(found->second.spec)) !=
            LossPolicy::kRequeue)
      continue;
    doubts_.jobs.erase(id);
    if (found == jobs_.end()) continue;
    Job& job = found->second;
    if (const Attempt* const wanted = job.wanted()) OrderFor(job, *wanted);
    Settle(job);
  }
}

Wait Core::WhyDoubted() const {
  const auto [awaited, lost] = doubts_.unheard.value_or(std::pair("", ""));
  const std::string& name = awaited.empty() ? lost : awaited;
  if (name.empty())
    return {Wait::Cause::kNoWorker,
            "the hub has just started from an old ledger, and waits for its workers"};
  return {Wait::Cause::kNoWorker,
          std::format("the hub's ledger is from a backup or an earlier term, and it may have run "
                      "since on worker {}, which has yet to report; if that is gone for good, run "
                      "`berthctl worker remove {} --force`",
                      Quote(name), name)};
}

}  // namespace berth::hub
