#pragma once

#include <functional>
#include <set>

#include "worker-agent/agent.h"
#include "worker-agent/hub_link.h"

namespace berth::agent {

// An agent in its own process: it has an identity of its own, and dials its hub.
class JoinedAgent {
 public:
  struct Options {
    Vault& vault;
    Identity identity;
    std::string key;
    std::set<std::string> namespaces;
    Selector nodes;
    // The hub has dismissed the agent, and the removals that it ordered are done or have had their
    // time.
    std::function<void(const Error&)> on_dismissed;
  };

  JoinedAgent(KubeClient& cluster, Options options);

  // It has a link to the hub, and can watch its cluster.
  Status readiness() const;

 private:
  Agent::Ports AgentPorts();
  HubLink::Handlers LinkHandlers();
  Status CheckCluster(const std::string& cluster_uid);

  Options options_;
  Status health_ = Unavailable("it has yet to read its cluster");
  Status bound_;  // Whether the cluster's UID has been saved.
  Lifetime lifetime_;
  Agent agent_;
  HubLink link_;
};

}  // namespace berth::agent
