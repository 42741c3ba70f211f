#pragma once

#include <deque>

#include "integration/simulation/hub_node.h"

namespace berth::sim {

// A machine that runs the real agent for one worker. It dials any hub, so it meets deposed ones
// too.
class AgentNode {
 public:
  AgentNode(std::string worker, std::string hub_id, std::deque<HubNode>& hubs);
  AgentNode(const AgentNode&) = delete;
  AgentNode& operator=(const AgentNode&) = delete;
  ~AgentNode();

  // Does nothing while it runs.
  void Start();
  void Kill();

  const std::string& worker() const { return worker_; }
  Machine& machine() { return machine_; }
  // Null while it is down.
  const ProcessPtr& process() const { return process_; }

 private:
  struct Life;

  void Dial();
  void OnText(std::string_view text);
  void Drop();

  std::string worker_;
  std::string hub_id_;
  std::deque<HubNode>& hubs_;
  Machine machine_;
  ProcessPtr process_;
  std::unique_ptr<Life> life_;
};

}  // namespace berth::sim
