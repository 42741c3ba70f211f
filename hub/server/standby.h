#pragma once

#include "hub/api/access.h"
#include "hub/api/call.h"
#include "hub/fleet/kubeconfig_folder.h"
#include "hub/server/keyring.h"
#include "hub/server/settings.h"

namespace berth::hub {

// A replica that does not lead. It follows the queues and workers, so as to answer the webhooks by
// itself even while no one leads. It has no ledger, knows no job, and writes nothing.
class Standby {
 public:
  struct Parts {
    const HubIdentity& identity;
    const Keyring& keyring;
    const ClusterClients& clients;
    const Election& election;
    std::string kubeconfig_dir;  // Empty if there is none.
  };

  Standby(EventLoop& loop, const Settings& settings, const Parts& parts);

  Status Start(const std::string& cluster_uid);
  // As Gateway::Standby.
  bool Screen(const ExchangePtr& exchange, const HttpServer::Screened& done);

 private:
  using Handler = std::function<Status(const Call&)>;

  // Null for a request that is the leader's.
  Handler HandlerOf(const std::string& method, std::string_view path);
  Status ShowMetrics(const Call& call);

  const Keyring& keyring_;
  Lifetime lifetime_;
  Engine engine_;
  Enrollment enrollment_;
  Fleet fleet_;
  KubeconfigWorkers kubeconfig_workers_;
  std::optional<KubeconfigFolder> kubeconfig_folder_;
  ClusterSide cluster_;
  Sessions sessions_;
  Access access_;
};

}  // namespace berth::hub
