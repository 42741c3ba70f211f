#include "worker-agent/probes.h"

#include "common/kube/api.h"
#include "common/system/clock.h"

namespace berth::agent {

Result<std::unique_ptr<HttpServer>> ServeProbes(EventLoop& loop, const Url& address,
                                                std::function<Status()> readiness) {
  const Authority made_up = Authority::Create("berth-agent", WallClock(), 100 * 365 * 24h);
  BERTH_ASSIGN(TlsContextPtr tls, NewTlsServer({.skip_verification = true,
                                                .certificate = made_up.certificate,
                                                .private_key = made_up.private_key}));
  BERTH_ASSIGN(auto listener, TcpListener::Open(loop, address.host, address.port));
  const auto screen = [readiness = std::move(readiness)](const ExchangePtr& exchange,
                                                         const HttpServer::Screened& done) {
    const std::string& path = exchange->request().target;
    if (path != "/healthz" && path != "/readyz")
      return done(Error{Code::kNotFound, "the agent serves only /healthz and /readyz"});
    if (const Status ready = path == "/readyz" ? readiness() : Status(); !ready)
      return done(Unavailable(ready.error().Text()));
    done(HttpServer::Reception{0, [](const ExchangePtr& asked) { asked->Reply({.body = "ok"}); }});
  };
  const auto refusal = [](const Error& error) {
    return HttpResponse{.status = HttpStatusOf(error.code), .body = error.Text()};
  };
  return std::make_unique<HttpServer>(loop, std::move(listener), std::move(tls),
                                      HttpServer::Handlers{screen, refusal});
}

}  // namespace berth::agent
