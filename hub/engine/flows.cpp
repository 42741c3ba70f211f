// Engine: running JobFlows, on a hub that has no management cluster. Their steps are direct jobs.

#include "hub/engine/engine.h"
#include "hub/engine/status.h"

namespace berth::hub {
namespace {

// 0 for a record that says nothing of how a job stands.
ObjectId JobChangedBy(const Record& record) {
  if (const auto* const progress = std::get_if<ProgressSaved>(&record)) return progress->job;
  if (const auto* const attempt = std::get_if<AttemptSaved>(&record)) return attempt->job;
  const auto* const status = std::get_if<StatusMirrored>(&record);
  return status != nullptr ? status->job : 0;
}

}  // namespace

void Engine::NoteFlowStatus(const ObjectKey& flow, const Json& status) {
  next_.batch.writes.emplace_back(StatusMirrored{catalog_.At(flow).id, 0, status.Dump()});
}

// A flow's spec cannot change, so only its first manifest counts.
void Engine::KeepForFlows(const ObjectKey& key, const std::string& manifest,
                          const std::string& status) {
  if (has_cluster_) return;
  if (key.kind == Kind::kJobTemplate) {
    templates_[key] = manifest;
    flows_due_.merge(flows_held_up_);
  }
  if (key.kind != Kind::kJobFlow || flows_.contains(key)) return;
  RunningFlow& flow = flows_[key] = {Json::ParseOrNull(manifest)};
  flow.object.At("metadata") = Json::Object({{"name", key.name}, {"namespace", key.ns}});
  flow.object.At("status") = Json::ParseOrNull(status);
  for (const Json& record : flow.object["status"]["jobStatusList"].items()) {
    const CatalogEntry* const job = Find({Kind::kVolcanoJob, key.ns, record["name"].string()});
    if (job == nullptr || job->uid() != record["uid"].string()) continue;
    flow.jobs[record["name"].string()] = job->id;
    flow_of_job_[job->id] = key;
  }
  flows_due_.insert(key);
}

void Engine::NoteForFlows(const Effects& effects) {
  for (const Record& record : effects.records) {
    const auto flow = flow_of_job_.find(JobChangedBy(record));
    if (flow == flow_of_job_.end()) continue;
    flows_due_.insert(flow->second);
    if (const auto* const mirrored = std::get_if<StatusMirrored>(&record))
      step_statuses_[mirrored->job] = Json::ParseOrNull(mirrored->status);
  }
  for (const ObjectKey& key : effects.removed) {
    templates_.erase(key);
    if (key.kind == Kind::kJobFlow) flows_due_.insert(key);
    if (key.kind == Kind::kVolcanoJob) flows_due_.merge(flows_held_up_);
  }
}

void Engine::AdvanceFlow(const ObjectKey& key) {
  if (!flows_.contains(key)) return;
  RunningFlow& flow = flows_.at(key);
  const auto job_key = [&](const std::string& name) {
    return ObjectKey{Kind::kVolcanoJob, key.ns, name};
  };
  flows_held_up_.erase(key);
  if (!catalog_.Has(key)) {
    for (const auto& [name, id] : flow.jobs) {
      if (Sight(flow, job_key(name)).presence == Sighting::Presence::kOwn) Drop(job_key(name));
      flow_of_job_.erase(id);
      step_statuses_.erase(id);
    }
    flows_.erase(key);
    return;
  }

  const FlowMove move = NextOfFlow(
      flow.object, [&](const std::string& name) { return Sight(flow, job_key(name)); },
      [&](const std::string& name) { return TemplateOf({Kind::kJobTemplate, key.ns, name}); }, "",
      ports_.now());
  for (const auto& [name, id] : flow.jobs) step_statuses_.erase(id);
  for (const std::string& name : move.remove) Drop(job_key(name));
  for (const Json& job : move.create) {
    const std::string& name = job["metadata"]["name"].string();
    const ObjectId id = flow.jobs[name] = Put(*DecodeManifest(job, key.ns), "", ports_.now());
    flow_of_job_[id] = key;
  }
  if (move.is_held_up) flows_held_up_.insert(key);
  if (!move.create.empty() || move.status != flow.object["status"]) flows_due_.insert(key);
  if (move.status != flow.object["status"])
    NoteFlowStatus(key, flow.object.At("status") = move.status);
}

// By id, as the job may have lost its name in the step in which it ended.
Sighting Engine::Sight(const RunningFlow& flow, const ObjectKey& job) const {
  using enum Sighting::Presence;
  const auto own = flow.jobs.find(job.name);
  const Workload* const known = own != flow.jobs.end() ? core_.FindJob(own->second) : nullptr;
  if (known == nullptr) return {catalog_.Has(job) ? kAnothers : kNone};
  const Progress& progress = *known->progress;
  const Attempt* const attempt =
      progress.finished() && !known->attempts.empty() ? &known->attempts.back() : known->wanted();
  Sighting sighting{progress.deleting_since ? kOwnAndDeleting : kOwn,
                    known->spec.uid,
                    {},
                    attempt != nullptr ? attempt->worker : "",
                    known->spec.created_at};
  const auto news = step_statuses_.find(own->second);
  if (attempt != nullptr && news != step_statuses_.end()) sighting.status = news->second;
  if (attempt == nullptr || progress.finished() || !sighting.status.is_null())
    sighting.status = StatusOfVolcanoJob(sighting.status, progress, /*has_pods=*/false);
  return sighting;
}

Json Engine::TemplateOf(const ObjectKey& key) const {
  const auto found = templates_.find(key);
  return found == templates_.end() ? Json() : Json::ParseOrNull(found->second);
}

}  // namespace berth::hub
