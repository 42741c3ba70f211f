#include "hub/api/api.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"

namespace berth::hub {
namespace {

std::optional<Call> Match(std::string_view path, const Target& target) {
  const std::vector<std::string> pattern = Split(path.substr(1), '/');
  if (path == "/" && target.segments.empty()) return Call{.query = target.query};
  if (pattern.size() != target.segments.size()) return std::nullopt;
  Call call{.query = target.query};
  for (size_t i = 0; i < pattern.size(); ++i) {
    const std::string& segment = target.segments[i];
    if (pattern[i] == "{name}" || pattern[i] == "{namespace}") {
      if (segment.empty()) return std::nullopt;
      (pattern[i] == "{name}" ? call.name : call.ns) = segment;
      continue;
    }
    const KindInfo* const kind = KindWithPlural(segment);
    const bool fits = pattern[i] == "{resource}" ? kind != nullptr
                      : pattern[i] == "{queued}" ? kind != nullptr && IsQueued(kind->kind)
                      : pattern[i] == "{jobs}"   ? kind != nullptr && IsJob(kind->kind)
                                                 : pattern[i] == segment;
    if (!fits) return std::nullopt;
    if (kind != nullptr) call.kind = kind;
  }
  return call;
}

}  // namespace

Api::Api(const Services& services, const Parts& parts) : services_(services) {
  const auto ready = [this](const Call& call) -> Status {
    const Status status = CheckReady();
    return status ? SayOk(call) : Unavailable(status.error().message);
  };
  routes_ = {{"GET", "/healthz", Audience::kAnyoneAtAnyTime, SayOk},
             {"GET", "/readyz", Audience::kAnyoneAtAnyTime, ready}};
  AddObjects(parts);
  AddJobs(parts);
  AddSummaries();
  AddVisibility();
  AddAccess(parts);
  AddUpkeep(parts);
  if (services.cluster != nullptr) AddWebhooks();
}

Status Api::CheckReady() const {
  BERTH_TRY(services_.engine.CheckKeepingUp());
  return services_.cluster != nullptr ? services_.cluster->readiness() : Status();
}

void Api::Screen(const ExchangePtr& exchange, const HttpServer::Screened& done) const {
  const HttpRequest& request = exchange->request();
  const Result<Target> target = Target::Parse(request.target);
  if (!target) return done(target.error());
  const Route* route = nullptr;
  std::optional<Call> call;
  for (const Route& one : routes_) {
    if (one.method == request.method) call = Match(one.path, *target);
    if (!call) continue;
    route = &one;
    break;
  }
  const Audience audience = route != nullptr ? route->audience : Audience::kUsers;
  if (audience != Audience::kAnyoneAtAnyTime && services_.cluster != nullptr &&
      !services_.cluster->management.has_read()) {
    return done(ClusterSide::Starting());
  }
  if (audience == Audience::kAnyoneAtAnyTime || audience == Audience::kAnyone)
    return done(Receive(*route, *std::move(call)));

  const std::string asked = request.method + " /" + Join(target->segments, "/");
  Identify(
      *exchange, audience, [route, call, audience, asked, done](Result<Caller> caller) mutable {
        if (!caller) return done(caller.error());
        if ((caller->kind == Caller::Kind::kAgent) != (audience == Audience::kAgents)) {
          return done(
              Error{Code::kForbidden,
                    std::format("{} may not use this route, which is for {}", Quote(caller->name),
                                audience == Audience::kAgents ? "agents" : "users")});
        }
        if (route == nullptr)
          return done(
              Error{Code::kNotFound,
                    std::format("there is no route {}; /openapi.json lists them", Quote(asked))});
        if (caller->by_session && route->method != "GET")
          return done(Error{Code::kForbidden, "a session of the dashboard may only read"});
        call->caller = *std::move(caller);
        done(Receive(*route, *std::move(call)));
      });
}

void Api::Identify(Exchange& exchange, Audience audience,
                   const std::function<void(Result<Caller>)>& done) const {
  if (!exchange.guest()) return services_.access.Identify(exchange, done);
  // It also asks for documents that an aggregated API need not have.
  if (audience != Audience::kUsersAndCluster)
    return done(Error{Code::kNotFound, "the API server is served only the visibility API"});
  const Result<Json> user = services_.cluster->front_proxy.Identify(exchange);
  if (!user) return done(user.error());
  done(Caller{
      .kind = Caller::Kind::kClusterUser, .name = (*user)["username"].string(), .user = *user});
}

Result<HttpServer::Reception> Api::Receive(const Route& route, Call call) {
  for (const auto& [key, value] : call.query) {
    if (std::ranges::find(route.parameters, key) != route.parameters.end()) continue;
    return Invalid(std::format("unknown parameter {}; this route takes {}", Quote(key),
                               route.parameters.empty() ? "none" : Join(route.parameters, ", ")));
  }
  return HttpServer::Reception{
      route.body_bytes_max, [&route, call = std::move(call)](const ExchangePtr& exchange) mutable {
        call.exchange = exchange;
        if (const Status status = route.handle(call); !status) call.Reply(status.error());
      }};
}

}  // namespace berth::hub
