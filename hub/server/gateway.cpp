#include "hub/server/gateway.h"

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/system/clock.h"
#include "hub/api/call.h"
#include "hub/fleet/identity.h"

namespace berth::hub {
namespace {

// On the first request of a connection that is passed on: the caller's certificate and the guest's,
// in base64, with a comma between. It comes before any that the caller has sent.
constexpr const char* kCallerHeader = "Berth-Caller";
constexpr Duration kPassAgainAfter = 250ms;

std::string Encoded(const std::optional<CertificateFacts>& facts) {
  return facts ? Base64(facts->pem) : "";
}

std::optional<CertificateFacts> Decoded(const std::string& text) {
  Result<CertificateFacts> facts = InspectCertificate(DecodeBase64(text).value_or(""));
  return facts ? std::optional(*std::move(facts)) : std::nullopt;
}

// The replica's own standing is gone after this, so no later request can name another caller.
bool TakeCallerFromReplica(Exchange& exchange) {
  const std::optional<CertificateFacts>& peer = exchange.peer();
  if (!peer || peer->organization != kReplicaGroup) return false;
  const std::vector<std::string> parts = Split(exchange.request().headers.Get(kCallerHeader), ',');
  exchange.ActFor(Decoded(parts[0]), parts.size() > 1 ? Decoded(parts[1]) : std::nullopt,
                  parts.size() > 2 ? parts[2] : "");
  return true;
}

std::string HeadForLeader(Exchange& exchange) {
  const HttpRequest& request = exchange.request();
  HttpRequest passed{request.method,
                     request.target,
                     {{kCallerHeader, Encoded(exchange.peer()) + "," + Encoded(exchange.guest()) +
                                          "," + exchange.address()}}};
  for (const auto& [name, value] : request.headers.entries()) passed.headers.Add(name, value);
  return passed.HeadText();
}

}  // namespace

Gateway::Gateway(EventLoop& loop, std::unique_ptr<TcpListener> listener, TlsContextPtr tls,
                 bool is_replicated)
    : loop_(loop),
      is_replicated_(is_replicated),
      timer_(loop),
      server_(loop, std::move(listener), std::move(tls),
              {std::bind_front(&Gateway::OnRequest, this), ErrorResponse}) {}

void Gateway::OnRequest(const ExchangePtr& exchange, HttpServer::Screened done) {
  // The API server would go on trying its kept connections to a replica that hangs, each for as
  // long as a webhook may take. A new one goes to a replica that passes its probe.
  if (is_replicated_ && exchange->request().target.starts_with("/webhooks/")) {
    done = [pass = std::move(done)](Result<HttpServer::Reception> reception) {
      if (reception) reception->is_last = true;
      pass(std::move(reception));
    };
  }
  const bool was_passed = TakeCallerFromReplica(*exchange);
  if (api_) return api_(exchange, done);
  if (standby_ && standby_(exchange, done)) return;
  if (passed_.size() + waiting_.size() >= kPassedOnMax)
    return done(Error{Code::kBusy, "this replica passes on too many connections; try again"});
  waiting_.push_back({exchange, done, Now() + kLeaderAwaitedFor, was_passed});
  PassOnWaiting();
}

void Gateway::Follow(std::optional<Route> leader) {
  leader_ = std::move(leader);
  why_not_passed_ = "none has been elected";
  passed_.clear();
  dials_.Renew();
  for (Waiter& waiter : waiting_) waiter.dialling = false;
  PassOnWaiting();
}

void Gateway::Lead(Screen api) {
  api_ = std::move(api);
  standby_ = nullptr;
  std::list<Waiter> waiting = std::exchange(waiting_, {});
  Follow(std::nullopt);
  for (const Waiter& waiter : waiting) api_(waiter.exchange, waiter.done);
}

void Gateway::PassOnWaiting() {
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const auto waiter = next++;
    if (waiter->dialling) continue;
    if (Now() >= waiter->until) {
      const HttpServer::Screened done = std::move(waiter->done);
      waiting_.erase(waiter);
      done(Unavailable("this replica of the hub cannot reach a leader: " + why_not_passed_));
    } else if (leader_ && !waiter->was_passed) {
      waiter->dialling = true;
      Dial(loop_, *leader_, dials_.Guard([this, waiter](Result<StreamPtr> leader) {
        PassOn(waiter, std::move(leader));
      }));
    }
  }
  if (!waiting_.empty() && !timer_.running())
    timer_.Start(kPassAgainAfter, [this] { PassOnWaiting(); });
}

void Gateway::PassOn(WaiterAt waiter, Result<StreamPtr> leader) {
  waiter->dialling = false;
  if (!leader) {
    why_not_passed_ = leader.error().Text();
    return;
  }
  const ExchangePtr exchange = std::move(waiter->exchange);
  waiting_.erase(waiter);
  std::string bytes = HeadForLeader(*exchange) + exchange->TakeUnread();
  const auto place = passed_.emplace(passed_.end());
  *place = std::make_unique<Splice>(exchange->Detach(), *std::move(leader), std::move(bytes),
                                    [this, place] { passed_.erase(place); });
}

}  // namespace berth::hub
