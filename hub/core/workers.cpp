// Core: what workers report.

#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {

using State = AttemptState;

// More than this is not a person's slip, but something there that deletes what it does not know.
constexpr int kVanishingsMax = 3;

namespace {

// A hub that has rebuilt its ledger learns only from the worker that this is still there, for its
// logs.
bool IsLastOfFinished(const Workload& job, const Report& report) {
  const Progress& progress = *job.progress;
  return job.spec.door == Door::kCluster && progress.finished() && !progress.deleting_since &&
         job.attempts.empty() && report.presence == Presence::kPresent &&
         report.id.number == progress.attempts_made && report.outcome == progress.outcome;
}

}  // namespace

std::vector<Core::AttemptKey> Core::AttemptsOn(const std::string& worker) const {
  const auto& attempts = berths_.at(worker).attempts;
  return {attempts.begin(), attempts.end()};
}

std::set<std::string> Core::KindsOn(const std::string& worker) const {
  std::set<std::string> kinds;
  if (!berths_.contains(worker)) return kinds;
  for (const auto& [id, number] : berths_.at(worker).attempts)
    kinds.insert(jobs_.at(id).spec.object.kind);
  for (const auto& [id, stray] : berths_.at(worker).strays) kinds.insert(stray.object.kind);
  return kinds;
}

void Core::Apply(WorkerRestored& event) {
  workers_.Await(event.worker, now_);
  effects_.changed.insert({Kind::kWorker, "", event.worker});
}

void Core::Apply(WorkerOutOfReach& event) {
  if (FindWorker(event.worker) == nullptr) return;
  workers_.SetOutOfReach(event.worker, now_, event.reach, std::move(event.message),
                         event.last_contact);
  fleet_changed_ = true;
  effects_.changed.insert({Kind::kWorker, "", event.worker});
}

void Core::Apply(WorkerReported& event) {
  const WorkerState* const worker = FindWorker(event.worker);
  if (worker == nullptr || worker->reach != Reach::kReady) return;
  for (const Observation& observation : event.observations) Observe(event.worker, observation);
}

void Core::Apply(WorkerSynced& event) {
  const std::string& worker = event.worker;
  if (FindWorker(worker) == nullptr) return;
  workers_.SetReady(worker, now_, event.epoch, std::move(event.agent_version));
  fleet_changed_ = true;
  effects_.changed.insert({Kind::kWorker, "", worker});
  // Even if it takes no new job, those on it can be evicted again.
  RetryUnplaced();

  std::set<AttemptId> present;
  for (const Observation& observation : event.inventory) {
    if (observation.report.presence != Presence::kCreating) present.insert(observation.report.id);
    Observe(worker, observation);
  }
  for (const Stray& stray : StraysOn(worker)) {
    if (!present.contains(stray.id)) DropStray(worker, stray.id);
  }
  // Oldest first, so that an order to remove comes before one to run under the same name.
  for (const auto& [id, number] : AttemptsOn(worker)) {
    Job& job = jobs_.at(id);
    if (FindAttempt(job, number) == nullptr) continue;
    Attempt& attempt = *FindAttempt(job, number);
    const bool was_seen = attempt.state == State::kRunning || attempt.state == State::kKept;
    if (was_seen && !present.contains({job.spec.uid, number})) {
      Vanish(job, attempt);
    } else {
      OrderFor(job, attempt);
    }
    Settle(job);
  }
  OrderRequestsOn(worker);
}

void Core::Observe(const std::string& worker, const Observation& observation) {
  const Report& report = observation.report;
  if (report.object.is_provisioning_request()) return ObserveRequest(worker, report);
  Job* const known = FindByUid(report.id.job_uid);
  Attempt* const attempt =
      known != nullptr ? FindAttemptOn(worker, *known, report.id.number) : nullptr;
  if (attempt != nullptr) {
    Follow(*known, *attempt, report);
    return Settle(*known);
  }
  if (report.presence == Presence::kGone) return DropStray(worker, report.id);
  if (report.presence == Presence::kCreating) return;
  if (report.presence == Presence::kLacking) return OrderRemoval(worker, report.id, report.object);
  if (!observation.vouched) {
    effects_.warnings.push_back(
        std::format("ignored a report from worker {} about {}/{}, which was not sent there",
                    Quote(worker), report.object.ns, report.object.name));
  } else if (known == nullptr || IsFrozen(known->spec.door)) {
    // While the cluster is out of reach another hub may lead, and have sent it.
    ObserveStray(worker, observation);
  } else {
    ObserveUnrecorded(*known, worker, observation);
  }
}

