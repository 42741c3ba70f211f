// Core: what the management cluster shows. It is the truth for its own jobs.

#include <algorithm>
#include <format>
#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {

using State = AttemptState;

void Core::Apply(ClusterReach& event) {
  if (std::exchange(cluster_in_reach_, event.in_reach) || !event.in_reach) return;
  if (!std::exchange(deciding_, true)) workers_.RestartClocks(now_);
  RetryUnplaced();
  queues_.ReviewAllJobs();
  for (const ObjectId id : std::exchange(overdue_, {})) Settle(jobs_.at(id));
  for (const std::string& worker : workers_.NamesOfLost()) LoseWorker(worker);
  for (const auto& [uid, requests] : std::map(spared_requests_)) ReviewSparedRequests(uid);
  for (const auto& [worker, berths] : berths_) {
    for (const auto& [id, stray] : berths.strays) {
      if (stray.admission->door == Door::kCluster) OrderRemoval(worker, id, stray.object);
    }
  }
}

void Core::Apply(AttemptRecorded& event) {
  Job& job = jobs_.at(event.job);
  Attempt* const attempt = FindAttempt(job, event.number);
  if (attempt == nullptr || attempt->state != State::kReserved) return;
  attempt->started_at = attempt->unready_since = now_;
  SetState(job, *attempt, attempt->in_place() ? State::kRunning : State::kDispatched);
  OrderFor(job, *attempt);
  Settle(job);
}

void Core::Apply(AttemptFound& event) {
  Job& job = jobs_.at(event.job);
  Attempt& found = event.attempt;
  if (found.number <= job.progress->attempts_made) return;
  for (Attempt& older : job.attempts) {
    // In place there is only the one object, whose pods are now the later attempt's.
    older.in_place() ? SetState(job, older, State::kGone)
                     : Stop(job, older, "a later attempt was found");
  }
  job.progress.Edit().ran_for = std::max(job.progress->ran_for, event.ran_before);
  job.progress.Edit().attempts_made = found.number;
  Save(job);
  const WorkerState* const worker = FindWorker(found.worker);
  if (found.state == State::kGone || (!found.in_place() && worker == nullptr)) return Settle(job);

  if (worker != nullptr && worker->reach == Reach::kLost && !OutlastsLoss(job, found))
    found.state = State::kAbandoned;
  if (worker != nullptr && worker->reach == Reach::kNotJoined) {
    workers_.SetOutOfReach(found.worker, now_, Reach::kDisconnected, worker->message);
  }
  found.adopted = true;
  if (worker != nullptr) DropStray(found.worker, {job.spec.uid, found.number});
  found.started_at = std::min(found.started_at, now_);
  const Attempt& attempt = BeginAttempt(job, std::move(found));
  Tell(job, "Adopted", std::format("found attempt {} in the management cluster", attempt.number));
  FollowEdit(job, job.spec);
  OrderFor(job, attempt);
  Settle(job);
}

void Core::Apply(AttemptVacated& event) {
  if (!jobs_.contains(event.job)) return;
  Job& job = jobs_.at(event.job);
  Attempt* const attempt = FindAttempt(job, event.number);
  if (attempt == nullptr) return;
  SetState(job, *attempt, State::kGone);
  Settle(job);
}

void Core::Apply(StatusSeen& event) {
  Job& job = jobs_.at(event.job);
  Progress& progress = job.progress.Edit();
  const bool ended = event.outcome != Outcome::kNone;
  const bool in_place = job.spec.venue == Venue::kInPlace;
  if (job.notes->outcome_recorded != ended) job.notes.Edit().outcome_recorded = ended;
  if (progress.finished()) return Settle(job);

  if (event.succeeded > progress.succeeded) {
    progress.succeeded = event.succeeded;
    Save(job);
  }
  if (ended) {
    effects_.records.emplace_back(
        StatusMirrored{job.spec.id, progress.attempts_made, std::move(event.status)});
    Finish(job, event.outcome);
    for (Attempt& attempt : job.attempts) {
      if (!in_place) Stop(job, attempt, "the job has finished in the management cluster");
    }
    const bool succeeded = event.outcome == Outcome::kSucceeded;
    succeeded ? Tell(job, "Completed", "completed") : Warn(job, "Failed", "failed");
  } else if (job.charged() != nullptr && job.charged()->in_place()) {
    Attempt& attempt = *FindAttempt(job, job.charged()->number);
    MirrorStatus(job, attempt, event.status);
    FollowPods(job, attempt, event.pods);
  }
  Settle(job);
}

