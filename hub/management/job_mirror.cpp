#include "hub/management/job_mirror.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/jobs/job_set.h"
#include "hub/engine/status.h"
#include "hub/management/job_record.h"

namespace berth::hub {
namespace {

int64_t CountIn(const Json& status, std::string_view key) {
  return std::clamp<int64_t>(status[key].integer(), 0, INT32_MAX);
}

// The API server leaves a zero out.
void SetCount(Json& status, std::string_view key, int64_t count) {
  count > 0 ? static_cast<void>(status.At(key) = count) : status.Erase(key);
}

void MirrorCounts(const Json& remote, const Progress& progress, Json& status) {
  SetCount(status, "succeeded",
           std::max<int64_t>(CountIn(status, "succeeded"), progress.succeeded));
  SetCount(status, "failed", std::max(CountIn(status, "failed"), CountIn(remote, "failed")));
  const auto live = [&](const char* key) { return progress.finished() ? 0 : CountIn(remote, key); };
  SetCount(status, "active", live("active"));
  // These two it keeps as zero, once they are set.
  for (const auto& [key, count] : {std::pair("ready", std::min(live("ready"), live("active"))),
                                   std::pair("terminating", live("terminating"))}) {
    if (!status[key].is_null() || !remote[key].is_null()) status.At(key) = count;
  }
}

void MirrorOutcome(const Json& remote, const Progress& progress, Instant now, Json& status) {
  const bool succeeded = progress.outcome == Outcome::kSucceeded;
  const char* const verdict = succeeded ? "Complete" : "Failed";
  const Json& given = FindCondition(remote, verdict);
  std::string reason =
      progress.failure.empty() ? Truncate(given["reason"].string(), 1000) : progress.failure_reason;
  if (reason.empty()) reason = succeeded ? "CompletionsReached" : "FailedOnWorker";
  const std::string message =
      progress.failure.empty() ? Truncate(given["message"].string(), 8192) : progress.failure;
  for (const char* type : {succeeded ? "SuccessCriteriaMet" : "FailureTarget", verdict}) {
    // The TTL counts from this, so it is the hub's time: a worker's clock may be far behind.
    SetCondition(status, Condition(type, true, reason, message), now);
  }
  if (status["startTime"].is_null()) status.At("startTime") = FormatTime(now);
  if (!succeeded) return;
  const Instant end = ParseTime(remote["completionTime"].string()).value_or(now);
  status.At("completionTime") =
      FormatTime(std::max(end, ParseTime(status["startTime"].string()).value_or(end)));
}

Json AtRest(const Json& job) {
  Json status = Json::Object();
  if (!JobKindOf(job).is_job_set()) return status;
  status.At("restarts") = 0;
  for (const JobSetOutline::Part& part : OutlineOfJobSet(job).parts) {
    Json counts = Json::Object({{"name", part.name}});
    for (const char* count : {"active", "ready", "succeeded", "failed", "suspended"})
      counts.At(count) = 0;
    status.At("replicatedJobsStatus").Push(std::move(counts));
  }
  return status;
}

// No rule of the API server binds these, so the worker's status is taken whole.
Json MirroredStatusOfOther(const Json& job, const Json& remote, const Progress& progress,
                           Instant now) {
  const JobKind& kind = JobKindOf(job);
  Json shown = Json::Object({{"kind", kind.name}, {"status", remote}});
  const Outcome own = OutcomeOfJob(job);
  const Outcome theirs = OutcomeOfJob(shown);
  if (own != Outcome::kNone) return own == theirs ? remote : job["status"];
  const bool usable = !remote.members().empty() && theirs == progress.outcome;
  if (usable) return remote;
  shown.At("status") = AtRest(job);
  if (progress.finished()) {
    const bool succeeded = progress.outcome == Outcome::kSucceeded;
    MakeShow(shown, succeeded ? kind.succeeded : kind.failed,
             progress.failure.empty() ? "FinishedOnWorker" : progress.failure_reason,
             progress.failure, now);
    if (kind.is_job_set())
      shown.At("status").At("terminalState") = succeeded ? "Completed" : "Failed";
  } else if (IsSuspended(job)) {
    // So that it keeps its time.
    for (const Sign& sign : kind.suspended) {
      if (IsTrue(job["status"], sign.condition))
        shown.At("status").At("conditions").Push(FindCondition(job["status"], sign.condition));
    }
    MakeShow(shown, kind.suspended, kind.is_job_set() ? "SuspendedJobs" : "Suspended",
             "it waits to be admitted", now);
  }
  return shown["status"];
}

}  // namespace

Json MirroredStatus(const Json& job, const std::string& remote_status, const Progress& progress,
                    Instant now, bool holds_quota) {
  const Json remote = Json::ParseOrNull(remote_status);
  if (JobKindOf(job).is_volcano()) {
    const Outcome theirs = OutcomeOfJob(Json::Object({{"kind", kVolcanoJob}, {"status", remote}}));
    const bool own_stands = OutcomeOfJob(job) != Outcome::kNone && OutcomeOfJob(job) != theirs;
    return StatusOfVolcanoJob(own_stands ? job["status"] : remote, progress, holds_quota);
  }
  if (!JobKindOf(job).is_job()) return MirroredStatusOfOther(job, remote, progress, now);
  Json status = job["status"].is_object() ? job["status"] : Json::Object();
  if (OutcomeOfJob(job) != Outcome::kNone) return status;
  MirrorCounts(remote, progress, status);
  for (const char* key : {"completedIndexes", "failedIndexes"}) {
    remote[key].is_string() ? static_cast<void>(status.At(key) = remote[key]) : status.Erase(key);
  }
  const bool suspended = IsSuspended(job) && !progress.finished();
  if (suspended) {
    status.Erase("startTime");
    SetCondition(status, Condition("Suspended", true, "JobSuspended", "Job suspended"), now);
  } else if (IsTrue(status, "Suspended")) {
    SetCondition(status, Condition("Suspended", false, "JobResumed", "Job resumed"), now);
  }
  const std::optional<Instant> started = ParseTime(remote["startTime"].string());
  if (!suspended && started && status["startTime"].is_null())
    status.At("startTime") = FormatTime(*started);
  if (progress.finished()) MirrorOutcome(remote, progress, now, status);
  return status;
}

}  // namespace berth::hub
