#include "hub/api/joining.h"

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/json/field.h"
#include "common/system/clock.h"
#include "common/system/log.h"

namespace berth::hub {

Status Joining::IssueToken(const Call& call) {
  BERTH_TRY(CheckDnsLabel(call.name));
  BERTH_ASSIGN(const bool rejoin, call.Flag("rejoin"));
  const Result<Duration> ttl = ParseDuration(call.query.contains("ttl") ? call.Text("ttl") : "1h");
  if (!ttl) return ttl.error().In("ttl");
  if (*ttl == Duration::zero()) return Invalid("ttl: must be more than 0");
  Permission permission = PermissionTo("create", {Kind::kWorker, "", call.name});
  permission.subresource = "token";
  services_.IfAllowed(call, {permission}, {"issue-token", "Worker", "", call.name},
                      [this, call, ttl = *ttl, rejoin] {
                        if (services_.cluster == nullptr) return Issue(call, ttl, rejoin);
                        services_.AuditIntent(call, "issue-token", {Kind::kWorker, "", call.name});
                        services_.cluster->door.EnsureWorker(
                            call.name, [this, call, ttl, rejoin](const Status& exists) {
                              exists ? Issue(call, ttl, rejoin) : call.Reply(exists.error());
                            });
                      });
  return {};
}

void Joining::Issue(const Call& call, Duration ttl, bool rejoin) {
  const Result<Enrollment::Token> token =
      enrollment_.IssueToken(call.name, WallClock(), ttl, rejoin);
  if (!token) return call.Reply(token.error());
  services_.audit.Record(call.caller, {{"issue-token", "Worker", "", call.name,
                                        rejoin ? "issued, to join again" : "issued"}});
  ReplyWhenEnrolled(call, call.name,
                    Json::Object({{"token", token->text},
                                  {"expiresAt", FormatTime(token->expires_at)},
                                  {"helm", agent_chart_}}));
}

void Joining::ReplyWhenEnrolled(const Call& call, const std::string& worker, const Json& answer) {
  services_.engine.AfterCommit([this, call, worker, answer] {
    fleet_.DismissIfRevoked(worker);
    if (services_.cluster == nullptr) return call.Reply(answer);
    services_.cluster->door.SaveEnrollment(worker, [call, answer](const Status& saved) {
      call.Reply(saved ? Result<Json>(answer) : saved.error());
    });
  });
}

Status Joining::Join(const Call& call) {
  BERTH_ASSIGN(const Json body, Json::Parse(call.exchange->request().body));
  Status status;
  const Field request(body, status);
  const std::string worker = request["worker"].Required().String(CheckDnsLabel);
  const std::string secret = request["secret"].Required().String();
  const std::string signing_request = request["csr"].Required().String();
  BERTH_TRY(status);
  BERTH_ASSIGN(const std::string certificate,
               enrollment_.Join(worker, secret, signing_request, WallClock()));
  log::Info(log::About("WorkerJoined", worker), "worker {} has joined", worker);
  services_.audit.Record({Caller::Kind::kAgent, worker},
                         {{"join", "Worker", "", worker, "joined"}});
  const HubIdentity& hub = enrollment_.identity();
  ReplyWhenEnrolled(
      call, worker,
      Json::Object(
          {{"hubId", hub.id}, {"authority", hub.Trusted()}, {"certificate", certificate}}));
  return {};
}

Status Joining::Connect(const Call& call) {
  BERTH_ASSIGN(AgentIdentity agent, enrollment_.Identify(call.exchange->peer().value()));
  const HttpRequest& request = call.exchange->request();
  if (Lower(request.headers.Get("Upgrade")) != "websocket") {
    return Invalid("this route takes only a WebSocket");
  }
  fleet_.Accept(std::move(agent), call.exchange->Detach(), request);
  return {};
}

}  // namespace berth::hub
