#pragma once

#include <set>

#include "common/jobs/job_kind.h"
#include "integration/simulation/store.h"

namespace berth::sim {

// Labels of a pod, which say whose it is and what it does.
inline constexpr const char* kSimJobLabel = "sim/job";
inline constexpr const char* kSecondsLabel = "sim/seconds";
inline constexpr const char* kFailsLabel = "sim/fails";
inline constexpr Duration kGracePeriod = 8s;

// All that acts in a cluster beside Berth and people: the controllers of Jobs and of the other
// kinds, the garbage collector, an autoscaler, the scheduler and the kubelets. They lag a little.
class Controllers {
 public:
  // With `fails_early`, a Job shows that it has failed while its pods still run, as before 1.31.
  Controllers(Store& store, bool fails_early);

  void StallFor(Duration time) { stalled_until_ = Sim().now() + time; }

 private:
  struct Tally {
    std::set<int64_t> succeeded;  // Indexes.
    int64_t failed = 0;
    std::string shown;  // For a kind other than Job: the state that its status has.
  };

  using Pods = std::vector<ObjectPtr>;

  void Wake();
  void Pass();
  void CollectGarbage();
  void RunJob(const Json& job, const Pods& live);
  void RunOtherKind(const JobKind& kind, const Json& job, const Pods& live);
  void MakePod(const Json& owner, const Json& pod_template, int64_t index);
  void StopAll(const Pods& pods);
  void Expire(const Json& job);
  void Provision(const Json& request);
  void RunPod(const Json& pod);
  void EndPodAfter(Duration time, const Json& pod, bool succeeds);

  Store& store_;
  bool fails_early_;
  bool is_awake_ = false;
  Instant stalled_until_;
  std::map<std::string, Tally> tallies_;  // By their jobs' UIDs.
  std::set<std::string> stopping_;        // The UIDs of pods.
};

}  // namespace berth::sim
