#include "worker-agent/group.h"

#include <re2/re2.h>

#include <algorithm>

namespace berth::agent {
namespace {

using Cause = GroupState::Cause;

bool Includes(const std::set<std::string>& any_if_empty, const std::string& one) {
  return any_if_empty.empty() || any_if_empty.contains(one);
}

bool Covers(const Group::Rule& rule, const Member& job) {
  const auto matches = [&](const std::string& pattern) {
    return RE2::PartialMatch(job.message, RE2(pattern, RE2::Quiet));
  };
  return Includes(rule.parts, job.part) && Includes(rule.reasons, job.reason) &&
         (rule.message_patterns.empty() || std::ranges::any_of(rule.message_patterns, matches));
}

bool IsOfThisRun(const Member& job, const GroupState& state) {
  return job.restart == state.restarts && !state.discarded.contains(job.uid);
}

// Those that are yet to be dealt with, with what was found of their pods.
Members FreshFailures(const GroupState& state, const Members& members) {
  Members failures;
  for (const auto& [name, job] : members) {
    if (!IsOfThisRun(job, state) || (job.outcome != Outcome::kFailed && !job.lost_pod) ||
        state.failed.contains({job.part, job.index}))
      continue;
    Member& failure = failures[name] = job;
    const auto found = state.findings.find(job.uid);
    if (found == state.findings.end()) continue;
    failure.reason = found->second.empty() ? kPodEvicted : kPodFailed;
    failure.message = found->second;
  }
  return failures;
}

// The first that the rule covers; or null.
const Members::value_type* FirstCovered(const Group::Rule& rule, const Members& failures) {
  const Members::value_type* first = nullptr;
  for (const auto& one : failures) {
    if (Covers(rule, one.second) &&
        (first == nullptr || one.second.failed_at < first->second.failed_at))
      first = &one;
  }
  return first;
}

// `culprit` is the Job that has failed, or stands for the part that has completed.
GroupState AfterRule(const Group& group, const Group::Rule& rule, const Member& culprit,
                     GroupState state, const Members& members) {
  using enum Group::Rule::Action;
  state.rule = rule.name;
  const bool counts =
      rule.action == kRestart || rule.action == kRestartPart || rule.action == kRestartMember;
  if (counts && state.counted_restarts >= group.restarts_max.value_or(0))
    state.cause = Cause::kOutOfRestarts;
  if (rule.action == kAbort) state.cause = Cause::kAborted;
  if (rule.action == kTerminate) state.cause = Cause::kTerminated;
  if (state.cause == Cause::kOutOfRestarts || (!counts && rule.action != kRestartUncounted)) {
    state.outcome = rule.action == kSucceed ? Outcome::kSucceeded : Outcome::kFailed;
    if (culprit.outcome == Outcome::kFailed) state.failed.emplace(culprit.part, culprit.index);
    return state;
  }
  if (counts) ++state.counted_restarts;
  if (rule.action == kRestart || rule.action == kRestartUncounted) {
    ++state.restarts;
    state.succeeded.clear();
    state.failed.clear();
  } else if (rule.action == kRestartMember && !culprit.uid.empty()) {
    state.discarded.insert(culprit.uid);
  } else {
    for (GroupState::Seats* seats : {&state.succeeded, &state.failed})
      std::erase_if(*seats, [&](const auto& seat) { return seat.first == culprit.part; });
    for (const auto& [name, job] : members) {
      if (job.part == culprit.part) state.discarded.insert(job.uid);
    }
  }
  return state;
}

std::optional<GroupState> AfterCompletion(const Group& group, GroupState state,
                                          const std::vector<PartCounts>& counts,
                                          const Members& members) {
  for (const Group::Rule& rule : group.rules) {
    if (!rule.reasons.contains(std::string(kTaskCompleted))) continue;
    for (size_t i = 0; i < counts.size(); ++i) {
      const Group::Part& part = group.parts[i];
      if (part.replicas == 0 || counts[i].succeeded < part.replicas ||
          !Includes(rule.parts, part.name))
        continue;
      state.cause = Cause::kRule;
      state.failed_job.clear();
      return AfterRule(group, rule, {.part = part.name}, std::move(state), members);
    }
  }
  return std::nullopt;
}

GroupState AfterFailures(const Group& group, GroupState state, const Members& failures,
                         const Members& members) {
  const auto follow = [&](const Group::Rule& rule, Cause cause, const Members::value_type& first) {
    state.cause = cause;
    state.failed_job = first.first;
    return AfterRule(group, rule, first.second, std::move(state), members);
  };
  for (const Group::Rule& rule : group.rules) {
    if (const auto* const first = FirstCovered(rule, failures))
      return follow(rule, Cause::kRule, *first);
  }
  if (!group.quorum) {
    using enum Group::Rule::Action;
    const Group::Rule rule{.action = group.restarts_max ? kRestart : kFail};
    return follow(rule, Cause::kFailure, *FirstCovered(rule, failures));
  }
  for (const auto& [name, job] : failures) {
    if (job.reason != kPodEvicted) state.failed.emplace(job.part, job.index);
    if (job.reason == kPodEvicted || job.lost_pod) state.discarded.insert(job.uid);
    state.findings.erase(job.uid);
  }
  return state;
}

GroupState WithSuccesses(GroupState state, const Members& members) {
  for (const auto& [name, job] : members) {
    if (IsOfThisRun(job, state) && job.outcome == Outcome::kSucceeded)
      state.succeeded.emplace(job.part, job.index);
  }
  return state;
}

bool HasSucceeded(const Group& group, const std::vector<PartCounts>& counts) {
  int64_t wanted = 0;
  int64_t succeeded = 0;
  bool any = false;
  for (size_t i = 0; i < counts.size(); ++i) {
    any = any || counts[i].succeeded > 0;
    if (!Includes(group.success_parts, group.parts[i].name)) continue;
    wanted += group.parts[i].replicas;
    succeeded += counts[i].succeeded;
  }
  if (group.quorum) return succeeded >= group.quorum->enough.value_or(INT32_MAX);
  return any && succeeded >= (group.one_success_is_enough ? 1 : wanted);
}

bool HasQuorum(const Group& group, const GroupState& state, const std::vector<PartCounts>& counts) {
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i].succeeded < group.parts[i].successes_min) return false;
  }
  return std::ssize(state.succeeded) >= group.quorum->least;
}

