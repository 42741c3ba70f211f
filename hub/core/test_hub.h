#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/testing/results.h"
#include "hub/core/core.h"

// Builders with defaults, and a core with what surrounds it played by hand.
namespace berth::hub {

inline Resources Amounts(std::initializer_list<std::pair<const char*, const char*>> pairs) {
  Resources amounts;
  for (const auto& [name, amount] : pairs) amounts[name] = Must(Quantity::Parse(amount));
  return amounts;
}

inline PodSet Pods(int32_t count, const char* cpu_each) {
  return {.name = "main", .count = count, .requests = Amounts({{"cpu", cpu_each}})};
}

inline ClusterQueue CpuQueue(const char* cpu, QueueingStrategy strategy = {}) {
  return {"team", {{{"cpu"}, {{"standard", Amounts({{"cpu", cpu}})}}}}, strategy, Selector()};
}

// It starts with the flavor `standard`, the ClusterQueue `team` and the LocalQueue `ml/main`.
// A job's UID is its name.
class TestHub {
 public:
  static inline const CoreSettings kSettings{20s, 1h, 24h};

  explicit TestHub(const char* cpu = "4", const std::vector<std::string>& workers = {"east"},
                   const CoreSettings& settings = kSettings)
      : core(settings) {
    Set(ResourceFlavor{"standard"});
    Set(CpuQueue(cpu));
    Set(LocalQueue{"ml", "main", "team"});
    for (const std::string& worker : workers) {
      Set(Worker{worker});
      Sync(worker);
    }
  }

  void Step(std::vector<Event> events) {
    Effects effects = core.Step(now, std::move(events));
    for (const Record& record : effects.records) {
      ++records_made;
      if (const auto* saved = std::get_if<ProgressSaved>(&record))
        progress_[saved->job] = saved->progress;
    }
    dispatches.insert(dispatches.end(), effects.dispatches.begin(), effects.dispatches.end());
    for (const ObjectKey& key : effects.removed) removed.push_back(key.name);
    warnings.insert(warnings.end(), effects.warnings.begin(), effects.warnings.end());
    wake_at = effects.wake_at;
  }

  void Pass(Duration time) {
    now += time;
    Step({});
  }

  void Set(ConfigObject object) { Step({ConfigSet{std::move(object)}}); }
  void Delete(Kind kind, const std::string& name) { Step({ConfigDeleted{{kind, "", name}}}); }

  WorkloadSpec Spec(const std::string& name, const PodSet& pods = Pods(1, "1")) {
    return {.id = ids_.try_emplace(name, ids_.size() + 1).first->second,
            .uid = name,
            .object = {"batch/v1", "Job", "ml", name},
            .queue = "main",
            .shape = std::make_shared<const Shape>(1, pods),
            .created_at = created_.try_emplace(name, now).first->second};
  }

  void Submit(WorkloadSpec spec) { Step({JobSubmitted{std::move(spec)}}); }
  void Submit(const std::string& name, const char* cpu = "1") { Submit(Spec(name, Pods(1, cpu))); }
  void DeleteJob(const std::string& name) { Step({JobDeleted{ids_.at(name)}}); }

  static Observation About(const std::string& name, int32_t attempt, Presence presence) {
    return {
        {.id = {name, attempt}, .object = {"batch/v1", "Job", "ml", name}, .presence = presence}};
  }

  static Observation Ended(const std::string& name, int32_t attempt,
                           Outcome outcome = Outcome::kSucceeded) {
    Observation ended = About(name, attempt, Presence::kPresent);
    ended.report.outcome = outcome;
    ended.report.pods_ended = true;
    return ended;
  }

  void Tell(const std::string& worker, Observation observation) {
    Step({WorkerReported{worker, {std::move(observation)}}});
  }
  void Tell(const std::string& worker, const std::string& name, int32_t attempt,
            Presence presence) {
    Tell(worker, About(name, attempt, presence));
  }
  void Sync(const std::string& worker, std::vector<Observation> inventory = {}) {
    Step({WorkerSynced{worker, ++epoch_, "test", std::move(inventory)}});
  }
  void Disconnect(const std::string& worker) { Step({WorkerOutOfReach{worker}}); }

  // The orders since the last call, as "Run train/1 east".
  std::vector<std::string> Orders() {
    std::vector<std::string> orders;
    for (const Dispatch& sent : std::exchange(dispatches, {})) {
      orders.push_back(std::string(kActionNames[sent.order.action]) + " " + sent.order.id.job_uid +
                       "/" + std::to_string(sent.order.id.number) + " " + sent.worker);
    }
    return orders;
  }

  QueueStatus Queue() const { return core.StatusOfQueue({Kind::kClusterQueue, "", "team"}); }
  std::string CpuUsed() const {
    return AmountOf(Queue().usage, FlavorResource{"standard", "cpu"}).Decimal();
  }
  std::string Why(const std::string& name) const { return core.WhyWaiting(ids_.at(name)).message; }
  ObjectId IdOf(const std::string& name) const { return ids_.at(name); }
  const Progress& ProgressOf(const std::string& name) { return progress_[ids_.at(name)]; }

  Instant now{1000s};
  Core core;
  std::vector<Dispatch> dispatches;
  std::vector<std::string> removed;
  std::vector<std::string> warnings;
  std::optional<Instant> wake_at;
  int records_made = 0;

 private:
  std::map<std::string, ObjectId> ids_;
  std::map<std::string, Instant> created_;
  std::map<ObjectId, Progress> progress_;
  uint64_t epoch_ = 0;
};

}  // namespace berth::hub