void Core::Follow(Job& job, Attempt& attempt, const Report& report) {
  if (report.presence == Presence::kGone) {
    if (IsWanted(attempt.state)) Vanish(job, attempt);
    return SetState(job, attempt, State::kGone);
  }
  const std::string worker = Quote(attempt.worker);
  if (!IsWanted(attempt.state)) {
    const std::string lead = std::format("worker {} cannot remove it: ", worker);
    const std::string trouble = report.removal_error.empty() ? "" : lead + report.removal_error;
    if (attempt.note == trouble || (trouble.empty() && !attempt.note.starts_with(lead))) return;
    attempt.note = trouble;
    Save(job, attempt);
    if (!trouble.empty()) Warn(job, "RemovalFailed", trouble);
    return;
  }

  if (report.presence == Presence::kPresent &&
      (attempt.state == State::kReserved || attempt.state == State::kDispatched)) {
    SetState(job, attempt, State::kRunning);
    Tell(job, "Created", std::format("created on worker {}", worker));
  }
  Mirror(job, attempt, report);
  if (report.presence == Presence::kPresent) FollowPods(job, attempt, report.pods);
  if (report.presence == Presence::kVanished) return Vanish(job, attempt);
  if (report.presence == Presence::kFenced) {
    const std::string why = std::format("worker {} stopped it, having lost the hub", worker);
    job.progress->finished() ? Stop(job, attempt, why) : Evict(job, {kByWorker, "Fenced"}, why);
  } else if (job.progress->finished()) {
    if (report.pods_ended && HoldsQuota(attempt.state)) SetState(job, attempt, State::kKept);
  } else if (report.presence == Presence::kRefused) {
    Refuse(job, attempt, report.message);
  } else if (report.presence == Presence::kLacking) {
    KeepAwayForLack(job, attempt, report.message);
  } else if (report.message != attempt.note) {
    attempt.note = report.message;
    Save(job, attempt);
    if (!attempt.note.empty()) {
      Warn(job, "WorkerWarning", std::format("worker {}: {}", worker, attempt.note));
    }
  }
}

void Core::Mirror(Job& job, Attempt& attempt, const Report& report) {
  Progress& progress = job.progress.Edit();
  if (progress.finished() && report.outcome != progress.outcome) return;
  MirrorStatus(job, attempt, report.status);
  if (report.succeeded > progress.succeeded) {
    progress.succeeded = report.succeeded;
    Save(job);
  }
  if (progress.finished() || report.outcome == Outcome::kNone) return;
  Finish(job, report.outcome);
  if (report.outcome == Outcome::kSucceeded) {
    Tell(job, "Completed", std::format("completed on worker {}", Quote(attempt.worker)));
  } else {
    Warn(job, "Failed", std::format("failed on worker {}", Quote(attempt.worker)));
  }
}

void Core::MirrorStatus(Job& job, Attempt& attempt, const std::string& status) {
  const size_t digest = DigestOfStatus(status);
  if (status.empty() || std::exchange(attempt.status_digest, digest) == digest) return;
  effects_.records.emplace_back(StatusMirrored{job.spec.id, attempt.number, status});
  if (job.spec.door == Door::kDirect || attempt.in_place()) return;
  attempt.status = status;
  Note(job);
}

// The order to remove it sweeps up any pods that it left. An unfinished job then waits again.
void Core::Vanish(Job& job, Attempt& attempt) {
  const std::string why = std::format("someone deleted it on worker {}", Quote(attempt.worker));
  if (job.progress->finished()) return Stop(job, attempt, why);
  if (++vanishings_[job.spec.id][attempt.worker] > kVanishingsMax) {
    return Refuse(job, attempt,
                  std::format("the {} keeps being deleted there", job.spec.object.kind));
  }
  Warn(job, "Vanished", why);
  NoteEviction(job, {kByWorker, "Vanished"}, why);
  MoveOn(job, attempt.worker);
  Stop(job, attempt, why);
}

void Core::Refuse(Job& job, Attempt& attempt, const std::string& words) {
  const std::string why = std::format("worker {} refused it: {}", Quote(attempt.worker), words);
  job.progress.Edit().refusals[attempt.worker] = words;
  NoteEviction(job, {kByWorker, "Refused"}, why);
  Warn(job, "Refused", why);
  Stop(job, attempt, why);
}

// The hub did send this attempt, but has no open record of it. Either it is an old one whose create
// landed late, or the ledger was restored from before it began. Of a cluster job, only the attempt
// that its object records can count.
void Core::ObserveUnrecorded(Job& job, const std::string& worker, const Observation& observation) {
  const Report& report = observation.report;
  if (IsLastOfFinished(job, report) && !leaving_workers_.contains(worker)) {
    Attempt& attempt =
        BeginAttempt(job, {.number = report.id.number,
                           .worker = worker,
                           .state = report.pods_ended ? State::kKept : State::kRunning,
                           .admission = observation.vouched,
                           .started_at = now_});
    DropStray(worker, report.id);
    Follow(job, attempt, report);
    return Settle(job);
  }
  if (report.id.number <= job.progress->attempts_made || job.progress->finished() ||
      job.progress->deleting_since || job.spec.door == Door::kCluster ||
      leaving_workers_.contains(worker)) {
    return OrderRemoval(worker, report.id, report.object);
  }
  for (Attempt& older : job.attempts) Stop(job, older, "a later attempt was found");
  Attempt& attempt = BeginAttempt(job, {.number = report.id.number,
                                        .worker = worker,
                                        .state = State::kRunning,
                                        .admission = observation.vouched,
                                        .started_at = now_});
  Warn(job, "Adopted",
       std::format("found attempt {} on worker {}, which the ledger had no record of",
                   attempt.number, Quote(worker)));
  Follow(job, attempt, report);
  Settle(job);
}

}  // namespace berth::hub
