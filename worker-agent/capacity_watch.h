#pragma once

#include <functional>

#include "common/kube/optional_watch.h"
#include "worker-agent/capacity_tracker.h"

namespace berth::agent {

// Shows the tracker the cluster's nodes, pods and devices. A credential that may not watch the
// first two leaves the tracker blind, and is no fault.
class CapacityWatch {
 public:
  // `node_selector` is in kubectl's notation. `on_change` must not destroy this.
  CapacityWatch(KubeClient& client, Discovery& discovery, const Owner& owner,
                CapacityTracker& tracker, std::function<void()> on_change);

  // It is not ok until all have been read, or refused.
  Status health() const;

 private:
  struct Watch {
    std::string_view what;
    Status health = Unavailable("the agent is reading its cluster");
    bool forbidden = false;
    std::unique_ptr<Watcher> watcher;
  };

  struct DeviceWatch {
    Status health = Unavailable("the agent is reading its cluster");
    std::optional<OptionalWatch> watch;
  };

  void WatchFailures(KubeClient& client, const Owner& owner);
  void WatchDevices(KubeClient& client, Discovery& discovery, DeviceTracker::Sort sort,
                    std::string_view plural);
  void OnHealth(Watch& watch, const Status& status);

  CapacityTracker& tracker_;
  std::function<void()> on_change_;
  Watch nodes_{"nodes"};
  Watch pods_{"pods"};
  std::map<DeviceTracker::Sort, DeviceWatch> devices_;
  std::optional<Watcher> failures_;
};

}  // namespace berth::agent
