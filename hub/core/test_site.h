#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/base/text.h"
#include "hub/core/test_hub.h"

// A core with a management cluster, whose jobs run in place. It plays the cluster's part.
namespace berth::hub {

// One group of CPU, with each flavor's nominal quota.
inline ClusterQueue AQueue(const std::string& name,
                           const std::vector<std::pair<const char*, const char*>>& quotas,
                           const std::string& cohort = "") {
  ClusterQueue queue{
      .name = name, .groups = {{{"cpu"}}}, .namespace_selector = Selector(), .cohort = cohort};
  for (const auto& [flavor, cpu] : quotas)
    queue.groups[0].flavors.push_back({flavor, Amounts({{"cpu", cpu}})});
  return queue;
}

inline ClusterQueue AQueue(const std::string& name, const char* cpu,
                           const std::string& cohort = "") {
  return AQueue(name, {{"standard", cpu}}, cohort);
}

class TestSite {
 public:
  explicit TestSite(AdmissionPolicy policy = {})
      : core({.has_cluster = true, .policy = std::move(policy)}) {
    Step({ClusterReach{true}});
  }

  // Goes on until the core has nothing more to say. False if it never would.
  bool Step(std::vector<Event> events) {
    for (int steps = 0; steps < 1000; ++steps) {
      const Effects effects = core.Step(now, std::exchange(events, {}));
      wake_at = effects.wake_at;
      for (const Record& record : effects.records) {
        if (const auto* const one = std::get_if<ProgressSaved>(&record))
          saved[one->job] = one->progress;
      }
      for (const ObjectId id : effects.cluster_jobs) Answer(id, events);
      if (events.empty()) return true;
    }
    return false;
  }

  void Pass(Duration time) {
    now += time;
    Step({});
  }

  void Set(ConfigObject object) { Step({ConfigSet{std::move(object)}}); }

  // With its flavors, and a LocalQueue of its name.
  void Open(const ClusterQueue& queue) {
    for (const ResourceGroup& group : queue.groups) {
      for (const FlavorQuota& quota : group.flavors) {
        if (core.queues().FindFlavor(quota.flavor) == nullptr) Set(ResourceFlavor{quota.flavor});
      }
    }
    Set(queue);
    Set(LocalQueue{"ml", queue.name, queue.name});
  }

  // Each new one is a millisecond younger than the last.
  WorkloadSpec Spec(const std::string& name, const std::string& queue, const PodSet& pods,
                    int32_t priority = 0) {
    now += 1ms;
    return {.id = ids_.try_emplace(name, ids_.size() + 1).first->second,
            .uid = name,
            .door = Door::kCluster,
            .venue = Venue::kInPlace,
            .object = {"batch/v1", "Job", "ml", name},
            .queue = queue,
            .priority = priority,
            .shape = std::make_shared<const Shape>(1, pods),
            .created_at = now};
  }

  bool Submit(WorkloadSpec spec) { return Step({JobSubmitted{std::move(spec)}}); }
  void Submit(const std::string& name, const std::string& queue, const char* cpu,
              int32_t priority = 0) {
    Submit(Spec(name, queue, Pods(1, cpu), priority));
  }
  bool SetActive(const std::string& name, bool active) {
    WorkloadSpec spec = Job(name).spec;
    spec.active = active;
    return Submit(spec);
  }
  bool Finish(const std::string& name) {
    return Step({StatusSeen{IdOf(name), Outcome::kSucceeded}});
  }
  // For a victim that does not stop by itself.
  bool Vacate(const std::string& name) {
    return Step({AttemptVacated{IdOf(name), Job(name).charged()->number}});
  }
  void Report(const std::string& name, PodTally pods) {
    Step({StatusSeen{.job = IdOf(name), .pods = std::move(pods)}});
  }
  bool Say(const std::string& name, const CheckState& check, const std::string& flavor = "") {
    return Step(
        {CheckAnswered{IdOf(name), flavor, Job(name).progress->FindVariant(flavor)->round, check}});
  }

  ObjectId IdOf(const std::string& name) const { return ids_.at(name); }
  const std::map<std::string, ObjectId>& ids() const { return ids_; }
  const Workload& Job(const std::string& name) const { return *core.FindJob(IdOf(name)); }
  Wait Why(const std::string& name) const { return core.WhyWaiting(IdOf(name)); }
  QueueStatus Queue(const std::string& name) const {
    return core.StatusOfQueue({Kind::kClusterQueue, "", name});
  }
  std::string Cpu(const std::string& queue, const std::string& flavor = "standard") const {
    return AmountOf(Queue(queue).usage, FlavorResource{flavor, "cpu"}).Decimal();
  }
  std::string FlavorOf(const std::string& name) const {
    const Attempt* const attempt = Job(name).wanted();
    return attempt != nullptr ? attempt->admission->usage.begin()->first.flavor : "";
  }

  // By name, with spaces between.
  std::string Running() const {
    std::vector<std::string> names;
    for (const auto& [name, id] : ids_) {
      const Workload* const job = core.FindJob(id);
      if (job != nullptr && job->wanted() != nullptr && !job->progress->finished())
        names.push_back(name);
    }
    return Join(names, " ");
  }
  // Those that have been told to stop since the last call.
  std::string TakeEvicted() { return Join(std::exchange(evicted_, {}), " "); }

  Instant now{1000s};
  Core core;
  bool victims_stop_at_once = true;
  std::optional<Instant> wake_at;
  std::map<ObjectId, Progress> saved;  // What a ledger would have.

 private:
  void Answer(ObjectId id, std::vector<Event>& events) {
    const Workload* const job = core.FindJob(id);
    const Attempt* const attempt = job != nullptr ? job->charged() : nullptr;
    if (attempt == nullptr) return;
    const bool stopping = attempt->state == AttemptState::kStopping;
    if (stopping) evicted_.insert(job->spec.uid);
    if (job->progress->finished() || (stopping && victims_stop_at_once)) {
      events.emplace_back(AttemptVacated{id, attempt->number});
    } else if (attempt->state == AttemptState::kReserved) {
      events.emplace_back(AttemptRecorded{id, attempt->number});
    }
  }

  std::map<std::string, ObjectId> ids_;
  std::set<std::string> evicted_;
};

}  // namespace berth::hub
