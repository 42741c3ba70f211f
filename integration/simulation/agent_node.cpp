#include "integration/simulation/agent_node.h"

#include "worker-agent/agent.h"

namespace berth::sim {

struct AgentNode::Life {
  EventLoop loop;
  std::unique_ptr<KubeClient> cluster;
  std::optional<agent::Agent> agent;
  std::unique_ptr<WebSocket> socket;
  Timer redial_timer{loop};
};

AgentNode::AgentNode(std::string worker, std::string hub_id, std::deque<HubNode>& hubs)
    : worker_(std::move(worker)),
      hub_id_(std::move(hub_id)),
      hubs_(hubs),
      machine_{worker_ + "-agent"} {}

AgentNode::~AgentNode() { Kill(); }

void AgentNode::Start() {
  if (process_) return;
  process_ = StartProcess(machine_);
  Sim().After({}, process_, [this] {
    life_ = std::make_unique<Life>();
    life_->cluster = ClientOf(life_->loop, worker_);
    const auto send = [this](const protocol::AgentMessage& message) {
      if (life_->socket) life_->socket->Send(protocol::EncodeAgentMessage(message));
    };
    life_->agent.emplace(
        *life_->cluster, agent::Agent::Options{{hub_id_, worker_}},
        agent::Agent::Ports{.send = send,
                            .drop_link = [this](const Error& /*cause*/) { Drop(); },
                            .check_cluster = [](const std::string& /*uid*/) { return Status(); }});
    Dial();
  });
}

void AgentNode::Kill() {
  if (!process_) return;
  std::exchange(process_, nullptr)->is_alive = false;
  life_.reset();
}

void AgentNode::Dial() {
  HubNode& hub = Roll().Pick(hubs_);
  if (!hub.process() || !Net().Reaches(machine_.name, hub.machine().name)) return Drop();
  const auto [near, far] = Wire::Between(process_, hub.process());
  near->out->Send([&hub, worker = worker_, end = far] { hub.Accept(worker, end); });
  life_->socket = WebSocket::Connect(
      life_->loop, near, {}, "",
      {[this](std::string_view text) { OnText(text); },
       [this](const Error& /*cause*/, const HttpResponse* /*refusal*/) { Drop(); }});
  life_->agent->OnLinkOpen();
}

void AgentNode::OnText(std::string_view text) {
  protocol::HubMessage message = *protocol::DecodeHubMessage(text);
  if (std::holds_alternative<protocol::Goodbye>(message)) return Drop();
  life_->agent->OnMessage(std::move(message));
}

void AgentNode::Drop() {
  if (std::exchange(life_->socket, nullptr)) life_->agent->OnLinkClosed();
  life_->redial_timer.Start(Roll().Between(200ms, 3s), [this] { Dial(); });
}

}  // namespace berth::sim
