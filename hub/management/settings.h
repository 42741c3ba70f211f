#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/selector.h"
#include "common/base/time.h"
#include "common/kube/kubeconfig.h"

namespace berth::hub {

struct ElectionSettings {
  bool is_on = true;
  Duration lease = 15s;
  Duration renew_deadline = 10s;
  Duration retry = 2s;
  int64_t replicas = 1;  // That are meant to run.
};

// What the hub's config says about its management cluster.
struct ClusterSettings {
  // The hub's own: it has the identity Secret, and MultiKueueClusters' Secrets.
  std::string ns = "kueue-system";
  bool manage_jobs_without_queue = false;
  Selector managed_namespaces;
  ElectionSettings election;
  bool installs_visibility = true;
  bool propagates_secrets = false;
  bool manages_volcano = false;  // Its kinds, in this cluster.

  std::set<std::string> named;  // The top-level keys of the config file.

  // For kubeconfigs that a MultiKueueCluster names.
  KubeconfigTrust kubeconfig_trust{.run_programs = false, .read_files = false};
  std::vector<Path> kubeconfig_folders = {"/etc/multikueue/kubeconfigs"};

  // `managed_namespaces`, less the two whose Jobs must never depend on the hub.
  Selector NamespaceScope() const {
    Selector scope = managed_namespaces;
    scope.requirements.push_back(
        {"kubernetes.io/metadata.name", Requirement::Operator::kNotIn, {"kube-system", ns}});
    return scope;
  }
};

}  // namespace berth::hub