void Core::Apply(JobEvicted& event) {
  Job& job = jobs_.at(event.job);
  event.reason.reason.empty() ? CallOff(job, event.message)
                              : Evict(job, event.reason, event.message);
  Settle(job);
}

// With no worker free, the job gives the quota up and waits like any other.
void Core::Apply(QuotaInherited& event) {
  Job& job = jobs_.at(event.job);
  const WorkloadSpec& spec = job.spec;
  if (!IsWaiting(spec.id) || !spec.obstacle->empty() || awaited_.contains(spec.id)) return;
  // The cluster need not be in reach yet: it has only just shown the job.
  Spot spot;
  if (spec.venue != Venue::kInPlace || HeedsRoom(job, *event.admission)) {
    spot.choice = placer_.Choose(WishOf(job, queues_.ClusterQueueOf(spec), *event.admission), now_);
    if (spot.choice.worker.empty()) return;
  }
  Admit(job, std::move(spot), std::move(event.admission));
}

void Core::Apply(WorkloadSeen& event) {
  Job& job = jobs_.at(event.job);
  if (job.progress->finished()) return;
  const Evictions& shown = event.evictions;
  const auto exceeds = [](const Evictions& a, const Evictions& b) {
    return std::ranges::any_of(a.counts, [&](const auto& entry) {
      const auto other = b.counts.find(entry.first);
      return entry.second > (other == b.counts.end() ? 0 : other->second);
    });
  };
  const Evictions known = job.progress->evictions ? *job.progress->evictions : Evictions();
  if (exceeds(shown, known)) {
    EditEvictions(job, [&](Evictions& evictions) {
      Evictions merged = exceeds(known, shown) ? known : shown;
      for (const auto& [reason, count] : shown.counts)
        merged.counts[reason] = std::max(merged.counts[reason], count);
      evictions = std::move(merged);
    });
    // The ledger was restored, and the answers shown are for a later reservation than it has.
    if (const Variant* const old = job.progress->FindVariant("");
        old != nullptr && old->reservation) {
      ResetChecks(VariantOf(job, ""));
      DropReservation(job, VariantOf(job, ""));
    }
  }
  if (exceeds(known, shown)) return Settle(job);

  if (event.reservation && IsLive(job) && job.charged() == nullptr &&
      !job.progress->has_reservation()) {
    if (!job.spec.is_bare()) {
      // Anyone who may write a status could have put it there, and pods would follow.
      NoteEviction(job, {"OutOfSync"},
                   "the hub has no record of the quota that its Workload showed");
      return Settle(job);
    }
    Reserve(job, std::move(event.reservation), /*preempted_for=*/false);
  }
  const Attempt* const wanted = job.wanted();
  if (wanted != nullptr && !event.checks.empty()) ListChecks(job, *wanted->admission);
  for (CheckState& check : event.checks) {
    // The hub answers these itself, but cannot know again what it said of a job that it adopts.
    if (!queues_.checks().Provisions(check.name) ||
        (wanted != nullptr && check.verdict == CheckVerdict::kReady &&
         wanted->admission->provider.empty()))
      NoteAnswer(job, "", std::move(check));
  }
  if (event.pods_ready && wanted != nullptr && IsUnderWay(wanted->state))
    SetReady(job, *FindAttempt(job, wanted->number), *event.pods_ready);
  Settle(job);
}

}  // namespace berth::hub
