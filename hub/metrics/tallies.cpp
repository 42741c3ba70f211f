#include "hub/metrics/tallies.h"

namespace berth::hub {
namespace {

using enum Milestone::What;

double SecondsOf(const Milestone& milestone) {
  return std::chrono::duration<double>(milestone.took).count();
}

void CountStep(const Milestone& milestone, StepTally& tally) {
  if (milestone.what == kEvicted) {
    // Kueue gives a preemption no underlying cause.
    const EvictionReason& why = milestone.reason;
    StepTally::Evictions& evictions =
        tally.evictions[{why.reason, why.reason == "Preempted" ? "" : why.cause}];
    ++evictions.all;
    if (milestone.is_first) ++evictions.first;
    return;
  }
  if (milestone.what == kFinished) ++tally.finished;
  if (milestone.admission)
    tally.times[milestone.what].Observe(Histogram::kSlow, SecondsOf(milestone));
}

}  // namespace

void Histogram::Observe(const Bounds& bounds, double seconds) {
  const size_t bucket = std::ranges::lower_bound(bounds, seconds) - bounds.begin();
  if (bucket < buckets.size()) ++buckets.at(bucket);
  ++count;
  sum += seconds;
}

void Tallies::Count(const Effects& effects, const Core& core) {
  for (const Milestone& milestone : effects.milestones) {
    if (const Workload* const job = core.FindJob(milestone.job)) Count(milestone, job->spec, core);
  }
  jobs_expired += effects.expiring.size();
  for (const ObjectKey& key : effects.removed) Forget(key);
}

void Tallies::Count(const Milestone& milestone, const WorkloadSpec& job, const Core& core) {
  const double seconds = SecondsOf(milestone);
  if (milestone.what == kRemoved)
    return workers[milestone.party].removal_time.Observe(Histogram::kQuick, seconds);
  if (milestone.what == kPreempted) {
    ++queues[milestone.party].preemptions[milestone.reason.cause];
    return;
  }
  const ClusterQueue* const named =
      milestone.admission ? nullptr : core.queues().ClusterQueueOf(job);
  if (!milestone.admission && named == nullptr) return;
  QueueTally& queue = queues[named != nullptr ? named->name : milestone.admission->cluster_queue];
  if (milestone.what == kStopped)
    return queue.stops[milestone.reason.reason].Observe(Histogram::kSlow, seconds);
  if (milestone.what == kCreated) {
    ++queue.dispatches[milestone.party];
    queue.dispatch_time.Observe(Histogram::kQuick, seconds);
    return workers[milestone.party].dispatch_time.Observe(Histogram::kQuick, seconds);
  }
  CountStep(milestone, queue.steps[job.priority_class]);
  if (by_local_queue && !job.in_volcano_queue && core.queues().ClusterQueueOf(job) != nullptr)
    CountStep(milestone, local_queues[{job.object.ns, job.queue}][job.priority_class]);
}

void Tallies::Forget(const ObjectKey& key) {
  if (key.kind == Kind::kClusterQueue) queues.erase(key.name);
  if (key.kind == Kind::kVolcanoQueue) queues.erase(StandInFor(key.name));
  if (key.kind == Kind::kLocalQueue) local_queues.erase({key.ns, key.name});
  if (key.kind != Kind::kWorker) return;
  workers.erase(key.name);
  for (auto& [name, queue] : queues) queue.dispatches.erase(key.name);
}

}  // namespace berth::hub
