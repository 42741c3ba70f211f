#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/protocol/messages.h"
#include "hub/core/events.h"

namespace berth::hub {

// The hub's end of one link to an agent, without the socket. It turns the agent's messages into
// events, always under the name that the agent's certificate proved, and orders into messages.
class AgentSession {
 public:
  static constexpr size_t kInventoryBytesMax = size_t{512} << 20;

  struct Setup {
    std::string worker;
    Duration heartbeat;
    std::function<uint64_t()> new_epoch;
    // Gives an Observation's `vouched`.
    std::function<AdmissionPtr(const Report&)> vouch;
    // How long the core has had the worker down as not ready.
    std::function<Duration()> missed_for = [] { return Duration(); };
    // These three are for the welcome.
    std::function<std::set<std::string>()> kinds = [] { return std::set<std::string>(); };
    std::string record_key;
    int64_t term = 0;
  };

  struct Reaction {
    std::optional<protocol::HubMessage> reply;
    std::optional<Event> event;
    bool wants_certificate = false;
    std::optional<protocol::AnswerPart> answer;
    std::optional<std::string> trusts;  // A digest of the authorities that it has stored.
  };

  AgentSession(Setup setup, Instant now) : setup_(std::move(setup)), last_heard_(now) {}

  // An error means that the agent has broken the protocol, or speaks no version of ours.
  Result<Reaction> Receive(Instant now, protocol::AgentMessage message);
  Status CheckAgentIsHeard(Instant now) const;

  Instant last_heard() const { return last_heard_; }
  protocol::Heartbeat Beat() const { return {setup_.missed_for()}; }

  bool is_ready() const { return epoch_.has_value(); }
  // Orders are for the agent only while their epoch lasts.
  bool IsCurrent(uint64_t epoch) const { return epoch_ == epoch; }
  std::vector<protocol::HubMessage> Address(std::vector<Order> orders) const;

 private:
  Result<Reaction> Greet(const protocol::Hello& hello);
  Result<Reaction> Collect(protocol::Inventory part);
  void Observe(std::vector<Report> reports, std::vector<Observation>& into) const;

  Setup setup_;
  Instant last_heard_;
  std::optional<std::string> agent_version_;  // Set by its hello.
  int64_t sync_ = 0;
  std::optional<uint64_t> epoch_;  // Set while the worker is ready.
  std::vector<Observation> inventory_;
  size_t inventory_bytes_ = 0;
};

}  // namespace berth::hub
