// Core: where a job runs, and what its pods take there.

#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {
namespace {

// It doubles with each eviction for the same reason.
Duration BackoffAfter(const Evictions& evictions) {
  const int32_t earlier = evictions.counts.at(evictions.last) - 1;
  return std::min<Duration>(1s * (1 << std::min(earlier, 16)), 5min);
}

Instant RankedAt(const Workload& job) {
  const Evictions* const evictions = job.progress->evictions.get();
  return evictions != nullptr ? evictions->ranked_at.value_or(job.spec.created_at)
                              : job.spec.created_at;
}

}  // namespace

void Core::Apply(CapacityChanged& event) {
  if (FindWorker(event.worker) == nullptr) return;
  const CapacityReport& report = event.report;
  const auto changes_facts = [](const NodeReport& node) { return node.gone || node.facts; };
  // What is in use changes with every pod, and is worked out when it is asked for.
  if (RoomOf(event.worker).blind() != report.blind || report.kinds || report.afresh ||
      std::ranges::any_of(report.nodes, changes_facts)) {
    effects_.changed.insert({Kind::kWorker, "", event.worker});
    fleet_changed_ = true;
  }
  placer_.Apply(event.worker, report);
  for (const PodsReport& pods : report.attempts) {
    Job* const job = FindByUid(pods.id.job_uid);
    if (job != nullptr) Settle(*job);
  }
  for (const PodWarning& warning : report.warnings) {
    Job* const job = FindByUid(warning.id.job_uid);
    const Attempt* const attempt =
        job != nullptr ? FindAttemptOn(event.worker, *job, warning.id.number) : nullptr;
    if (attempt != nullptr && IsWanted(attempt->state))
      Warn(*job, warning.reason,
           std::format("worker {}: {}", Quote(event.worker), warning.message));
  }
}

WorkerPool::Eligible Core::EligibleFor(Venue venue, const ClusterQueue* queue) const {
  const std::string* const route = queue != nullptr ? queues_.checks().RouteOf(*queue) : nullptr;
  return [this, venue, queue, route](const std::string& name, const WorkerState& worker) {
    if (venue != Venue::kWorker || name == kHomeWorker) {
      return venue != Venue::kWorker && name == kHomeWorker;
    }
    if (queue == nullptr) return true;
    if (route == nullptr) {
      return worker.source != WorkerSource::kMultiKueueCluster && !queues_.checks().IsListed(name);
    }
    const auto listed = queues_.checks().WorkersOf(*route);
    return listed && std::ranges::count(**listed, name) > 0;
  };
}

WorkerPool::Eligible Core::EligibleFor(const Job& job) const {
  const ClusterQueue* const queue = queues_.ClusterQueueOf(job.spec);
  return [this, eligible = EligibleFor(job.spec.venue, queue), limits = LimitsOf(job, queue, {}),
          needs = KindNeedOf(job)](const std::string& name, const WorkerState& worker) {
    if (worker.reach == Reach::kReady && !RoomOf(name).Serves(needs)) return false;
    return eligible(name, worker) && std::ranges::all_of(limits, [&](const Wish::Limit& limit) {
             return limit.workers->Allows(name, worker.settings.labels);
           });
  };
}

bool Core::Dispatches(const ClusterQueue* queue) const {
  if (queue == nullptr) return workers_.HasAny(EligibleFor(Venue::kWorker, nullptr));
  const Checks& checks = queues_.checks();
  if (checks.RouteOf(*queue) != nullptr) return true;
  // A check that does not exist yet may turn out to be MultiKueue's.
  const auto is_missing = [&](const CheckRule& rule) { return checks.Find(rule.check) == nullptr; };
  return workers_.HasAny(EligibleFor(
      Venue::kWorker, std::ranges::any_of(queue->checks, is_missing) ? nullptr : queue));
}

bool Core::Dispatches(const WorkloadSpec& job) const {
  static const ClusterQueue plain;
  return Dispatches(job.in_volcano_queue ? &plain : queues_.ClusterQueueOf(job));
}

std::vector<Wish::Limit> Core::LimitsOf(const Job& job, const ClusterQueue* queue,
                                        const Admission& admission) const {
  std::vector<Wish::Limit> limits;
  const auto add = [&](const WorkerLimit& workers, std::string_view owner) {
    if (workers.is_set()) limits.push_back({&workers, owner});
  };
  for (const PodSet& pods : *job.spec.shape) add(pods.workers, "the job");
  if (queue != nullptr) add(queue->workers, "its ClusterQueue");
  for (const auto& [what, amount] : admission.usage) {
    if (const ResourceFlavor* const flavor = queues_.FindFlavor(what.flavor))
      add(flavor->workers, "its flavor");
  }
  return limits;
}

