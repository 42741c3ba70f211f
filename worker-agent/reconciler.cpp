#include "worker-agent/reconciler.h"

#include <algorithm>

namespace berth::agent {

using Verdict = OperationResult::Verdict;

namespace {

using Kind = Operation::Kind;

// How long the watch is given to show a Job that was created, before the agent asks.
constexpr Duration kConfirmAfter = 10s;
// With the back-off, a doubtful refusal must hold for 8 to 15 seconds.
constexpr int kDoubtfulRefusalsMax = 5;
constexpr Duration kAfterCollection = 50ms;

}  // namespace

void Reconciler::Obey(Order order) {
  Tracked& attempt = Track(order.id, order.object);
  AddCompanions(attempt, CompanionsOf(order));
  if (attempt.remove) return;
  if (order.action == Order::Action::kRemove) {
    StopUsingCompanions(attempt);
    attempt.remove = true;
    attempt.to_create.reset();
    attempt.backoff.Reset();
  } else if (attempt.report.presence == Presence::kCreating && !attempt.created) {
    attempt.to_create = std::move(order);
  } else {
    changed_.insert(order.id);
    return;
  }
  Schedule(attempt);
}

void Reconciler::DropUnstartedRuns() {
  std::vector<AttemptId> dropped;
  for (auto& [id, attempt] : attempts_) {
    if (attempt.to_create && !attempt.running) dropped.push_back(id);
    attempt.to_create.reset();
  }
  for (const AttemptId& id : dropped) Forget(id);
}

void Reconciler::BeginList(std::string_view kind) {
  for (auto& [id, attempt] : attempts_) {
    if (attempt.seen_as == kind) attempt.listed = false;
  }
}

void Reconciler::EndList(std::string_view kind) {
  for (auto& [id, attempt] : attempts_) {
    if (attempt.listed || attempt.report.presence != Presence::kPresent || attempt.seen_as != kind)
      continue;
    attempt.report.presence = Presence::kVanished;
    changed_.insert(id);
    Schedule(attempt);
  }
}

void Reconciler::Observe(const RemoteJob& job) {
  Tracked& attempt = Track(job.id, job.object);
  // Someone has copied a Job of ours and its marks with it. The first one is the one.
  if (attempt.report.object != job.object) return;
  if (attempt.remote_uid != job.remote_uid) {
    by_remote_uid_.erase(std::exchange(attempt.remote_uid, job.remote_uid));
    by_remote_uid_[job.remote_uid] = job.id;
  }
  attempt.to_create.reset();
  attempt.listed = true;
  attempt.seen_as = job.seen_as;
  AddCompanions(attempt, job.companions);
  if (job.in_doubt) return;
  attempt.has_pods = job.has_pods;
  attempt.had_pods = job.had_pods;

  Report report = attempt.report;
  const bool fenced = report.presence == Presence::kFenced;
  // A refusal of its pods stands only while the Job is stuck; the hub may not have heard of it yet.
  if (report.presence != Presence::kRefused || job.has_pods || job.deleting ||
      job.outcome != Outcome::kNone) {
    if (job.has_pods) report.message.clear();
    report.presence = job.deleting ? Presence::kVanished : Presence::kPresent;
  }
  if (fenced) report.presence = Presence::kFenced;
  if (report.outcome == Outcome::kNone) report.outcome = job.outcome;
  // A finished Job is the only record of its outcome.
  SetFence(attempt, fenced || report.outcome != Outcome::kNone ? Duration() : job.fence_after);
  // Before Kubernetes 1.31 a Job could fail while its pods still ran, so those are looked at.
  const bool is_job = job.seen_as == "Job";
  if (is_job && job.outcome == Outcome::kSucceeded && !job.has_pods) report.pods_ended = true;
  report.succeeded = job.succeeded;
  report.pods = job.pods;
  report.status = job.status;
  report.receipt = job.receipt;
  report.provision = job.provision;

  const std::optional<Kind> needed_before = NeededFor(attempt);
  attempt.advance = job.advance;
  Update(attempt, std::move(report));
  // Any news of a group may change its step, or mean that its pods have ended. But a doubtful
  // refusal must be given its time to pass.
  const bool is_news =
      job.seen_as == kRecordKind && (attempt.doubtful_refusals == 0 || !attempt.turn);
  if (NeededFor(attempt) != needed_before || is_news) Schedule(attempt);
}

void Reconciler::ObserveDeleted(RemoteJob job) {
  const auto found = attempts_.find(job.id);
  if (found == attempts_.end()) return;
  job.deleting = true;
  Observe(job);
  Schedule(found->second);
}

void Reconciler::Observe(const PodTrouble& trouble) {
  const auto own = by_remote_uid_.find(trouble.job_remote_uid);
  if (!trouble.member && own == by_remote_uid_.end()) return;
  const auto found = attempts_.find(trouble.member ? trouble.member->attempt : own->second);
  if (found == attempts_.end()) return;
  Tracked& attempt = found->second;
  const bool has_pods = trouble.member ? trouble.member->has_pods : attempt.has_pods;
  const bool had_pods = trouble.member ? trouble.member->had_pods : attempt.had_pods;
  Report report = attempt.report;
  // An old Event says nothing about a Job that has had pods since. While some pods do run, the Job
  // is left to make what progress it can; the Event comes again if it gets stuck.
  const bool stuck = !had_pods || (trouble.fresh && !has_pods);
  if (report.presence != Presence::kPresent || report.outcome != Outcome::kNone) return;
  if (!stuck && !trouble.fresh) return;
  report.message = trouble.message;
  if (stuck && trouble.lasting) report.presence = Presence::kRefused;
  Update(attempt, std::move(report));
}

std::vector<Operation> Reconciler::TakeOperations(Instant now) {
  RaiseFences(now);
  std::vector<Operation> operations;
  while (NextTurnAt().value_or(Instant::max()) <= now) {
    Tracked& attempt = attempts_.at(agenda_.begin()->second);
    agenda_.erase(agenda_.begin());
    attempt.turn.reset();
    if (AwaitsCollection(attempt)) {
      Schedule(attempt, now + kAfterCollection);
      continue;
    }
    attempt.running = NeededFor(attempt);
    if (!attempt.running) continue;
    ++operations_running_;
    operations.push_back({*attempt.running, OrderFor(attempt), attempt.seen_as, attempt.advance});
  }
  return operations;
}

std::optional<Instant> Reconciler::NextTurnAt() const {
  if (agenda_.empty() || operations_running_ >= kOperationsAtOnce) return std::nullopt;
  return agenda_.begin()->first.first;
}

std::optional<Instant> Reconciler::NextOperationAt() const {
  const std::optional<Instant> fence = NextFenceAt();
  return fence ? std::min(*fence, NextTurnAt().value_or(*fence)) : NextTurnAt();
}

Order Reconciler::OrderFor(Tracked& attempt) {
  if (attempt.to_create) return *attempt.to_create;
  Order order{.id = attempt.report.id, .object = attempt.report.object};
  attempt.removing_by_fence = attempt.running == Kind::kRemove && !attempt.remove;
  if (!attempt.remove) return order;
  for (const Reference& companion : attempt.companions) {
    const auto use = uses_.find({order.object.ns, companion});
    if (use != uses_.end() && use->second.users > 0) continue;
    CountUse(order.object.ns, companion, 0, 1);
    attempt.collecting.push_back(companion);
    order.companions.push_back({companion});
  }
  return order;
}

void Reconciler::CountUse(const std::string& ns, const Reference& companion, int users,
                          int collectors) {
  const auto entry = uses_.try_emplace({ns, companion}).first;
  Use& use = entry->second;
  use = {use.users + users, use.collectors + collectors};
  if (use.users == 0 && use.collectors == 0) uses_.erase(entry);
}

void Reconciler::AddCompanions(Tracked& attempt, const std::vector<Reference>& more) {
  for (const Reference& companion : more) {
    if (attempt.companions.insert(companion).second && !attempt.remove)
      CountUse(attempt.report.object.ns, companion, 1, 0);
  }
}

void Reconciler::StopUsingCompanions(const Tracked& attempt) {
  if (attempt.remove) return;
  for (const Reference& companion : attempt.companions)
    CountUse(attempt.report.object.ns, companion, -1, 0);
}

// Or it would find a copy there, which is deleted a moment later.
bool Reconciler::AwaitsCollection(const Tracked& attempt) const {
  return attempt.to_create && std::ranges::any_of(attempt.companions, [&](const Reference& one) {
           return uses_.at({attempt.report.object.ns, one}).collectors > 0;
         });
}

void Reconciler::SetFence(Tracked& attempt, Duration after) {
  if (after == attempt.fence_after) return;
  fences_.erase({std::exchange(attempt.fence_after, after), attempt.report.id});
  if (after > Duration()) fences_.emplace(after, attempt.report.id);
}

std::optional<Instant> Reconciler::NextFenceAt() const {
  if (fences_.empty()) return std::nullopt;
  const Duration after = fences_.begin()->first;
  if (known_to_hub_at_) return *known_to_hub_at_ + after;
  return started_at_.value_or(Instant()) + std::min(after, kFenceAfterStart);
}

void Reconciler::RaiseFences(Instant now) {
  if (!started_at_) started_at_ = now;
  while (NextFenceAt().value_or(Instant::max()) <= now) {
    Tracked& attempt = attempts_.at(fences_.begin()->second);
    SetFence(attempt, {});
    attempt.report.presence = Presence::kFenced;
    changed_.insert(attempt.report.id);
    Schedule(attempt);
  }
}

void Reconciler::Complete(Instant now, const AttemptId& id, const OperationResult& result) {
  Tracked& attempt = attempts_.at(id);
  const Kind kind = *std::exchange(attempt.running, std::nullopt);
  const bool hurry = std::exchange(attempt.hurry, false);
  --operations_running_;
  for (const Reference& companion : std::exchange(attempt.collecting, {}))
    CountUse(attempt.report.object.ns, companion, 0, -1);
  // That removal was for its fence, and has left its companions.
  if (std::exchange(attempt.removing_by_fence, false) && result.verdict == Verdict::kDone) {
    attempt.fenced_off = true;
    return Schedule(attempt);
  }
  if (kind == Kind::kCreate && !attempt.remove) return CompleteCreate(now, attempt, result);
  if (kind != NeededFor(attempt)) return Schedule(attempt);
  if (kind == Kind::kAdvance) return CompleteAdvance(now, attempt, result, hurry);

  Report report = attempt.report;
  if (result.verdict != Verdict::kDone) {
    if (kind == Kind::kRemove) report.removal_error = result.message;
    Update(attempt, std::move(report));
    return Schedule(attempt, hurry ? now : now + attempt.backoff.Next());
  }
  if (kind == Kind::kRemove) {
    gone_.push_back({.id = id, .object = report.object, .presence = Presence::kGone});
    return Forget(gone_.back().id);
  }
  if (kind == Kind::kConfirm) report.presence = Presence::kVanished;
  if (kind == Kind::kAwaitPods) report.pods_ended = true;
  Update(attempt, std::move(report));
}

void Reconciler::CompleteCreate(Instant now, Tracked& attempt, const OperationResult& result) {
  Report report = attempt.report;
  const bool unseen = report.presence == Presence::kCreating;
  if (result.verdict == Verdict::kDone) {
    attempt.created = true;
    attempt.to_create.reset();
    attempt.backoff.Reset();
    if (unseen || !result.message.empty()) report.message = result.message;
    Update(attempt, std::move(report));
    return Schedule(attempt, unseen ? now + kConfirmAfter : now);
  }
  if (!unseen) return Schedule(attempt);
  if (!attempt.to_create) return Forget(report.id);

  const bool refused = IsRefusal(attempt, result);
  report.message = IsNameBeingFreed(result)
                       ? "waiting for an earlier Job of the same name to be removed"
                       : result.message;
  if (refused || result.verdict == Verdict::kLacking) {
    report.presence = refused ? Presence::kRefused : Presence::kLacking;
    attempt.to_create.reset();
  }
  Update(attempt, std::move(report));
  Schedule(attempt, now + attempt.backoff.Next());
}

void Reconciler::CompleteAdvance(Instant now, Tracked& attempt, const OperationResult& result,
                                 bool hurry) {
  Report report = attempt.report;
  report.message = result.message;
  if (report.outcome == Outcome::kNone && IsRefusal(attempt, result))
    report.presence = Presence::kRefused;
  Update(attempt, std::move(report));
  if (result.verdict != Verdict::kDone) return Schedule(attempt, now + attempt.backoff.Next());
  attempt.backoff.Reset();
  attempt.doubtful_refusals = 0;
  // Otherwise a watch has brought another step meanwhile.
  if (!hurry) attempt.advance.reset();
  Schedule(attempt);
}

bool Reconciler::IsNameBeingFreed(const OperationResult& result) const {
  const auto occupant = result.occupant ? attempts_.find(*result.occupant) : attempts_.end();
  return occupant != attempts_.end() && occupant->second.remove;
}

bool Reconciler::IsRefusal(Tracked& attempt, const OperationResult& result) const {
  return result.verdict == Verdict::kRefused ||
         (result.verdict == Verdict::kRefusedForNow && !IsNameBeingFreed(result) &&
          ++attempt.doubtful_refusals > kDoubtfulRefusalsMax);
}

std::vector<Report> Reconciler::TakeReports() {
  std::vector<Report> reports = std::exchange(gone_, {});
  for (const AttemptId& id : std::exchange(changed_, {}))
    reports.push_back(attempts_.at(id).report);
  return reports;
}

std::vector<Report> Reconciler::TakeInventory() {
  changed_.clear();
  gone_.clear();
  std::vector<Report> reports;
  reports.reserve(attempts_.size());
  for (const auto& [id, attempt] : attempts_) reports.push_back(attempt.report);
  return reports;
}

bool Reconciler::has_removals() const {
  return std::ranges::any_of(
      attempts_, [](const auto& entry) { return NeededFor(entry.second) == Kind::kRemove; });
}

bool Reconciler::HasSeenAny(std::string_view kind) const {
  return std::ranges::any_of(attempts_,
                             [&](const auto& entry) { return entry.second.seen_as == kind; });
}

std::optional<Kind> Reconciler::NeededFor(const Tracked& attempt) {
  const Report& report = attempt.report;
  if (attempt.remove || (report.presence == Presence::kFenced && !attempt.fenced_off))
    return Kind::kRemove;
  if (attempt.to_create) return Kind::kCreate;
  if (report.presence == Presence::kCreating && attempt.created) return Kind::kConfirm;
  if (report.presence == Presence::kPresent && attempt.advance) return Kind::kAdvance;
  if (report.presence == Presence::kPresent && report.outcome != Outcome::kNone &&
      !report.pods_ended) {
    return Kind::kAwaitPods;
  }
  return std::nullopt;
}

Reconciler::Tracked& Reconciler::Track(const AttemptId& id, const ObjectRef& object) {
  const auto found = attempts_.find(id);
  if (found != attempts_.end()) return found->second;
  return attempts_.emplace(id, Tracked{{.id = id, .object = object}, Backoff(500ms, 10s, ++seed_)})
      .first->second;
}

void Reconciler::Forget(const AttemptId& id) {
  const auto entry = attempts_.extract(id);
  SetFence(entry.mapped(), {});
  StopUsingCompanions(entry.mapped());
  if (entry.mapped().turn) agenda_.erase(*entry.mapped().turn);
  by_remote_uid_.erase(entry.mapped().remote_uid);
  changed_.erase(id);
}

void Reconciler::Update(Tracked& attempt, Report report) {
  if (attempt.report == report) return;
  attempt.report = std::move(report);
  changed_.insert(attempt.report.id);
}

void Reconciler::Schedule(Tracked& attempt, Instant when) {
  if (attempt.running) {
    attempt.hurry = true;
    return;
  }
  if (attempt.turn) agenda_.erase(*std::exchange(attempt.turn, std::nullopt));
  if (!NeededFor(attempt)) return;
  attempt.turn = Turn(when, ++turns_given_);
  agenda_.emplace(*attempt.turn, attempt.report.id);
}

}  // namespace berth::agent
