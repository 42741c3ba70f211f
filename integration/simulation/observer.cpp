#include "integration/simulation/observer.h"

#include <format>

#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "common/kube/object.h"
#include "hub/manifests/keys.h"
#include "integration/simulation/controllers.h"
#include "worker-agent/remote_job.h"

namespace berth::sim {
namespace {

using State = hub::AttemptState;

int32_t NumberIn(const Json& text) {
  return static_cast<int32_t>(ParseInt(text.string()).value_or(0));
}

bool IsJobObject(const Json& object) { return FindJobKind(KindNameOf(object)) != nullptr; }

std::string Named(const JobPlan& job, const std::pair<std::string, int32_t>& run) {
  return std::format("attempt {} of {} on {}", run.second, job.id, run.first);
}

}  // namespace

Facts FactsIn(const hub::Batch& batch, const hub::Core& core) {
  Facts facts;
  for (const hub::Write& write : batch.writes) {
    const auto* const record = std::get_if<hub::Record>(&write);
    if (const auto* const saved = std::get_if<hub::AttemptSaved>(record)) {
      if (const hub::Workload* const job = core.FindJob(saved->job))
        facts.push_back({.uid = job->spec.uid, .attempt = saved->attempt});
    }
    if (const auto* const saved = std::get_if<hub::ProgressSaved>(record)) {
      if (const hub::Workload* const job = core.FindJob(saved->job))
        facts.push_back({.uid = job->spec.uid, .progress = saved->progress});
    }
  }
  return facts;
}

void Observer::Watch(const std::string& cluster, Store& store) {
  store.OnChange([this, cluster](const Change& change) { OnChange(cluster, change); });
}

void Observer::Break(int promise, const std::string& how) {
  if (breach_.empty()) breach_ = std::format("promise {}: {}", promise, how);
}

void Observer::NoteSubmitted(const JobPlan& job, const std::string& uid) {
  jobs_[job.id].plan = job;
  ids_[uid] = job.id;
}

void Observer::NoteDeleted(const std::string& id) { jobs_.at(id).is_deleted = true; }

void Observer::NoteAgentImpaired(const std::string& worker, Duration time) {
  impaired_until_[worker] = std::max(impaired_until_[worker], Sim().now() + time);
}

// The management cluster tells a hub of every job that it still has.
void Observer::NoteLedgerOutdated() {
  has_met_outdated_ledger_ = true;
  for (auto& [id, job] : jobs_) {
    job.may_be_forgotten = job.plan.door == Door::kDirect || !job.cluster_has_outcome;
    if (job.plan.door == Door::kDirect || job.is_deleted || job.cluster_has_outcome)
      job.NoteMayBeUnknown();
  }
}

void Observer::NoteReadAfresh() {
  for (auto& [id, job] : jobs_) {
    if (job.plan.door == Door::kCluster && job.is_deleted) job.NoteMayBeUnknown();
  }
}

void Observer::Job::NoteMayBeUnknown() {
  for (const RunKey& key : ever_dispatched) runs[key].may_be_unknown = true;
  for (auto& [key, run] : runs) run.may_be_unknown = true;
}

void Observer::NoteBackedUp() {
  for (auto& [id, job] : jobs_) job.in_backup = job.in_ledger;
}

void Observer::NoteLedgerLost() {
  for (auto& [id, job] : jobs_) job.in_ledger = {};
}

void Observer::NoteRestored() {
  for (auto& [id, job] : jobs_) job.in_ledger = job.in_backup;
}

void Observer::NoteReadiness(const std::string& worker, bool is_ready) {
  if (is_ready) ready_at_[worker] = Sim().now();
  if (Sim().now() - ready_at_[worker] > 10s) long_missed_at_[worker] = Sim().now();
}

bool Observer::WasImpairedSince(const std::string& worker, Instant time) const {
  return impaired_until_.contains(worker) && impaired_until_.at(worker) > time;
}

bool Observer::IsForeign(const Json& object) const {
  return foreign_.contains(UidOf(object)) ||
         foreign_.contains(ControllerOf(object)["uid"].string());
}

bool Observer::IsFinished(const std::string& id) const {
  return jobs_.contains(id) && jobs_.at(id).outcome != Outcome::kNone;
}

Observer::Job* Observer::JobWithUid(const std::string& uid) {
  return ids_.contains(uid) ? &jobs_.at(ids_.at(uid)) : nullptr;
}

void Observer::OnChange(const std::string& cluster, const Change& change) {
  const Json& object = *change.after;
  if (IsForeign(object)) {
    if (change.writer.is_berth)
      Break(5,
            std::format("Berth changed {} on {}, which it did not make", NameOf(object), cluster));
    return;
  }
  if (change.resource == kPods) return OnPod(cluster, change);
  if (change.is_deletion && change.writer.name == "someone") deleted_by_hand_.insert(UidOf(object));
  const bool is_record = IsGroupRecord(object["kind"].string(), NameOf(object)) &&
                         !object["metadata"]["labels"][agent::kJobUidLabel].is_null();
  if (!is_record && (!IsJobObject(object) || !ControllerOf(object).is_null())) return;
  if (cluster == kHome && ids_.contains(UidOf(object))) return OnOriginal(change);
  // A group's Job that has been orphaned is only a part.
  const bool has_receipt = !object["metadata"]["annotations"][agent::kReceiptAnnotation].is_null();
  if (change.before ? has_receipt : change.writer.is_berth) OnCopy(cluster, change);
}

void Observer::OnOriginal(const Change& change) {
  const Json& object = *change.after;
  Job& job = *JobWithUid(UidOf(object));
  job.recorded_up_to = std::max(
      job.recorded_up_to, NumberIn(object["metadata"]["annotations"][hub::kAttemptAnnotation]));
  if (change.writer.is_berth && IsDeleting(object) && !IsDeleting(*change.before) &&
      !job.plan.has_ttl)
    Break(5, std::format("Berth deleted the user's own object of {}", job.plan.id));
  job.is_deleted = job.is_deleted || IsDeleting(object);
  const Outcome was = change.before ? OutcomeOfJob(*change.before) : Outcome::kNone;
  if (was != Outcome::kNone && OutcomeOfJob(object) != was)
    Break(4, std::format("the outcome of {} changed in the management cluster", job.plan.id));
  if (OutcomeOfJob(object) == Outcome::kNone) return;
  job.cluster_has_outcome = true;
  job.may_be_forgotten = false;
  job.outcome = OutcomeOfJob(object);
}

void Observer::OnCopy(const std::string& cluster, const Change& change) {
  const Json& object = *change.after;
  const Json& labels = object["metadata"]["labels"];
  Job* const job = JobWithUid(labels[agent::kJobUidLabel].string());
  const RunKey key(cluster, NumberIn(labels[agent::kAttemptLabel]));
  if (job == nullptr || key.second == 0 || labels[agent::kHubLabel].is_null() ||
      labels["berth.dev/door"].string() != kDoorNames[job->plan.door]) {
    if (!change.before) Break(3, std::format("{} on {} lacks its marks", NameOf(object), cluster));
    return;
  }
  Run& run = job->runs[key];
  run.shows_outcome =
      !IsDeleting(object) && IsJobObject(object) && OutcomeOfJob(object) != Outcome::kNone;
  if (!change.before) {
    run.is_late = run.is_late || change.writer.is_late;
    run.made_at = Sim().now();
    Count(change.writer.is_late ? "creates that landed late" : "attempts");
    CheckMayBeMade(*job, key);
  } else if (IsDeleting(object) && !IsDeleting(*change.before)) {
    CheckMayBeRemoved(*job, key, change);
  }
}

void Observer::CheckMayBeMade(Job& job, const RunKey& key) {
  const std::string run = Named(job.plan, key);
  if (!job.ever_dispatched.contains(key)) Break(2, run + " was made before its commit");
  if (job.plan.door == Door::kCluster && job.recorded_up_to < key.second)
    Break(2, run + " was made before the management cluster had a record of it");
  // An agent that was paused in the middle of a create goes on with it.
  const bool was_held_up =
      job.abandoned.contains(key) && WasImpairedSince(key.first, job.abandoned.at(key));
  if (job.runs[key].is_late || was_held_up || job.outcome == Outcome::kNone) return;
  if (!job.may_be_forgotten) return Break(4, run + " was made after the job had finished");
  for (const auto& [other, earlier] : job.runs) {
    const bool was_lost = lost_at_.contains(other.first) && lost_at_[other.first] > earlier.made_at;
    if (earlier.shows_outcome && !was_lost && !earlier.is_late && !job.abandoned.contains(other) &&
        other.second + 1 >= key.second && job.attempts.contains(other.second) &&
        hub::IsWanted(job.attempts.at(other.second)))
      Break(4, std::format("{} was made, though {} shows that the job has finished", run,
                           other.first));
  }
}

void Observer::CheckMayBeRemoved(const Job& job, const RunKey& key, const Change& change) {
  const std::string run = Named(job.plan, key);
  if (change.writer.name == "the TTL controller") Break(4, run + " was removed by a TTL");
  if (!change.writer.is_berth || job.is_deleted || job.abandoned.contains(key)) return;
  const auto state = job.attempts.find(key.second);
  const bool is_wanted = state != job.attempts.end() && hub::IsWanted(state->second) &&
                         job.attempts.rbegin()->first == key.second &&
                         job.workers.at(key.second) == key.first;
  // Readiness is noted once a second.
  const bool is_fenced = job.plan.on_loss == hub::LossPolicy::kFence &&
                         long_missed_at_.contains(key.first) &&
                         long_missed_at_.at(key.first) + 1s >= job.runs.at(key).made_at;
  // An agent sees a removal through, though the ledger that ordered it is gone.
  const bool was_ordered = has_met_outdated_ledger_ && job.ever_stopped.contains(key);
  if (is_fenced || was_ordered) return;
  if (is_wanted && !job.runs.at(key).is_late && job.outcome == Outcome::kNone)
    Break(5, run + " was removed, though it is wanted");
  if (job.runs.at(key).had_success && job.plan.door == Door::kCluster && !job.may_be_forgotten &&
      job.outcome != Outcome::kNone && !job.cluster_has_outcome && job.recorded_up_to == key.second)
    Break(4, run + " was removed before the management cluster had its outcome");
}

void Observer::OnPod(const std::string& cluster, const Change& change) {
  const Json& pod = *change.after;
  const Json& labels = pod["metadata"]["labels"];
  const auto found = jobs_.find(labels[kSimJobLabel].string());
  if (found == jobs_.end()) return;
  Job& job = found->second;
  const RunKey key(cluster,
                   labels[agent::kHubLabel].is_null() ? 0 : NumberIn(labels[agent::kAttemptLabel]));
  Run& run = job.runs[key];
  const bool was_live = change.before && IsLive(*change.before);
  const bool is_live = IsLive(pod) && !change.is_deletion;
  run.live_pods += int{is_live} - int{was_live};
  // Someone has cut it loose from one of a group's Jobs, which is then made again.
  const bool is_of_group =
      job.plan.kind != nullptr && (job.plan.kind->is_job_set() || job.plan.kind->is_volcano());
  if (is_of_group && is_live && ControllerOf(pod).is_null()) run.is_let_go = true;
  if (is_of_group)
    run.live_by_member[ControllerOf(pod)["uid"].string()] += int{is_live} - int{was_live};
  if (was_live && !is_live)
    (pod["status"]["phase"].string() == "Succeeded" ? run.had_success : run.had_failure) = true;
  if (was_live || !is_live) return;
  Count("pods");
  CheckMayRun(job, key);
  CheckQuota();
}

void Observer::CheckMayRun(const Job& job, const RunKey& key) {
  const Run& run = job.runs.at(key);
  if (run.is_late) return;
  if (key.second == 0 && job.cluster_has_outcome)
    Break(4, job.plan.id + " runs in place after it has finished");
  for (const auto& [other_key, other] : job.runs) {
    if (other_key == key || other.live_pods == 0 || other.is_late) continue;
    const RunKey& older = other_key.second < key.second ? other_key : key;
    const bool was_let_go = job.abandoned.contains(older) ||
                            (job.plan.door == Door::kDirect && job.may_be_forgotten &&
                             (lost_at_.contains(key.first) || lost_at_.contains(other_key.first)));
    const Instant let_go_at =
        job.abandoned.contains(older) ? job.abandoned.at(older) : job.runs.at(older).made_at;
    const bool could_not_fence = WasImpairedSince(older.first, let_go_at - 1min);
    if (was_let_go && (job.plan.on_loss == hub::LossPolicy::kRequeue ||
                       (job.plan.on_loss == hub::LossPolicy::kFence && could_not_fence))) {
      Count("second copies that a policy allows");
      continue;
    }
    Break(3, std::format("{} runs beside {}", Named(job.plan, key), Named(job.plan, other_key)));
  }
}

void Observer::CheckQuota() {
  std::map<std::string, int> used;
  int in_all = 0;
  std::string whose;
  for (const auto& [id, job] : jobs_) {
    for (const auto& [key, run] : job.runs) {
      if (run.is_late || run.is_let_go || run.may_be_unknown) continue;
      // A job's controller may replace a pod that someone has deleted before that has stopped.
      int pods = run.live_pods;
      for (const auto& [member, live] : run.live_by_member) {
        if (deleted_by_hand_.contains(member)) pods -= live;
      }
      pods = std::min(pods, job.plan.pods);
      used[job.plan.queue] += pods;
      in_all += pods;
      if (pods > 0) whose += std::format(" {}:{}", id, pods);
    }
  }
  for (const auto& [queue, pods] : used) {
    if (pods > kQuotaMax + kBorrowingLimit)
      Break(1, std::format("queue {} has {} pods, which is past its limit;{}", queue, pods, whose));
  }
  if (in_all > kQuotaMax * std::ssize(kQueues))
    Break(1, std::format("the cohort has {} pods, which is past its quota;{}", in_all, whose));
}

void Observer::NoteCommitted(const Facts& facts) {
  for (const Fact& fact : facts) {
    Job* const job = JobWithUid(fact.uid);
    if (job != nullptr && fact.attempt) CheckAttempt(*job, *fact.attempt);
    if (job != nullptr && fact.progress) CheckOutcome(*job, *fact.progress);
  }
}

void Observer::CheckAttempt(Job& job, const hub::Attempt& attempt) {
  const bool is_home = attempt.place() == hub::kHomeWorker;
  const RunKey key(is_home ? kHome : attempt.worker, attempt.in_place() ? 0 : attempt.number);
  const auto [entry, is_new] = job.attempts.try_emplace(attempt.number, attempt.state);
  const State before = std::exchange(entry->second, attempt.state);
  job.workers[attempt.number] = key.first;
  if (is_new || before != attempt.state)
    Note("committed: attempt {} of {} on {} is {}", attempt.number, job.plan.id, key.first,
         hub::kAttemptStateNames[attempt.state]);
  if (attempt.state == State::kDispatched) job.ever_dispatched.insert(key);
  if (attempt.state == State::kStopping) job.ever_stopped.insert(key);
  if (attempt.state == State::kDispatched && job.in_ledger.outcome != Outcome::kNone)
    Break(4, Named(job.plan, key) + " was dispatched, though the ledger has the job's outcome");
  if (attempt.state == State::kAbandoned) {
    if (job.abandoned.emplace(key, Sim().now()).second) Count("attempts given up for lost");
    job.runs[key].is_let_go = true;
  }
  if (!hub::HoldsQuota(before) || hub::HoldsQuota(attempt.state) || !job.runs.contains(key)) return;
  const Run& run = job.runs.at(key);
  if (run.live_pods > 0 && !run.is_late && !run.is_let_go)
    Break(1, Named(job.plan, key) + " gave its quota back while its pods ran");
}

void Observer::CheckOutcome(Job& job, const hub::Progress& progress) {
  job.is_deleted = job.is_deleted || progress.deleting_since;
  if (job.in_ledger.outcome != Outcome::kNone && job.in_ledger.outcome != progress.outcome)
    Break(4, std::format("the outcome of {} changed in the ledger", job.plan.id));
  if (job.plan.door == Door::kDirect) job.in_ledger.outcome = progress.outcome;
  if (progress.outcome == Outcome::kNone) {
    if (job.outcome != Outcome::kNone && !job.may_be_forgotten && job.plan.door == Door::kDirect)
      Break(4, job.plan.id + " had finished, and now has not");
    if (job.may_be_forgotten && !job.attempts.contains(progress.attempts_made) &&
        progress.attempts_made > 0)
      job.outcome = Outcome::kNone;
    return;
  }
  const Outcome before = std::exchange(job.outcome, progress.outcome);
  if (before == progress.outcome) return;
  Count("jobs finished");
  Note("committed: {} has finished", job.plan.id);
  if (before != Outcome::kNone && !job.may_be_forgotten)
    Break(4, std::format("the outcome of {} changed", job.plan.id));
  if (!progress.failure.empty() || job.plan.kind == nullptr) return;
  const bool is_its_own = std::ranges::any_of(job.runs, [&](const auto& entry) {
    const auto& [key, run] = entry;
    return (key.second == progress.attempts_made || key.second == 0) &&
           (progress.outcome == Outcome::kSucceeded ? run.had_success : run.had_failure);
  });
  if (!is_its_own)
    Break(3, std::format("{} has an outcome that its attempt {} did not come to", job.plan.id,
                         progress.attempts_made));
}

}  // namespace berth::sim
