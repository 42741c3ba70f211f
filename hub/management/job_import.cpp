// JobKeeper: from the cluster to the core.

#include "common/base/text.h"
#include "common/system/clock.h"
#include "common/system/log.h"
#include "hub/fleet/kubeconfig_workers.h"
#include "hub/management/adoption.h"
#include "hub/management/job_keeper.h"
#include "hub/management/job_workload.h"
#include "hub/manifests/job.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {

Json JobKeeper::Adopted(const Json& job) const {
  if (job.is_null() || !job["metadata"]["annotations"][kAttemptAnnotation].is_null()) return {};
  const Name workload{Name::Of(job).ns, WorkloadNameOf(job)};
  return AsAdopted(job, *keeping_.view.Of(Kind::kWorkload).Peek(workload), keeping_.hub);
}

// Once a job has been admitted, or is bound for a worker, nothing takes it out of the hub's hands.
bool JobKeeper::IsQueuedJob(const Json& job, bool was) const {
  if (job.is_null() || (!was && (IsPartOfAnotherJob(job) || MarksOfCopy(job, keeping_.hub))))
    return false;
  if (JobRecord::Of(job, keeping_.hub).admission || (was && IsDispatched(job))) return true;
  return (NamesAQueue(job) || keeping_.settings.manage_jobs_without_queue) && !NeedsNoQuota(job) &&
         keeping_.view.InScope(Name::Of(job).ns);
}

// One that came later and was admitted shows that the direct job is long gone, but for an old
// ledger.
bool JobKeeper::WaitsForItsName(const ObjectKey& key, const Json& job) {
  // The cluster's times are in whole seconds.
  const bool came_later = CreationTimeOf(job) + 1s > keeping_.engine.Find(key)->created_at;
  if (came_later && JobRecord::Of(job, keeping_.hub).admission) {
    log::Warn(log::About("JobDropped"),
              "the direct {} is dropped: it was deleted after this ledger was backed up",
              Describe(key));
    keeping_.engine.Drop(key, /*force=*/true);
    return false;
  }
  stuck_.insert(key);
  if (name_taken_.insert(key).second) {
    keeping_.events.Record(job, {Notice::Weight::kWarning, "NameTaken",
                                 "it waits until the direct job of the same name is deleted"});
  }
  return true;
}

// Before the new terms are staged, which would otherwise call off an attempt that has in fact
// started.
void JobKeeper::SquareWithRecord(const Workload& known, const Json& job, bool first, Entry& entry) {
  const Attempt* const wanted = known.wanted();
  if (wanted == nullptr) return;
  const JobRecord record = JobRecord::Of(job, keeping_.hub);
  const ObjectId id = known.spec.id;
  const bool reserved = wanted->state == AttemptState::kReserved;
  if (record.Shows(*wanted)) {
    if (reserved && !IsSuspended(job)) keeping_.engine.Stage(AttemptRecorded{id, wanted->number});
  } else if (record.attempt == wanted->number && (record.stopping || !record.admission)) {
    keeping_.engine.Stage(
        JobEvicted{id, {"OutOfSync"}, "its object shows that this attempt was stopped"});
  } else if (reserved && first) {
    entry.NoteUnanswered(VersionOf(job));
    keeping_.engine.Stage(JobEvicted{id, {}, std::string(kUnrecordedAtStart)});
  }
}

