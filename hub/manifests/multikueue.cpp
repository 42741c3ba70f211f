#include "hub/manifests/multikueue.h"

#include "common/base/names.h"
#include "common/base/text.h"
#include "hub/manifests/unsupported.h"

namespace berth::hub {

MultiKueueConfig ReadMultiKueueConfig(const std::string& name, const Field& spec) {
  spec.Only({"clusters", "quotaManagement"});
  if (spec["quotaManagement"].OneOf({"Manual", "Automated"}) == "Automated") {
    spec["quotaManagement"].Fail("Automated is not supported; the hub's quota is the only one");
  }
  MultiKueueConfig config{name};
  for (const Field& worker : spec["clusters"].Required().Items(10'000)) {
    const std::string& listed =
        config.workers.emplace_back(worker.Required().String(CheckDnsSubdomain));
    if (std::ranges::count(config.workers, listed) > 1)
      worker.Fail(Quote(listed) + " is listed twice");
  }
  return config;
}

void CheckMultiKueueCluster(const Field& spec, bool v1beta1) {
  if (!v1beta1) spec.Only({"clusterSource"});
  const Field source = v1beta1 ? spec : spec["clusterSource"];
  source.Only({"kubeConfig", "clusterProfileRef"});
  Unsupported(source["clusterProfileRef"]);
  const Field kubeconfig = source["kubeConfig"].Required();
  kubeconfig.Only({"location", "locationType"});
  kubeconfig["location"].Required().String();
  kubeconfig["locationType"].OneOf({"Secret", "Path"});
}

}  // namespace berth::hub
