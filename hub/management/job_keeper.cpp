// JobKeeper: from the core to the cluster.

#include "hub/management/job_keeper.h"

#include <format>

#include "common/base/text.h"
#include "common/kube/object.h"
#include "common/system/clock.h"
#include "hub/management/adoption.h"
#include "hub/management/flow_keeper.h"
#include "hub/management/job_mirror.h"
#include "hub/management/job_workload.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

using enum Notice::Weight;

constexpr Duration kRefusalStandsFor = 5s;
// For a job whose controller has not yet shown that it saw the start, and may be making pods now.
constexpr Duration kControllerLag = 1s;

void AddPods(const Workload& job, const AdmissionPolicy& policy, const Json& workload,
             Standing& standing) {
  const Attempt* const live = job.wanted();
  if (policy.pods_ready &&
      (live != nullptr || !FindCondition(workload["status"], "PodsReady").is_null())) {
    standing.readiness = live != nullptr ? live->readiness : Readiness::kStarting;
  }
  standing.reclaimable.emplace();
  for (size_t i = 0; i < job.spec.shape->size(); ++i) {
    const PodSet& pods = (*job.spec.shape)[i];
    const bool has_given_back = live != nullptr && i < live->pods_charged.size();
    (*standing.reclaimable)[pods.name] =
        has_given_back ? std::max(pods.count - live->pods_charged[i], 0) : pods.reclaimable;
  }
}

// A kind's controller leaves a job that it does not manage alone, TTL and all. Job's does not.
std::optional<Instant> ExpiryOf(const Json& job, const Workload& known) {
  const JobKind& kind = JobKindOf(job);
  if (kind.is_job() || kind.ttl.empty() || !kind.ttl.In(job).is_int() || IsDeleting(job) ||
      OutcomeOfJob(job) == Outcome::kNone || !known.progress->finished_at)
    return std::nullopt;
  return *known.progress->finished_at +
         std::clamp<int64_t>(kind.ttl.In(job).integer(), 0, INT32_MAX) * 1s;
}

}  // namespace

void JobKeeper::Entry::NoteUnanswered(int64_t version) {
  constexpr Duration kLongerThanAnyRequest = 70s;  // An API server gives up after a minute.
  unsure_version = version;
  unsure_until = Now() + kLongerThanAnyRequest;
}

void JobKeeper::Revisit(const ObjectKey& key) {
  for (const Lane lane : {Lane::kDispatch, Lane::kMirror, Lane::kBooks}) {
    keeping_.agenda.Add({lane, key});
  }
}

std::optional<Step> JobKeeper::Plan(const Task& task) {
  if (task.lane == Lane::kEnds) return PlanEnd(task.job);
  const auto entry = entries_.find(task.key);
  const Workload* const known = keeping_.engine.FindJob(task.key);
  if (entry == entries_.end() || known == nullptr) return std::nullopt;
  // Nothing else is written before this, least of all to the Workload that it is worked out from.
  if (entry->second.awaits_adoption) {
    const Json job = keeping_.view.Get(task.key);
    Json adopted = Adopted(job);
    if (task.lane != Lane::kDispatch || adopted.is_null()) return std::nullopt;
    return keeping_.Write(task.key.kind, JobPatcher(job, keeping_.hub).To(std::move(adopted)));
  }
  const bool dispatched = known->spec.venue != Venue::kInPlace;
  // In place its own controller writes its status, unless the hub has ended it before it ever ran.
  if (task.lane == Lane::kMirror && !dispatched && known->progress->failure.empty())
    return std::nullopt;
  const auto shown = keeping_.view.Of(task.key.kind).Peek(Name::Of(task.key));
  const Json& job = *shown;
  if (task.lane == Lane::kMirror) return PlanMirror(job, *known, entry->second);
  if (task.lane == Lane::kBooks) return PlanWorkload(job, *known, entry->second);
  return dispatched ? PlanDispatched(job, *known, entry->second)
                    : PlanInPlace(job, *known, entry->second);
}

