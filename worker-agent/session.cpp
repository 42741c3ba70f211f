#include "worker-agent/session.h"

#include <format>

#include "common/base/text.h"
#include "common/base/version.h"

namespace berth::agent {

Session::Session(Reconciler& reconciler, Instant now, Status cluster_health,
                 CapacityTracker* capacity, int64_t* newest_term)
    : reconciler_(reconciler),
      capacity_(capacity),
      newest_term_(newest_term),
      cluster_health_(std::move(cluster_health)),
      last_heard_(now),
      last_sent_(now) {}

Session::~Session() { reconciler_.DropUnstartedRuns(); }

Status Session::Accept(const protocol::Welcome& welcome) {
  if (welcome.version < protocol::kOldestVersion || welcome.version > protocol::kNewestVersion) {
    return Invalid(std::format("the hub chose protocol version {}, which this agent does not speak",
                               welcome.version));
  }
  if (newest_term_ == nullptr || welcome.term == 0) return {};
  if (welcome.term < *newest_term_) {
    return Unavailable(std::format("this hub has been deposed: its term is {}, and another's {}",
                                   welcome.term, *newest_term_));
  }
  *newest_term_ = welcome.term;
  return {};
}

Status Session::Receive(Instant now, protocol::HubMessage message) {
  // If this process was paused, what waited in the socket is too old to act on.
  BERTH_TRY(CheckHubIsHeard(now));
  last_heard_ = now;
  if (const auto* welcome = std::get_if<protocol::Welcome>(&message)) {
    BERTH_TRY(Accept(*welcome));
    welcomed_ = true;
    heartbeat_ = welcome->heartbeat;
    reconciler_.SetKnownToHubAt(now - welcome->missed_for);
  }
  if (const auto* beat = std::get_if<protocol::Heartbeat>(&message))
    reconciler_.SetKnownToHubAt(now - beat->missed_for);
  if (auto* orders = std::get_if<protocol::Orders>(&message)) {
    // Orders that crossed a ClusterDown or a newer inventory may no longer hold.
    const bool current = orders->sync == sync_ && health_sent_ && cluster_health_;
    // The hub sends orders only to a worker that is ready.
    if (current) reconciler_.SetKnownToHubAt(now);
    for (Order& order : orders->orders) {
      if (current || order.action == Order::Action::kRemove) reconciler_.Obey(std::move(order));
    }
  }
  return {};
}

Status Session::CheckHubIsHeard(Instant now) const {
  return protocol::CheckHeard(heartbeat_, now - last_heard_);
}

void Session::SetClusterHealth(Status health) {
  cluster_health_ = std::move(health);
  health_sent_ = false;
  if (!cluster_health_) reconciler_.DropUnstartedRuns();
}

std::vector<protocol::AgentMessage> Session::TakeOutbox(Instant now) {
  std::vector<protocol::AgentMessage> outbox;
  if (!std::exchange(greeted_, true)) {
    outbox.emplace_back(protocol::Hello{.agent_version = std::string(Version())});
  }
  if (!welcomed_) return outbox;

  const bool health_is_news = !std::exchange(health_sent_, true);
  // First, so that the hub knows the room by the time that it is told to use it.
  if (capacity_ != nullptr && cluster_health_) {
    for (CapacityReport& report : health_is_news ? capacity_->TakeAll() : capacity_->TakeChanges())
      outbox.emplace_back(std::move(report));
  }
  if (!cluster_health_) {
    if (health_is_news) outbox.emplace_back(protocol::ClusterDown{cluster_health_.error().Text()});
  } else if (health_is_news) {
    ++sync_;
    auto parts = protocol::InBatches(reconciler_.TakeInventory());
    for (size_t i = 0; i < parts.size(); ++i) {
      outbox.emplace_back(protocol::Inventory{sync_, std::move(parts[i]), i + 1 == parts.size()});
    }
  } else {
    for (auto& batch : protocol::InBatches(reconciler_.TakeReports())) {
      if (!batch.empty()) outbox.emplace_back(protocol::Reports{std::move(batch)});
    }
  }
  if (outbox.empty() && now >= last_sent_ + heartbeat_) outbox.emplace_back(protocol::Heartbeat());
  if (!outbox.empty()) last_sent_ = now;
  return outbox;
}

Instant Session::NextWake() const {
  const Instant give_up_at = last_heard_ + heartbeat_ * protocol::kHeartbeatsMissedMax;
  return welcomed_ ? std::min(give_up_at, last_sent_ + heartbeat_) : give_up_at;
}

}  // namespace berth::agent
