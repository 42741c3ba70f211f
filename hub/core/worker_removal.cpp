// Core: clearing a worker, and removing it.

#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {

void Core::BeginRemoval(const std::string& worker) {
  workers_.Close(worker);
  leaving_workers_.insert(worker);
  const std::string why = std::format("worker {} is being removed", Quote(worker));
  for (const auto& [id, number] : AttemptsOn(worker)) {
    Job& job = jobs_.at(id);
    if (FindAttempt(job, number) == nullptr) continue;
    Attempt& attempt = *FindAttempt(job, number);
    if (IsWanted(attempt.state) && !job.progress->finished()) {
      NoteEviction(job, {kByWorker, "WorkerRemoved"}, why);
    }
    // A finished cluster job's deadline removes it, once the cluster has its outcome.
    if (job.spec.door == Door::kDirect || !job.progress->finished()) Stop(job, attempt, why);
    Settle(job);
  }
  SettleJobsOn(worker);
}

void Core::RemoveWorker(const std::string& worker) {
  workers_.Close(worker);
  for (const auto& [id, number] : AttemptsOn(worker)) {
    Job& job = jobs_.at(id);
    if (Attempt* const attempt = FindAttempt(job, number))
      LetGoOf(job, *attempt, AttemptState::kGone, "WorkerRemoved",
              std::format("worker {} was removed", Quote(worker)));
    Settle(job);
  }
  SettleJobsOn(worker);
  for (auto& [id, requests] : requests_)
    std::erase_if(requests, [&](const Request& request) { return request.worker == worker; });
  for (const Stray& stray : StraysOn(worker)) DropStray(worker, stray.id);
  workers_.Remove(worker);
  fleet_changed_ = true;
  placer_.Remove(worker);
  berths_.erase(worker);
  leaving_workers_.erase(worker);
  effects_.removed.push_back({Kind::kWorker, "", worker});
  ReconsiderRefused();
}

// With one worker fewer to wait for, some jobs may have none left.
void Core::ReconsiderRefused() {
  for (const ObjectId id : std::set(waiting_after_refusal_)) Settle(jobs_.at(id));
}

}  // namespace berth::hub
