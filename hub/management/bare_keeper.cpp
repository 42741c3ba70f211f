#include "hub/management/bare_keeper.h"

#include "common/kube/object.h"
#include "common/system/clock.h"
#include "hub/management/job_workload.h"
#include "hub/management/variant_keeper.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/workload.h"

namespace berth::hub {
namespace {

// The garbage collector takes the owner off when a Job is deleted with its dependents orphaned.
bool IsOrphan(const Json& workload) {
  const Json& metadata = workload["metadata"];
  return !metadata["labels"][kJobUidLabel].is_null() && metadata["ownerReferences"].items().empty();
}

// Null unless a job is its controller.
const KindInfo* KindOfOwner(const Json& workload) {
  const Json& owner = ControllerOf(workload);
  const KindInfo* const info = KindNamed(KindNameOf(owner));
  // Volcano itself may be running it.
  if (KindNameOf(owner) == kVolcanoJob && !IsPartOfBerth(workload)) return nullptr;
  return info != nullptr && IsJob(info->kind) && info->api_version == owner["apiVersion"].string()
             ? info
             : nullptr;
}

bool IsBare(const Json& workload) {
  return !workload.is_null() && KindOfOwner(workload) == nullptr && !IsOrphan(workload) &&
         !IsVariant(workload);
}

// Its owner has given its quota back, and ends the hold by changing this reason.
bool IsOnHold(const Json& workload) {
  const Json& quota = FindCondition(workload["status"], "QuotaReserved");
  return quota["status"].string() == "False" && quota["reason"].string() == "OnHold";
}

std::vector<CheckState> ChecksToList(const Workload& job, const ClusterQueue& queue,
                                     const Checks& all) {
  const Variant* const variant = job.progress->FindVariant("");
  if (variant != nullptr && (variant->reservation || job.charged() != nullptr))
    return variant->checks;
  if (queue.concurrency != Concurrency::kNone) return {};
  std::vector<CheckState> checks;
  for (std::string& name : all.ToPass(queue, nullptr)) {
    CheckState& check = checks.emplace_back(CheckState{std::move(name)});
    for (size_t i = 0; variant != nullptr && i < variant->checks.size(); ++i) {
      if (variant->checks[i].name == check.name) check.retries = variant->checks[i].retries;
    }
  }
  return checks;
}

}  // namespace

Standing StandingOf(const Workload& job, const Core& core) {
  const QueueSet& queues = core.queues();
  Standing standing{.wait = core.WhyWaiting(job.spec.id),
                    .active = job.spec.active && !job.progress->deactivated,
                    .ran_for = job.progress->ran_for,
                    .evictions = job.progress->evictions};
  if (const ClusterQueue* const queue = queues.ClusterQueueOf(job.spec)) {
    if (const std::string* const route = queues.checks().RouteOf(*queue)) standing.check = *route;
    standing.checks = ChecksToList(job, *queue, queues.checks());
    standing.own_checks = queues.checks().ThoseThatProvision(*standing.checks);
  }
  if (const Variant* const variant = job.progress->FindVariant("")) {
    standing.admission = variant->reservation;
    standing.reserved_only = variant->reservation != nullptr;
  }
  if (!core.IsWaiting(job.spec.id) || !job.spec.obstacle->empty()) return standing;
  for (const PodSet& pods : *core.ShapeToCharge(job)) {
    for (const auto& [resource, each] : ChargedFor(pods.requests, queues.policy().resources)) {
      standing.requests[pods.name][resource] = each.Times(pods.needed()).value_or(Quantity::Max());
    }
  }
  return standing;
}

std::optional<Step> PlanWorkloadStatus(const Keeping& keeping, const Json& workload,
                                       const Standing& standing,
                                       const std::function<void()>& then) {
  std::optional<ApiRequest> patch =
      StatusPatchOf(workload, WorkloadStatusFor(workload["status"], standing, WallClock()));
  if (!patch) return std::nullopt;
  return keeping.Write(
      Kind::kWorkload, *std::move(patch),
      [&keeping, before = workload["status"], own = standing.own_checks,
       then](const Json& written) {
        for (const Notice& notice : NoticesBetween(before, written["status"], own)) {
          keeping.events.Record(written, notice);
        }
        then();
      });
}

Step FinishWorkload(const Keeping& keeping, const Json& workload, std::string_view reason,
                    const std::string& message) {
  Json status = workload["status"];
  SetCondition(status, Condition("Finished", true, reason, message), WallClock());
  return keeping.Write(Kind::kWorkload, StatusPatchOf(workload, status).value());
}

Step Deletion(const Json& object) {
  return {DeletionOf(KeyOf(object), UidOf(object)), [](const Result<Json>& answer) -> Status {
            BERTH_TRY(answer);
            return Error{Code::kNotFound, "the watch has yet to show it gone"};
          }};
}

void BareKeeper::Import(const Name& name, bool first) {
  Engine& engine = keeping_.engine;
  const ObjectKey key = name.As(Kind::kWorkload);
  const Json workload = keeping_.view.Get(key);
  const CatalogEntry* const known = engine.Find(key);
  if (known != nullptr && (!IsBare(workload) || known->uid() != UidOf(workload))) Surrender(name);
  keeping_.agenda.Add({Lane::kBooks, key});  // Even if it is gone, as a variant is made again.
  if (!IsBare(workload)) return;

  WorkloadSpec terms = TermsOfWorkload(workload, keeping_.view);
  Status readable;
  if (ShowsQuota(workload)) ReadWorkloadAdmission(Field(workload, readable));
  if (!readable) terms.obstacle = readable.error().Text();
  if (terms.obstacle->empty()) terms.obstacle = pods_.WhyNotWhole(workload);
  if (IsOnHold(workload)) terms.obstacle.Edit() = "its owner has put it on hold";
  if (IsDeleting(workload)) terms.obstacle.Edit() = "it is being deleted";
  Manifest manifest{.key = key, .model = std::move(terms)};
  manifest.Store(workload);
  const ObjectId id = engine.Put(std::move(manifest), UidOf(workload), CreationTimeOf(workload));
  ImportStatus(id, workload);
  WorkloadSeen seen = SeenOfWorkload(id, workload);
  seen.pods_ready = IsTrue(workload["status"], "PodsReady");
  engine.Stage(std::move(seen));
  if (first) engine.Stage(JobEvicted{id, {}, std::string(kUnrecordedAtStart)});
  keeping_.agenda.Add({Lane::kDispatch, key});
}

void BareKeeper::ImportStatus(ObjectId id, const Json& workload) {
  Engine& engine = keeping_.engine;
  const Json& status = workload["status"];
  const Workload* const known = engine.core().FindJob(id);
  const Attempt* const charged = known != nullptr ? known->charged() : nullptr;
  if (IsTrue(status, "Finished")) {
    const bool succeeded = FindCondition(status, "Finished")["reason"].string() == "Succeeded";
    engine.Stage(
        StatusSeen{id, succeeded ? Outcome::kSucceeded : Outcome::kFailed, 0, status.Dump()});
  }
  if (!ShowsQuota(workload)) {
    // One that is only reserved, or was until now, may have its admission on the way there.
    if (charged != nullptr && (IsUnderWay(charged->state) || IsTrue(status, "Finished"))) {
      engine.Stage(AttemptVacated{id, charged->number});
    }
    return;
  }
  if (ShowsReservation(workload)) return;
  Status readable;
  auto shown = std::make_shared<const Admission>(ReadWorkloadAdmission(Field(workload, readable)));
  if (!readable) return;
  if (charged != nullptr && charged->admission->usage == shown->usage &&
      charged->admission->cluster_queue == shown->cluster_queue) {
    return engine.Stage(AttemptRecorded{id, charged->number});
  }
  const Json& since = FindCondition(status, "Admitted")["lastTransitionTime"];
  engine.Stage(AttemptFound{
      id,
      {.number = (known != nullptr ? known->progress->attempts_made : 0) + 1,
       .state = IsTrue(status, "Evicted") ? AttemptState::kStopping : AttemptState::kRunning,
       .admission = std::move(shown),
       .started_at = ParseTime(since.string()).value_or(Now())},
      status["accumulatedPastExecutionTimeSeconds"].integer() * 1s});
}

AdmissionPtr BareKeeper::Surrender(const Name& name) {
  Engine& engine = keeping_.engine;
  const Workload* const known = engine.FindJob(name.As(Kind::kWorkload));
  const Attempt* const charged = known != nullptr ? known->charged() : nullptr;
  engine.Drop(name.As(Kind::kWorkload));
  // Plain pods keep its quota until they are seen gone.
  if (charged == nullptr || pods_.HasLivePods(name)) return nullptr;
  engine.Stage(AttemptVacated{known->spec.id, charged->number});
  return IsWanted(charged->state) ? charged->admission : nullptr;
}

std::optional<Step> BareKeeper::Plan(Lane lane, const Name& name) {
  const Json workload = keeping_.view.Get(name.As(Kind::kWorkload));
  const Workload* const known = keeping_.engine.FindJob(name.As(Kind::kWorkload));
  const bool done = IsTrue(workload["status"], "Finished") || IsDeleting(workload);
  if (lane == Lane::kBooks && done && HasFinalizer(workload, kInUseFinalizer)) {
    return keeping_.Write(Kind::kWorkload, FinalizerPatchOf(workload, kInUseFinalizer, false));
  }
  if (known == nullptr)
    return lane == Lane::kBooks && !workload.is_null() ? PlanLeftover(workload) : std::nullopt;
  if (lane == Lane::kBooks && !done && !known->progress->failure.empty()) {
    return FinishWorkload(keeping_, workload, known->progress->failure_reason,
                          known->progress->failure);
  }
  if (known->progress->finished()) return std::nullopt;

  Standing standing = StandingOf(*known, keeping_.engine.core());
  const Attempt* const charged = known->charged();
  if (lane == Lane::kBooks) {
    if (known->progress->deactivated) {
      return keeping_.Write(
          Kind::kWorkload,
          PatchOf(workload, Json::Object({{"spec", Json::Object({{"active", false}})}})));
    }
    if (charged != nullptr || standing.reserved_only || ShowsQuota(workload) || IsOnHold(workload))
      return std::nullopt;
    return PlanWorkloadStatus(keeping_, workload, standing);
  }
  if (standing.reserved_only) return PlanWorkloadStatus(keeping_, workload, standing);
  if (charged == nullptr || IsUnderWay(charged->state)) return std::nullopt;
  standing.admission = charged->admission;
  standing.stopping = charged->state == AttemptState::kStopping;
  if (!standing.stopping || ShowsQuota(workload))
    return PlanWorkloadStatus(keeping_, workload, standing);
  keeping_.engine.Handle(AttemptVacated{known->spec.id, charged->number});
  return std::nullopt;
}

// The Workload of a job that is gone, or has left its queue. One that still has an owner which is
// gone is for the garbage collector.
std::optional<Step> BareKeeper::PlanLeftover(const Json& workload) const {
  const Name name = Name::Of(workload);
  const KindInfo* const kind = KindOfOwner(workload);
  const Json owner =
      kind == nullptr
          ? Json()
          : keeping_.view.Get({kind->kind, name.ns, ControllerOf(workload)["name"].string()});
  const bool left_its_queue = !owner.is_null() && IsOwnedBy(workload, owner);
  if (IsDeleting(workload) || !(IsOrphan(workload) || left_its_queue)) return std::nullopt;
  if (IsPartOfBerth(workload)) return Deletion(workload);
  if (left_its_queue || IsTrue(workload["status"], "Finished")) return std::nullopt;
  return FinishWorkload(keeping_, workload, "OwnerNotFound", "its job is gone");
}

}  // namespace berth::hub
