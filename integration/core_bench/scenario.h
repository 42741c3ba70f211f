#pragma once

#include <chrono>
#include <format>
#include <random>

#include "common/base/text.h"
#include "hub/model/objects.h"
#include "hub/model/policy.h"
#include "hub/model/shape.h"

// A full fleet. The oldest jobs end, and each that does is replaced at the back of its queue.
namespace berth::hub::bench {

inline constexpr int kQueues = 1000;
inline constexpr int kCpusOfAQueue = 20;
inline constexpr int kRunningInAQueue = 9;  // About.

struct Scenario {
  int waiting = 100'000;
  int queues_in_cohort = 10;
  int ends_in_step = 1000;  // What 10 ms bring, at 100,000 a second.
  bool preempts = false;
  bool fair_sharing = false;
  bool all_different = false;
  int64_t admissions = 200'000;  // The run ends after so many.

  AdmissionPolicy Policy() const {
    return {.fair_sharing = fair_sharing ? std::optional(FairSharing()) : std::nullopt,
            .pods_ready = WaitForPodsReady()};
  }

  // Its LocalQueue has the same name, in the namespace `ml`.
  ClusterQueue Queue(int number) const {
    ClusterQueue queue{
        .name = NameOfQueue(number),
        .groups = {{{"cpu", "memory"}, {{"standard", Amounts(kCpusOfAQueue, 1'000'000)}}}},
        .namespace_selector = Selector()};
    if (queues_in_cohort > 1) queue.cohort = std::format("cohort-{}", number / queues_in_cohort);
    if (preempts) queue.preemption = {Preemptible::kLowerPriority, Preemptible::kAny};
    return queue;
  }

  static std::string NameOfQueue(int number) { return std::format("queue-{}", number); }
  static Resources Amounts(int64_t cpus, int64_t megabytes) {
    return {{"cpu", Quantity::Units(cpus)}, {"memory", Quantity::Units(megabytes * 1'000'000)}};
  }
};

// Jobs of 1, 2 or 4 CPUs, and of three priorities.
class JobSource {
 public:
  struct Job {
    ObjectId id = 0;
    int32_t priority = 0;
    ShapePtr shape;
  };

  Job Next(const Scenario& scenario) {
    const ObjectId id = ++last_id_;
    const int64_t cpus = int64_t{1} << random_() % 3;
    const int64_t megabytes = scenario.all_different ? 1 + id % 9973 : 1000 * cpus;
    return {
        id, static_cast<int32_t>(random_() % 3),
        std::make_shared<const Shape>(1, PodSet{"main", 1, Scenario::Amounts(cpus, megabytes)})};
  }

 private:
  std::mt19937 random_;  // NOLINT(bugprone-random-generator-seed): every run is to be the same.
  ObjectId last_id_ = 0;
};

struct Figures {
  std::chrono::steady_clock::duration spent{};  // In the code that is measured.
  int64_t admissions = 0;
  int64_t evictions = 0;
  int64_t waiting = 0;  // At the end.
};

// For each admission, QueueSet also lines a new job up, and takes an ended one's quota back.
Figures RunAdmission(const Scenario& scenario);
// Core follows each job from its submission, through its worker's reports, to its end.
Figures RunWholeCore(const Scenario& scenario);

}  // namespace berth::hub::bench
