#pragma once

#include "hub/management/keeping.h"
#include "hub/management/pod_keeper.h"
#include "hub/management/workload_reading.h"
#include "hub/management/workload_status.h"

namespace berth::hub {

// Writes `standing` to the Workload's status, with the Events that go with it.
std::optional<Step> PlanWorkloadStatus(
    const Keeping& keeping, const Json& workload, const Standing& standing,
    const std::function<void()>& then = [] {});

// Gives it the condition Finished, which it must not have yet.
Step FinishWorkload(const Keeping& keeping, const Json& workload, std::string_view reason,
                    const std::string& message);

Step Deletion(const Json& object);

// The parts of a Standing that the core has.
Standing StandingOf(const Workload& job, const Core& core);

// Keeps the Workloads that no queued job claims. A bare one is admitted, and never dispatched: its
// status.admission is its record, and only its owner takes that away.
class BareKeeper {
 public:
  BareKeeper(const Keeping& keeping, const PodKeeper& pods) : keeping_(keeping), pods_(pods) {}

  // `first` is for the import that follows a start.
  void Import(const Name& name, bool first);
  // A job has claimed it, or it is gone. Gives the quota that it held, if it did.
  AdmissionPtr Surrender(const Name& name);
  std::optional<Step> Plan(Lane lane, const Name& name);

 private:
  void ImportStatus(ObjectId id, const Json& workload);
  std::optional<Step> PlanLeftover(const Json& workload) const;

  const Keeping& keeping_;
  const PodKeeper& pods_;
};

}  // namespace berth::hub
