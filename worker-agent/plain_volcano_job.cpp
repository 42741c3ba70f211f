#include "worker-agent/plain_volcano_job.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "common/kube/object.h"
#include "worker-agent/volcano_pods.h"

namespace berth::agent {
namespace {

using Action = Group::Rule::Action;
using Cause = GroupState::Cause;

constexpr std::string_view kTaskLabel = "volcano.sh/task-spec";
constexpr std::string_view kIndexLabel = "volcano.sh/task-index";
constexpr std::string_view kRestartLabel = "berth.dev/restart";

// In the order of VolcanoJob::Policy::Action.
constexpr Action kActions[] = {Action::kRestart, Action::kRestartPart, Action::kRestartMember,
                               Action::kSucceed, Action::kAbort,       Action::kTerminate};

// `task` is empty for the job's own.
void AddRules(const std::vector<VolcanoJob::Policy>& policies, const std::string& task,
              Group& group) {
  for (const VolcanoJob::Policy& policy : policies) {
    Group::Rule rule{.name = Join(policy.events, ", "),
                     .action = kActions[static_cast<size_t>(policy.action)],
                     .reasons = policy.events};
    if (!task.empty()) rule.parts = {task};
    if (policy.events.empty()) {
      rule.name = std::format("exit code {}", policy.exit_code);
      rule.reasons.emplace(kPodFailed);
      rule.message_patterns = {std::format("^{}$", policy.exit_code)};
    }
    group.rules.push_back(std::move(rule));
  }
}

Group GroupOf(const Json& manifest) {
  const VolcanoJob job = ReadVolcanoJob(manifest);
  const std::vector<std::string> granted =
      Split(manifest["metadata"]["annotations"][kPodsAtOnceAnnotation].string(), ',');
  // Volcano fails a job as its count of retries reaches the limit.
  Group group{.quorum = Group::Quorum{job.min_success, job.min_success.value_or(job.min_available)},
              .restarts_max = job.max_retry - 1,
              .has_fixtures = HasFixtures(job)};
  for (size_t i = 0; i < job.tasks.size(); ++i) {
    const VolcanoJob::Task& task = job.tasks[i];
    const std::optional<int64_t> at_once = i < granted.size() ? ParseInt(granted[i]) : std::nullopt;
    group.parts.push_back({.name = task.name,
                           .replicas = task.replicas,
                           .any_need_will_do = task.any_need_will_do,
                           .at_once = static_cast<int32_t>(std::clamp<int64_t>(
                               at_once.value_or(task.replicas), 0, task.replicas)),
                           .successes_min = job.heeds_task_minimums ? task.min_available : 0});
    AddRules(task.policies, task.name, group);
  }
  AddRules(job.policies, "", group);
  for (size_t i = 0; i < job.tasks.size(); ++i) {
    for (const size_t need : job.tasks[i].needs) {
      group.parts[i].needs.push_back(
          {need, std::min(job.tasks[need].min_available, group.parts[need].at_once)});
    }
  }
  return group;
}

// A Job counts the restarts of its pod's containers against this. Without a policy for TaskFailed,
// Volcano lets them go on for ever.
int32_t BackoffLimitOf(const VolcanoJob& job, const VolcanoJob::Task& task) {
  const auto acts = [](const VolcanoJob::Policy& policy) {
    return policy.events.contains(std::string(kTaskFailed));
  };
  const bool matters =
      std::ranges::any_of(task.policies, acts) || std::ranges::any_of(job.policies, acts);
  return matters && task.max_retry > 0 ? task.max_retry : INT32_MAX;
}

Json JobOfPod(const GroupStep::Seat& seat, const Recorded& recorded, const Json& record) {
  const Json& metadata = recorded.job["metadata"];
  const VolcanoJob volcano = ReadVolcanoJob(recorded.job);
  const VolcanoJob::Task& task = volcano.tasks[seat.part];
  Json pod = PodOfTask({volcano, recorded.job, record}, seat);
  pod.At("metadata").Erase("name");
  Json job = OwnedBy(record, "batch/v1", "Job",
                     PodNameOf(metadata["name"].string(), task.name, seat.index));
  Json& labels = job.At("metadata").At("labels") = Json::Object();
  for (const auto& [key, value] : metadata["labels"].members()) {
    if (key.starts_with("berth.dev/")) labels.At(key) = value;
  }
  const Labels identity{{std::string(kVolcanoJobLabel), metadata["name"].string()},
                        {std::string(kVolcanoNamespaceLabel), metadata["namespace"].string()},
                        {std::string(kTaskLabel), task.name},
                        {std::string(kIndexLabel), std::to_string(seat.index)},
                        {"volcano.sh/queue-name", volcano.queue}};
  for (const auto& [key, value] : identity) {
    labels.At(key) = value;
    for (const char* map : {"labels", "annotations"}) pod.At("metadata").At(map).At(key) = value;
  }
  labels.At(kRestartLabel) = std::to_string(recorded.state.restarts);
  pod.At("metadata").At("annotations").At("volcano.sh/job-retry-count") =
      std::to_string(recorded.state.counted_restarts);
  const bool runs_once = pod["spec"]["restartPolicy"].string() == "Never";
  if (!runs_once) pod.At("spec").At("restartPolicy") = "OnFailure";
  job.At("spec") = Json::Object(
      {{"backoffLimit", runs_once ? 0 : BackoffLimitOf(volcano, task)}, {"template", pod}});
  return job;
}

std::string MemberNameIn(const Json& labels, const std::string& job) {
  return std::format("{}-{}-{}", job, labels[kTaskLabel].string(), labels[kIndexLabel].string());
}

std::optional<Member> ReadJobOfPod(const Json& job) {
  const Json& labels = job["metadata"]["labels"];
  if (job["metadata"]["name"].string() != MemberNameIn(labels, labels[kVolcanoJobLabel].string()))
    return std::nullopt;
  Member member = MemberOf(job, labels[kTaskLabel], labels[kIndexLabel], labels[kRestartLabel]);
  const Json& status = job["status"];
  const bool runs_once = job["spec"]["template"]["spec"]["restartPolicy"].string() == "Never";
  // A pod that restarts its containers fails only if something ends it.
  member.lost_pod = !runs_once && member.outcome == Outcome::kNone && !member.deleting &&
                    status["failed"].integer() > 0 && !IsTrue(status, "FailureTarget");
  member.reason = runs_once || member.lost_pod ? kPodFailed : kTaskFailed;
  return member;
}

Json StateOf(const Group& group, const GroupState& state, bool is_clearing, bool runs) {
  const auto say = [](std::string_view phase, const std::string& message = "") {
    Json said = Json::Object({{"phase", phase}});
    if (!message.empty()) said.At("message") = message;
    return said;
  };
  const std::string policy =
      std::format("the policy for {}{}", state.rule,
                  state.failed_job.empty() ? "" : ", on " + state.failed_job);
  if (state.outcome == Outcome::kSucceeded) return say(is_clearing ? "Completing" : "Completed");
  if (state.cause == Cause::kAborted)
    return say(is_clearing ? "Aborting" : "Aborted", "aborted by " + policy);
  if (state.cause == Cause::kTerminated)
    return say(is_clearing ? "Terminating" : "Terminated", "terminated by " + policy);
  if (state.cause == Cause::kOutOfRestarts)
    return say("Failed", "it has reached maxRetry, after " + policy);
  if (state.outcome == Outcome::kFailed) {
    return say("Failed", std::format("too few of its pods succeeded: {} did, and it needs {}{}",
                                     state.succeeded.size(), group.quorum->least,
                                     std::ssize(state.succeeded) < group.quorum->least
                                         ? ""
                                         : ", with each task's minAvailable"));
  }
  if (is_clearing && state.cause == Cause::kRule)
    return say("Restarting", "restarted by " + policy);
  return say(runs ? "Running" : "Pending");
}

// None is given back while a restart could need it again.
std::vector<int32_t> PodsLeft(const Group& group, const GroupState& state,
                              const std::vector<PartCounts>& counts) {
  const auto restarts = [](const Group::Rule& rule) {
    return rule.action == Action::kRestart || rule.action == Action::kRestartPart ||
           (rule.action == Action::kRestartMember &&
            rule.reasons.contains(std::string(kTaskCompleted)));
  };
  if (std::ranges::any_of(group.rules, restarts) && state.counted_restarts < group.restarts_max)
    return {};
  std::vector<int32_t> left;
  bool any_fewer = false;
  for (size_t i = 0; i < counts.size(); ++i) {
    const Group::Part& part = group.parts[i];
    left.push_back(
        std::clamp(part.replicas - counts[i].succeeded - counts[i].failed, 0, part.at_once));
    any_fewer = any_fewer || left.back() < part.at_once;
  }
  return any_fewer ? left : std::vector<int32_t>();
}

GroupView View(int32_t min_available, const Group& group, const GroupState& state, Instant since,
               const Members& members) {
  std::map<std::string, int32_t> pending;
  std::map<std::string, int32_t> totals;  // By the field of the status.
  for (const auto& [name, job] : members) {
    if (IsLeftOver(job, state)) {
      ++totals["terminating"];
    } else if (job.outcome == Outcome::kNone && !job.ready) {
      ++pending[job.part];
    }
  }
  const bool finished = state.outcome != Outcome::kNone;
  const std::vector<PartCounts> counts = CountParts(group, state, members);
  Json status = Json::Object();
  for (size_t i = 0; i < counts.size(); ++i) {
    const std::string& task = group.parts[i].name;
    for (const auto& [phase, count] :
         {std::pair("Pending", pending[task]), std::pair("Running", finished ? 0 : counts[i].ready),
          std::pair("Succeeded", counts[i].succeeded), std::pair("Failed", counts[i].failed)}) {
      totals[Lower(phase)] += count;
      if (count > 0) status.At("taskStatusCount").At(task).At("phase").At(phase) = count;
    }
  }
  const bool runs = totals["running"] + totals["succeeded"] + totals["failed"] >= min_available;
  status.At("state") = StateOf(group, state, totals["terminating"] > 0, runs);
  status.At("state").At("lastTransitionTime") = FormatTime(since);
  totals["minAvailable"] = min_available;
  totals["retryCount"] = state.counted_restarts + (state.cause == Cause::kOutOfRestarts ? 1 : 0);
  for (const auto& [field, count] : totals) {
    if (count > 0) status.At(field) = count;
  }
  return {std::move(status), {runs, PodsLeft(group, state, counts)}};
}

Dialect::Viewer ViewerOf(const Json& job) {
  return std::bind_front(View, ReadVolcanoJob(job).min_available);
}

Status Check(const Json& job) {
  Status sound;
  ReadVolcanoJob(Field(job, sound));
  return sound;
}

}  // namespace

const Dialect kVolcanoDialect{
    .kind = kVolcanoJob,
    .record_prefix = kVolcanoRecordPrefix,
    .check = Check,
    .group_of = GroupOf,
    .viewer_of = ViewerOf,
    .job_for = JobOfPod,
    .service_for = [](const Json& job,
                      const Json& record) { return ServiceOf({ReadVolcanoJob(job), job, record}); },
    .fixtures_for =
        [](const Json& job, const Json& record) {
          return FixturesOf({ReadVolcanoJob(job), job, record});
        },
    .member_name_in = MemberNameIn,
    .read_member = ReadJobOfPod};

}  // namespace berth::agent
