#include "hub/manifests/flow_progress.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/jobs/volcano_job.h"

namespace berth::hub {
namespace {

using enum Sighting::Presence;

// Null for a step that has had no job.
Json Updated(Json record, const std::string& name, const Sighting& job, Instant now) {
  if (StepHasEnded(record)) return record;
  if (job.presence >= kOwn) {
    if (record.is_null()) {
      record = Json::Object({{"name", name},
                             {"uid", job.uid},
                             {"state", "Pending"},
                             {"startTimestamp", FormatTime(job.created_at)}});
    }
    job.worker.empty() ? record.Erase("worker")
                       : static_cast<void>(record.At("worker") = job.worker);
    if (const std::string& phase = job.status["state"]["phase"].string(); !phase.empty())
      record.At("state") = SettledPhase(Truncate(phase, 63));
    if (job.status["retryCount"].is_int()) record.At("restartCount") = job.status["retryCount"];
  }
  if (!record.is_null() && !StepHasEnded(record) && job.presence != kOwn)
    record.At("state") = "Terminated";
  if (StepHasEnded(record)) record.At("endTimestamp") = FormatTime(now);
  return record;
}

std::string_view ListFor(const std::string& state) {
  if (state == "Pending") return "pendingJobs";
  if (state == "Completed") return "completedJobs";
  if (state == "Failed") return "failedJobs";
  return state == "Terminated" || state == "Aborted" ? "terminatedJobs" : "runningJobs";
}

Json StateOf(const Json& status, size_t steps) {
  for (const Json& record : status["jobStatusList"].items()) {
    if (!StepHasEnded(record) || record["state"].string() == "Completed") continue;
    return Json::Object({{"phase", "Failed"},
                         {"message", std::format("job {} ended as {}", record["name"].string(),
                                                 record["state"].string())}});
  }
  const size_t completed = status["completedJobs"].items().size();
  const bool has_run = completed > 0 || !status["runningJobs"].is_null();
  return Json::Object({{"phase", completed == steps ? "Succeed"
                                 : has_run          ? "Running"
                                                    : "Pending"}});
}

}  // namespace

FlowMove NextOfFlow(const Json& flow, const std::function<Sighting(const std::string& job)>& sight,
                    const FindTemplate& find, const std::string& trouble, Instant now) {
  const Flow read = FlowOf(flow);
  if (read.order.empty()) return {flow["status"]};
  FlowMove move;
  std::vector<Json> records(read.steps.size());
  std::vector<Sighting::Presence> presences(read.steps.size());
  for (const size_t i : read.order) {
    const std::string name = JobNameOf(flow, read.steps[i]);
    const Sighting job = sight(name);
    presences[i] = job.presence;
    records[i] = Updated(RecordOfStep(flow, name), name, job, now);
    if (records[i].is_null()) continue;
    move.status.At(ListFor(records[i]["state"].string())).Push(name);
    move.status.At("jobStatusList").Push(records[i]);
    if (read.deletes_jobs && job.presence == kOwn &&
        flow["status"]["state"]["phase"].string() == "Succeed")
      move.remove.push_back(name);
  }
  Json state = StateOf(move.status, read.steps.size());
  const auto is_completed = [&](size_t i) { return records[i]["state"].string() == "Completed"; };
  std::string obstacle = trouble;
  for (const size_t i : read.order) {
    if (state["phase"].string() == "Failed" || !records[i].is_null() ||
        !std::ranges::all_of(read.steps[i].needs, is_completed))
      continue;
    Result<Json> job =
        presences[i] == kAnothers
            ? Invalid("another job is named " + Quote(JobNameOf(flow, read.steps[i])))
            : JobOfStep(flow, read, i, find);
    if (job) {
      move.create.push_back(*std::move(job));
      continue;
    }
    move.is_held_up = true;
    obstacle = std::format("step {} waits: {}", read.steps[i].name, job.error().message);
  }
  if (move.is_held_up || (!move.create.empty() && !obstacle.empty()))
    state.At("message") = obstacle;
  move.status.At("state") = std::move(state);
  return move;
}

}  // namespace berth::hub
