#pragma once

#include "hub/api/access.h"
#include "hub/api/audit_log.h"
#include "hub/api/reads.h"
#include "hub/metrics/monitor.h"

namespace berth::hub {

// What the routes share.
struct Services {
  Engine& engine;
  ClusterSide* cluster;  // Null without a management cluster.
  Access& access;
  AuditLog& audit;
  AuditLog& refusals;  // Apart, so that someone with no rights cannot push the changes out.
  Reads& reads;
  const Monitor& monitor;
  const Election* election;  // Null for a hub that was not elected.

  // For what gives away the CA's key, or replaces it. No token will do, as whoever has that key
  // could never be revoked.
  Status CheckIsTheAdmin(const Call& call, std::string_view verb, std::string_view kind) const {
    if (call.caller.kind == Caller::Kind::kAdmin && !call.caller.by_session) return {};
    const Error refusal{Code::kForbidden, "only the holder of admin.conf may do this"};
    refusals.Record(call.caller, {{verb, kind, "", "", "forbidden: " + refusal.message}});
    return refusal;
  }

  // Runs `then` if the caller has these permissions, and answers with any error.
  void IfMayRead(const Call& call, std::set<Permission> permissions,
                 std::function<Status()> then) const {
    access.Check(call.caller, std::move(permissions),
                 [call, then = std::move(then)](const Status& allowed) {
                   const Status status = allowed ? then() : allowed;
                   if (!status) call.Reply(status.error());
                 });
  }

  // Runs `then` with those of `permissions` that the caller has, and answers with any error.
  void WithWhatIsAllowed(const Call& call, std::set<Permission> permissions,
                         std::function<Status(const std::set<Permission>&)> then) const {
    access.Sift(call.caller, std::move(permissions),
                [call, then = std::move(then)](const Result<std::set<Permission>>& allowed) {
                  const Status status = allowed ? then(*allowed) : allowed.error();
                  if (!status) call.Reply(status.error());
                });
  }

  // Runs `then` if the caller has these permissions. Otherwise it answers; and records `attempt`,
  // if they were refused.
  void IfAllowed(const Call& call, std::set<Permission> permissions, AuditLog::Entry attempt,
                 std::function<void()> then) const {
    access.Check(call.caller, std::move(permissions),
                 [&log = refusals, call, attempt = std::move(attempt),
                  then = std::move(then)](const Status& allowed) mutable {
                   if (allowed) return then();
                   attempt.result = "forbidden: " + allowed.error().message;
                   if (allowed.error().code == Code::kForbidden) log.Record(call.caller, {attempt});
                   call.Reply(allowed.error());
                 });
  }

  // Before a write to the management cluster, which may land though no answer comes.
  void AuditIntent(const Call& call, std::string_view verb, const ObjectKey& key) const {
    audit.Record(call.caller, {{verb, InfoOf(key.kind).name, key.ns, key.name, "requested"}});
  }

  void ReplyWhenDurable(const Call& call, Result<Json> answer) const {
    engine.AfterCommit([call, answer = std::move(answer)] { call.Reply(answer); });
  }
};

}  // namespace berth::hub
