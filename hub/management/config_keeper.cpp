#include "hub/management/config_keeper.h"

#include "common/json/field.h"
#include "common/system/clock.h"
#include "common/system/log.h"
#include "hub/engine/status.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/volcano_queue.h"

namespace berth::hub {
namespace {

WorkerCredential CredentialFrom(const Json& enrollment) {
  return {enrollment["tokenDigest"].string(),
          ParseTime(enrollment["tokenExpiresAt"].string()).value_or(Instant()),
          enrollment["tokenSpent"].boolean(), enrollment["keyDigest"].string()};
}

Consumption ConsumptionFrom(const Json& status) {
  Consumption consumption{.at = ParseTime(status["lastUpdate"].string()).value_or(Now())};
  Status unreadable_is_zero;
  for (const auto& [resource, amount] :
       Field(status, unreadable_is_zero)["consumedResources"].Members()) {
    consumption.amounts[resource] = amount.Amount().Approximately();
  }
  return consumption;
}

bool IsGuarded(Kind kind) {
  return kind == Kind::kClusterQueue || kind == Kind::kResourceFlavor ||
         kind == Kind::kVolcanoQueue;
}

}  // namespace

bool ConfigKeeper::IsByKubeconfig(const ObjectKey& key) const {
  const WorkerState* const worker = keeping_.engine.core().FindWorker(key.name);
  return key.kind == Kind::kWorker && worker != nullptr && worker->source != WorkerSource::kAgent;
}

void ConfigKeeper::Import(const ObjectKey& key, bool first) {
  const Json object = keeping_.view.Get(key);
  if (!object.is_null() || key == kDefaultVolcanoQueue) keeping_.agenda.Add({Lane::kConfig, key});
  // One that is retiring and was never reached only stands in for a worker that a Job names.
  const bool replaces = IsByKubeconfig(key) && !object.is_null() &&
                        keeping_.engine.CredentialOf(key.name) == nullptr &&
                        keeping_.engine.core().FindWorker(key.name)->retiring;
  if (IsByKubeconfig(key) && !replaces) return;
  Result<Manifest> manifest = DecodeManifest(object, key.ns);
  if (object.is_null() || manifest) {
    faults_.erase(key);
  } else if (const std::string fault = manifest.error().Text();
             std::exchange(faults_[key], fault) != fault) {
    log::Warn(log::About("ObjectNotUsed"), "{} is not used: {}", Describe(key), fault);
  }
  // A slip in a Worker's spec must not revoke it, so it is only kept from taking jobs.
  if (key.kind == Kind::kWorker && !object.is_null() && !manifest) {
    Json cordoned = object;
    cordoned.At("spec") = Json::Object({{"unschedulable", true}});
    manifest = DecodeManifest(std::move(cordoned), key.ns);
  }
  // A namespace has its labels, and its jobs, to the end.
  const bool deleting = IsDeleting(object) && key.kind != Kind::kNamespace;
  if (!manifest || (deleting && !(first && IsGuarded(key.kind)))) return Drop(key, first);
  if (deleting) deleting_at_first_.push_back(key);
  if (key.kind == Kind::kWorker) return ImportWorker(key, object, *std::move(manifest));
  keeping_.engine.Put(*std::move(manifest), UidOf(object), CreationTimeOf(object));
  if (key.kind == Kind::kJobFlow) keeping_.engine.NoteFlowStatus(key, object["status"]);
  if (key.kind != Kind::kLocalQueue || !first) return;
  Consumption shown =
      ConsumptionFrom(object["status"]["fairSharing"]["admissionFairSharingStatus"]);
  if (!shown.amounts.empty())
    keeping_.engine.Stage(ConsumptionRestored{{key.ns, key.name, std::move(shown)}});
}

void ConfigKeeper::FinishFirstImport() {
  for (const ObjectKey& key : std::exchange(deleting_at_first_, {})) keeping_.engine.Drop(key);
}

// The enrollment is read once. From then on the hub is its only writer.
void ConfigKeeper::ImportWorker(const ObjectKey& key, const Json& object, Manifest manifest) {
  Engine& engine = keeping_.engine;
  const bool unread = std::exchange(enrolled_uids_[key.name], UidOf(object)) != UidOf(object);
  const WorkerCredential credential = CredentialFrom(object["status"]["enrollment"]);
  const WorkerCredential* const former = engine.CredentialOf(key.name);
  if (unread && former != nullptr && former->joined() && !credential.joined()) {
    engine.Drop(key, /*force=*/true);
    engine.Flush();
  }
  leavers_.erase(key.name);
  engine.Put(std::move(manifest), UidOf(object), CreationTimeOf(object));
  if (!unread) return;
  if (credential.joined() && engine.CredentialOf(key.name) == nullptr)
    engine.Stage(WorkerRestored{key.name});
  engine.Flush();
  engine.SaveCredential(key.name, credential);
}

void ConfigKeeper::Drop(const ObjectKey& key, bool first) {
  if (key.kind != Kind::kWorker) return keeping_.engine.Drop(key);
  enrolled_uids_.erase(key.name);
  const WorkerState* const worker = keeping_.engine.core().FindWorker(key.name);
  if (worker == nullptr) return;
  // The ledger may be a backup from before the worker was revoked.
  keeping_.engine.Drop(key, /*force=*/first && !worker->leaving);
  leavers_.try_emplace(key.name, Now() + kClearingTime);
}

bool ConfigKeeper::HurryLeavers() {
  Engine& engine = keeping_.engine;
  std::erase_if(leavers_, [&](const auto& leaver) {
    const WorkerState* const worker = engine.core().FindWorker(leaver.first);
    if (worker == nullptr || !worker->leaving) return true;
    if (Now() < leaver.second || engine.core().MustHearFrom(leaver.first)) return false;
    engine.Drop({Kind::kWorker, "", leaver.first}, /*force=*/true);
    engine.Flush();
    return true;
  });
  return !leavers_.empty();
}

std::optional<Step> ConfigKeeper::Plan(const ObjectKey& key) const {
  const Json object = keeping_.view.Get(key);
  if (object.is_null() && key == kDefaultVolcanoQueue && keeping_.settings.manages_volcano) {
    return keeping_.Write(key.kind, CreationOf(key.kind, "", DefaultVolcanoQueue()));
  }
  if (object.is_null()) return std::nullopt;
  const bool guarded = HasFinalizer(object, kInUseFinalizer);
  const bool released = IsDeleting(object) && keeping_.engine.Find(key) == nullptr;
  if (guarded ? released : IsGuarded(key.kind) && !IsDeleting(object)) {
    return Step{FinalizerPatchOf(object, kInUseFinalizer, !guarded),
                [](const Result<Json>& answer) -> Status {
                  BERTH_TRY(answer);
                  return Error{Code::kConflict, "the watch has yet to show it"};
                }};
  }
  const Json status = released ? Json() : StatusFor(key, object);
  std::optional<ApiRequest> patch = status.is_null() ? std::nullopt : StatusPatchOf(object, status);
  return patch ? std::optional(keeping_.Write(key.kind, *std::move(patch))) : std::nullopt;
}

Json ConfigKeeper::StatusFor(const ObjectKey& key, const Json& object) const {
  Json ours = StatusOfConfig(key, keeping_.engine.core());
  const AdmissionCheck* const check = keeping_.engine.core().queues().checks().Find(key.name);
  const bool anothers = key.kind == Kind::kAdmissionCheck && check != nullptr && check->outside;
  if (ours.is_null() || anothers) return {};
  if (const auto fault = faults_.find(key); fault != faults_.end() && key.kind != Kind::kCohort) {
    ours.At("conditions") = Json::Array({Condition("Active", false, "Unsupported", fault->second)});
  }
  ours.Erase("used");  // It changes with every pod.
  Json status = object["status"];
  status.Erase("fairSharing");
  if (IsByKubeconfig(key)) {
    ours = Json::Object(
        {{"conditions", Json::Array({Condition("Ready", false, "NameTaken",
                                               "a worker by kubeconfig has this name")})}});
  } else if (key.kind == Kind::kWorker) {
    status = Json::Object(
        {{"conditions", status["conditions"]}, {"enrollment", EnrollmentOf(key.name)}});
  }
  for (const auto& [field, value] : ours.members()) {
    if (field != "conditions") status.At(field) = value;
  }
  for (Json condition : ours["conditions"].items()) {
    condition.At("observedGeneration") = object["metadata"]["generation"];
    SetCondition(status, std::move(condition), WallClock());
  }
  return status;
}

Json ConfigKeeper::EnrollmentOf(const std::string& worker) const {
  const WorkerCredential* const credential = keeping_.engine.CredentialOf(worker);
  if (credential == nullptr || credential->token_digest.empty()) return {};
  return Json::Object({{"tokenDigest", credential->token_digest},
                       {"tokenExpiresAt", FormatTime(credential->token_expires_at)},
                       {"tokenSpent", credential->token_spent},
                       {"keyDigest", credential->key_digest}});
}

}  // namespace berth::hub
