#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/base/result.h"
#include "common/base/time.h"
#include "common/protocol/attempt.h"
#include "common/protocol/capacity.h"
#include "common/protocol/inquiry.h"

// The messages between the hub and an agent, as docs/protocol.md describes them.
namespace berth::protocol {

inline constexpr int kOldestVersion = 2;
inline constexpr int kNewestVersion = 2;

inline constexpr std::string_view kAgentPath = "/v1/agent";
inline constexpr std::string_view kJoinPath = "/v1/join";

// Either side drops a link that has been silent for this many heartbeat intervals.
inline constexpr int kHeartbeatsMissedMax = 3;
Status CheckHeard(Duration heartbeat, Duration silent_for);

// A sender starts another message once one holds about this much.
inline constexpr size_t kBatchBytes = size_t{256} << 10;
inline constexpr size_t kCopiesBytesMax = size_t{4} << 20;  // Of one job's companions.
inline constexpr size_t kReportMessageBytesMax = 2048;

struct Heartbeat {
  // From the hub: how long it has had the worker down as not ready. Zero while it is ready.
  Duration missed_for{};
};
// A message of a type from a later release, to be ignored.
struct Unknown {};

struct Hello {
  int oldest_version = kOldestVersion;
  int newest_version = kNewestVersion;
  std::string agent_version;
};

// The agent cannot work with its cluster. It has dropped its orders to run.
struct ClusterDown {
  std::string message;
};

// Every attempt that the agent knows of, in one or more parts. The last part makes the worker
// ready, and the hub answers with the orders that still hold, under the same `sync` number.
struct Inventory {
  int64_t sync = 0;
  std::vector<Report> reports;
  bool last = true;
};

struct Reports {
  std::vector<Report> reports;
};

// Asks for a new certificate for the same key.
struct Renew {};

// The agent has stored these authorities, and a certificate to go with them.
struct Trusting {
  std::string digest;  // The SHA-256 of their text, in hex.
};

using AgentMessage = std::variant<Unknown, Heartbeat, Hello, ClusterDown, Inventory, Reports, Renew,
                                  CapacityReport, AnswerPart, Trusting>;

struct Welcome {
  int version = kNewestVersion;
  Duration heartbeat{};
  Duration missed_for{};  // As in a heartbeat.
  // Those of which the hub has jobs there. An inventory must wait until each has been listed.
  std::set<std::string> kinds;
  // With it the agent seals what it will later make Jobs from. It is the same on every link.
  std::string record_key;
  // The leader's term, which increases with each election; 0 if the hub was not elected.
  int64_t term = 0;
};

struct Orders {
  int64_t sync = 0;
  std::vector<Order> orders;
};

struct Certificate {
  std::string pem;
  std::string authorities;  // The CA certificates to trust from now on.
};

// The hub's last word on a link.
struct Goodbye {
  bool final = false;  // Dialling again will not help.
  std::string message;
};

using HubMessage =
    std::variant<Unknown, Heartbeat, Welcome, Orders, Certificate, Goodbye, Inquiry, PartNoted>;

std::string EncodeAgentMessage(const AgentMessage& message);
std::string EncodeHubMessage(const HubMessage& message);

// Unknown fields are ignored.
Result<AgentMessage> DecodeAgentMessage(std::string_view text);
Result<HubMessage> DecodeHubMessage(std::string_view text);

// Splits into runs of about kBatchBytes each, besides the copies that a run shares. No items give
// one empty run.
std::vector<std::vector<Report>> InBatches(std::vector<Report> reports);
std::vector<std::vector<Order>> InBatches(std::vector<Order> orders);

}  // namespace berth::protocol
