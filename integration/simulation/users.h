#pragma once

#include "integration/simulation/world.h"

namespace berth::sim {

// Those who submit jobs and those who run the fleet. They act at random until told to wind down.
class Users {
 public:
  explicit Users(World& world);

  // Undoes whatever they did that keeps a job from ending. It may be called again.
  void WindDown();
  // Empty once all jobs have ended.
  std::string WhatHasNotEnded();
  // Deletes the jobs that are left, or some of them. It may be called again.
  void CleanUp();

 private:
  struct Job {
    JobPlan plan;
    std::string uid;
    bool is_deleted = false;  // That was asked for, whether or not it was done.
    bool is_left = false;     // For the hub to collect by itself.

    hub::ObjectKey key() const;
  };

  void ActLater();
  void Act();
  JobPlan PlanJob();
  void Submit();
  void Delete(Job& job);
  void SetActive(Job& job, bool is_active);
  void DeleteWorkload(const Job& job);
  void Configure();
  bool MustBeInLedger(const Job& job) const;
  bool LacksPods(const Job& job) const;
  bool WaitsInVain(const Job& job) const;
  void OnServing(HubNode& hub);
  void Apply(const std::vector<Json>& objects, const std::function<void(hub::Engine&)>& then);
  ObjectPtr WorkloadOf(const Job& job) const;
  std::vector<ObjectPtr> ObjectsOf(const Job& job) const;

  World& world_;
  std::vector<QueuePlan> queues_;
  std::map<std::string, Json> worker_specs_;
  std::deque<Job> jobs_;
  bool winds_down_ = false;
};

}  // namespace berth::sim
