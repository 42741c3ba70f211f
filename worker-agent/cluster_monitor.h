#pragma once

#include <functional>
#include <memory>

#include "worker-agent/capacity_watch.h"
#include "worker-agent/group_tracker.h"
#include "worker-agent/reconciler.h"

namespace berth::agent {

// Shows the reconciler the cluster's jobs of every kind, their pods' troubles and its
// ProvisioningRequests, and says whether the cluster is healthy: it answers, it is the same cluster
// as before, and every watch that could show one of the hub's jobs is open.
class ClusterMonitor {
 public:
  static constexpr std::string_view kUnknownCluster = "unknown";

  struct Handlers {
    // Is this the cluster that the agent serves? It is known by the UID of kube-system.
    std::function<Status(const std::string& cluster_uid)> check_cluster;
    std::function<void()> on_health_change;
    std::function<void()> on_observation;
  };

  // With `makes_do`, a credential that may not read namespaces or Events is enough, as MultiKueue's
  // is. The cluster is then known as kUnknownCluster, and pods that are refused go unnoticed.
  ClusterMonitor(KubeClient& client, Owner owner, bool makes_do, Reconciler& reconciler,
                 CapacityTracker& capacity, Handlers handlers);

  // From now on it shows the tracker the nodes and pods.
  void WatchCapacity();
  // Before the reconciler is asked anything: groups are worked out once for a run of events.
  void ShowGroups();

  // The kind of job is watched, so the cluster has its CRD.
  bool Serves(std::string_view kind) const;
  // And its watch has not failed.
  bool Watches(std::string_view kind) const;
  // An object of the kind has been made, so its watch need not wait to be told that there is one.
  void LookFor(std::string_view kind);

  // The hub has jobs of these kinds here. To seem healthy before they are listed would tell it that
  // they are gone.
  void Expect(std::set<std::string> kinds);

  const Status& health() const { return health_; }

 private:
  struct Watch {
    std::unique_ptr<Watcher> watcher;
    Status health = Unavailable("the agent is reading its cluster");
  };

  struct Optional {
    std::string api_version;
    std::optional<OptionalWatch> watch;
    std::optional<Status> health;  // None until the cluster has answered.
    bool was_forbidden = false;
  };

  void Probe();
  void OnProbe(const Result<Json>& kube_system);
  void WatchJobs();
  void WatchPodTroubles();
  void WatchOptional(const std::string& api_version, const std::string& kind);
  void Show(const std::string& kind, const Json& object, bool deleted);
  Watcher::Handlers ShowingReconciler(const std::string& kind);
  void OnOptionalHealth(const std::string& kind, const Status& status);
  Status HealthOfKinds() const;
  void TellKinds();
  void Publish();
  bool MakesDoWith(const Error& error) const { return makes_do_ && error.code == Code::kForbidden; }

  KubeClient& client_;
  Owner owner_;
  bool makes_do_;
  Reconciler& reconciler_;
  CapacityTracker& capacity_;
  bool watches_capacity_ = false;
  Handlers handlers_;
  Status probe_health_;
  Watch jobs_;
  Watch troubles_;
  Discovery discovery_{client_};
  std::map<std::string, Optional, std::less<>> optional_;  // By kind.
  std::set<std::string> expected_;                         // Until all have been listed.
  GroupTracker groups_{owner_};
  std::optional<CapacityWatch> capacity_watch_;
  Status health_ = jobs_.health;
  Timer probe_timer_;
  Lifetime lifetime_;
};

}  // namespace berth::agent