KindNeed Core::KindNeedOf(const Job& job) {
  const Shape& shape = *job.spec.shape;
  return job.spec.venue == Venue::kInPlace || shape.empty() ? KindNeed() : shape[0].needs;
}

// In the management cluster, as in Kueue, only a flavor with a Topology is held to its nodes. A
// bare Workload's pods could not be told from others.
bool Core::HeedsRoom(const Job& job, const Admission& admission) {
  return job.spec.venue == Venue::kWorker || (admission.has_topology() && !job.spec.is_bare());
}

Wish Core::WishOf(const Job& job, const ClusterQueue* queue, const Admission& admission) const {
  const Evictions* const evictions = job.progress->evictions.get();
  Wish wish{.job = job.spec.id,
            .priority = TermsOf(job, admission, now_).priority,
            .since = RankedAt(job),
            .gang = GangOf(*job.spec.shape, admission),
            .eligible = EligibleFor(job.spec.venue, queue),
            .limits = LimitsOf(job, queue, admission),
            .heeds_room = HeedsRoom(job, admission),
            .provisions = NeedsRequests(job, queue, admission),
            .provisioned_on = admission.provider,
            .needs = KindNeedOf(job)};
  if (evictions != nullptr) {
    wish.avoids = evictions->left;
    for (const auto& [worker, what] : evictions->lacking) wish.barred[worker] = "lacks " + what;
  }
  for (const auto& [worker, words] : job.progress->refusals) wish.barred[worker] = "refused it";
  if (!admission.provider.empty())
    wish.eligible = [provider = admission.provider](const std::string& name, const WorkerState&) {
      return name == provider;
    };
  const std::string* const route = queue != nullptr ? queues_.checks().RouteOf(*queue) : nullptr;
  if (route != nullptr && job.spec.venue == Venue::kWorker) {
    if (const auto listed = queues_.checks().WorkersOf(*route); listed) wish.listed = *listed;
  }
  return wish;
}

Core::Spot Core::FindSpot(const Job& job, const ClusterQueue* queue, const Admission& admission,
                          size_t returns_to) const {
  if (IsFrozen(job.spec.door)) return {Host::Room::kNoWorker};
  const bool in_place = job.spec.venue == Venue::kInPlace;
  if (in_place && !HeedsRoom(job, admission))
    return {LimitsOf(job, queue, admission).empty() ? Host::Room::kFound : Host::Room::kNone};
  Placer::Choice choice = placer_.Choose(WishOf(job, queue, admission), now_, returns_to);
  const Host::Room room = !choice.worker.empty()            ? Host::Room::kFound
                          : choice.retry_at                 ? Host::Room::kSoon
                          : choice.any_was_free || in_place ? Host::Room::kNone
                                                            : Host::Room::kNoWorker;
  return {room, std::move(choice)};
}

// The same, for a job that is to start if it can.
Core::Spot Core::SeekSpot(const Job& job, const ClusterQueue* queue, const Admission& admission,
                          size_t returns_to) {
  Spot spot = FindSpot(job, queue, admission, returns_to);
  if (!spot.choice.retry_at) return spot;
  placer_.RetryAt(*spot.choice.retry_at);
  placer_.HoldOthersBack(job.spec.id, now_);
  return spot;
}

// For a job that has quota, and no room.
void Core::KeepNodesIfDue(const Job& job, const ClusterQueue* queue, const Admission& admission) {
  if (!HeedsRoom(job, admission)) return;
  const Instant due = RankedAt(job) + settings_.placement.keep_nodes_after;
  // To a whole second, so that jobs which came together are looked at again together.
  if (now_ < due) return placer_.RetryAt(std::chrono::ceil<std::chrono::seconds>(due));
  placer_.KeepNearestNodes(WishOf(job, queue, admission), now_);
}

