#include "hub/api/operations.h"

#include <format>

#include "common/base/text.h"
#include "common/json/merge.h"
#include "common/json/yaml.h"
#include "common/system/clock.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/workers.h"

namespace berth::hub {
namespace {

// Without the annotations that only the hub may set.
Result<Manifest> Patched(const Engine& engine, const ObjectKey& key, const Json& patch) {
  const CatalogEntry* const entry = engine.Find(key);
  if (entry == nullptr) return NotFound(key);
  if (entry->deleting) return Error{Code::kConflict, Describe(key) + " is being removed"};
  BERTH_ASSIGN(Json object, Json::Parse(engine.ManifestOfWorker(key.name)));
  MergeInto(object, patch);
  object.At("metadata").At("name") = key.name;
  for (const std::string_view own : {kSourceAnnotation, kRetiringAnnotation})
    object.At("metadata").At("annotations").Erase(own);
  return DecodeManifest(std::move(object), "");
}

void StorePatch(const Services& services, const Call& call, const Json& patch) {
  const ObjectKey key = call.Key();
  const auto answer = [&services, call, patch](const Status& stored) {
    if (!stored) return services.ReplyWhenDurable(call, stored.error());
    services.audit.Record(call.caller, {{"patch", "Worker", "", call.name, patch.Dump()}});
    services.ReplyWhenDurable(call, Json::Object());
  };
  Engine& engine = services.engine;
  Result<Manifest> manifest = Patched(engine, key, patch);
  if (!manifest) return answer(manifest.error());
  const WorkerState& state = *engine.core().FindWorker(key.name);
  const WorkerSettings settings =
      std::get<Worker>(std::get<ConfigObject>(manifest->model)).settings;
  const bool by_agent = state.source == WorkerSource::kAgent;
  if (state.source == WorkerSource::kFile && services.election != nullptr &&
      services.election->has_peers()) {
    return answer(
        Error{Code::kConflict,
              "this hub has several replicas, and the settings of a worker by file would "
              "be in only one's ledger; make it a MultiKueueCluster, or give it an agent"});
  }
  if (by_agent ? services.cluster == nullptr
               : state.source == WorkerSource::kFile || state.retiring) {
    engine.Put(by_agent ? *std::move(manifest)
                        : ManifestOf({key.name, state.source, state.retiring, settings}),
               "", Now());
    engine.Flush();
    return answer({});
  }
  services.AuditIntent(call, "patch", key);
  if (by_agent) return services.cluster->door.Patch(key, patch, call.caller.authorization, answer);
  Json of_cluster = Json::Object({{"metadata", patch["metadata"]}});
  if (!patch["spec"].is_null())
    of_cluster.At("metadata").At("annotations").At(kWorkerSpecAnnotation) = SpecOf(settings).Dump();
  services.cluster->door.Patch({Kind::kMultiKueueCluster, "", key.name}, of_cluster,
                               call.caller.authorization, answer);
}

Result<ObjectId> JobToRelease(const Engine& engine, const ObjectKey& key) {
  const Workload* const job = engine.FindJob(key);
  if (job == nullptr) return NotFound(key);
  const Attempt* const attempt = job->charged();
  if (attempt == nullptr || job->spec.venue != Venue::kWorker)
    return Error{Code::kConflict,
                 Describe(key) + " is not on a worker, so there is nothing to release"};
  if (engine.core().FindWorker(attempt->worker)->reach == Reach::kReady) {
    return Error{Code::kConflict, std::format("its worker {} is Ready; to move its jobs, drain it",
                                              Quote(attempt->worker))};
  }
  if (engine.core().IsFrozen(job->spec.door))
    return Unavailable("the hub cannot reach its management cluster");
  return job->spec.id;
}

}  // namespace

Status PatchWorker(const Services& services, const Call& call) {
  BERTH_TRY(services.engine.CheckKeepingUp());
  BERTH_ASSIGN(const Json patch, ParseDocument(call.exchange->request().body));
  Status status;
  const Field root(patch, status);
  root.Required().Only({"metadata", "spec"});
  root["metadata"].Only({"labels"});
  root["metadata"]["labels"].Members();
  root["spec"].Members();
  BERTH_TRY(status);
  // A null there would mean the whole of it.
  Json tidied = Json::Object({{"metadata", Json::Object()}});
  if (root["metadata"]["labels"].present()) tidied.At("metadata") = patch["metadata"];
  if (root["spec"].present()) tidied.At("spec") = patch["spec"];
  services.IfAllowed(call, {PermissionTo("patch", call.Key())}, {"patch", "Worker", "", call.name},
                     [&services, call, tidied] { StorePatch(services, call, tidied); });
  return {};
}

// It may make a job run twice, so it takes an operator's right, and not the job's owner's.
Status ReleaseJob(const Services& services, const Call& call) {
  BERTH_TRY(services.engine.CheckKeepingUp());
  const ObjectKey key = call.Key();
  services.IfAllowed(call, {PermissionTo("patch", {Kind::kWorker})},
                     {"release", call.kind->name, key.ns, key.name}, [&services, call, key] {
                       const Result<ObjectId> job = JobToRelease(services.engine, key);
                       if (!job) return services.ReplyWhenDurable(call, job.error());
                       services.engine.Handle(JobReleased{*job, call.caller.name});
                       services.audit.Record(call.caller, {{"release", call.kind->name, key.ns,
                                                            key.name, "released"}});
                       services.ReplyWhenDurable(call, Json::Object());
                     });
  return {};
}

}  // namespace berth::hub
