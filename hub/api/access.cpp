#include "hub/api/access.h"

#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/system/clock.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

constexpr std::string_view kBearer = "bearer ";
constexpr size_t kPermissionsMax = 200;

Error Forbidden(const Caller& caller, const Permission& permission) {
  const bool by_token = caller.kind == Caller::Kind::kToken;
  const std::set<std::string>& namespaces = caller.token.namespaces;
  const std::string why =
      by_token ? std::format("its role is {}{}", kRoleNames[caller.token.role],
                             namespaces.empty() ? "" : ", in " + Join(namespaces, ", "))
               : "the management cluster's RBAC does not grant it";
  return {Code::kForbidden, std::format("{} {} may not {}: {}", by_token ? "token" : "user",
                                        Quote(caller.name), permission.Text(), why)};
}

}  // namespace

Permission PermissionTo(std::string verb, const ObjectKey& key) {
  const KindInfo& info = InfoOf(key.kind);
  // As the API server has it, a namespace is inside itself.
  const bool own_namespace = key.kind == Kind::kNamespace && verb != "create";
  return {std::move(verb),
          std::string(info.group()),
          std::string(info.cluster_plural()),
          "",
          own_namespace ? key.name : key.ns,
          key.name,
          info.namespaced};
}

Permission PermissionOnDirectJobs(std::string verb, const std::string& ns) {
  return {std::move(verb), "berth.dev", "directjobs", "", ns, "", true};
}

Permission PermissionOnChecks(const std::string& ns) {
  return {"update", "berth.dev", "directjobchecks", "", ns, "", true};
}

Permission PermissionOnTokens(std::string verb) { return {std::move(verb), "berth.dev", "tokens"}; }

Permission PermissionOnPods(const std::string& ns, const std::string& subresource) {
  return {subresource.empty() ? "list" : "get", "", "pods", subresource, ns, "", true};
}

std::string BearerTokenOf(Exchange& exchange) {
  const std::string header = exchange.request().headers.Get("Authorization");
  if (!Lower(header).starts_with(kBearer)) return "";
  return std::string(Trim(std::string_view(header).substr(kBearer.size())));
}

bool RoleAllows(const UserToken& token, const Permission& permission) {
  const bool everywhere = token.namespaces.empty();
  if (token.role == Role::kAdmin && everywhere) return true;
  const bool reads =
      permission.verb == "get" || permission.verb == "list" || permission.verb == "watch";
  if (!permission.path.empty()) return everywhere;
  if (!permission.namespaced) return reads && permission.resource != "tokens";
  if (!everywhere && !token.namespaces.contains(permission.ns)) return false;
  if (permission.resource == "directjobchecks") return token.role == Role::kChecker;
  return reads || token.role == Role::kAdmin ||
         (token.role == Role::kUser &&
          (permission.resource == "directjobs" || permission.resource == "configmaps" ||
           permission.resource == "resourceclaimtemplates" ||
           permission.resource == "jobtemplates" || permission.resource == "jobflows"));
}

void Access::Identify(Exchange& exchange, const std::function<void(Result<Caller>)>& done) {
  const std::string header = exchange.request().headers.Get("Authorization");
  const std::optional<CertificateFacts>& peer = exchange.peer();
  if (header.empty() && peer &&
      (peer->organization == kAdminGroup || peer->organization == kAgentGroup)) {
    return done(
        Caller{peer->organization == kAdminGroup ? Caller::Kind::kAdmin : Caller::Kind::kAgent,
               peer->common_name});
  }
  const std::string token = BearerTokenOf(exchange);
  if (token.empty()) {
    return done(
        Error{Code::kUnauthorized,
              "a bearer token or a client certificate is needed, such as the one in admin.conf"});
  }
  if (!token.starts_with(Sessions::kPrefix)) return IdentifyBearer(token, exchange.address(), done);
  const auto by_session = [done](Result<Caller> caller) {
    if (caller) caller->by_session = true;
    done(std::move(caller));
  };
  const Result<Sessions::Credential> credential = sessions_.Read(token, WallClock());
  if (!credential) return done(credential.error());
  if (credential->admin.empty())
    return IdentifyBearer(credential->token, exchange.address(), by_session);
  by_session(Caller{Caller::Kind::kAdmin, credential->admin});
}

