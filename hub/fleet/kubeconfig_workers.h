#pragma once

#include <list>
#include <map>

#include "hub/fleet/inner_agent.h"

namespace berth::hub {

// A worker's kubeconfig, as it was last read.
struct Kubeconfig {
  std::string text;
  std::string problem;  // Why it could not be read.
  Path origin;
  KubeconfigTrust trust;
  std::optional<WorkerSettings>
      settings;  // If its source is the truth for them, and not the ledger.
};
using Kubeconfigs = std::map<std::string, Kubeconfig>;  // By worker.

Result<ClusterAccess> AccessOf(const Kubeconfig& kubeconfig);

// The Worker object that the hub keeps for one of them.
Manifest ManifestOf(const Worker& worker);

// The workers that the hub reaches by kubeconfig. It keeps a Worker and an agent for each, and
// replaces the agent when the kubeconfig changes. A worker whose kubeconfig is withdrawn takes no
// more jobs, and is removed once those that run there have ended, and its objects are seen gone.
class KubeconfigWorkers {
 public:
  KubeconfigWorkers(EventLoop& loop, Engine& engine, Fleet& fleet, std::string hub_id);

  // All the kubeconfigs that this source has now.
  void Follow(WorkerSource source, Kubeconfigs kubeconfigs);
  // No agent runs before this, as the core would not know the jobs that it reports. With
  // `may_have_run`, jobs may run on a worker that the ledger does not know, so it is waited for.
  void Start(bool may_have_run);
  // After the orders of the same commit have been delivered.
  void OnRemoved(const std::string& worker);

 private:
  struct Running {
    std::string text;
    Path origin;
    std::unique_ptr<InnerAgent> agent;  // Null while the kubeconfig is of no use.
    std::string problem;
  };

  void Sync();
  void Keep(const std::string& name, WorkerSource source, const Kubeconfig& kubeconfig);
  void Retire(const std::string& name, WorkerSource source);
  void PutWorker(const Worker& worker);
  void RunAgent(const std::string& name, WorkerSource source, const Kubeconfig& kubeconfig);
  Status CheckCluster(const std::string& name, const std::string& marks);

  EventLoop& loop_;
  Engine& engine_;
  Fleet& fleet_;
  std::string hub_id_;
  bool started_ = false;
  std::map<WorkerSource, Kubeconfigs> offered_;
  std::map<std::string, Running> running_;
  std::list<std::unique_ptr<InnerAgent>> leaving_;
  std::set<std::string> clashes_;  // Already in the log.
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace berth::hub
