#pragma once

#include <optional>
#include <vector>

#include "common/protocol/messages.h"
#include "worker-agent/capacity_tracker.h"
#include "worker-agent/reconciler.h"

namespace berth::agent {

// The agent's end of one link to the hub, without the socket. It greets the hub, sends an inventory
// whenever the cluster comes into reach, passes orders to the reconciler, and keeps the heartbeat.
// Ending it drops the orders to run that were not carried out.
class Session {
 public:
  // With no `capacity`, it says nothing of the nodes. `newest_term` is shared by all of an agent's
  // sessions, so that none obeys a hub whose successor it has met.
  Session(Reconciler& reconciler, Instant now, Status cluster_health,
          CapacityTracker* capacity = nullptr, int64_t* newest_term = nullptr);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // An error means that the link must be dropped.
  Status Receive(Instant now, protocol::HubMessage message);
  Status CheckHubIsHeard(Instant now) const;

  void SetClusterHealth(Status health);

  std::vector<protocol::AgentMessage> TakeOutbox(Instant now);
  // When to call CheckHubIsHeard and TakeOutbox again, if nothing happens first.
  Instant NextWake() const;

  bool welcomed() const { return welcomed_; }

 private:
  Status Accept(const protocol::Welcome& welcome);

  Reconciler& reconciler_;
  CapacityTracker* capacity_;
  int64_t* newest_term_;
  Status cluster_health_;
  bool greeted_ = false;
  bool welcomed_ = false;
  bool health_sent_ = false;
  int64_t sync_ = 0;
  Duration heartbeat_ = 5s;
  Instant last_heard_;
  Instant last_sent_;
};

}  // namespace berth::agent
