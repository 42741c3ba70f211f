#include "hub/api/edits.h"

#include <format>

#include "common/base/spelling.h"
#include "common/base/text.h"
#include "common/json/merge.h"
#include "hub/manifests/keys.h"

namespace berth::hub {
namespace {

// A change to one object, as a merge patch.
struct Edit {
  std::string verb;
  std::string outcome;
  ObjectKey target;  // The call's object, or its Workload.
  Json patch;
  bool in_cluster = false;
  bool is_needed = true;
};
// It is asked again once the caller's permission is known, as much may have changed by then.
using Planner = std::function<Result<Edit>()>;

Json Metadata(const char* map, std::string_view key, Json value) {
  Json patch;
  patch.At("metadata").At(map).At(key) = std::move(value);
  return patch;
}

Error TryAgain(const std::string& why) { return {Code::kBusy, why + "; try again"}; }

Result<Manifest> Edited(const Engine& engine, const StoredObject& stored, const Json& patch) {
  const CatalogEntry* const entry = engine.Find(stored.key);
  if (entry == nullptr || entry->id != stored.id || entry->generation != stored.generation)
    return TryAgain("it has just been changed");
  BERTH_ASSIGN(Json object, Json::Parse(stored.manifest));
  MergeInto(object, patch);
  object.At("metadata").At("name") = stored.key.name;
  return DecodeManifest(std::move(object), stored.key.ns);
}

void EditInLedger(const Services& services, const Edit& edit,
                  const std::function<void(const Status&)>& done) {
  const auto apply = [&services, edit, done](const Result<StoredObject>& stored) {
    Result<Manifest> manifest =
        stored ? Edited(services.engine, *stored, edit.patch) : stored.error();
    if (!manifest) return done(manifest.error());
    if (services.cluster != nullptr) {
      return services.cluster->door.Apply(
          {*std::move(manifest)}, /*dry_run=*/false, "", [done](const ApplyOutcome& outcome) {
            done(outcome.rejection ? Status(outcome.rejection->error) : Status());
          });
    }
    const auto outcome = services.engine.Apply({*std::move(manifest)}, /*dry_run=*/false);
    const auto* const rejection = std::get_if<Rejection>(&outcome);
    done(rejection != nullptr ? Status(rejection->error) : Status());
  };
  services.engine.AfterCommit([&services, key = edit.target, apply] {
    services.reads.Offload([key](LedgerReader& reader) { return reader.Get(key); }, apply);
  });
}

void CarryOut(const Services& services, const Call& call, const Edit& edit) {
  const ObjectKey key = call.Key();
  const auto answer = [&services, call, key, edit](const Status& stored) {
    if (!stored) {
      // A job's Workload is written a moment after the job comes.
      const bool is_early = edit.target != key && stored.error().code == Code::kNotFound;
      return services.ReplyWhenDurable(
          call, is_early ? TryAgain("its Workload has yet to be made") : stored.error());
    }
    if (edit.is_needed) {
      services.audit.Record(call.caller,
                            {{edit.verb, call.kind->name, key.ns, key.name, edit.outcome}});
    }
    services.ReplyWhenDurable(call, Json::Object({{"changed", edit.is_needed}}));
  };
  if (!edit.is_needed) return answer({});
  if (!edit.in_cluster) return EditInLedger(services, edit, answer);
  services.AuditIntent(call, edit.verb, edit.target);
  services.cluster->door.Patch(edit.target, edit.patch, call.caller.authorization, answer);
}

// `permission` is for the way that the object is changed now. A plan for another way is refused.
Status Perform(const Services& services, const Call& call, std::string_view verb,
               const Permission& permission, const Planner& plan) {
  BERTH_TRY(services.engine.CheckKeepingUp());
  const ObjectKey key = call.Key();
  const bool by_grant = permission.resource == "directjobs";
  services.IfAllowed(call, {permission}, {verb, call.kind->name, key.ns, key.name},
                     [&services, call, plan, by_grant, is_job = IsQueued(key.kind)] {
                       Result<Edit> edit = plan();
                       if (edit && is_job && edit->in_cluster == by_grant)
                         edit = TryAgain("it has just been replaced");
                       edit ? CarryOut(services, call, *edit)
                            : services.ReplyWhenDurable(call, edit.error());
                     });
  return {};
}

bool IsInCluster(const Services& services, const ObjectKey& key) {
  const Workload* const job = services.engine.FindJob(key);
  return job != nullptr && job->spec.door == Door::kCluster;
}

Result<const Workload*> UnfinishedJob(const Engine& engine, const ObjectKey& key) {
  const Workload* const job = engine.FindJob(key);
  if (job == nullptr) return NotFound(key);
  if (job->progress->deleting_since)
    return Error{Code::kConflict, Describe(key) + " is being deleted"};
  if (job->progress->finished()) return Error{Code::kConflict, Describe(key) + " has finished"};
  return job;
}

ObjectKey WorkloadKeyOf(const Services& services, const ObjectKey& job) {
  if (job.kind == Kind::kWorkload) return job;
  return {Kind::kWorkload, job.ns, services.cluster->management.WorkloadOf(job)};
}

Result<Edit> PlanActive(const Services& services, const ObjectKey& key, bool active) {
  BERTH_ASSIGN(const Workload* const job, UnfinishedJob(services.engine, key));
  Edit edit{active ? "resume" : "suspend", active ? "resumed" : "suspended", key};
  edit.is_needed = active ? !job->spec.active || job->progress->deactivated : job->spec.active;
  edit.in_cluster = job->spec.door == Door::kCluster;
  if (edit.in_cluster) {
    edit.target = WorkloadKeyOf(services, key);
    edit.patch.At("spec").At("active") = active;
  } else if (active && job->spec.active) {
    // The hub itself has suspended it, which any change undoes.
    edit.patch = Metadata("annotations", kResumedAnnotation,
                          std::to_string(services.engine.Find(key)->generation));
  } else {
    edit.patch = Metadata("annotations", kActiveAnnotation, active ? Json() : Json("false"));
  }
  return edit;
}

Result<Edit> PlanPriority(const Engine& engine, const ObjectKey& key, const std::string& name) {
  BERTH_ASSIGN(const Workload* const job, UnfinishedJob(engine, key));
  if (!engine.core().queues().FindPriority(name)) {
    std::vector<std::string> names;
    for (ObjectKey& one : engine.KeysOf(Kind::kPriorityClass)) names.push_back(std::move(one.name));
    const std::string guess = DidYouMean(name, names);
    return Invalid(std::format("there is no WorkloadPriorityClass {}{}", Quote(name),
                               !guess.empty()  ? guess
                               : names.empty() ? "; an admin must make one first"
                                               : "; there is " + Truncate(Join(names, ", "), 300)));
  }
  if (job->charged() != nullptr || job->progress->has_reservation()) {
    return Error{Code::kConflict,
                 Describe(key) + " has quota already; only a waiting job's priority can change"};
  }
  return Edit{"set-priority", name, key, Metadata("labels", kPriorityLabel, name),
              job->spec.door == Door::kCluster};
}

}  // namespace

Status SetActive(const Services& services, bool active, const Call& call) {
  const ObjectKey key = call.Key();
  return Perform(services, call, active ? "resume" : "suspend",
                 IsInCluster(services, key) ? PermissionTo("patch", WorkloadKeyOf(services, key))
                                            : PermissionOnDirectJobs("update", key.ns),
                 [&services, key, active] { return PlanActive(services, key, active); });
}

Status SetPriority(const Services& services, const Call& call) {
  const ObjectKey key = call.Key();
  return Perform(services, call, "set-priority",
                 IsInCluster(services, key) ? PermissionTo("patch", key)
                                            : PermissionOnDirectJobs("update", key.ns),
                 [&services, key, name = call.Text("class")] {
                   return PlanPriority(services.engine, key, name);
                 });
}

Status SetStopPolicy(const Services& services, const Call& call) {
  const ObjectKey key = call.Key();
  const std::string policy = call.Text("policy");
  if (key.kind != Kind::kClusterQueue && key.kind != Kind::kLocalQueue &&
      key.kind != Kind::kVolcanoQueue)
    return Invalid(std::format("a {} is not a queue", call.kind->name));
  if (policy != "None" && policy != "Hold" && policy != "HoldAndDrain")
    return Invalid("the parameter policy must be None, Hold or HoldAndDrain, not " + Quote(policy));
  Edit edit{"set-stop-policy", policy, key, {}, services.cluster != nullptr};
  if (key.kind != Kind::kVolcanoQueue) {
    edit.patch.At("spec").At("stopPolicy") = policy;
  } else if (policy == "HoldAndDrain") {
    return Invalid("Volcano's queues cannot be drained; hold it, and then suspend its jobs");
  } else {
    edit.patch.At("spec").At("state") = policy == "Hold" ? "Closed" : "Open";
  }
  return Perform(services, call, "set-stop-policy", PermissionTo("patch", key),
                 [edit]() -> Result<Edit> { return edit; });
}

}  // namespace berth::hub
