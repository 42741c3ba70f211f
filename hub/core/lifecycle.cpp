// Core: the states of jobs and attempts. Whoever changes a job calls Settle last, which works out
// what follows: whether it waits, whether its deletion is complete, and its next deadline.

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {

using State = AttemptState;

Attempt& Core::BeginAttempt(Job& job, Attempt attempt) {
  job.progress.Edit().attempts_made = attempt.number;
  if (!attempt.in_place()) berths_.at(attempt.worker).attempts.emplace(job.spec.id, attempt.number);
  attempt.unready_since = now_;
  Account(job, attempt, State::kGone, attempt.state);
  Save(job);
  Save(job, attempt);
  return job.attempts.emplace_back(std::move(attempt));
}

void Core::Account(const Job& job, Attempt& attempt, State from, State to) {
  const int64_t held = int64_t{HoldsQuota(to)} - int64_t{HoldsQuota(from)};
  const auto unseen = [](State s) { return s == State::kReserved || s == State::kDispatched; };
  if (held > 0 && attempt.hold == 0)
    attempt.hold = queues_.Hold(attempt.admission, TermsOf(job, attempt));
  if (held < 0) queues_.Release(std::exchange(attempt.hold, 0));
  if (!attempt.in_place())
    AddLoad(attempt.worker, *attempt.admission, held, int64_t{unseen(to)} - int64_t{unseen(from)});
}

void Core::AddLoad(const std::string& worker, const Admission& admission, int64_t jobs,
                   int64_t creating) {
  if (jobs != 0) effects_.changed.insert({Kind::kWorker, "", worker});
  if (jobs != 0 && queues_.has_volcano_queues() && !OffersItsNodes(worker)) fleet_changed_ = true;
  if (jobs != 0 || creating != 0)
    workers_.AddLoad(worker, {jobs, jobs * admission.pods(), creating});
}

HoldTerms Core::TermsOf(const Job& job, const Admission& admission, Instant granted_at) const {
  const WorkloadSpec& spec = job.spec;
  const int32_t priority =
      spec.priority_class.empty() || spec.priority_is_fixed
          ? spec.priority
          : queues_.FindPriority(spec.priority_class).value_or(admission.priority);
  return {spec.id, priority, spec.created_at, granted_at, HoldTerms::Stage::kReserved};
}

HoldTerms Core::TermsOf(const Job& job, const Attempt& attempt) const {
  using enum HoldTerms::Stage;
  const std::optional<WaitForPodsReady>& rules = settings_.policy.pods_ready;
  HoldTerms terms = TermsOf(job, *attempt.admission, attempt.started_at);
  terms.stage =
      rules && rules->blocks_admission && !IsReady(attempt.readiness) ? kNotReady : kRunning;
  if (!IsWanted(attempt.state) || job.progress->finished()) terms.stage = kEnding;
  terms.pods_charged = attempt.pods_charged;
  return terms;
}

void Core::SetState(Job& job, Attempt& attempt, State state) {
  MarkChange(job, attempt, state);
  if (HoldsQuota(attempt.state) && !HoldsQuota(state)) {
    attempt.ended_at = now_;
    effects_.records.emplace_back(UsageMetered{job.spec.object.ns, attempt.admission,
                                               attempt.pods_charged, attempt.started_at, now_});
  }
  if (IsUnderWay(attempt.state) && !IsUnderWay(state) && !job.progress->finished()) {
    job.progress.Edit().ran_for += std::max(Duration(), now_ - attempt.started_at);
    Save(job);
  }
  Account(job, attempt, std::exchange(attempt.state, state), state);
  if (state == State::kGone && !attempt.in_place())
    berths_.at(attempt.worker).attempts.erase({job.spec.id, attempt.number});
  Save(job, attempt);
}

// The quota stays charged until the worker, or the management cluster, shows that the pods are
// gone.
void Core::Stop(Job& job, Attempt& attempt, std::string why) {
  if (!IsWanted(attempt.state)) return;
  attempt.note = std::move(why);
  State next = HoldsQuota(attempt.state) ? State::kStopping : State::kRemoving;
  if (attempt.in_place()) return SetState(job, attempt, next);
  if (attempt.state == State::kReserved) return SetState(job, attempt, State::kGone);
  if (workers_.Find(attempt.worker)->reach == Reach::kLost && !OutlastsLoss(job, attempt))
    next = State::kAbandoned;
  SetState(job, attempt, next);
  OrderFor(job, attempt);
}

void Core::Finish(Job& job, Outcome outcome) {
  MarkEnd(job);
  job.progress.Edit().outcome = outcome;
  job.progress.Edit().finished_at = now_;
  Save(job);
  TellFollowersOf(job);
}

void Core::BeginDeletion(Job& job) {
  if (!job.progress->deleting_since) job.progress.Edit().deleting_since = now_;
  TellFollowersOf(job);
  Save(job);
  for (Attempt& attempt : job.attempts) Stop(job, attempt, "");
}

bool Core::IsLive(const Job& job) {
  const Progress& progress = *job.progress;
  return !progress.finished() && !progress.deleting_since && job.spec.active &&
         !progress.deactivated;
}

void Core::Settle(Job& job) {
  CountDevices(job);
  if (deciding_ && !IsFrozen(job.spec.door)) FollowLoss(job);
  if (deciding_ && !IsFrozen(job.spec.door) && IsLive(job)) {
    for (size_t i = 0; i < job.progress->variants.size(); ++i) {
      if (const AdmissionPtr reserved = job.progress->variants[i].reservation)
        ListChecks(job, *reserved);
    }
    if (job.wanted() != nullptr && queues_.checks().has_had_outside_ones())
      ListChecks(job, *job.wanted()->admission);
    FollowProviders(job);
    FollowVerdicts(job);
    FollowRecalls(job);
    EvictIfDevicesChanged(job);
  }
  ReclaimBySpec(job);
  for (Attempt& attempt : job.attempts) ShowPlacer(job, attempt);
  std::erase_if(job.attempts, [](const Attempt& attempt) { return attempt.state == State::kGone; });
  for (const Attempt& attempt : job.attempts) {
    if (attempt.hold != 0) queues_.Update(attempt.hold, TermsOf(job, attempt));
  }
  FailIfRefusedByAll(job);
  if (!job.progress->variants.empty()) SettleReservations(job);
  if (!job.progress->variants.empty() || !requests_.empty()) SettleRequests(job);
  if (!spared_requests_.empty()) ReviewSparedRequests(job.spec.uid);
  if (!job.spec.after->empty() || !awaited_.empty()) ListAwaited(job);
  SettleWaiting(job);
  // A lost worker may never return, so it does not hold a deletion up. Its objects stay on record.
  const auto abandoned = [](const Attempt& attempt) { return attempt.state == State::kAbandoned; };
  if (job.progress->deleting_since && !job.progress->deleted_at &&
      std::ranges::all_of(job.attempts, abandoned)) {
    job.progress.Edit().deleted_at = now_;
    Save(job);
    effects_.removed.push_back(job.spec.key());
  }
  SetDeadline(job);
}

void Core::FailIfRefusedByAll(Job& job) {
  if (!IsLive(job) || job.charged() != nullptr || HasWorkerLeftToTry(job)) return;
  Progress& progress = job.progress.Edit();
  std::vector<std::string> answers;
  answers.reserve(progress.refusals.size());
  for (const auto& [worker, words] : progress.refusals) {
    answers.push_back(std::format("worker {} refused it: {}", Quote(worker), words));
  }
  progress.failure = Truncate(Join(answers, "; "), 8192);
  progress.failure_reason = "Refused";
  Finish(job, Outcome::kFailed);
  Warn(job, "Failed", "no worker is left to try");
}

void Core::SettleWaiting(Job& job) {
  const ObjectId id = job.spec.id;
  if (!job.progress->refusals.empty() && IsLive(job) && job.charged() == nullptr) {
    waiting_after_refusal_.insert(id);
  } else {
    waiting_after_refusal_.erase(id);
  }
  if (EarlyObjectionTo(job) != nullptr) {
    objected_to_.insert(id);
  } else {
    objected_to_.erase(id);
  }
  if (job.progress->finished() || job.progress->deleting_since) queues_.Forget(id);
  std::optional<Ticket> ticket = TicketOf(job);
  if (!ticket && !job.progress->has_reservation()) placer_.StopKeeping(id);
  ticket ? queues_.Enqueue(*std::move(ticket)) : queues_.Dequeue(id);
}

// A lost worker that had taken the job is worth waiting for, though no other lost one is.
bool Core::HasWorkerLeftToTry(const Job& job) const {
  const auto& refusals = job.progress->refusals;
  const auto had_taken_it = [&](const Attempt& a) { return !refusals.contains(a.worker); };
  return refusals.empty() || std::ranges::any_of(job.attempts, had_taken_it) ||
         workers_.HasAlternativeTo(EligibleFor(job), RefusersOf(job));
}

// An order to a worker that is not ready is not made: every sync repeats those that still hold.
void Core::OrderFor(const Job& job, const Attempt& attempt) {
  if (attempt.in_place()) return;
  const AttemptId id{job.spec.uid, attempt.number};
  if (!IsWanted(attempt.state))
    return OrderRemoval(attempt.worker, id, job.spec.object, *job.spec.references);
  const WorkerState& worker = *workers_.Find(attempt.worker);
  if (attempt.state != State::kDispatched || worker.reach != Reach::kReady ||
      doubts_.jobs.contains(job.spec.id))
    return;
  effects_.dispatches.push_back({attempt.worker,
                                 worker.epoch,
                                 {Order::Action::kRun, id, job.spec.object, job.spec.door},
                                 job.spec.id,
                                 attempt.admission});
}

void Core::OrderRemoval(const std::string& worker, const AttemptId& id, const ObjectRef& object,
                        const std::vector<Reference>& companions) {
  const WorkerState& state = *workers_.Find(worker);
  if (state.reach != Reach::kReady) return;
  Order order{Order::Action::kRemove, id, object};
  if (worker != kHomeWorker || object.is_provisioning_request()) {
    for (const Reference& companion : companions) order.companions.push_back({companion});
  }
  effects_.dispatches.push_back({worker, state.epoch, std::move(order)});
}

void Core::Note(const Job& job) {
  if (job.spec.door == Door::kCluster) effects_.cluster_jobs.insert(job.spec.id);
}

void Core::Save(const Job& job) {
  Note(job);
  effects_.records.emplace_back(ProgressSaved{job.spec.id, *job.progress});
}

void Core::Save(const Job& job, const Attempt& attempt) {
  Note(job);
  effects_.records.emplace_back(AttemptSaved{job.spec.id, attempt, job.spec.object});
}

void Core::Tell(const Job& job, std::string reason, std::string message) {
  effects_.records.emplace_back(
      HistoryEntry{job.spec.id, now_, false, std::move(reason), std::move(message)});
}

void Core::Warn(const Job& job, std::string reason, std::string message) {
  effects_.records.emplace_back(
      HistoryEntry{job.spec.id, now_, true, std::move(reason), std::move(message)});
}

Attempt* Core::FindAttempt(Job& job, int32_t number) {
  const auto found = std::ranges::find(job.attempts, number, &Attempt::number);
  return found == job.attempts.end() ? nullptr : &*found;
}

Attempt* Core::FindAttemptOn(const std::string& worker, Job& job, int32_t number) {
  Attempt* const attempt = FindAttempt(job, number);
  return attempt != nullptr && attempt->worker == worker ? attempt : nullptr;
}

std::set<std::string> Core::RefusersOf(const Job& job) {
  std::set<std::string> names;
  for (const auto& [worker, words] : job.progress->refusals) names.insert(worker);
  return names;
}

}  // namespace berth::hub
