#include "hub/fleet/inner_agent.h"

namespace berth::hub {

constexpr Duration kAttachAgainAfter = 200ms;

agent::Agent::Options HomeAgentOptions(const std::string& hub_id) {
  return {.owner = {hub_id, std::string(kHomeWorker)},
          .namespaces = {agent::NamespaceRule::Kind::kExisting},
          .reports_capacity = false,
          .heeds_selectors = true};
}

InnerAgent::InnerAgent(Fleet& fleet, std::unique_ptr<KubeClient> cluster,
                       const agent::Agent::Options& options, CheckCluster check_cluster)
    : fleet_(fleet),
      worker_(options.owner.worker),
      cluster_(std::move(cluster)),
      agent_(
          *cluster_, options,
          {.send =
               [this](protocol::AgentMessage message) {
                 cluster_->loop().Post(link_.Guard([this, message = std::move(message)]() mutable {
                   fleet_.Hear(worker_, std::move(message));
                 }));
               },
           .drop_link = [this](const Error& cause) { fleet_.Detach(worker_, cause); },
           .check_cluster = std::move(check_cluster)}),
      timer_(cluster_->loop()) {
  Attach();
}

void InnerAgent::Attach() {
  const auto send = [this](protocol::HubMessage message) {
    cluster_->loop().Post(link_.Guard(
        [this, message = std::move(message)]() mutable { agent_.OnMessage(std::move(message)); }));
  };
  const auto on_parted = [this] {
    attached_ = false;
    link_.Renew();
    agent_.OnLinkClosed();
    timer_.Start(kAttachAgainAfter, [this] { Attach(); });
  };
  fleet_.Attach(worker_, {send, on_parted});
  attached_ = true;
  agent_.OnLinkOpen();
}

void InnerAgent::Detach(const Error& cause) {
  if (attached_) fleet_.Detach(worker_, cause);
  timer_.Cancel();
}

void InnerAgent::Leave(std::function<void()> done) {
  timer_.Cancel();
  cluster_->loop().Post(lifetime_.Guard([this, done = std::move(done)] {
    Detach(Unavailable("the worker was removed"));
    agent_.Leave(done);
  }));
}

}  // namespace berth::hub
