#pragma once

#include "common/net/http_server.h"
#include "hub/api/caller.h"
#include "hub/api/guessing.h"
#include "hub/api/sessions.h"
#include "hub/management/cluster_side.h"

namespace berth::hub {

// What RBAC would be asked if this were done with kubectl.
Permission PermissionTo(std::string verb, const ObjectKey& key);
// Direct jobs skip the cluster's admission policies, so they are a resource of their own.
Permission PermissionOnDirectJobs(std::string verb, const std::string& ns);
// To answer the AdmissionChecks of direct jobs, which their owners must not be able to.
Permission PermissionOnChecks(const std::string& ns);
Permission PermissionOnTokens(std::string verb);
// To list a namespace's pods; or with a subresource, to get that of any.
Permission PermissionOnPods(const std::string& ns, const std::string& subresource = "");

// Empty if the request has none.
std::string BearerTokenOf(Exchange& exchange);

bool RoleAllows(const UserToken& token, const Permission& permission);

// Who may do what. A bearer token is the management cluster's if there is one, and otherwise the
// hub's own. Any method may call back at once.
class Access {
 public:
  // `cluster` may be null.
  Access(const Engine& engine, ClusterSide* cluster, const Sessions& sessions)
      : engine_(engine), cluster_(cluster), sessions_(sessions) {}

  void Identify(Exchange& exchange, const std::function<void(Result<Caller>)>& done);
  // Succeeds if the caller has all of them.
  void Check(const Caller& caller, std::set<Permission> permissions,
             const std::function<void(const Status&)>& done);
  // Gives those of them that the caller has.
  void Sift(const Caller& caller, std::set<Permission> permissions,
            const std::function<void(Result<std::set<Permission>>)>& done,
            std::set<Permission> allowed = {});

 private:
  void IdentifyBearer(const std::string& token, const std::string& address,
                      const std::function<void(Result<Caller>)>& done);
  Result<Caller> IdentifyToken(const std::string& token) const;

  const Engine& engine_;
  ClusterSide* cluster_;
  const Sessions& sessions_;
  GuessLimit guesses_;
};

}  // namespace berth::hub
