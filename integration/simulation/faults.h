#pragma once

#include "integration/simulation/world.h"

namespace berth::sim {

// Makes things go wrong, at random, until it is told to heal them. Each seed has some of its kinds
// of fault and not others, as a mixture of them all would seldom let one of them go far.
class Faults {
 public:
  explicit Faults(World& world);

  // Once after each step, so that a process can die at any of them.
  void AfterStep();
  // A worker that is cut off stays so for its time, or a long outage would seldom be seen out.
  void Heal();

 private:
  struct Kind {
    const char* name;
    void (Faults::*inject)(Duration time);
  };

  void InjectLater();
  std::string AnyMachine();
  void Restart(HubNode& hub, Duration time);
  void CutOff(const std::string& worker, Duration time);

  void CrashHub(Duration time);
  void CrashAgent(Duration time);
  void PauseHub(Duration time);
  void PauseAgent(Duration time);
  void LoseLedger(Duration time);
  void RestoreLedger(Duration time);
  void SlowDisk(Duration time);
  void PartHubFromWorker(Duration time);
  void PartAgentFromCluster(Duration time);
  void PartHubFromHome(Duration time);
  void RoughenNetwork(Duration time);
  void StopApiServer(Duration time);
  void ExpireWatches(Duration time);
  void StallWatch(Duration time);
  void StallControllers(Duration time);
  void SkewClock(Duration time);
  void DeleteByHand(Duration time);
  void PlantForeignJob(Duration time);

  World& world_;
  std::vector<Kind> kinds_;
  std::map<std::string, Instant> cut_off_until_;
  bool is_healed_ = false;
  int steps_to_crash_ = 0;
  std::function<void()> crash_;
};

}  // namespace berth::sim
