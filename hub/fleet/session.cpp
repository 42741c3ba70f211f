#include "hub/fleet/session.h"

#include <format>

#include "common/base/text.h"

namespace berth::hub {

Result<AgentSession::Reaction> AgentSession::Receive(Instant now, protocol::AgentMessage message) {
  last_heard_ = now;
  const auto* const hello = std::get_if<protocol::Hello>(&message);
  if ((hello != nullptr) == agent_version_.has_value()) {
    return Invalid("a hello must come first, and only once");
  }
  if (hello != nullptr) return Greet(*hello);

  if (auto* const part = std::get_if<protocol::Inventory>(&message))
    return Collect(std::move(*part));
  if (auto* const down = std::get_if<protocol::ClusterDown>(&message)) {
    epoch_.reset();
    return Reaction{
        .event = WorkerOutOfReach{setup_.worker, Reach::kClusterDown, std::move(down->message)}};
  }
  if (auto* const part = std::get_if<protocol::AnswerPart>(&message))
    return Reaction{.answer = std::move(*part)};
  if (auto* const trusting = std::get_if<protocol::Trusting>(&message))
    return Reaction{.trusts = std::move(trusting->digest)};
  if (auto* const capacity = std::get_if<CapacityReport>(&message))
    return Reaction{.event = CapacityChanged{setup_.worker, std::move(*capacity)}};
  if (auto* const reports = std::get_if<protocol::Reports>(&message)) {
    if (!epoch_) return Invalid("reports must follow an inventory");
    WorkerReported reported{setup_.worker};
    Observe(std::move(reports->reports), reported.observations);
    return Reaction{.event = std::move(reported)};
  }
  return Reaction{.wants_certificate = std::holds_alternative<protocol::Renew>(message)};
}

Result<AgentSession::Reaction> AgentSession::Greet(const protocol::Hello& hello) {
  const int version = std::min(hello.newest_version, protocol::kNewestVersion);
  if (version < std::max(hello.oldest_version, protocol::kOldestVersion)) {
    return Invalid(std::format(
        "the agent speaks protocol versions {} to {}, and the hub {} to {}; upgrade the older one",
        hello.oldest_version, hello.newest_version, protocol::kOldestVersion,
        protocol::kNewestVersion));
  }
  agent_version_ = hello.agent_version;
  return Reaction{.reply = protocol::Welcome{version, setup_.heartbeat, setup_.missed_for(),
                                             setup_.kinds(), setup_.record_key, setup_.term}};
}

Result<AgentSession::Reaction> AgentSession::Collect(protocol::Inventory part) {
  if (std::exchange(sync_, part.sync) != part.sync) {
    inventory_.clear();
    inventory_bytes_ = 0;
  }
  epoch_.reset();
  for (const Report& r : part.reports) {
    inventory_bytes_ += sizeof(Observation) + r.status.size() + r.message.size() + r.receipt.size();
  }
  if (inventory_bytes_ > kInventoryBytesMax) {
    return Invalid(std::format("the inventory is larger than {} MiB", kInventoryBytesMax >> 20));
  }
  Observe(std::move(part.reports), inventory_);
  if (!part.last) return Reaction();
  epoch_ = setup_.new_epoch();
  inventory_bytes_ = 0;
  return Reaction{.event = WorkerSynced{setup_.worker, *epoch_, *agent_version_,
                                        std::exchange(inventory_, {})}};
}

void AgentSession::Observe(std::vector<Report> reports, std::vector<Observation>& into) const {
  for (Report& report : reports) {
    AdmissionPtr vouched = setup_.vouch(report);
    into.push_back({std::move(report), std::move(vouched)});
  }
}

Status AgentSession::CheckAgentIsHeard(Instant now) const {
  return protocol::CheckHeard(setup_.heartbeat, now - last_heard_);
}

std::vector<protocol::HubMessage> AgentSession::Address(std::vector<Order> orders) const {
  std::vector<protocol::HubMessage> messages;
  for (auto& batch : protocol::InBatches(std::move(orders))) {
    messages.emplace_back(protocol::Orders{sync_, std::move(batch)});
  }
  return messages;
}

}  // namespace berth::hub
