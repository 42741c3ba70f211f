#pragma once

#include "hub/fleet/kubeconfig_workers.h"

namespace berth::hub {

// Reads a regular file of a sensible size; anything else is the kubeconfig's `problem`.
Kubeconfig ReadKubeconfigFile(const Path& file, const KubeconfigTrust& trust);

// Follows --kubeconfig-dir: each file is a worker, named after it less its extension.
class KubeconfigFolder {
 public:
  KubeconfigFolder(EventLoop& loop, Path folder, KubeconfigWorkers& workers)
      : folder_(std::move(folder)), workers_(workers), timer_(loop) {}

  // Reads the folder now, and from then on. While it cannot be read, nothing changes.
  Status Start();

 private:
  Result<Kubeconfigs> Read();

  Path folder_;
  KubeconfigWorkers& workers_;
  Kubeconfigs last_;
  std::set<std::string> complaints_;  // Already in the log.
  Timer timer_;
};

}  // namespace berth::hub
