#include "hub/server/standby.h"

#include "common/system/clock.h"
#include "hub/api/reviews.h"

namespace berth::hub {
namespace {

Engine::Ports PortsThatKeepNothing(EventLoop& loop, const Lifetime& lifetime) {
  return {.now = Now,
          .commit =
              [&loop, &lifetime](const Batch& /*batch*/, Engine::CommitCallback done) {
                loop.Post(lifetime.Guard([done = std::move(done)] mutable { done(Manifests()); }));
              },
          .wake_at = [](std::optional<Instant> /*when*/) {},
          .on_committed = [](const Engine::Committed& /*committed*/) {},
          .warn = [](const std::string& /*warning*/) {}};
}

}  // namespace

Standby::Standby(EventLoop& loop, const Settings& settings, const Parts& parts)
    : keyring_(parts.keyring),
      engine_(settings.core, PortsThatKeepNothing(loop, lifetime_)),
      enrollment_(engine_, parts.identity, "", settings.agent_certificate_lifetime),
      fleet_(loop, engine_, enrollment_, settings.heartbeat()),
      kubeconfig_workers_(loop, engine_, fleet_, parts.identity.id),
      cluster_(parts.clients, settings.cluster, parts.identity, engine_, kubeconfig_workers_,
               &parts.election, [this] { cluster_.webhooks.Probe(); }),
      sessions_(parts.identity),
      access_(engine_, &cluster_, sessions_) {
  if (!parts.kubeconfig_dir.empty())
    kubeconfig_folder_.emplace(loop, parts.kubeconfig_dir, kubeconfig_workers_);
}

Status Standby::Start(const std::string& cluster_uid) {
  BERTH_TRY(engine_.Restore({}, cluster_uid));
  cluster_.front_proxy.Start(keyring_.server_tls());
  return kubeconfig_folder_ ? kubeconfig_folder_->Start() : Status();
}

Standby::Handler Standby::HandlerOf(const std::string& method, std::string_view path) {
  const auto once_read = [this](auto serve) -> Handler {
    return [this, serve](const Call& call) {
      return cluster_.management.has_read() ? serve(cluster_.webhooks, call)
                                            : ClusterSide::Starting();
    };
  };
  if (method == "POST" && path == kMutatePath) return once_read(ServeMutation);
  if (method == "POST" && path == kValidatePath) return once_read(ServeValidation);
  if (method == "POST" && path == kConvertPath) return ServeConversion;
  if (method != "GET") return nullptr;
  if (path == "/metrics") return std::bind_front(&Standby::ShowMetrics, this);
  if (path == "/healthz") return SayOk;
  if (path != "/readyz") return nullptr;
  return [this](const Call& call) -> Status {
    const Status ready = cluster_.readiness();
    return ready ? SayOk(call) : Unavailable(ready.error().message);
  };
}

bool Standby::Screen(const ExchangePtr& exchange, const HttpServer::Screened& done) {
  const HttpRequest& request = exchange->request();
  const std::string_view target = request.target;
  Handler handle = HandlerOf(request.method, target.substr(0, target.find('?')));
  if (!handle) return false;
  done(
      HttpServer::Reception{request.method == "POST" ? kReviewBytesMax : 0,
                            lifetime_.Guard([handle = std::move(handle)](const ExchangePtr& whole) {
                              const Call call{.exchange = whole};
                              if (const Status status = handle(call); !status)
                                call.Reply(status.error());
                            })});
  return true;
}

Status Standby::ShowMetrics(const Call& call) {
  access_.Identify(*call.exchange, [this, call](const Result<Caller>& caller) {
    if (!caller) return call.Reply(caller.error());
    access_.Check(*caller, {{.verb = "get", .path = "/metrics"}},
                  [this, call](const Status& allowed) {
                    if (!allowed) return call.Reply(allowed.error());
                    call.exchange->Reply({200,
                                          {{"Content-Type", "text/plain; version=0.0.4"}},
                                          MetricsOfStandby(keyring_.certificates())});
                  });
  });
  return {};
}

}  // namespace berth::hub
