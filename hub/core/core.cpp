#include "hub/core/core.h"

#include <algorithm>

namespace berth::hub {

Core::Core(const CoreSettings& settings)
    : settings_(settings),
      deciding_(!settings.has_cluster),
      queues_(settings.policy, settings.has_cluster),
      workers_(settings.worker_lost_timeout, settings.placement.packs),
      placer_(workers_, [this](ObjectId job) { return queues_.HasClaim(job); }) {
  if (!settings.has_cluster) return;
  workers_.Set({std::string(kHomeWorker)}, now_);
  berths_.try_emplace(std::string(kHomeWorker));
}

Effects Core::Step(Instant now, std::vector<Event> events) {
  BERTH_CHECK(now >= now_);
  now_ = now;
  queues_.PassTime(now);
  placer_.PassTime(now);
  for (Event& event : events) std::visit([this](auto& held) { Apply(held); }, event);
  const auto configures = [](const Event& event) {
    return std::holds_alternative<ConfigSet>(event);
  };
  if (!objected_to_.empty() && std::ranges::any_of(events, configures)) {
    for (const ObjectId id : std::set(objected_to_)) Settle(jobs_.at(id));
  }
  FollowFleet();
  for (const ObjectId id : queues_.TakeJobsToReview()) Settle(jobs_.at(id));
  if (deciding_) PassDeadlines();
  for (const std::string& worker : std::set(leaving_workers_)) {
    if (CountAttemptsOn(worker) == 0) RemoveWorker(worker);
  }
  FollowDoubts();
  do {
    FollowPredecessors();
    FollowFleet();
    AdmitWaiting();
  } while (!followers_to_check_.empty() || queues_.volcano_tree_is_stale());

  QueueSet::Changes changes = queues_.TakeChanges();
  for (ObjectKey& key : changes.changed) effects_.changed.insert(std::move(key));
  effects_.removed.insert(effects_.removed.end(), changes.removed.begin(), changes.removed.end());
  for (ConsumptionSaved& saved : changes.consumptions)
    effects_.records.emplace_back(std::move(saved));
  if (deciding_) {
    const std::optional<Instant> next_job =
        deadlines_.empty() ? std::nullopt : std::optional(deadlines_.begin()->first);
    effects_.wake_at = Earliest({workers_.NextDeadline(), queues_.NextDeadline(),
                                 placer_.NextDeadline(), next_job, doubts_.at_least_until});
  }
  return std::exchange(effects_, {});
}

void Core::Apply(ConfigSet& event) {
  fleet_changed_ = true;
  std::visit(
      [this]<typename Object>(Object& object) {
        if constexpr (std::is_same_v<Object, Worker>) {
          workers_.Set(object, now_);
          berths_.try_emplace(object.name);
          leaving_workers_.erase(object.name);
          if (object.settings.cordoned || object.retiring) SettleJobsOn(object.name);
        } else if constexpr (std::is_same_v<Object, ClaimTemplate>) {
          claim_templates_[{object.ns, object.name}] = object;
          FollowClaimTemplates(object.ns);
        } else if constexpr (!std::is_same_v<Object, Inert>) {
          queues_.Set(std::move(object));
        }
      },
      event.object);
}

void Core::Apply(ConfigDeleted& event) {
  fleet_changed_ = true;
  if (event.key.kind == Kind::kClaimTemplate) {
    claim_templates_.erase({event.key.ns, event.key.name});
    FollowClaimTemplates(event.key.ns);
  }
  if (event.key.kind != Kind::kWorker) return queues_.Delete(event.key);
  event.force ? RemoveWorker(event.key.name) : BeginRemoval(event.key.name);
}

void Core::Apply(JobSubmitted& event) {
  event.spec.shape = shapes_.Share(event.spec.shape);
  Job& job = jobs_[event.spec.id];
  by_uid_.erase(&job);
  const WorkloadSpec before = std::exchange(job.spec, std::move(event.spec));
  by_uid_.erase(&job);
  by_uid_.insert(&job);
  if (by_name_) by_name_->insert(&job);
  // What a worker refused was the job as it was before.
  if (IsWaiting(job.spec.id) && !job.progress->refusals.empty()) {
    job.progress.Edit().refusals.clear();
    Save(job);
  }
  if (before.shape) FollowEdit(job, before);
  Note(job);
  Settle(job);
}

void Core::FollowEdit(Job& job, const WorkloadSpec& before) {
  const WorkloadSpec& spec = job.spec;
  if (spec.active && (!before.active || job.progress->deactivated))
    job.notes.Edit().requeued_at = now_;
  // From here on its spec says that it is deactivated. A direct job has no Workload to say so on,
  // so any edit activates it.
  if (job.progress->deactivated && (!spec.active || spec.door == Door::kDirect)) {
    job.progress.Edit().deactivated = false;
    Save(job);
  }
  if (job.progress->finished()) return;
  if (!spec.active) {
    Evict(job, {"Deactivated"}, "it is deactivated");
    return ForgiveAll(job);
  }
  if (job.wanted() == nullptr && !job.progress->has_reservation()) return;
  const bool same_queue =
      spec.queue == before.queue && spec.in_volcano_queue == before.in_volcano_queue;
  if (!same_queue || !StillCovers(*before.shape, *spec.shape) || !spec.obstacle->empty()) {
    const std::string why = "it was changed before it started";
    for (Variant& variant : job.EditVariants()) Withdraw(job, variant, {"OutOfSync"}, why);
    CallOff(job, why);
  }
  if (!same_queue ||
      !std::ranges::equal(*spec.shape, *before.shape, {}, &PodSet::count, &PodSet::count)) {
    Evict(job, {"OutOfSync"}, "its queue or its number of pods was changed while it was admitted");
  }
}

void Core::Apply(JobDeleted& event) {
  Job& job = jobs_.at(event.job);
  if (event.at_once) job.progress.Edit().deleted_at = now_;
  BeginDeletion(job);
  Settle(job);
}

void Core::Apply(JobRestored& event) {
  const ObjectId id = event.workload.spec.id;
  event.workload.spec.shape = shapes_.Share(event.workload.spec.shape);
  Job& job = jobs_[id] = Job{std::move(event.workload)};
  by_uid_.erase(&job);  // A cluster job that left its queue and came back is here twice.
  by_uid_.insert(&job);
  if (by_name_) by_name_->insert(&job);
  for (Attempt& attempt : job.attempts) {
    if (!attempt.in_place()) berths_.at(attempt.worker).attempts.emplace(id, attempt.number);
    Account(job, attempt, AttemptState::kGone, attempt.state);
  }
  for (Variant& variant : job.EditVariants()) {
    if (!variant.reservation) continue;
    variant.hold =
        queues_.Hold(variant.reservation, TermsOf(job, *variant.reservation, variant.reserved_at));
  }
  Settle(job);
}

void Core::Reserve(size_t jobs) {
  jobs_.reserve(jobs);
  by_uid_.reserve(jobs);
  queues_.Reserve(jobs);
}

const Workload* Core::FindJob(ObjectId job) const {
  const auto found = jobs_.find(job);
  return found == jobs_.end() ? nullptr : &found->second;
}

Core::Job* Core::FindByUid(std::string_view uid) const {
  const auto found = by_uid_.find(uid);
  return found == by_uid_.end() ? nullptr : *found;
}

int64_t Core::CountUnfinishedDirectJobs() const {
  return std::ranges::count_if(jobs_, [](const auto& entry) {
    const Job& job = entry.second;
    return job.spec.door == Door::kDirect && !job.progress->finished() &&
           !job.progress->deleting_since;
  });
}

std::vector<const Workload*> Core::ClusterJobs() const {
  std::vector<const Workload*> found;
  for (const auto& [id, job] : jobs_) {
    if (job.spec.door == Door::kCluster) found.push_back(&job);
  }
  std::ranges::sort(found, {}, [](const Workload* job) { return job->spec.id; });
  return found;
}

bool Core::HasAttempt(const std::string& worker, const AttemptId& id) const {
  Job* const job = FindByUid(id.job_uid);
  return job != nullptr && FindAttemptOn(worker, *job, id.number) != nullptr;
}

bool Core::AwaitsCreation(const std::string& worker, const AttemptId& id) const {
  return HasAttempt(worker, id) &&
         FindAttempt(*FindByUid(id.job_uid), id.number)->state == AttemptState::kDispatched;
}

size_t Core::CountAttemptsOn(const std::string& worker) const {
  return berths_.contains(worker) ? berths_.at(worker).attempts.size() : 0;
}

std::map<AttemptState, int64_t> Core::CountAttemptsByState(const std::string& worker) const {
  std::map<AttemptState, int64_t> counts;
  for (const auto& [id, number] : berths_.at(worker).attempts)
    ++counts[std::ranges::find(jobs_.at(id).attempts, number, &Attempt::number)->state];
  return counts;
}

}  // namespace berth::hub
