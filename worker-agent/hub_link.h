#pragma once

#include <functional>
#include <memory>

#include "common/base/backoff.h"
#include "common/net/dial.h"
#include "common/net/websocket.h"
#include "common/protocol/messages.h"
#include "worker-agent/identity.h"

namespace berth::agent {

// The agent's connection to the hub: a WebSocket over mutual TLS, dialled again whenever it drops.
// It renews the certificate that it dials with, and follows the hub to a new authority.
class HubLink {
 public:
  struct Handlers {
    std::function<void()> on_open;
    std::function<void(protocol::HubMessage)> on_message;
    std::function<void()> on_closed;
    // The hub will not have this agent. The link does not dial again.
    std::function<void(const Error&)> on_dismissed;
  };

  // `identity` must outlive the link, which saves it to `vault` with each new certificate.
  HubLink(EventLoop& loop, Vault& vault, Identity& identity, std::string key, Handlers handlers);

  // Dropped while the link is closed.
  void Send(const protocol::AgentMessage& message);
  // Closes the link, and dials again.
  void Drop(const Error& cause);
  bool is_welcomed() const { return version_ > 0; }

 private:
  Result<Route> RouteToHub() const;
  void Connect();
  void OnText(std::string_view text);
  void OnClosed(const Error& cause, const HttpResponse* refusal);
  void Close();
  void Dismiss(const Error& cause);
  void ScheduleRenewal(bool is_link_new = false);
  void OnWelcome(const protocol::Welcome& welcome);
  void Install(const protocol::Certificate& renewed);
  void Save();
  void SayWhatIsTrusted();

  EventLoop& loop_;
  Vault& vault_;
  Identity& identity_;
  std::string key_;
  Handlers handlers_;
  std::unique_ptr<WebSocket> socket_;
  Backoff backoff_;
  Timer redial_timer_;
  Timer renewal_timer_;
  Timer save_timer_;
  std::string saved_authority_;
  int version_ = 0;  // Of the protocol, while it has been welcomed.
  std::string last_complaint_;
  Lifetime lifetime_;
};

}  // namespace berth::agent
