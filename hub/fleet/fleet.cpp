#include "hub/fleet/fleet.h"

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/jobs/job_kind.h"
#include "common/system/clock.h"
#include "common/system/log.h"
#include "hub/fleet/receipts.h"
#include "hub/manifests/companions.h"
#include "hub/manifests/provisioning.h"
#include "hub/manifests/remote_copy.h"

namespace berth::hub {
namespace {

constexpr Duration kGoodbyeGrace = 10s;

}  // namespace

struct Fleet::Link {
  Link(EventLoop& loop, AgentIdentity who, AgentSession::Setup setup)
      : agent(std::move(who)), session(std::move(setup), Now()), timer(loop) {}

  void Send(protocol::HubMessage message) const {
    inner ? inner->send(std::move(message)) : socket->Send(protocol::EncodeHubMessage(message));
  }

  AgentIdentity agent;
  AgentSession session;
  Timer timer;
  std::string trusts;  // As its agent last said.
  // It has one of these.
  std::unique_ptr<WebSocket> socket;
  std::optional<Inner> inner;
  Inquiries inquiries{[this](protocol::HubMessage message) { Send(std::move(message)); }};
};

Fleet::Fleet(EventLoop& loop, Engine& engine, const Enrollment& enrollment, Duration heartbeat,
             int64_t term)
    : loop_(loop), engine_(engine), enrollment_(enrollment), heartbeat_(heartbeat), term_(term) {}

Fleet::~Fleet() = default;

Fleet::Link& Fleet::Open(AgentIdentity agent) {
  const std::string worker = agent.worker;
  if (links_.contains(worker)) {
    const Error replaced = Unavailable("another connection was made as worker " + Quote(worker));
    Part(*links_.at(worker), replaced, protocol::Goodbye{.message = replaced.message});
  }
  AgentSession::Setup setup{
      worker,
      heartbeat_,
      [this] { return ++last_epoch_; },
      [this, worker](const Report& report) -> AdmissionPtr {
        if (engine_.core().HasAttempt(worker, report.id)) return nullptr;
        return OpenReceipt(enrollment_.identity().receipt_key, worker, report);
      },
      [this, worker] {
        const WorkerState* const state = engine_.core().FindWorker(worker);
        return state == nullptr || state->reach == Reach::kReady ? Duration()
                                                                 : Now() - state->since;
      },
      [this, worker] { return engine_.core().KindsOn(worker); },
      Base64Url(HmacSha256(enrollment_.identity().receipt_key, "records of " + worker)),
      term_};
  Link& link =
      *(links_[worker] = std::make_unique<Link>(loop_, std::move(agent), std::move(setup)));

  link.timer.Start(heartbeat_, [this, &link] { Beat(link); });
  return link;
}

void Fleet::Attach(const std::string& worker, Inner inner) {
  Open({worker}).inner = std::move(inner);
}

void Fleet::Hear(const std::string& worker, protocol::AgentMessage message) {
  const auto found = links_.find(worker);
  if (found == links_.end() || !found->second->inner) return;
  Link& link = *found->second;
  const Status status = OnMessage(link, std::move(message));
  if (!status) Part(link, status.error(), std::nullopt);
}

void Fleet::Detach(const std::string& worker, const Error& cause) {
  const auto found = links_.find(worker);
  if (found != links_.end() && found->second->inner) Part(*found->second, cause, std::nullopt);
}

void Fleet::Accept(AgentIdentity agent, StreamPtr stream, const HttpRequest& upgrade) {
  Link& link = Open(std::move(agent));
  const auto on_message = [this, &link](std::string_view text) {
    // A revoked agent is heard no more. Its goodbye follows the commit that revoked it.
    if (parting_.contains(&link) || !enrollment_.CheckNotRevoked(link.agent)) return;
    const Status status = OnText(link, text);
    if (!status) Part(link, status.error(), protocol::Goodbye{.message = status.error().Text()});
  };
  const auto on_closed = [this, &link](const Error& cause, const HttpResponse* /*refusal*/) {
    if (parting_.erase(&link) == 0) Part(link, cause, std::nullopt);
  };
  link.socket = WebSocket::Accept(loop_, std::move(stream), upgrade, {on_message, on_closed});
}

Status Fleet::OnText(Link& link, std::string_view text) {
  BERTH_ASSIGN(protocol::AgentMessage message, protocol::DecodeAgentMessage(text));
  return OnMessage(link, std::move(message));
}

Status Fleet::OnMessage(Link& link, protocol::AgentMessage message) {
  BERTH_ASSIGN(AgentSession::Reaction reaction, link.session.Receive(Now(), std::move(message)));
  if (reaction.answer) return link.inquiries.Receive(*std::move(reaction.answer));
  if (reaction.reply) link.Send(*reaction.reply);
  if (reaction.trusts) link.trusts = *reaction.trusts;
  if (reaction.wants_certificate || (reaction.trusts && HasOtherAuthorities(link)))
    return SendCertificate(link);
  if (!reaction.event) return {};
  if (std::holds_alternative<WorkerSynced>(*reaction.event)) {
    log::Info(log::About("WorkerReady", link.agent.worker), "worker {} is ready",
              link.agent.worker);
  }
  if (const auto* const down = std::get_if<WorkerOutOfReach>(&*reaction.event)) {
    log::Info(log::About("WorkerNotReady", link.agent.worker), "worker {} is not ready: {}",
              link.agent.worker, down->message);
  }
  engine_.Handle(*std::move(reaction.event));
  return {};
}

bool Fleet::HasOtherAuthorities(const Link& link) const {
  return !link.trusts.empty() && link.trusts != Hex(Sha256(enrollment_.identity().Trusted()));
}

Status Fleet::SendCertificate(const Link& link) const {
  BERTH_ASSIGN(std::string pem, enrollment_.IssueCertificate(link.agent, WallClock()));
  link.Send(protocol::Certificate{std::move(pem), enrollment_.identity().Trusted()});
  return {};
}

void Fleet::SpreadAuthorities() {
  for (const auto& [worker, link] : links_) {
    if (!HasOtherAuthorities(*link) || !enrollment_.CheckNotRevoked(link->agent)) continue;
    if (const Status sent = SendCertificate(*link); !sent)
      log::Warn(log::About("RenewalFailed", worker), "worker {}: {}", worker, sent.error().Text());
  }
}

std::string Fleet::WhyBehindAuthorities(const std::string& worker) const {
  const auto found = links_.find(worker);
  if (found == links_.end()) return "its agent is not connected";
  const Link& link = *found->second;
  return link.trusts.empty() || HasOtherAuthorities(link) ? "its agent has yet to store it" : "";
}

void Fleet::Beat(Link& link) {
  const Status heard = link.session.CheckAgentIsHeard(Now());
  if (!heard) return Part(link, heard.error(), std::nullopt);
  link.Send(link.session.Beat());
  link.timer.Start(heartbeat_, [this, &link] { Beat(link); });
}

void Fleet::Part(Link& link, const Error& cause, std::optional<protocol::Goodbye> goodbye) {
  const std::string worker = link.agent.worker;
  const std::string why = "the link to its agent ended: " + cause.Text();
  const Instant last_heard = link.session.last_heard();
  std::unique_ptr<Link> owned = std::move(links_.extract(worker).mapped());
  link.inquiries.EndAll(Unavailable(why));
  if (link.inner) {
    link.inner->on_parted();
    return engine_.Handle(WorkerOutOfReach{worker, Reach::kDisconnected, cause.Text(), last_heard});
  }
  if (goodbye) {
    link.Send(*goodbye);
    link.timer.Start(kGoodbyeGrace, [this, &link] { parting_.erase(&link); });
    parting_.emplace(&link, std::move(owned));
  }
  const WorkerCredential* const credential = engine_.CredentialOf(worker);
  if (credential == nullptr || credential->key_digest.empty()) return;
  log::Warn(log::About("WorkerNotReady", worker), "worker {} is not ready: {}", worker, why);
  engine_.Handle(WorkerOutOfReach{worker, Reach::kDisconnected, why, last_heard});
}

Result<Inquiries::Cancel> Fleet::Ask(const std::string& worker, protocol::Inquiry inquiry,
                                     Inquiries::Reader reader) {
  const auto link = links_.find(worker);
  if (link == links_.end() || !link->second->session.is_ready())
    return Unavailable("it is not ready");
  return link->second->inquiries.Ask(std::move(inquiry), std::move(reader));
}

void Fleet::DismissIfRevoked(const std::string& worker) {
  const auto found = links_.find(worker);
  if (found == links_.end() || found->second->inner) return;
  const Status standing = enrollment_.CheckNotRevoked(found->second->agent);
  if (standing) return;
  Part(*found->second, standing.error(), protocol::Goodbye{true, standing.error().message});
}

void Fleet::Deliver(std::vector<Dispatch> dispatches, const Manifests& manifests) {
  std::map<std::string, std::vector<Order>> orders;  // By worker.
  Copies copies;
  for (Dispatch& dispatch : dispatches) {
    const auto link = links_.find(dispatch.worker);
    if (link == links_.end() || !link->second->session.IsCurrent(dispatch.epoch)) continue;
    orders[link->first].push_back(WithManifest(std::move(dispatch), manifests, copies));
  }
  for (auto& [worker, list] : orders) {
    Link& link = *links_.at(worker);
    for (protocol::HubMessage& message : link.session.Address(std::move(list))) {
      link.Send(std::move(message));
    }
  }
}

Order Fleet::WithManifest(Dispatch dispatch, const Manifests& manifests, Copies& copies) const {
  Order order = std::move(dispatch.order);
  if (order.action != Order::Action::kRun) return order;
  // A manifest that the disk has damaged goes out empty; the agent refuses it, and says why.
  const auto read = [&](ObjectId id) { return Json::ParseOrNull(manifests.at(id)); };
  Json stored = read(dispatch.job);
  if (stored.is_null()) return order;
  if (dispatch.provisioning) {
    CompleteRequest(stored, *dispatch.admission, *dispatch.provisioning, order);
    return order;
  }
  if (FindJobKind(KindNameOf(stored)) == nullptr) return order;
  if (dispatch.worker != kHomeWorker) {
    const auto find = [&](const Reference& one) {
      if (one.kind == Reference::Kind::kSecret && find_secret_)
        return find_secret_(order.object.ns, one.name);
      return dispatch.stored.contains(one) ? read(dispatch.stored.at(one)) : Json();
    };
    order.companions = CompanionsWithCopies(stored, [&](const Reference& one) {
      const auto [entry, is_new] = copies.try_emplace({order.object.ns, one});
      if (is_new) entry->second = CopyToPropagate(find(one));
      return entry->second;
    });
  }
  order.manifest = RemoteCopyOfJob(std::move(stored), order.object, *dispatch.admission).Dump();
  order.fence_after = dispatch.admission->fence_after;
  order.receipt = SignReceipt(enrollment_.identity().receipt_key, dispatch.worker, order.id,
                              order.object, *dispatch.admission);
  return order;
}

}  // namespace berth::hub
