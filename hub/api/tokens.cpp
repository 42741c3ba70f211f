#include "hub/api/tokens.h"

#include <algorithm>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/system/clock.h"

namespace berth::hub {
namespace {

Json Show(const UserToken& token) {
  Json shown =
      Json::Object({{"name", token.name},
                    {"role", kRoleNames[token.role]},
                    {"namespaces", Json::Items(token.namespaces.begin(), token.namespaces.end())},
                    {"createdAt", FormatTime(token.created_at)}});
  if (token.expires_at) shown.At("expiresAt") = FormatTime(*token.expires_at);
  return shown;
}

Result<UserToken> TokenAskedFor(const Call& call) {
  if (const Status valid = CheckDnsSubdomain(call.name); !valid)
    return valid.error().In("the token's name");
  const std::optional<Role> role = kRoleNames.Find(call.Text("role"));
  if (!role) return Invalid(std::format("role: must be one of {}", Join(kRoleNames.names, ", ")));
  UserToken token{.name = call.name, .role = *role, .created_at = WallClock()};
  if (call.query.contains("namespaces")) {
    for (const std::string& ns : Split(call.Text("namespaces"), ',')) {
      if (const Status valid = CheckDnsLabel(ns); !valid) return valid.error().In("namespaces");
      token.namespaces.insert(ns);
    }
  }
  if (!call.query.contains("ttl")) return token;
  const Result<Duration> ttl = ParseDuration(call.Text("ttl"));
  if (!ttl) return ttl.error().In("ttl");
  if (*ttl == Duration::zero()) return Invalid("ttl: must be more than 0");
  token.expires_at = token.created_at + *ttl;
  return token;
}

}  // namespace

Status Tokens::CheckInUse() const {
  if (services_.cluster == nullptr) return {};
  return Invalid(
      "this hub has a management cluster, whose tokens and RBAC it uses; try `kubectl create "
      "token`");
}

bool Tokens::Has(const std::string& name) const {
  return std::ranges::any_of(services_.engine.tokens(),
                             [&](const auto& entry) { return entry.second.name == name; });
}

Status Tokens::Create(const Call& call) {
  BERTH_TRY(CheckInUse());
  BERTH_ASSIGN(const UserToken token, TokenAskedFor(call));
  services_.IfAllowed(
      call, {PermissionOnTokens("create")}, {"create", "Token", "", call.name},
      [this, call, token] { services_.ReplyWhenDurable(call, Issue(call, token)); });
  return {};
}

Result<Json> Tokens::Issue(const Call& call, UserToken token) {
  if (Has(token.name))
    return Error{Code::kConflict,
                 std::format("there is already a token {}; revoke it first", Quote(token.name))};
  if (services_.engine.tokens().size() >= kTokensMax) {
    return Error{Code::kTooLarge,
                 std::format("the hub has {} tokens already; revoke some", kTokensMax)};
  }
  const std::string secret = "berth-" + Base64Url(RandomBytes(24));
  token.digest = Hex(Sha256(secret));
  services_.engine.SaveToken(token);
  const std::string where =
      token.namespaces.empty() ? "all namespaces" : Join(token.namespaces, ", ");
  services_.audit.Record(call.caller,
                         {{"create", "Token", "", token.name,
                           std::format("created, as {} in {}", kRoleNames[token.role], where)}});
  Json shown = Show(token);
  shown.At("token") = secret;
  return shown;
}

Status Tokens::List(const Call& call) {
  BERTH_TRY(CheckInUse());
  services_.IfAllowed(call, {PermissionOnTokens("list")}, {"list", "Token"}, [this, call] {
    Json::Items items;
    for (const auto& [digest, token] : services_.engine.tokens()) items.push_back(Show(token));
    std::ranges::sort(items, {}, [](const Json& token) { return token["name"].string(); });
    services_.ReplyWhenDurable(call, Json::Object({{"items", items}}));
  });
  return {};
}

Status Tokens::Revoke(const Call& call) {
  BERTH_TRY(CheckInUse());
  services_.IfAllowed(
      call, {PermissionOnTokens("delete")}, {"delete", "Token", "", call.name}, [this, call] {
        if (!Has(call.name))
          return services_.ReplyWhenDurable(
              call, Error{Code::kNotFound, "there is no token " + Quote(call.name)});
        services_.engine.RevokeToken(call.name);
        services_.audit.Record(call.caller, {{"delete", "Token", "", call.name, "revoked"}});
        services_.ReplyWhenDurable(call, Json::Object({{"name", call.name}}));
      });
  return {};
}

}  // namespace berth::hub
