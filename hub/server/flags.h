#pragma once

#include "common/kube/kubeconfig.h"
#include "hub/server/settings.h"

namespace berth::hub {

// berth-hub's command line, which docs/hub.md explains.
struct Flags {
  std::string data_dir = DefaultDataFolder("hub");
  std::string listen = "127.0.0.1:7443";
  std::string advertise_url;
  std::string peer_url;
  std::string service;
  std::string tls_dir;
  std::string config;
  std::string kubeconfig;
  bool in_cluster = false;
  bool install = false;
  std::string kubeconfig_dir;

  bool has_cluster() const { return in_cluster || !kubeconfig.empty(); }
};

// For a hub that has a management cluster. Inside a pod, it also sets the default namespace.
Result<ClusterAccess> FindManagementCluster(const Flags& flags, Settings& settings);

// Where a hub is reached.
struct Addresses {
  Url advertised;  // By agents and users.
  Url peer;        // By its other replicas.
  Url local;       // From its own machine or pod.
  std::string service;
  uint16_t service_port = 0;
  std::vector<std::string> hosts;  // For its certificate.
};

Result<Addresses> AddressesOf(const Flags& flags, const Url& listening,
                              const ClusterSettings& settings);

}  // namespace berth::hub