std::vector<GroupStep::Seat> SeatsToFill(const Group& group, const GroupState& state,
                                         const std::vector<PartCounts>& counts,
                                         const Members& members) {
  GroupState::Seats taken = state.succeeded;
  taken.insert(state.failed.begin(), state.failed.end());
  std::map<std::string, int32_t> live;
  for (const auto& [name, job] : members) {
    if (taken.emplace(job.part, job.index).second) ++live[job.part];
  }
  const auto is_met = [&](const Group::Need& need) {
    return counts[need.part].succeeded + (need.success ? 0 : counts[need.part].ready) >= need.count;
  };
  std::vector<GroupStep::Seat> seats;
  for (size_t i = 0; i < group.parts.size(); ++i) {
    const Group::Part& part = group.parts[i];
    const bool one_is_met = part.any_need_will_do && std::ranges::any_of(part.needs, is_met);
    if (!one_is_met && !std::ranges::all_of(part.needs, is_met)) continue;
    int32_t room = part.at_once - live[part.name];
    for (int32_t index = 0; index < part.replicas && room > 0; ++index) {
      if (taken.contains({part.name, index})) continue;
      seats.push_back({i, index});
      --room;
    }
  }
  return seats;
}

}  // namespace

// Those that have ended stay, for their logs.
bool IsLeftOver(const Member& job, const GroupState& state) {
  return job.restart < state.restarts || state.discarded.contains(job.uid) ||
         (state.outcome != Outcome::kNone && job.outcome == Outcome::kNone);
}

std::vector<PartCounts> CountParts(const Group& group, const GroupState& state,
                                   const Members& members) {
  std::vector<PartCounts> counts(group.parts.size());
  const auto add = [&](const std::string& name, int32_t PartCounts::* count) {
    const auto part = std::ranges::find(group.parts, name, &Group::Part::name);
    if (part != group.parts.end()) ++(counts[part - group.parts.begin()].*count);
  };
  GroupState::Seats failed = state.failed;
  for (const auto& [name, job] : members) {
    if (!IsOfThisRun(job, state)) continue;
    const bool runs = job.outcome == Outcome::kNone && !job.deleting;
    if (runs && job.has_pods) add(job.part, &PartCounts::active);
    if (runs && job.ready) add(job.part, &PartCounts::ready);
    // Under a quorum it may yet turn out to have been evicted.
    if (job.outcome == Outcome::kFailed && !group.quorum) failed.emplace(job.part, job.index);
  }
  for (const auto& [name, index] : failed) add(name, &PartCounts::failed);
  for (const auto& [name, index] : WithSuccesses(state, members).succeeded)
    add(name, &PartCounts::succeeded);
  return counts;
}

GroupStep NextStep(const Group& group, const GroupState& state, const Members& members) {
  GroupStep step;
  bool has_leftovers = false;
  bool any_runs = false;
  for (const auto& [name, job] : members) {
    any_runs = any_runs || job.outcome == Outcome::kNone;
    if (!IsLeftOver(job, state)) continue;
    has_leftovers = true;
    if (!job.deleting) step.remove[name] = job.uid;
  }
  if (state.outcome != Outcome::kNone || has_leftovers) return step;
  if (group.has_fixtures && !state.has_fixtures) return {.make_fixtures = true};

  const std::vector<PartCounts> counts = CountParts(group, state, members);
  GroupState next = WithSuccesses(state, members);
  // Before any failure, as a launcher's end often brings its workers down.
  step.record = AfterCompletion(group, next, counts, members);
  if (step.record) return step;
  const Members failures = FreshFailures(state, members);
  for (const auto& [name, job] : failures) {
    if (job.reason == kPodFailed && !state.findings.contains(job.uid)) step.examine.insert(job.uid);
  }
  if (!step.examine.empty()) return step;
  next.discarded.clear();
  if (!failures.empty()) return {AfterFailures(group, std::move(next), failures, members)};
  next.findings.clear();

  if (HasSucceeded(group, counts)) next.outcome = Outcome::kSucceeded;
  if (next != state) return {std::move(next)};
  step.create = SeatsToFill(group, state, counts, members);
  if (!group.quorum || any_runs || !step.create.empty()) return step;
  // Some Jobs may never have been made, as those that they needed have failed.
  next.outcome = HasQuorum(group, state, counts) ? Outcome::kSucceeded : Outcome::kFailed;
  next.cause = next.outcome == Outcome::kFailed ? Cause::kNoQuorum : Cause::kNone;
  return {std::move(next)};
}

}  // namespace berth::agent