void JobKeeper::Import(const ObjectKey& key, bool first) {
  Engine& engine = keeping_.engine;
  const auto shown = keeping_.view.Of(key.kind).Peek(Name::Of(key));
  const Json adopted = Adopted(*shown);
  const bool awaits_adoption = !adopted.is_null();
  const Json& job = awaits_adoption ? adopted : *shown;
  const Workload* known = engine.FindJob(key);
  const bool same = known != nullptr && known->spec.uid == UidOf(job);
  const bool queued = IsQueuedJob(job, same);
  if (known != nullptr && known->spec.door == Door::kDirect && queued) {
    if (WaitsForItsName(key, job)) return;
    known = nullptr;
  }
  name_taken_.erase(key);
  if (known != nullptr && known->spec.door == Door::kCluster && !(same && queued)) {
    Forget(key);
    known = nullptr;
  }
  if (!queued) return;

  Entry& entry = entries_[key];
  entry.uid = UidOf(job);
  entry.awaits_adoption = awaits_adoption;
  entry.seen_unfinished = entry.seen_unfinished || OutcomeOfJob(job) == Outcome::kNone;
  if (Now() >= entry.refused_until) entry.refusal.clear();
  Claim(key, entry, job);
  if (!entry.refusal.empty() || ClaimantOf(entry.workload) == nullptr ||
      *ClaimantOf(entry.workload) != key)
    stuck_.insert(key);
  Reading reading = Read(job, entry);

  if (known != nullptr) SquareWithRecord(*known, job, first, entry);
  const AdmissionPtr inherited = Inherit(entry, reading);
  Manifest manifest{.key = key, .model = reading.terms};
  manifest.Store(std::move(reading.job));
  const ObjectId id = engine.Put(std::move(manifest), entry.uid, CreationTimeOf(job));
  ImportRecord(id, job, reading);
  ImportStatus(id, job);
  if (!reading.workload["status"].is_null()) engine.Stage(SeenOfWorkload(id, reading.workload));
  if (inherited) engine.Stage(QuotaInherited{id, inherited});

  const std::string workload_uid = IsDeleting(reading.workload) ? "" : UidOf(reading.workload);
  if (!entry.workload_uid.empty() && entry.workload_uid != workload_uid && !IsDeleting(job)) {
    engine.Stage(JobEvicted{id, {"WorkloadDeleted"}, "its Workload was deleted"});
  }
  if (!entry.workload_uid.empty() && OutcomeOfJob(job) != Outcome::kNone)
    entry.seen_unfinished = false;
  entry.workload_uid = workload_uid;
  Revisit(key);
}

void JobKeeper::Forget(const ObjectKey& key) {
  keeping_.engine.Drop(key);
  const auto entry = entries_.extract(key);
  if (!entry) return;
  const Name& workload = entry.mapped().workload;
  if (const ObjectKey* const claimant = ClaimantOf(workload);
      claimant != nullptr && *claimant == key)
    claims_.erase(workload);
  keeping_.view.Of(Kind::kWorkload).MarkChanged(workload);
}

const ObjectKey* JobKeeper::ClaimantOf(const Name& workload) const {
  const auto found = claims_.find(workload);
  return found == claims_.end() ? nullptr : &found->second;
}

// A Workload goes to its owner, and otherwise to the first job that names it.
void JobKeeper::Claim(const ObjectKey& key, Entry& entry, const Json& job) {
  const Name workload{key.ns, WorkloadNameOf(job)};
  if (const ObjectKey* const claimant = ClaimantOf(entry.workload);
      claimant != nullptr && *claimant == key) {
    claims_.erase(entry.workload);
  }
  if (entry.workload != workload) {
    if (!entry.workload.name.empty()) keeping_.view.Of(Kind::kWorkload).MarkChanged(entry.workload);
    entry.workload = workload;
    entry.workload_uid.clear();
  }
  const auto object = keeping_.view.Of(Kind::kWorkload).Peek(workload);
  if (IsOwnedBy(*object, job)) {
    claims_[workload] = key;
  } else if (ControllerOf(*object).is_null()) {
    claims_.try_emplace(workload, key);
  }
}

