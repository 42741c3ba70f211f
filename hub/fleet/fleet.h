#pragma once

#include <map>
#include <memory>
#include <string>

#include "common/net/websocket.h"
#include "hub/fleet/enrollment.h"
#include "hub/fleet/inquiries.h"
#include "hub/fleet/session.h"

namespace berth::hub {

// The hub's links to its agents, one for each worker. It moves messages between sockets, sessions
// and the engine, and decides nothing.
class Fleet {
 public:
  Fleet(EventLoop& loop, Engine& engine, const Enrollment& enrollment, Duration heartbeat,
        int64_t term = 0);
  ~Fleet();

  // Takes over a connection whose request asked for a WebSocket. It replaces the worker's earlier
  // link.
  void Accept(AgentIdentity agent, StreamPtr stream, const HttpRequest& upgrade);

  // A link to an agent inside this process. Neither function may call the fleet.
  struct Inner {
    std::function<void(protocol::HubMessage)> send;
    std::function<void()> on_parted;  // The fleet has ended the link.
  };
  void Attach(const std::string& worker, Inner inner);
  // These two do nothing unless the worker is attached.
  void Hear(const std::string& worker, protocol::AgentMessage message);
  void Detach(const std::string& worker, const Error& cause);

  // Gives null for one that does not exist. Without it no Secret is copied.
  using FindSecret = std::function<Json(const std::string& ns, const std::string& name)>;
  void TakeSecretsFrom(FindSecret find) { find_secret_ = std::move(find); }

  void Deliver(std::vector<Dispatch> dispatches, const Manifests& manifests);

  // An error if the worker has no link now.
  Result<Inquiries::Cancel> Ask(const std::string& worker, protocol::Inquiry inquiry,
                                Inquiries::Reader reader);

  // Sends the hub's authorities, with a new certificate, to each agent that has others.
  void SpreadAuthorities();
  // Empty if the worker's agent is known to have stored them.
  std::string WhyBehindAuthorities(const std::string& worker) const;

  // Ends the worker's link if its agent's key is no longer the worker's.
  void DismissIfRevoked(const std::string& worker);

 private:
  struct Link;

  // By namespace and reference, so that each is read once for a burst of jobs.
  using Copies = std::map<std::pair<std::string, Reference>, std::shared_ptr<const std::string>>;

  Order WithManifest(Dispatch dispatch, const Manifests& manifests, Copies& copies) const;
  Link& Open(AgentIdentity agent);
  Status OnText(Link& link, std::string_view text);
  Status OnMessage(Link& link, protocol::AgentMessage message);
  bool HasOtherAuthorities(const Link& link) const;
  Status SendCertificate(const Link& link) const;
  void Beat(Link& link);
  void Part(Link& link, const Error& cause, std::optional<protocol::Goodbye> goodbye);

  EventLoop& loop_;
  Engine& engine_;
  const Enrollment& enrollment_;
  Duration heartbeat_;
  int64_t term_;
  FindSecret find_secret_;
  uint64_t last_epoch_ = 0;
  std::map<std::string, std::unique_ptr<Link>> links_;
  std::map<const Link*, std::unique_ptr<Link>> parting_;  // Kept while a goodbye is on its way.
};

}  // namespace berth::hub
