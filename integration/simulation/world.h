#pragma once

#include "integration/simulation/agent_node.h"
#include "integration/simulation/api_server.h"
#include "integration/simulation/controllers.h"

namespace berth::sim {

struct Cluster {
  Cluster(std::string cluster_name, std::set<std::string> absent_groups);

  std::string name;
  Store store;
  ApiServer api;
  Controllers controllers;
};

// In memory if the system allows, where a real sync takes no time.
class LedgerFolder {
 public:
  LedgerFolder();
  LedgerFolder(const LedgerFolder&) = delete;
  LedgerFolder& operator=(const LedgerFolder&) = delete;
  ~LedgerFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

// The clusters and machines of one seed.
struct World {
  // `folder` is for the ledgers.
  World(Shape its_shape, const Path& folder);

  // Null if none does. If two believe that they do, either.
  HubNode* Leader();
  void ShowReadiness();
  bool IsByKubeconfig(const std::string& worker) const;

  Shape shape;
  Network network;
  Observer observer;
  std::deque<Cluster> clusters;
  Cluster* home = nullptr;
  std::vector<Cluster*> workers;
  HubNode::Shared shared;
  std::deque<HubNode> hubs;
  std::deque<AgentNode> agents;
  bool has_lost_a_ledger = false;         // Or restored one.
  std::set<std::string> deleted_by_hand;  // The UIDs of jobs, of which some object was.
};

}  // namespace berth::sim
