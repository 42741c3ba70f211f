#pragma once

#include <functional>
#include <vector>

#include "hub/api/backups.h"
#include "hub/api/joining.h"
#include "hub/api/pods.h"
#include "hub/api/reads.h"
#include "hub/api/rotation.h"
#include "hub/api/tokens.h"
#include "hub/api/writes.h"

namespace berth::hub {

// The hub's HTTPS API, as schema/openapi.yaml describes it: its routes, and who may use each.
// A caller is identified before any of the request's body is read.
class Api {
 public:
  // Those that have state of their own.
  struct Parts {
    Writes& writes;
    Joining& joining;
    Tokens& tokens;
    Pods& pods;
    Sessions& sessions;
    Backups& backups;
    Rotation& rotation;
  };

  Api(const Services& services, const Parts& parts);

  void Screen(const ExchangePtr& exchange, const HttpServer::Screened& done) const;

 private:
  enum class Audience {
    kAnyoneAtAnyTime,
    // These are put off until the hub has read its management cluster.
    kAnyone,
    kUsers,            // The handler checks what this one may do.
    kUsersAndCluster,  // Those that the management cluster's API server speaks for too.
    kAgents,
  };
  static constexpr size_t kSmallBodyBytesMax = 4096;

  using Handler = std::function<Status(const Call&)>;

  struct Route {
    std::string_view method;
    // A segment may be {name} or {namespace}; or for a plural, {resource} of any kind, {queued} of
    // one that waits in a queue, or {jobs}.
    std::string path;
    Audience audience;
    // A handler that gives an error has not answered, and will not.
    Handler handle;
    // Any other is refused, so that a mistyped dryRun cannot turn into a real run.
    std::vector<std::string_view> parameters;
    size_t body_bytes_max = kSmallBodyBytesMax;
  };

  // routes.cpp. The first is for a route of users'.
  void Add(std::string_view method, std::string path, Handler handle,
           std::vector<std::string_view> parameters = {},
           size_t body_bytes_max = kSmallBodyBytesMax);
  void AddObjects(const Parts& parts);
  void AddJobs(const Parts& parts);
  void AddSummaries();
  void AddVisibility();
  void AddAccess(const Parts& parts);
  void AddUpkeep(const Parts& parts);
  void AddWebhooks();

  // api.cpp
  void Identify(Exchange& exchange, Audience audience,
                const std::function<void(Result<Caller>)>& done) const;
  Status CheckReady() const;
  static Result<HttpServer::Reception> Receive(const Route& route, Call call);

  const Services& services_;

  std::vector<Route> routes_;
};

}  // namespace berth::hub
