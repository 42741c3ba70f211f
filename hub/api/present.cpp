#include "hub/api/present.h"

#include <format>

#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "hub/api/checks.h"
#include "hub/engine/status.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/manifest.h"

namespace berth::hub {
namespace {

// One agent's nonsense must not spoil a whole list.
Json ObjectFrom(const std::string& text) {
  Result<Json> parsed = Json::Parse(text);
  const bool sound = parsed && parsed->is_object() && parsed->Depth() <= kManifestDepthMax;
  return sound ? *std::move(parsed) : Json::Object();
}

// What a user who asks why should be told first.
std::string ReasonOf(const StoredObject& stored, const Json& status, const Core& core) {
  const StoredJob& job = stored.job.value();
  const Progress& progress = job.progress;
  if (progress.deleting_since && !progress.deleted_at && job.last_attempt) {
    const std::string& name = job.last_attempt->worker;
    const WorkerState* const worker = core.FindWorker(name);
    const bool in_reach = worker == nullptr || worker->reach == Reach::kReady;
    const std::string& detail = in_reach ? job.last_attempt->note : worker->message;
    return std::format("waiting for worker {} to remove it{}{}", Quote(name),
                       detail.empty() ? "" : "; ", detail);
  }
  for (const Json& condition : status["conditions"].items()) {
    const std::string& type = condition["type"].string();
    if (condition["status"].string() == "True" && (type == "Failed" || type == "Suspended")) {
      return condition["message"].string();
    }
  }
  if (progress.finished() || !job.last_attempt) return {};
  const WorkerState* const worker = core.FindWorker(job.last_attempt->worker);
  if (worker == nullptr || worker->reach == Reach::kReady) {
    const std::string why = core.RoomOf(std::string(job.last_attempt->place()))
                                .WhyUnschedulable({stored.uid, job.last_attempt->number});
    return why.empty() || !IsWanted(job.last_attempt->state) ? job.last_attempt->note
                                                             : "its pods are unschedulable: " + why;
  }
  if (std::string why = core.WhyHeldForWorker(stored.id); !why.empty()) return why;
  return std::format("its worker is not ready, so this may be out of date: {}", worker->message);
}

void PresentJob(const StoredObject& stored, const Core& core, Json& object) {
  const StoredJob& job = *stored.job;
  const Progress& progress = job.progress;
  const bool placed = job.last_attempt && progress.failure.empty() &&
                      (progress.finished() || HoldsQuota(job.last_attempt->state));
  const bool has_status = placed || (progress.finished() && progress.failure.empty());
  Json status = has_status ? ObjectFrom(job.status) : Json::Object();
  if (progress.succeeded > 0) status.At("succeeded") = progress.succeeded;
  if (!progress.failure.empty()) {
    for (const std::string_view type : {"FailureTarget", "Failed"}) {
      if (type != "Failed" && stored.key.kind != Kind::kJob) continue;
      status.At("conditions")
          .Push(Condition(type, true, progress.failure_reason, progress.failure,
                          progress.finished_at));
    }
  } else if (!has_status && !progress.deleting_since) {
    const Instant since = job.last_attempt ? job.last_attempt->ended_at.value_or(stored.created_at)
                                           : stored.created_at;
    status.At("conditions")
        .Push(Condition("Suspended", true, "Pending", core.WhyWaiting(stored.id).message, since));
  }

  Json& annotations = object.At("metadata").At("annotations");
  const Workload* const live = core.FindJob(stored.id);
  annotations.At(kStateAnnotation) =
      kJobStateNames[StateOf(progress, job.last_attempt ? &*job.last_attempt : nullptr,
                             live == nullptr || live->spec.active)];
  if (std::string reason = ReasonOf(stored, status, core); !reason.empty()) {
    annotations.At(kReasonAnnotation) = std::move(reason);
  }
  if (placed) {
    annotations.At(kWorkerAnnotation) = PlaceToShow(*job.last_attempt);
    annotations.At(kAttemptAnnotation) = std::to_string(job.last_attempt->number);
  }
  if (const std::optional<Position> position = core.queues().PositionOf(stored.id)) {
    annotations.At(kPositionAnnotation) = std::to_string(position->in_cluster_queue);
    annotations.At(kLocalPositionAnnotation) = std::to_string(position->in_local_queue);
  }
  if (Json checks = live != nullptr ? PresentChecks(*live) : Json(); !checks.is_null())
    status.At("admissionChecks") = std::move(checks);
  if (stored.key.kind == Kind::kVolcanoJob) {
    const Json checks = status["admissionChecks"];
    status = StatusOfVolcanoJob(std::move(status), progress,
                                placed && HoldsQuota(job.last_attempt->state));
    if (!checks.is_null()) status.At("admissionChecks") = checks;
  }
  object.At("status") = std::move(status);
  const JobKind* const kind = InfoOf(stored.key.kind).job;
  if (kind == nullptr || KindNameOf(object) != kind->name) return;
  SetSuspended(object, !placed && !progress.finished());
  if (progress.outcome == Outcome::kFailed &&
      object["metadata"]["annotations"][kReasonAnnotation].is_null())
    object.At("metadata").At("annotations").At(kReasonAnnotation) = OutcomeMessageOf(object);
}

// With the annotations that a job has, so that one can wait for either in the same way.
void PresentFlow(const StoredObject& stored, Json& object) {
  const Json state = (object.At("status") = ObjectFrom(stored.flow_status))["state"];
  const std::string& phase = state["phase"].string();
  Json& annotations = object.At("metadata").At("annotations");
  annotations.At(kStateAnnotation) = phase == "Succeed" ? "Complete"
                                     : phase.empty()    ? "Pending"
                                                        : phase;
  if (!state["message"].is_null()) annotations.At(kReasonAnnotation) = state["message"];
}

}  // namespace

Json Present(const StoredObject& object, const Core& core) {
  const ObjectKey& key = object.key;
  Json shown = ObjectFrom(object.manifest);
  Json& metadata = shown.At("metadata");
  metadata.At("name") = key.name;
  if (!key.ns.empty()) metadata.At("namespace") = key.ns;
  metadata.At("uid") = object.uid;
  metadata.At("resourceVersion") = std::to_string(object.revision);
  metadata.At("generation") = object.generation;
  metadata.At("creationTimestamp") = FormatTime(object.created_at);
  if (object.deleting_since) metadata.At("deletionTimestamp") = FormatTime(*object.deleting_since);

  if (object.job) {
    PresentJob(object, core, shown);
  } else if (key.kind == Kind::kJobFlow) {
    PresentFlow(object, shown);
  } else if (Json status = StatusOfConfig(key, core);
             !object.deleted_at && !status.members().empty()) {
    shown.At("status") = std::move(status);
  }
  return shown;
}

int32_t PriorityOf(const WorkloadSpec& job, const Core& core) {
  return core.queues().FindPriority(job.class_to_follow()).value_or(job.priority);
}

Json PresentUsage(const Usage& usage) {
  Json shown = Json::Object();
  for (const auto& [what, amount] : usage)
    shown.At(what.flavor).At(what.resource) = FormatAmount(what.resource, amount);
  return shown;
}

Json PresentFlavor(std::string_view flavor) { return flavor == kFleetFlavor ? "" : flavor; }

Json PresentQueueName(std::string_view name, bool is_cohort) {
  if (IsStandIn(name)) return Json::Object({{"kind", "Queue"}, {"name", VolcanoQueueOf(name)}});
  return Json::Object({{"kind", is_cohort ? "Cohort" : "ClusterQueue"}, {"name", name}});
}

Json PresentJobName(const WorkloadSpec& job) {
  const KindInfo& kind = InfoOf(job.key().kind);
  return Json::Object({{"kind", kind.name},
                       {"resource", kind.plural},
                       {"namespace", job.object.ns},
                       {"name", job.object.name}});
}

Json PresentHistory(const LedgerReader::History& history) {
  Json shown = Json::Object({{"attempts", Json::Array()}, {"events", Json::Array()}});
  for (const Attempt& attempt : history.attempts) {
    Json item = Json::Object({{"number", attempt.number},
                              {"worker", PlaceToShow(attempt)},
                              {"state", kAttemptStateNames[attempt.state]},
                              {"clusterQueue", attempt.admission->cluster_queue},
                              {"pods", attempt.admission->pods()},
                              {"usage", PresentUsage(attempt.admission->usage)},
                              {"startTime", FormatTime(attempt.started_at)}});
    if (attempt.ended_at) item.At("endTime") = FormatTime(*attempt.ended_at);
    if (!attempt.note.empty()) item.At("note") = attempt.note;
    shown.At("attempts").Push(std::move(item));
  }
  for (const HistoryEntry& event : history.events) {
    shown.At("events").Push(Json::Object({{"time", FormatTime(event.at)},
                                          {"type", event.warning ? "Warning" : "Normal"},
                                          {"reason", event.reason},
                                          {"message", event.message}}));
  }
  return shown;
}

}  // namespace berth::hub
