#pragma once

#include <functional>
#include <memory>

#include "hub/fleet/fleet.h"
#include "worker-agent/agent.h"

namespace berth::hub {

// Of the one that creates direct jobs in the management cluster.
agent::Agent::Options HomeAgentOptions(const std::string& hub_id);

// The agent library inside the hub, with a queue of messages in place of a socket.
class InnerAgent {
 public:
  using CheckCluster = std::function<Status(const std::string& cluster_uid)>;

  InnerAgent(Fleet& fleet, std::unique_ptr<KubeClient> cluster,
             const agent::Agent::Options& options, CheckCluster check_cluster);
  InnerAgent(const InnerAgent&) = delete;
  InnerAgent& operator=(const InnerAgent&) = delete;

  void ReportCapacity() { agent_.ReportCapacity(); }

  // Ends the link for good. While the fleet lives on, one of these must come before destruction.
  void Detach(const Error& cause);
  // The same, once the orders on their way have arrived. Calls `done` when they are carried out.
  void Leave(std::function<void()> done);

 private:
  void Attach();

  Fleet& fleet_;
  std::string worker_;
  std::unique_ptr<KubeClient> cluster_;
  agent::Agent agent_;
  bool attached_ = false;
  Timer timer_;
  Lifetime lifetime_;
  Lifetime link_;  // Renewed with each link, so that nothing from an earlier one arrives.
};

}  // namespace berth::hub