std::optional<Step> JobKeeper::PlanDispatched(const Json& job, const Workload& known,
                                              const Entry& entry) {
  if (known.progress->finished()) return std::nullopt;
  const JobRecord record = JobRecord::Of(job, keeping_.hub);
  // MultiKueue's attempt has changed the job's template, as one in place does.
  if (record.admission && record.worker.empty()) return PlanInPlace(job, known, entry);
  const JobPatcher patcher(job, keeping_.hub);
  if (const Attempt* const wanted = known.wanted()) {
    if (!record.Shows(*wanted)) return Start(job, *wanted);
    return IsSuspended(job) ? std::optional(Patch(job, patcher.Resume(), false)) : std::nullopt;
  }
  if (known.charged() != nullptr && record.admission) {
    if (IsSuspended(job) && record.stopping) return std::nullopt;
    return Suspend(job, known, patcher.Suspend());
  }
  if (IsSuspended(job) && !record.admission) return std::nullopt;
  return Suspend(job, known, patcher.Clear());
}

// A job that is to stop goes through these in order: suspended, its pods gone, a Job's startTime
// cleared, its flavors and admission taken off. Only then can it start again.
std::optional<Step> JobKeeper::PlanInPlace(const Json& job, const Workload& known,
                                           const Entry& entry) {
  const Attempt* const charged = known.charged();
  const Task look_for_pods{.lane = Lane::kEnds, .job = known.spec.id};
  if (known.progress->finished()) {
    if (charged != nullptr) keeping_.agenda.Add(look_for_pods);
    return std::nullopt;
  }
  const JobRecord record = JobRecord::Of(job, keeping_.hub);
  const JobPatcher patcher(job, keeping_.hub);
  const Attempt* const wanted = known.wanted();
  if (wanted != nullptr && record.Shows(*wanted)) {
    return IsSuspended(job) ? std::optional(Patch(job, patcher.Resume(), false)) : std::nullopt;
  }
  // Any write makes sure that an unanswered one, which is conditional, can no longer land.
  const bool may_yet_start =
      wanted == nullptr && entry.unsure_version == VersionOf(job) && Now() < entry.unsure_until;
  if (!IsSuspended(job) || (record.admission && !record.stopping) || may_yet_start) {
    return Suspend(job, known, patcher.Suspend());
  }
  const bool has_started = JobKindOf(job).is_job() && !job["status"]["startTime"].is_null();
  if (wanted == nullptr && charged != nullptr) {
    if (!HasLivePods(job))
      keeping_.agenda.Add(look_for_pods, has_started || !record.admission ? 0ms : kControllerLag);
    return std::nullopt;
  }
  if (has_started) {
    return Patch(
        job,
        PatchOf(job, Json::Object({{"status", Json::Object({{"startTime", Json()}})}}), "/status"),
        true);
  }
  if (record.admission) return Patch(job, patcher.Clear(), true);
  return wanted != nullptr ? std::optional(Start(job, *wanted)) : std::nullopt;
}

Step JobKeeper::Start(const Json& job, const Attempt& attempt) {
  const Notice started{
      kRoutine, "Started",
      std::format("Admitted by {}{}{}", DescribeQueue(attempt.admission->cluster_queue),
                  attempt.in_place() ? "" : ", and sent to worker ", attempt.worker)};
  return Patch(job, JobPatcher(job, keeping_.hub).Start(attempt), false, started);
}

Step JobKeeper::Suspend(const Json& job, const Workload& known, ApiRequest patch) {
  if (IsSuspended(job)) return Patch(job, std::move(patch), true);
  const std::shared_ptr<const Evictions>& evictions = known.progress->evictions;
  return Patch(
      job, std::move(patch), true,
      Notice{kNotable, "Stopped", evictions ? evictions->message : "it has not been admitted"});
}

Step JobKeeper::Patch(const Json& job, ApiRequest patch, bool suspends,
                      std::optional<Notice> notice) {
  return {std::move(patch),
          [this, key = KeyOf(job), uid = UidOf(job), version = VersionOf(job), suspends,
           notice = std::move(notice)](const Result<Json>& answer) -> Status {
            if (answer) keeping_.view.Of(key.kind).Wrote(*answer);
            if (answer && IsSuspended(*answer) == suspends &&
                (suspends || JobRecord::Of(*answer, keeping_.hub).admission)) {
              if (notice) keeping_.events.Record(*answer, *notice);
              return {};
            }
            const Error error =
                answer ? Invalid("another admission webhook undoes the hub's changes to the job")
                       : answer.error();
            NoteFailure(key, uid, version, error);
            return error;
          }};
}