JobKeeper::Reading JobKeeper::Read(const Json& job, const Entry& entry) const {
  const ObjectKey key = KeyOf(job);
  const ClusterView& view = keeping_.view;
  Reading reading{WithoutInjected(job)};
  const ObjectKey* const claimant = ClaimantOf(entry.workload);
  const bool claimed = claimant != nullptr && *claimant == key;
  if (claimed) reading.workload = view.Of(Kind::kWorkload).Get(entry.workload);

  Json completed = reading.job;
  Status status = view.CompletePods(key.ns, completed);
  WorkloadSpec& terms = reading.terms = ReadJobTerms(key, Field(completed, status));
  RefuseUnhonouredKeys(Field(completed, status));
  if (status && !IsDispatched(job)) status = CheckPodsCanBeFound(job);
  // In place, a job keeps the completions that it has. On a worker it starts from none.
  if (const std::vector<int32_t> left = TallyPods(reading.job).left;
      left.size() == terms.shape->size() && !IsDispatched(job)) {
    Shape shape = *terms.shape;
    for (size_t i = 0; i < shape.size(); ++i)
      shape[i].reclaimable = std::max(shape[i].count - left[i], 0);
    terms.shape = std::make_shared<const Shape>(std::move(shape));
  }
  terms.door = Door::kCluster;
  terms.venue = VenueOf(job, terms);
  for (const std::string& followed : FollowedBy(reading.workload))
    std::erase(terms.after.Edit(), followed);

  // A class that has been deleted since leaves the Workload the priority that it has.
  const Json& has = reading.workload["spec"];
  const Result<Priority> priority = view.PriorityOfJob(terms.priority_class, completed);
  terms.priority_is_fixed = true;
  const Priority kept{static_cast<int32_t>(has["priority"].integer()), has["priorityClassRef"]};
  const bool prebuilt = !PrebuiltNameOf(job).empty();
  const bool keeps = !priority && !kept.reference.is_null() &&
                     priority.error().message.contains(Quote(kept.reference["name"].string()));
  if (status && !priority && !keeps && !prebuilt) status = priority.error();
  if (!status) SetUnreadable(terms, status.error());

  if (claimed && !(prebuilt && reading.workload.is_null()) && !terms.shape->empty()) {
    reading.wanted_workload = WorkloadFor(reading.job, terms,
                                          priority ? *priority
                                          : keeps  ? kept
                                                   : Priority(),
                                          reading.workload);
    const Json& spec = reading.wanted_workload["spec"];
    terms.priority = static_cast<int32_t>(spec["priority"].integer());
    terms.priority_class = spec["priorityClassRef"]["name"].string();
    terms.active = spec["active"] != Json(false);
    const int64_t seconds = spec["maximumExecutionTimeSeconds"].integer();
    terms.max_execution_time = seconds > 0 ? std::optional<Duration>(seconds * 1s) : std::nullopt;
  }
  const std::string workload = "Workload " + Quote(entry.workload.name);
  if (!claimed) {
    terms.obstacle = workload + " belongs to another job";
  } else if (prebuilt) {
    ReadPrebuilt(entry, reading);
  }
  if (IsTrue(reading.workload["status"], "Finished") && OutcomeOfJob(job) == Outcome::kNone) {
    terms.active = false;
    terms.obstacle = workload + " is finished: " +
                     FindCondition(reading.workload["status"], "Finished")["message"].string();
  } else if (!terms.active) {
    terms.obstacle = {};
  } else if (IsDeleting(job)) {
    terms.obstacle.Edit() = "it is being deleted";
  } else if (IsDeleting(reading.workload)) {
    terms.obstacle = workload + " is being deleted";
  } else if (key.kind == Kind::kVolcanoJob && !view.WhyVolcanoIsLive().empty()) {
    terms.obstacle = view.WhyVolcanoIsLive();
  } else if (!entry.refusal.empty()) {
    terms.obstacle = "the management cluster would not let it start: " + entry.refusal;
  }
  return reading;
}

// A Volcano job has no managedBy to fix its route, so it goes the way that a direct job would.
Venue JobKeeper::VenueOf(const Json& job, const WorkloadSpec& terms) const {
  if (!JobKindOf(job).is_volcano()) return IsDispatched(job) ? Venue::kWorker : Venue::kInPlace;
  if (const Workload* const known = keeping_.engine.FindJob(terms.key())) return known->spec.venue;
  if (const JobRecord record = JobRecord::Of(job, keeping_.hub); record.admission)
    return record.worker == kHomeWorker ? Venue::kHome : Venue::kWorker;
  return keeping_.engine.core().Dispatches(terms) ? Venue::kWorker : Venue::kHome;
}

