#pragma once

#include <functional>
#include <optional>

#include "worker-agent/cluster_monitor.h"
#include "worker-agent/copy_sweeper.h"
#include "worker-agent/inquiry_desk.h"
#include "worker-agent/operator.h"
#include "worker-agent/session.h"

namespace berth::agent {

// An agent at work, in its own process or inside the hub: it moves messages and time between its
// state machines, its link and the cluster, and decides nothing itself.
class Agent {
 public:
  struct Options {
    Owner owner;
    NamespaceRule namespaces;
    bool makes_do = false;         // As for ClusterMonitor.
    bool reports_capacity = true;  // From the start.
    bool heeds_selectors = false;  // As for InquiryDesk.
  };

  // None of them may destroy the agent.
  struct Ports {
    std::function<void(protocol::AgentMessage)> send;
    // The link must be closed, and opened again.
    std::function<void(const Error&)> drop_link;
    std::function<Status(const std::string& cluster_uid)> check_cluster;
    std::function<void(const Status&)> on_health = [](const Status&) {};
  };

  Agent(KubeClient& cluster, const Options& options, Ports ports);

  void ReportCapacity() { monitor_.WatchCapacity(); }
  void OnLinkOpen();
  void OnMessage(protocol::HubMessage message);
  void OnLinkClosed();
  // Calls `done` once the removals that were ordered are done, or have had their time.
  void Leave(std::function<void()> done);

 private:
  ClusterApi ApiOf(KubeClient& cluster);
  ClusterMonitor::Handlers MonitorHandlers();
  void PumpSoon();
  void Pump();

  EventLoop& loop_;
  KubeClient& cluster_;
  Options options_;
  Ports ports_;
  Lifetime lifetime_;
  Reconciler reconciler_;
  CapacityTracker capacity_;
  Operator operator_;
  ClusterMonitor monitor_;
  int64_t newest_term_ = 0;
  // It has these three while it has a link.
  std::optional<Session> session_;
  std::optional<InquiryDesk> desk_;
  std::optional<CopySweeper> sweeper_;
  Timer wake_timer_;
  bool pump_posted_ = false;
  std::function<void()> on_left_;
  Instant leave_at_;
};

}  // namespace berth::agent
