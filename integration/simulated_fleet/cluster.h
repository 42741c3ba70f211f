#pragma once

#include <deque>
#include <map>

#include "worker-agent/capacity_tracker.h"
#include "worker-agent/reconciler.h"

namespace berth::fleet {

// Of all the clusters together.
struct Counts {
  int64_t linked = 0;
  int64_t created = 0;
  int64_t finished = 0;
  int64_t removed = 0;

  bool operator==(const Counts&) const = default;
};

// Stands in for a cluster, and for the agent's calls and watches on it. Each Job has one pod, which
// is bound at once, and succeeds after a set time. It reads no manifest.
class Cluster {
 public:
  struct Options {
    int nodes = 0;
    int cpus_a_node = 0;
    Duration run_time{};
  };

  Cluster(agent::Owner owner, const Options& options, agent::Reconciler& reconciler,
          agent::CapacityTracker& capacity, Counts& counts);

  // Carries out the reconciler's operations, and ends the Jobs whose time is up.
  void Advance(Instant now);
  Instant NextEnd() const { return ends_.empty() ? Instant::max() : ends_.front().first; }

 private:
  struct Job {
    agent::RemoteJob shown;
    size_t node = 0;
  };

  void Create(Order order, Instant now);
  void Finish(Job& job, Instant now);
  void Remove(const AttemptId& id);
  void EndPod(const Job& job);

  agent::Owner owner_;
  Duration run_time_;
  agent::Reconciler& reconciler_;
  agent::CapacityTracker& capacity_;
  Counts& counts_;
  Json pod_;  // Each pod is shown as this one, changed.
  std::vector<int> pods_by_node_;
  std::map<AttemptId, Job> jobs_;
  std::deque<std::pair<Instant, AttemptId>> ends_;
};

}  // namespace berth::fleet
