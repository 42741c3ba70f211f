#pragma once

#include "hub/fleet/kubeconfig_workers.h"
#include "hub/management/config_keeper.h"
#include "hub/management/election.h"
#include "hub/management/flow_keeper.h"
#include "hub/management/job_keeper.h"
#include "hub/management/variant_keeper.h"

namespace berth::hub {

// The hub's second door. It follows the management cluster into the engine, and writes back what
// the core decides. It does neither unless all its watches are open, and a write is always planned
// on objects that the core has already seen.
class Management {
 public:
  // `on_first_read` runs once the core has all that the cluster holds. `election` may be null. If
  // it has not been won, this stands by for good: it follows only the queues and workers, which the
  // webhooks need, and writes nothing.
  Management(KubeClient& client, const ClusterSettings& settings, const HubIdentity& hub,
             Engine& engine, KubeconfigWorkers& kubeconfig_workers, const Election* election,
             std::function<void()> on_first_read);

  void OnCommitted(const Engine::Committed& committed);
  // Brings the engine up to date with the view now, if the cluster is in reach.
  void Absorb();

  void PumpSoon();

  bool stands_by() const { return stands_by_; }
  bool has_read() const { return has_read_; }
  const Keeping& keeping() const { return keeping_; }
  KubeClient& client() { return client_; }
  std::string WorkloadOf(const ObjectKey& job) const { return jobs_.WorkloadOf(job); }
  Json EnrollmentOf(const std::string& worker) const { return config_.EnrollmentOf(worker); }

 private:
  bool FollowHealth();
  void MarkAllThatTheLedgerHas();
  void FollowVolcano();
  void ImportConfig();
  void ImportJobs();
  void MarkJobsIn(const std::optional<std::string>& ns);
  void Revisit(const Workload& job);
  void RevisitStatus(const ObjectKey& key);
  std::optional<Step> Plan(const Task& task);
  void TickSoon();
  void Tick();
  void RefreshReasons();

  KubeClient& client_;
  Engine& engine_;
  KubeconfigWorkers& kubeconfig_workers_;
  const Election* election_;
  bool stands_by_;
  std::function<void()> on_first_read_;
  ClusterView view_;
  Agenda agenda_;
  EventRecorder events_;
  Keeping keeping_;
  ConfigKeeper config_;
  PodKeeper pods_;
  BareKeeper bare_;
  MultiKueueJobs multikueue_jobs_;
  JobKeeper jobs_;
  VariantKeeper variants_;
  FlowKeeper flows_;

  bool has_read_ = false;
  bool in_reach_ = false;
  bool pump_posted_ = false;
  std::string why_volcano_is_live_;
  std::string last_complaint_;

  // Waiting jobs, each with a digest of the reason that its Workload was last planned with.
  std::map<ObjectId, size_t> reasons_;
  ObjectId refreshed_up_to_ = 0;
  size_t refreshes_due_ = 0;
  Timer tick_timer_;
  Lifetime lifetime_;
};

}  // namespace berth::hub