// With what placing has added to it.
AdmissionPtr Core::AsPlaced(const Job& job, const Placer::Choice& choice,
                            AdmissionPtr admission) const {
  // So that no heartbeat which is merely due sets a fence off.
  constexpr Duration kFenceAfterLeast = 4s;
  // An agent inside the hub is cut off from its cluster whenever the hub is.
  const bool fences = job.spec.venue == Venue::kWorker &&
                      LossPolicyOf(job, *admission) == LossPolicy::kFence &&
                      workers_.Find(choice.worker)->source == WorkerSource::kAgent;
  if (!fences && choice.not_nodes.empty() && choice.domains.empty()) return admission;
  Admission placed = *admission;
  if (fences) placed.fence_after = std::max(settings_.worker_lost_timeout, kFenceAfterLeast);
  for (size_t i = 0; i < placed.pod_sets.size(); ++i) {
    placed.pod_sets[i].not_nodes = choice.not_nodes;
    if (i < choice.domains.size()) placed.pod_sets[i].domains = choice.domains[i];
  }
  return std::make_shared<const Admission>(std::move(placed));
}

void Core::ShowPlacer(const Job& job, Attempt& attempt) {
  if (!HeedsRoom(job, *attempt.admission) || job.IsMultiKueues(attempt)) return;
  const std::string place(attempt.place());
  const AttemptId id{job.spec.uid, attempt.number};
  const bool wants_pods =
      HoldsQuota(attempt.state) && IsWanted(attempt.state) && !job.progress->finished();
  Gang gang = HoldsQuota(attempt.state) ? GangOf(*job.spec.shape, *attempt.admission) : Gang();
  for (size_t i = 0; i < std::min(gang.size(), attempt.pods_charged.size()); ++i)
    gang[i].count = attempt.pods_charged[i];
  placer_.SetAttempt(place, id, std::move(gang), /*stopping=*/!wants_pods);
  const std::string why = RoomOf(place).WhyUnschedulable(id);
  if (!wants_pods || why.empty()) {
    attempt.unschedulable_since.reset();
  } else if (!attempt.unschedulable_since) {
    attempt.unschedulable_since = now_;
    Save(job, attempt);
    Warn(job, "Unschedulable", why);
  }
}

std::optional<Instant> Core::SchedulingDeadlineOf(const Job& job) const {
  const Attempt* const attempt = job.wanted();
  if (attempt == nullptr || !attempt->unschedulable_since ||
      workers_.Find(std::string(attempt->place()))->reach != Reach::kReady)
    return std::nullopt;
  return *attempt->unschedulable_since + settings_.placement.unschedulable_timeout;
}

void Core::TimeOutUnschedulable(Job& job) {
  const std::string worker(job.wanted()->place());
  Evict(job, {kByWorker, "Unschedulable"},
        std::format("its pods were unschedulable on worker {} for {}: {}", Quote(worker),
                    FormatDuration(settings_.placement.unschedulable_timeout),
                    RoomOf(worker).WhyUnschedulable({job.spec.uid, job.wanted()->number})));
  MoveOn(job, worker);
}

void Core::Avoid(Job& job, const std::string& worker) {
  constexpr size_t kAvoidedMax = 8;
  EditEvictions(job, [&](Evictions& evictions) {
    std::erase(evictions.left, worker);
    if (evictions.left.size() >= kAvoidedMax) evictions.left.erase(evictions.left.begin());
    evictions.left.push_back(worker);
  });
}

// After its eviction has been noted.
void Core::MoveOn(Job& job, const std::string& from) {
  Avoid(job, from);
  EditEvictions(
      job, [&](Evictions& evictions) { evictions.requeue_at = now_ + BackoffAfter(evictions); });
}

// It tries the other workers at once, and this one again in a while: the object may be on its way.
void Core::KeepAwayForLack(Job& job, Attempt& attempt, const std::string& what) {
  const std::string why = std::format("worker {} lacks {}", Quote(attempt.worker), what);
  // Each try would cost new nodes, so these count against the check's limit.
  if (FailRequests(job, *attempt.admission, why)) return;
  NoteEviction(job, kForLack, why);
  Avoid(job, attempt.worker);
  EditEvictions(job, [&](Evictions& evictions) {
    evictions.lacking[attempt.worker] = what;
    evictions.lacking_until = now_ + 2 * BackoffAfter(evictions);
  });
  Warn(job, "Lacking", why);
  Stop(job, attempt, why);
}

// Those with an attempt or a ProvisioningRequest there.
void Core::SettleJobsOn(const std::string& worker) {
  std::set<ObjectId> ids;
  for (const auto& [id, number] : AttemptsOn(worker)) ids.insert(id);
  for (const auto& [id, requests] : requests_) {
    if (std::ranges::count(requests, worker, &Request::worker) > 0) ids.insert(id);
  }
  for (const ObjectId id : ids) Settle(jobs_.at(id));
}

}  // namespace berth::hub