// A job that cannot be started steps aside for a while, so that it sits on no quota.
void JobKeeper::NoteFailure(const ObjectKey& key, const std::string& uid, int64_t version,
                            const Error& error) {
  const auto entry = entries_.find(key);
  if (entry == entries_.end() || entry->second.uid != uid) return;
  if (error.code == Code::kConflict || error.code == Code::kNotFound) return;
  // A failure of the hub's own webhook holds up every job alike, so each keeps its turn.
  const bool by_anothers_webhook =
      error.message.contains("failed calling webhook") && !error.message.contains(".berth.dev\"");
  if (error.code == Code::kInvalid || error.code == Code::kForbidden ||
      error.code == Code::kTooLarge || by_anothers_webhook) {
    entry->second.refusal = error.message;
    entry->second.refused_until = Now() + kRefusalStandsFor;
    keeping_.view.Of(key.kind).MarkChanged(Name::Of(key));
  } else {
    entry->second.NoteUnanswered(version);
  }
}

std::optional<Step> JobKeeper::PlanExpiry(const Workload& known) const {
  const Json job = keeping_.view.Get(known.spec.key());
  if (UidOf(job) != known.spec.uid || ExpiryOf(job, known).value_or(Instant::max()) > Now() ||
      IsAwaitedByItsFlow(job, keeping_.view))
    return std::nullopt;
  return Deletion(job);
}

std::optional<Step> JobKeeper::PlanEnd(ObjectId id) const {
  const Workload* const known = keeping_.engine.core().FindJob(id);
  if (known != nullptr && known->spec.venue != Venue::kInPlace) return PlanExpiry(*known);
  const Attempt* const charged = known != nullptr ? known->charged() : nullptr;
  if (charged == nullptr || (IsWanted(charged->state) && !known->progress->finished()))
    return std::nullopt;
  return AwaitPods(*known, *charged);
}

Step JobKeeper::AwaitPods(const Workload& known, const Attempt& attempt) const {
  // No label says whose they are if Kueue started them, unless the Job controller put it there.
  const std::string workload =
      known.spec.kind == Kind::kJob ? "" : KueuesWorkloadOf(*attempt.admission);
  const Query query{{"labelSelector", workload.empty() ? PodSelectorOf(known.spec)
                                                       : std::string(kKueuesPodSetLabel)},
                    {"fieldSelector", "status.phase!=Succeeded,status.phase!=Failed"},
                    {"limit", workload.empty() ? "1" : ""}};
  const auto is_its = [workload](const Json& pod) {
    return workload.empty() ||
           pod["metadata"]["annotations"][kKueuesWorkloadAnnotation].string() == workload;
  };
  return {{.target = WithQuery("/api/v1/namespaces/" + known.spec.object.ns + "/pods", query)},
          [this, is_its, vacated = AttemptVacated{known.spec.id, attempt.number}](
              const Result<Json>& pods) -> Status {
            BERTH_TRY(pods);
            if (std::ranges::any_of((*pods)["items"].items(), is_its))
              return Error{Code::kBusy, "it still has pods"};
            keeping_.engine.Handle(vacated);
            return {};
          }};
}