void Access::IdentifyBearer(const std::string& token, const std::string& address,
                            const std::function<void(Result<Caller>)>& done) {
  const std::string digest = Sha256(token);
  // Its own tokens cost the hub nothing to check.
  if (cluster_ == nullptr && engine_.tokens().contains(Hex(digest)))
    return done(IdentifyToken(token));
  if (const Status may = guesses_.BeginTry(address, digest, Now()); !may) return done(may.error());
  if (cluster_ == nullptr) return done(IdentifyToken(token));
  cluster_->reviews.Identify(token, [this, token, address, digest, done](const Result<Json>& user) {
    guesses_.EndTry(address, digest, user ? Status() : user.error());
    if (!user) return done(user.error());
    done(Caller{.kind = Caller::Kind::kClusterUser,
                .name = (*user)["username"].string(),
                .user = *user,
                .authorization = "Bearer " + token});
  });
}

Result<Caller> Access::IdentifyToken(const std::string& token) const {
  const auto found = engine_.tokens().find(Hex(Sha256(token)));
  if (found == engine_.tokens().end()) {
    return Error{Code::kUnauthorized, "this hub did not issue the token, or it has been revoked"};
  }
  const UserToken& known = found->second;
  if (known.expires_at && WallClock() >= *known.expires_at) {
    return Error{Code::kUnauthorized, std::format("token {} expired at {}", Quote(known.name),
                                                  FormatTime(*known.expires_at))};
  }
  return Caller{Caller::Kind::kToken, known.name, known};
}

void Access::Check(const Caller& caller, std::set<Permission> permissions,
                   const std::function<void(const Status&)>& done) {
  if (caller.kind == Caller::Kind::kAdmin || permissions.empty()) return done({});
  if (caller.kind != Caller::Kind::kClusterUser) {
    for (const Permission& permission : permissions) {
      if (caller.kind != Caller::Kind::kToken || !RoleAllows(caller.token, permission))
        return done(Forbidden(caller, permission));
    }
    return done({});
  }
  if (permissions.size() > kPermissionsMax) {
    return done(
        Error{Code::kTooLarge,
              std::format("this would take more than {} checks of your rights; apply it in parts",
                          kPermissionsMax)});
  }
  const Permission first = std::move(permissions.extract(permissions.begin()).value());
  cluster_->reviews.Allows(
      caller.user, first,
      [this, caller, first, rest = std::move(permissions), done](const Result<bool>& allowed) {
        if (!allowed) return done(allowed.error());
        *allowed ? Check(caller, rest, done) : done(Forbidden(caller, first));
      });
}

void Access::Sift(const Caller& caller, std::set<Permission> permissions,
                  const std::function<void(Result<std::set<Permission>>)>& done,
                  std::set<Permission> allowed) {
  if (caller.kind == Caller::Kind::kAdmin) return done(std::move(permissions));
  if (caller.kind == Caller::Kind::kToken) {
    std::erase_if(permissions,
                  [&](const Permission& one) { return !RoleAllows(caller.token, one); });
    return done(std::move(permissions));
  }
  if (caller.kind != Caller::Kind::kClusterUser || permissions.empty())
    return done(std::move(allowed));
  const Permission first = std::move(permissions.extract(permissions.begin()).value());
  cluster_->reviews.Allows(caller.user, first,
                           [this, caller, first, rest = std::move(permissions), done,
                            allowed = std::move(allowed)](const Result<bool>& yes) mutable {
                             if (!yes) return done(yes.error());
                             if (*yes) allowed.insert(first);
                             Sift(caller, std::move(rest), done, std::move(allowed));
                           });
}

}  // namespace berth::hub
