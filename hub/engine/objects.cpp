// Engine: creating, changing and deleting objects.

#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "hub/engine/engine.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/volcano_queue.h"

namespace berth::hub {
namespace {

Error Conflict(std::string message, std::string field = "") {
  return {Code::kConflict, std::move(message), std::move(field)};
}

}  // namespace

std::variant<std::vector<Applied>, Rejection> Engine::Apply(std::vector<Manifest> manifests,
                                                            bool dry_run) {
  std::vector<Applied> results;
  results.reserve(manifests.size());
  Planned planned;
  for (Manifest& manifest : manifests) {
    const Result<Applied::Change> change = Plan(manifest, planned);
    if (!change) return Rejection{results.size(), change.error()};
    results.push_back({manifest.key, "", *change, std::move(manifest.warnings)});
  }
  if (std::optional<Rejection> rejection = CheckTogether(manifests)) return *std::move(rejection);
  if (std::optional<Rejection> rejection = CheckRoomFor(results)) return *std::move(rejection);
  std::vector<Event> events;
  events.reserve(dry_run ? 0 : manifests.size());
  const auto is_volcanos = [](const Applied& one) { return IsVolcanos(one.key.kind); };
  if (!dry_run && !has_cluster_ && std::ranges::any_of(results, is_volcanos) &&
      !catalog_.Has(kDefaultVolcanoQueue) && !planned.contains(kDefaultVolcanoQueue))
    events.push_back(Store(*DecodeManifest(DefaultVolcanoQueue(), ""), "", ports_.now()));
  for (size_t i = 0; i < results.size(); ++i) {
    if (!dry_run && results[i].change != Applied::Change::kUnchanged) {
      events.push_back(Store(std::move(manifests[i]), "", ports_.now()));
    }
    auto* const job = dry_run ? std::get_if<WorkloadSpec>(&manifests[i].model) : nullptr;
    if (job != nullptr && results[i].change == Applied::Change::kCreated)
      results[i].new_job = std::move(*job);
    if (const CatalogEntry* const entry = Find(results[i].key)) results[i].uid = entry->uid();
  }
  if (!events.empty()) Step(std::move(events));
  return results;
}

std::optional<Rejection> Engine::CheckRoomFor(const std::vector<Applied>& planned) const {
  std::map<std::string_view, int64_t> added;
  for (size_t i = 0; i < planned.size(); ++i) {
    const ObjectKey& key = planned[i].key;
    const bool makes_jobs = IsJob(key.kind) || key.kind == Kind::kJobFlow;
    if (!makes_jobs || planned[i].change != Applied::Change::kCreated) continue;
    if (++added[key.ns] + catalog_.CountJobsIn(key.ns) <= jobs_per_namespace_) continue;
    return Rejection{i,
                     {Code::kTooLarge,
                      std::format("namespace {} may have {} jobs, finished ones included; delete "
                                  "some, or raise berth.jobsPerNamespace",
                                  Quote(key.ns), jobs_per_namespace_)}};
  }
  return std::nullopt;
}

// What a new object needs of others, which may come in the same request, in any order.
std::optional<Rejection> Engine::CheckTogether(const std::vector<Manifest>& manifests) const {
  std::map<ObjectKey, const Manifest*> config;
  std::set<ObjectKey> keys;
  for (const Manifest& manifest : manifests) {
    if (IsJob(manifest.key.kind)) continue;
    config[manifest.key] = &manifest;
    keys.insert(manifest.key);
  }
  for (size_t i = 0; i < manifests.size(); ++i) {
    const ObjectKey& key = manifests[i].key;
    const auto find_template = [&](const std::string& name) {
      const ObjectKey wanted{Kind::kJobTemplate, key.ns, name};
      return config.contains(wanted) ? config.at(wanted)->Object() : TemplateOf(wanted);
    };
    const auto* const job = std::get_if<WorkloadSpec>(&manifests[i].model);
    Status sound = CheckQueueNameIsFree(key, keys);
    if (key.kind == Kind::kJobFlow) sound = CheckSteps(manifests[i].Object(), find_template);
    if (job != nullptr && job->in_volcano_queue &&
        !keys.contains({Kind::kVolcanoQueue, "", job->queue}))
      sound = CheckQueueIsOpen(*job);
    if (!sound && !catalog_.Has(key)) return Rejection{i, sound.error()};
  }
  return std::nullopt;
}

Status Engine::CheckQueueNameIsFree(const ObjectKey& key, const std::set<ObjectKey>& others) const {
  using enum Kind;
  std::vector<Kind> rivals;
  if (key.kind == kVolcanoQueue) rivals = {kClusterQueue, kCohort};
  if (key.kind == kClusterQueue || key.kind == kCohort) rivals = {kVolcanoQueue};
  for (const Kind kind : rivals) {
    const ObjectKey rival{kind, "", key.name};
    if (key.name != kDefaultQueue && (catalog_.Has(rival) || others.contains(rival)))
      return Conflict(Describe(rival) + " has this name", "metadata.name");
  }
  return {};
}

Status Engine::CheckQueueIsOpen(const WorkloadSpec& job) const {
  if (!job.in_volcano_queue || core_.queues().ClosedBy(job.queue).empty()) return {};
  return Conflict(std::format("Queue {} is closed to new jobs", Quote(job.queue)), "spec.queue");
}

Result<Applied::Change> Engine::Plan(Manifest& manifest, Planned& planned) const {
  const ObjectKey& key = manifest.key;
  for (int draws = 0; !manifest.generate_name.empty(); ++draws) {
    if (!catalog_.Has(key) && !planned.contains(key)) break;
    if (draws == 20) return Conflict("has run out of names", "metadata.generateName");
    manifest.DrawAnotherName();
  }
  if (const auto [earlier, is_first] = planned.emplace(key, manifest.digest); !is_first) {
    if (earlier->second == manifest.digest) return Applied::Change::kUnchanged;
    return Error{Code::kInvalid, "is given twice, with different content", "metadata.name"};
  }

  const CatalogEntry* const entry = Find(key);
  if (entry == nullptr) return Applied::Change::kCreated;
  const Workload* const job = core_.FindJob(entry->id);
  if (job != nullptr && job->spec.door == Door::kCluster) {
    return Conflict(std::format(
        "a {} in the management cluster has that name; change it with kubectl, or use another name",
        job->spec.object.kind));
  }
  if (key.kind == Kind::kWorker && core_.FindWorker(key.name)->source != WorkerSource::kAgent) {
    return Conflict("a worker by kubeconfig has that name");
  }
  if (entry->deleting) return Conflict("it is being deleted; apply it again once it is gone");
  if (entry->digest == manifest.digest) return Applied::Change::kUnchanged;
  if (entry->fixed_digest == manifest.fixed_digest ||
      (job != nullptr && job->charged() == nullptr && !job->progress->has_reservation() &&
       !job->progress->finished())) {
    return Applied::Change::kConfigured;
  }
  if (key.kind == Kind::kJobFlow)
    return Conflict("cannot be changed; delete the JobFlow first, or use another name", "spec");
  if (key.kind == Kind::kLocalQueue) {
    return Conflict("cannot be changed; delete the LocalQueue first", "spec.clusterQueue");
  }
  return Conflict(
      "it has been given quota, so its spec, queue, priority, least size, workers, time limit and "
      "predecessors cannot change; delete it first, or use another name");
}

ObjectId Engine::Put(Manifest manifest, const std::string& uid, Instant created_at) {
  const ObjectKey key = manifest.key;
  const CatalogEntry* const entry = Find(key);
  bool unchanged = entry != nullptr && !entry->deleting && entry->digest == manifest.digest &&
                   (uid.empty() || uid == entry->uid());
  if (auto* const spec = std::get_if<WorkloadSpec>(&manifest.model); spec != nullptr && unchanged) {
    const Workload* const known = core_.FindJob(entry->id);
    spec->id = entry->id;
    spec->uid = entry->uid();
    unchanged = known != nullptr && known->spec.SameAs(*spec);
  }
  if (!unchanged) Stage(Store(std::move(manifest), uid, created_at));
  return catalog_.At(key).id;
}

void Engine::Drop(const ObjectKey& key, bool force) {
  CatalogEntry* const entry = catalog_.Find(key);
  if (entry == nullptr) return;
  const ObjectId id = entry->id;
  if (std::exchange(entry->deleting, true) && !force) return;
  next_.batch.writes.emplace_back(ObjectDeleting{id, ports_.now()});
  if (!IsQueued(key.kind)) return Stage(ConfigDeleted{key, force});
  // The cluster may have given the name of one of its own to another already.
  const Workload* const job = core_.FindJob(id);
  const bool at_once = force || job == nullptr || job->spec.door == Door::kCluster;
  Stage(JobDeleted{id, at_once});
  if (!at_once) return;
  next_.batch.writes.emplace_back(ObjectDeleted{id, ports_.now()});
  catalog_.Erase(key);
}

Event Engine::Store(Manifest manifest, const std::string& uid, Instant created_at) {
  ObjectFacts entry;
  if (const CatalogEntry* const known = Find(manifest.key)) {
    entry = known->Facts();
    ++entry.generation;
  } else {
    entry = {.id = ++last_object_id_, .uid = RandomUuid(), .created_at = created_at};
  }
  if (!uid.empty()) entry.uid = uid;
  entry.deleting = false;
  entry.digest = manifest.digest;
  entry.fixed_digest = manifest.fixed_digest;
  catalog_.Put(manifest.key, entry);

  if (manifest.key.kind == Kind::kWorker) worker_manifests_[manifest.key.name] = manifest.text;
  KeepForFlows(manifest.key, manifest.text);
  next_.manifest_bytes += manifest.text.size();
  ObjectSaved saved{manifest.key, entry, created_at, std::move(manifest.labels),
                    std::move(manifest.text)};
  auto* const job = std::get_if<WorkloadSpec>(&manifest.model);
  if (job != nullptr) {
    job->id = entry.id;
    job->uid = entry.uid;
    job->created_at = entry.created_at;
    if (const Workload* const known = core_.FindJob(entry.id)) job->venue = known->spec.venue;
    saved.workload = *job;
  }
  next_.batch.writes.emplace_back(std::move(saved));
  if (job != nullptr) return JobSubmitted{std::move(*job)};
  return ConfigSet{std::get<ConfigObject>(std::move(manifest.model))};
}

Status Engine::Delete(const ObjectKey& key, bool force) {
  if (!catalog_.Has(key)) return NotFound(key);
  if (key == kDefaultVolcanoQueue)
    return Conflict("the default Queue cannot be deleted; close it with spec.state");
  if (key.kind == Kind::kWorker && !force) BERTH_TRY(CheckRemovable(key.name));
  Drop(key, force && key.kind == Kind::kWorker);
  Flush();
  return {};
}

Status Engine::CheckRemovable(const std::string& worker) const {
  const WorkerState& state = *core_.FindWorker(worker);
  if (state.load.jobs > 0) {
    return Conflict(
        std::format("worker {} still runs {}; wait for the end, drain it, or use --force to queue "
                    "again what runs there",
                    Quote(worker), Count(state.load.jobs, "job")));
  }
  const auto objects = static_cast<int64_t>(core_.CountAttemptsOn(worker));
  const auto requests = static_cast<int64_t>(core_.CountRequestsOn(worker));
  if (objects + requests == 0 || state.reach == Reach::kReady) return {};
  return Conflict(std::format(
      "worker {} is not ready, so {} cannot be removed from it; use --force to leave that behind",
      Quote(worker), objects > 0 ? Count(objects, "job") : Count(requests, "ProvisioningRequest")));
}

}  // namespace berth::hub
