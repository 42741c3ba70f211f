#include "common/testing/scripted_server.h"

#include "common/system/clock.h"
#include "common/testing/results.h"

namespace berth {
namespace {

TlsOptions Mint(const Authority& authority, const Subject& subject) {
  const std::string key = NewPrivateKey();
  return {.authorities = authority.certificate,
          .certificate = Must(authority.Issue(subject, Must(PublicKeyOf(key)), WallClock(), 1h)),
          .private_key = key};
}

void SendFrom(const ExchangePtr& exchange, const std::vector<std::string>& pieces, size_t next,
              bool stays_open) {
  if (next < pieces.size()) {
    exchange->SendChunk(pieces[next], [=] { SendFrom(exchange, pieces, next + 1, stays_open); });
  } else if (!stays_open) {
    exchange->EndStream();
  }
}

}  // namespace

ScriptedServer::ScriptedServer() : authority(Authority::Create("test-ca", WallClock(), 1h)) {
  auto listener = Must(TcpListener::Open(loop, "127.0.0.1", 0));
  url = {.scheme = "https", .host = "127.0.0.1", .port = listener->port()};
  TlsOptions tls = Mint(authority, {"server", "", {"127.0.0.1", "api.test"}});
  tls.certificate += authority.certificate;

  HttpServer::Handlers handlers;

  handlers.refusal = [](const Error& error) { return HttpResponse{413, {}, error.Text()}; };
  const auto handle = [this](const ExchangePtr& exchange) {
    kept_.push_back(exchange);
    seen.push_back({exchange->request(), exchange->peer() ? exchange->peer()->common_name : "",
                    exchange.get()});
    if (script_.empty()) return held.push_back(exchange);
    const Answer answer = std::move(script_.front());
    script_.pop_front();
    answer(exchange);
  };
  handlers.screen = [handle](const ExchangePtr& /*head*/, const HttpServer::Screened& done) {
    done(HttpServer::Reception{kBodyBytesMax, handle});
  };
  server_.emplace(loop, std::move(listener), Must(NewTlsServer(tls)), std::move(handlers));
}

ScriptedServer::Answer ScriptedServer::Replying(int status, std::string body, Headers headers) {
  return [response = HttpResponse{status, std::move(headers), std::move(body)}](
             const ExchangePtr& exchange) { exchange->Reply(response); };
}

ScriptedServer::Answer ScriptedServer::Streaming(std::vector<std::string> pieces, bool stays_open) {
  pieces.insert(pieces.begin(), "");
  return [pieces = std::move(pieces), stays_open](const ExchangePtr& exchange) {
    exchange->StartStream({}, [] {});
    SendFrom(exchange, pieces, 0, stays_open);
  };
}

ScriptedServer::Answer ScriptedServer::HangingUp() {
  return [](const ExchangePtr& exchange) { exchange->Detach()->Close(); };
}

void ScriptedServer::Script(std::vector<Answer> answers) {
  for (Answer& answer : answers) script_.push_back(std::move(answer));
}

void ScriptedServer::RunUntil(const std::function<bool()>& done) {
  const Instant give_up_at = Now() + 30s;
  Timer slice(loop);
  while (!done()) {
    if (Now() > give_up_at) throw std::runtime_error("the awaited condition never came true");
    slice.Start(2ms, [this] { loop.Stop(); });
    loop.Run();
  }
}

TlsOptions ScriptedServer::ClientCalled(const std::string& name) const {
  return Mint(authority, {name});
}

Route ScriptedServer::route() const {
  return {.server = url, .tls = Must(NewTlsClient({.authorities = authority.certificate}))};
}

}  // namespace berth
