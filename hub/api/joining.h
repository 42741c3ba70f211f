#pragma once

#include "hub/api/services.h"
#include "hub/fleet/fleet.h"

namespace berth::hub {

// The routes by which a worker comes to the hub: its token, its agent's join, and its agent's link.
class Joining {
 public:
  Joining(const Services& services, Enrollment& enrollment, Fleet& fleet, Json agent_chart)
      : services_(services),
        enrollment_(enrollment),
        fleet_(fleet),
        agent_chart_(std::move(agent_chart)) {}

  Status IssueToken(const Call& call);
  Status Join(const Call& call);
  // The caller must have shown an agent's certificate.
  Status Connect(const Call& call);

 private:
  void Issue(const Call& call, Duration ttl, bool rejoin);
  // Answers once the worker's credential is durable, wherever its truth is.
  void ReplyWhenEnrolled(const Call& call, const std::string& worker, const Json& answer);

  const Services& services_;
  Enrollment& enrollment_;
  Fleet& fleet_;
  Json agent_chart_;  // For the command that installs an agent.
};

}  // namespace berth::hub
