#pragma once

#include <array>
#include <map>

#include "hub/core/core.h"

// What has happened since the hub started, as counts. Plain data, which can be copied for a scrape.
namespace berth::hub {

struct Histogram {
  using Bounds = std::array<double, 16>;  // In seconds.

  // Kueue's, for how long jobs wait and run.
  static constexpr Bounds kSlow = {1,   2.5, 5,    10,   20,   40,    80,    160,
                                   320, 640, 1280, 2560, 5120, 10240, 20480, 40960};
  static constexpr Bounds kQuick = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                    0.5,   1,      2.5,   5,    10,    30,   60,  300};

  void Observe(const Bounds& bounds, double seconds);

  std::array<uint32_t, 16> buckets{};  // Not cumulative.
  uint64_t count = 0;
  double sum = 0;
};

// The jobs of one priority class in one queue.
struct StepTally {
  struct Evictions {
    uint64_t all = 0;
    uint64_t first = 0;
  };

  std::map<Milestone::What, Histogram> times;
  uint64_t finished = 0;
  std::map<EvictionReason, Evictions> evictions;
};
using StepsByClass = std::map<std::string, StepTally>;

struct QueueTally {
  StepsByClass steps;
  std::map<std::string, uint64_t> preemptions;  // That its jobs have made, by reason.
  std::map<std::string, Histogram> stops;       // By the eviction's reason.
  std::map<std::string, uint64_t> dispatches;   // By worker.
  Histogram dispatch_time;
};

struct WorkerTally {
  Histogram dispatch_time;
  Histogram removal_time;
};

struct Tallies {
  // The core must be as that step left it. Whatever the step has deleted is forgotten.
  void Count(const Effects& effects, const Core& core);

  bool by_local_queue = true;
  std::map<std::string, QueueTally> queues;
  std::map<std::pair<std::string, std::string>, StepsByClass> local_queues;
  std::map<std::string, WorkerTally> workers;
  uint64_t jobs_expired = 0;
  Histogram commit_time;
  uint64_t writes = 0;

 private:
  void Count(const Milestone& milestone, const WorkloadSpec& job, const Core& core);
  void Forget(const ObjectKey& key);
};

}  // namespace berth::hub
