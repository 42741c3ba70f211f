#include "worker-agent/hub_link.h"

#include <format>

#include "common/crypto/bytes.h"
#include "common/crypto/certificates.h"
#include "common/kube/api.h"
#include "common/net/proxy.h"
#include "common/system/clock.h"
#include "common/system/log.h"

namespace berth::agent {

HubLink::HubLink(EventLoop& loop, Vault& vault, Identity& identity, std::string key,
                 Handlers handlers)
    : loop_(loop),
      vault_(vault),
      identity_(identity),
      key_(std::move(key)),
      handlers_(std::move(handlers)),
      backoff_(200ms, 3s, RandomSeed()),
      redial_timer_(loop),
      renewal_timer_(loop),
      save_timer_(loop),
      saved_authority_(identity.authority) {
  redial_timer_.Start(0ms, [this] { Connect(); });
}

void HubLink::Send(const protocol::AgentMessage& message) {
  if (socket_) socket_->Send(protocol::EncodeAgentMessage(message));
}

Result<Route> HubLink::RouteToHub() const {
  BERTH_ASSIGN(const CertificateFacts facts, InspectCertificate(identity_.certificate));
  if (facts.expires_at < WallClock()) {
    return Invalid(
        std::format("this agent's certificate expired at {}; join again with the token from "
                    "`berthctl worker add {} --rejoin`",
                    FormatTime(facts.expires_at), identity_.worker));
  }
  Route route;
  BERTH_ASSIGN(route.server, Url::Parse(identity_.hub_url));
  if (route.server.scheme != "https") return Invalid("the hub's URL must start with https");
  BERTH_ASSIGN(route.proxy, ProxyFromEnvironment(route.server));
  BERTH_ASSIGN(route.tls, NewTlsClient({.authorities = identity_.authority,
                                        .certificate = identity_.certificate,
                                        .private_key = key_,
                                        .wants_own_certificate = true}));
  return route;
}

void HubLink::Connect() {
  const Result<Route> route = RouteToHub();
  if (!route) return Dismiss(route.error());
  Dial(loop_, *route, lifetime_.Guard([this, server = route->server](Result<StreamPtr> stream) {
    if (!stream) return Drop(stream.error());
    socket_ = WebSocket::Connect(
        loop_, *std::move(stream), server, std::string(protocol::kAgentPath),
        {[this](std::string_view text) { OnText(text); },
         [this](const Error& cause, const HttpResponse* refusal) { OnClosed(cause, refusal); }});
    handlers_.on_open();
  }));
}

void HubLink::OnText(std::string_view text) {
  Result<protocol::HubMessage> message = protocol::DecodeHubMessage(text);
  if (!message) return Drop(message.error().In("the hub sent a malformed message"));
  if (const auto* goodbye = std::get_if<protocol::Goodbye>(&*message)) {
    const Error cause = Unavailable(goodbye->message);
    return goodbye->final ? Dismiss(cause) : Drop(cause);
  }
  if (const auto* renewed = std::get_if<protocol::Certificate>(&*message)) Install(*renewed);
  const auto* const welcome = std::get_if<protocol::Welcome>(&*message);
  if (welcome == nullptr) return handlers_.on_message(*std::move(message));
  handlers_.on_message(*message);
  if (socket_) OnWelcome(*welcome);  // Unless the agent has refused this hub.
}

void HubLink::OnWelcome(const protocol::Welcome& welcome) {
  log::Info(log::About("Connected", identity_.worker), "connected to the hub at {} as worker {}",
            identity_.hub_url, identity_.worker);
  version_ = welcome.version;
  last_complaint_.clear();
  backoff_.Reset();
  ScheduleRenewal(/*is_link_new=*/true);
  SayWhatIsTrusted();
}

void HubLink::OnClosed(const Error& cause, const HttpResponse* refusal) {
  if (refusal == nullptr) return Drop(cause);
  const Error answer = ApiResponse::Parse(refusal->status, refusal->body).AsError();
  if (answer.code == Code::kUnauthorized) return Dismiss(answer);
  Drop(answer);
}

void HubLink::Drop(const Error& cause) {
  Close();
  if (std::exchange(last_complaint_, cause.Text()) != cause.Text()) {
    log::Warn(log::About("Disconnected", identity_.worker),
              "no link to the hub, and trying again: {}", cause.Text());
  }
  redial_timer_.Start(backoff_.Next(), [this] { Connect(); });
}

void HubLink::Dismiss(const Error& cause) {
  Close();
  handlers_.on_dismissed(cause);
}

void HubLink::Close() {
  renewal_timer_.Cancel();
  version_ = 0;
  if (std::exchange(socket_, nullptr)) handlers_.on_closed();
}

// Renewing after a third of its life lets an agent stay away for the other two thirds.
void HubLink::ScheduleRenewal(bool is_link_new) {
  const Result<CertificateFacts> facts = InspectCertificate(identity_.certificate);
  if (!facts) return;
  const Duration third = (facts->expires_at - facts->issued_at) / 3;
  // The least wait keeps an agent whose clock is far ahead, or whose disk is full, from spinning.
  // A new link has none, as it may not last that long.
  const Duration least = is_link_new ? Duration() : std::min<Duration>(third / 2, 10s);
  renewal_timer_.Start(std::max(least, facts->issued_at + third - WallClock()), [this] {
    Send(protocol::Renew());
    ScheduleRenewal();
  });
}

void HubLink::Install(const protocol::Certificate& renewed) {
  const Result<TlsContextPtr> usable = NewTlsClient(
      {.authorities = renewed.authorities, .certificate = renewed.pem, .private_key = key_});
  if (!usable) {
    return log::Warn(log::About("RenewalFailed", identity_.worker),
                     "cannot renew the certificate: {}", usable.error().Text());
  }
  identity_.authority = renewed.authorities;
  identity_.certificate = renewed.pem;
  ScheduleRenewal();
  Save();
}

void HubLink::Save() {
  save_timer_.Cancel();
  identity_.Save(
      vault_, lifetime_.Guard([this, authority = identity_.authority](const Status& saved) {
        if (!saved) {
          log::Warn(log::About("RenewalFailed", identity_.worker),
                    "cannot keep the new certificate, and trying again: {}", saved.error().Text());
          return save_timer_.Start(10s, [this] { Save(); });
        }
        log::Info(log::About("Renewed", identity_.worker), "renewed the certificate");
        if (std::exchange(saved_authority_, authority) != authority) SayWhatIsTrusted();
      }));
}

// Only what is saved, as the hub may retire its old authority on the strength of this.
void HubLink::SayWhatIsTrusted() {
  if (version_ >= 2) Send(protocol::Trusting{Hex(Sha256(saved_authority_))});
}

}  // namespace berth::agent