// The job's own pods decide which flavors suit, and the Workload says the rest.
void JobKeeper::ReadPrebuilt(const Entry& entry, Reading& reading) const {
  WorkloadSpec& terms = reading.terms;
  const std::string workload = "its prebuilt Workload " + Quote(entry.workload.name);
  if (reading.workload.is_null()) {
    terms.obstacle = workload + " does not exist";
    return;
  }
  const WorkloadSpec theirs = TermsOfWorkload(reading.workload, keeping_.view);
  terms.queue = theirs.queue;
  if (terms.obstacle->empty()) terms.obstacle = theirs.obstacle;
  if (!terms.obstacle->empty()) return;
  reading.prebuilt_fits = CheckPrebuiltFits(*terms.shape, *theirs.shape);
  if (!reading.prebuilt_fits) {
    terms.obstacle = reading.prebuilt_fits.error().In(workload + " does not match it").message;
    return;
  }
  Shape shape = *terms.shape;
  for (size_t i = 0; i < shape.size(); ++i) shape[i].name = theirs.shape->at(i).name;
  terms.shape = std::make_shared<const Shape>(std::move(shape));
}

// The quota that a prebuilt Workload held while it was bare, with what its flavors and checks
// add to pods.
AdmissionPtr JobKeeper::Inherit(const Entry& entry, const Reading& reading) {
  if (reading.workload.is_null()) return nullptr;
  const AdmissionPtr held = bare_.Surrender(entry.workload);
  const Shape& shape = *reading.terms.shape;
  // Its ProvisioningRequests go with it, so the job must make its own.
  if (!held || held->pod_sets.size() != shape.size() || !held->provider.empty()) return nullptr;
  Admission admission = *held;
  for (size_t i = 0; i < shape.size(); ++i) {
    PodSetAssignment& pods = admission.pod_sets[i];
    pods.shrunk = pods.count < shape[i].needed();
    if (pods.shrunk && pods.count < shape[i].min_count.value_or(shape[i].count)) return nullptr;
  }
  return WithAdditions(std::move(admission), shape, reading.workload,
                       keeping_.engine.core().queues());
}

void JobKeeper::ImportRecord(ObjectId id, const Json& job, const Reading& reading) {
  const JobRecord record = JobRecord::Of(job, keeping_.hub);
  const Workload* const known = keeping_.engine.core().FindJob(id);
  if (record.attempt <= (known != nullptr ? known->progress->attempts_made : 0)) return;
  using enum AttemptState;
  const bool pods_linger = record.worker.empty() && !IsDispatched(job) && HasLivePods(job);
  const bool over = !record.admission || (OutcomeOfJob(job) != Outcome::kNone && !pods_linger);
  // It may still run there, so it gets the time that any worker out of reach has.
  if (!over && !record.worker.empty() &&
      keeping_.engine.core().FindWorker(record.worker) == nullptr) {
    keeping_.engine.Put(ManifestOf({record.worker, WorkerSource::kFile, /*retiring=*/true}), "",
                        Now());
  }
  const Json& status = reading.workload["status"];
  const Json& since = IsTrue(status, "Admitted")
                          ? FindCondition(status, "Admitted")["lastTransitionTime"]
                          : job["status"]["startTime"];
  keeping_.engine.Stage(AttemptFound{id,
                                     {.number = record.attempt,
                                      .worker = record.worker,
                                      .state = over                    ? kGone
                                               : record.stopping       ? kStopping
                                               : record.worker.empty() ? kRunning
                                                                       : kDispatched,
                                      .admission = record.admission,
                                      .started_at = ParseTime(since.string()).value_or(Now())},
                                     status["accumulatedPastExecutionTimeSeconds"].integer() * 1s});
}

void JobKeeper::ImportStatus(ObjectId id, const Json& job) {
  const Outcome outcome = OutcomeOfJob(job);
  if (outcome == Outcome::kNone && IsDispatched(job)) return;
  Json status = job["status"];
  status.Erase("uncountedTerminatedPods");
  const bool is_job = JobKindOf(job).is_job();
  const auto succeeded = static_cast<int32_t>(is_job ? status["succeeded"].integer() : 0);
  keeping_.engine.Stage(StatusSeen{id, outcome, succeeded, status.Dump(), TallyPods(job)});
  // Before Kubernetes 1.31 a Job could fail while its pods still ran, so those are looked at.
  const Workload* const known = keeping_.engine.core().FindJob(id);
  if (is_job && outcome == Outcome::kSucceeded && !HasLivePods(job) && !IsDispatched(job) &&
      known != nullptr && known->charged() != nullptr) {
    keeping_.engine.Stage(AttemptVacated{id, known->charged()->number});
  }
}

}  // namespace berth::hub
