#include "hub/management/multikueue_clusters.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "hub/fleet/kubeconfig_folder.h"
#include "hub/manifests/workers.h"

namespace berth::hub {
namespace {

// Links are followed first, so that none leads out of the folder.
bool IsInside(const Path& file, const Path& folder) {
  std::error_code ignored;
  const Path relative = std::filesystem::weakly_canonical(file, ignored)
                            .lexically_relative(std::filesystem::weakly_canonical(folder, ignored));
  return !relative.empty() && *relative.begin() != "..";
}

Kubeconfig FromPath(const Path& file, const ClusterSettings& settings) {
  const auto holds_it = [&](const Path& folder) { return IsInside(file, folder); };
  if (file.is_absolute() && std::ranges::any_of(settings.kubeconfig_folders, holds_it)) {
    return ReadKubeconfigFile(file, settings.kubeconfig_trust);
  }
  return {.problem = std::format(
              "{} is not in a folder that the hub's config lists under berth.kubeconfigs.folders",
              Quote(file.string())),
          .origin = file};
}

Kubeconfig FromSecret(const std::string& name, const Json& secret,
                      const ClusterSettings& settings) {
  Kubeconfig kubeconfig{.origin = std::format("Secret {}/{}", settings.ns, name),
                        .trust = settings.kubeconfig_trust};
  kubeconfig.text = DecodeBase64(secret["data"]["kubeconfig"].string()).value_or("");
  if (kubeconfig.text.empty()) {
    kubeconfig.problem =
        kubeconfig.origin.string() + " does not exist, or has nothing under the key kubeconfig";
  }
  return kubeconfig;
}

}  // namespace

Kubeconfig KubeconfigFrom(const Json& source, const Json& secret, const ClusterSettings& settings) {
  const std::string& location = source["location"].string();
  return source["locationType"].string() == "Path" ? FromPath(location, settings)
                                                   : FromSecret(location, secret, settings);
}

Kubeconfigs KubeconfigsOfMultiKueueClusters(const ClusterView& view,
                                            const ClusterSettings& settings) {
  const Collection& clusters = view.Of(Kind::kMultiKueueCluster);
  Kubeconfigs kubeconfigs;
  for (const Name& name : clusters.objects().Names()) {
    const Json cluster = clusters.Get(name);
    const Json& source = cluster["spec"]["clusterSource"]["kubeConfig"];
    if (IsDeleting(cluster) || source.is_null() || name.name.size() > 63) continue;
    kubeconfigs[name.name] = KubeconfigFrom(
        source, view.secrets.Get({settings.ns, source["location"].string()}), settings);
    Status readable;
    WorkerSettings& worker = kubeconfigs[name.name].settings.emplace(
        ReadSettingsOfMultiKueueCluster(Field(cluster, readable)));
    // Its status says what is wrong. What was meant may have been to keep jobs off it.
    if (!readable) worker = {.labels = worker.labels, .cordoned = true};
  }
  return kubeconfigs;
}

}  // namespace berth::hub