std::optional<Step> JobKeeper::PlanMirror(const Json& job, const Workload& known,
                                          const Entry& entry) {
  if (const std::optional<Instant> expiry = ExpiryOf(job, known))
    keeping_.agenda.AddAt({.lane = Lane::kEnds, .job = known.spec.id}, *expiry);
  const Attempt* shown = known.wanted();
  if (shown != nullptr && shown->state == AttemptState::kReserved && IsSuspended(job))
    return std::nullopt;
  const auto reported_by = [&](const Attempt& attempt) -> const std::string& {
    return known.IsMultiKueues(attempt) ? multikueue_jobs_.StatusOf(known.spec.id) : attempt.status;
  };
  // Until its worker reports, what was mirrored before the ledger was lost stands.
  if (shown != nullptr && (shown->adopted || known.IsMultiKueues(*shown)) &&
      reported_by(*shown).empty() && !IsSuspended(job))
    return std::nullopt;
  if (shown == nullptr && known.progress->finished() && known.progress->failure.empty() &&
      !known.attempts.empty()) {
    shown = &known.attempts.back();
  }
  const Json status = MirroredStatus(job, shown != nullptr ? reported_by(*shown) : "",
                                     *known.progress, WallClock(), known.charged() != nullptr);
  std::optional<ApiRequest> patch = StatusPatchOf(job, status);
  if (!patch) return std::nullopt;
  // The CRD here may be older than the worker's, and drop some of what is written.
  const size_t digest = DigestOfStatus(status.Dump());
  if (entry.mirrored == std::pair(VersionOf(job), digest)) return std::nullopt;
  const ObjectKey key = known.spec.key();
  return keeping_.Write(key.kind, *std::move(patch), [this, key, digest](const Json& written) {
    if (entries_.contains(key)) entries_.at(key).mirrored = {VersionOf(written), digest};
  });
}

std::optional<Step> JobKeeper::PlanWorkload(const Json& job, const Workload& known,
                                            const Entry& entry) const {
  const Reading reading = Read(job, entry);
  const Json& workload = reading.workload;
  const std::string full_name = entry.workload.ns + "/" + entry.workload.name;
  const auto tell_job = [this, about = Json::Object({{"apiVersion", job["apiVersion"]},
                                                     {"kind", job["kind"]},
                                                     {"metadata", job["metadata"]}})](
                            const Notice& notice) { keeping_.events.Record(about, notice); };
  const Outcome outcome = OutcomeOfJob(job);
  if (reading.wanted_workload.is_null()) return std::nullopt;
  if (workload.is_null()) {
    if (IsDeleting(job) || (outcome != Outcome::kNone && !entry.seen_unfinished))
      return std::nullopt;
    return keeping_.Write(
        Kind::kWorkload, CreationOf(Kind::kWorkload, entry.workload.ns, reading.wanted_workload),
        [tell_job, full_name](const Json& /*made*/) {
          tell_job({kRoutine, "CreatedWorkload", "Created Workload " + full_name});
        });
  }
  const bool done = IsTrue(workload["status"], "Finished") || IsDeleting(workload);
  if (done && HasFinalizer(workload, kInUseFinalizer)) {
    return keeping_.Write(Kind::kWorkload, FinalizerPatchOf(workload, kInUseFinalizer, false));
  }
  if (done) return std::nullopt;

  Json wanted = reading.wanted_workload;
  if (known.progress->deactivated) wanted.At("spec").At("active") = false;
  AddFollowed(known.progress->followed, wanted);
  if (Json patch = MergePatchBetween(workload, wanted); !patch.is_null() && !IsDeleting(job)) {
    return keeping_.Write(Kind::kWorkload, PatchOf(workload, std::move(patch)));
  }
  const JobRecord record = JobRecord::Of(job, keeping_.hub);
  const Attempt* const live = known.wanted();
  const bool settled = live != nullptr ? record.Shows(*live) : !record.admission || record.stopping;
  if (!settled && !known.progress->finished()) return std::nullopt;
  if (!reading.prebuilt_fits && !record.admission) {
    return FinishWorkload(keeping_, workload, "OutOfSync",
                          "it does not match its job: " + reading.prebuilt_fits.error().message);
  }
  Standing standing = StandingOf(known, keeping_.engine.core());
  if (record.admission) {
    standing.admission = record.admission;
    standing.reserved_only = false;
  }
  AddPods(known, keeping_.engine.core().queues().policy(), workload, standing);
  standing.stopping = record.stopping;
  standing.worker = record.worker;
  standing.is_kueues = record.admission && !KueuesWorkloadOf(*record.admission).empty();
  standing.outcome = outcome;
  standing.outcome_message = OutcomeMessageOf(job);
  return PlanWorkloadStatus(keeping_, workload, standing, [tell_job, full_name, outcome] {
    if (outcome != Outcome::kNone)
      tell_job({kRoutine, "FinishedWorkload", "Workload " + full_name + " has finished"});
  });
}

}  // namespace berth::hub
