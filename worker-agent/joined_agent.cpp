#include "worker-agent/joined_agent.h"

#include <malloc.h>

#include <format>

#include "common/system/log.h"

namespace berth::agent {

JoinedAgent::JoinedAgent(KubeClient& cluster, Options options)
    : options_(std::move(options)),
      agent_(cluster,
             {.owner = {options_.identity.hub_id, options_.identity.worker, options_.nodes},
              .namespaces = {.listed = options_.namespaces}},
             AgentPorts()),
      link_(cluster.loop(), options_.vault, options_.identity, options_.key, LinkHandlers()) {}

Status JoinedAgent::readiness() const {
  return link_.is_welcomed() ? health_ : Unavailable("it has no link to the hub");
}

Agent::Ports JoinedAgent::AgentPorts() {
  return {.send = [this](const protocol::AgentMessage& message) { link_.Send(message); },
          .drop_link = [this](const Error& cause) { link_.Drop(cause); },
          .check_cluster = [this](const std::string& uid) { return CheckCluster(uid); },
          .on_health =
              [this](const Status& health) {
                health_ = health;
                if (!health)
                  return log::Warn(log::About("NotReady"), "not ready for jobs: {}",
                                   health.error().Text());
                log::Info(log::About("Ready"), "the cluster is ready for jobs");
                ::malloc_trim(0);  // What reading it took.
              }};
}

HubLink::Handlers JoinedAgent::LinkHandlers() {
  return {
      .on_open = [this] { agent_.OnLinkOpen(); },
      .on_message = [this](protocol::HubMessage message) { agent_.OnMessage(std::move(message)); },
      .on_closed = [this] { agent_.OnLinkClosed(); },
      .on_dismissed =
          [this](const Error& cause) {
            agent_.Leave([this, cause] { options_.on_dismissed(cause); });
          }};
}

// On another cluster every Job would seem to have vanished, and the hub would run them all again.
Status JoinedAgent::CheckCluster(const std::string& cluster_uid) {
  Identity& identity = options_.identity;
  if (identity.cluster_uid.empty() || !bound_) {
    identity.cluster_uid = cluster_uid;
    if (bound_) bound_ = Unavailable("it is saving its identity");
    identity.Save(options_.vault, lifetime_.Guard([this](const Status& saved) { bound_ = saved; }));
  }
  if (identity.cluster_uid == cluster_uid) return bound_;
  return Invalid(std::format(
      "the agent's kubeconfig leads to another cluster than the one that joined; if that one is "
      "gone for good, join again with the token from `berthctl worker add {} --rejoin`",
      identity.worker));
}

}  // namespace berth::agent
