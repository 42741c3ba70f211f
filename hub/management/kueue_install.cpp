#include "hub/management/kueue_install.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/system/clock.h"
#include "hub/management/install.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

void KeepFields(const Json& installed, Json& schema, const std::string& path,
                std::vector<std::string>& kept) {
  if (schema["x-kubernetes-preserve-unknown-fields"].boolean()) return;
  for (const char* inner : {"items", "additionalProperties"}) {
    if (schema[inner].is_object())
      return KeepFields(installed[inner], schema.At(inner), path, kept);
  }
  if (schema["type"].string() != "object") return;
  for (const auto& [key, field] : installed["properties"].members()) {
    if (path.empty() && (key == "apiVersion" || key == "kind" || key == "metadata")) continue;
    const std::string own_path = path.empty() ? key : std::format("{}.{}", path, key);
    if (schema["properties"][key].is_object()) {
      KeepFields(field, schema.At("properties").At(key), own_path, kept);
    } else {
      schema.At("properties").At(key) = field;
      kept.push_back(own_path);
    }
  }
}

std::string Placed(const Json& object) { return Name::Of(object).ns + "/" + Name::Of(object).name; }

}  // namespace

KueueInstall KueueInstall::FindIn(const Json::Items& configurations) {
  KueueInstall kueue;
  for (const Json& configuration : configurations) {
    bool is_kueues = false;
    for (const Json& hook : configuration["webhooks"].items()) {
      const std::string& name = hook["name"].string();
      const bool on_flavors = name == "mresourceflavor.kb.io" || name == "vresourceflavor.kb.io";
      if (!on_flavors && name != "mclusterqueue.kb.io" && name != "vclusterqueue.kb.io" &&
          name != "mworkload.kb.io" && name != "vworkload.kb.io")
        continue;
      is_kueues = true;
      kueue.reviews_flavors = kueue.reviews_flavors || on_flavors;
      kueue.ns = hook["clientConfig"]["service"]["namespace"].string();
    }
    if (is_kueues) kueue.webhook_paths.push_back(PathOfInstalled(configuration));
  }
  return kueue;
}

Result<Json::Items> ListWebhookConfigurations(BlockingCalls& calls) {
  constexpr std::string_view kApi = "admissionregistration.k8s.io/v1";
  Json::Items all;
  for (const char* kind : {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}) {
    BERTH_ASSIGN(const ApiResponse list,
                 calls.Call({.target = std::format("/apis/{}/{}s", kApi, Lower(kind))}));
    for (Json one : list.body["items"].items()) {
      one.At("apiVersion") = kApi;
      one.At("kind") = kind;
      all.push_back(std::move(one));
    }
  }
  return all;
}

Result<std::string> WhyKueueIsLive(BlockingCalls& calls, const KueueInstall& kueue) {
  std::string why;
  const auto look_at_deployment = [&](const Json& one) {
    const bool is_kueues = Name::Of(one).name.contains("kueue") ||
                           one["metadata"]["labels"]["app.kubernetes.io/name"].string() == "kueue";
    if (is_kueues && one["spec"]["replicas"].integer() + one["status"]["replicas"].integer() > 0) {
      why = std::format(
          "its Deployment {} has replicas; run `kubectl scale -n {} deployment/{} --replicas=0`",
          Placed(one), Name::Of(one).ns, Name::Of(one).name);
    }
    return Status();
  };
  BERTH_TRY(calls.ForEach(WithQuery("/apis/apps/v1/deployments",
                                    {{"labelSelector", "control-plane=controller-manager"}}),
                          look_at_deployment));
  const auto look_at_lease = [&](const Json& one) {
    const Json& spec = one["spec"];
    const Instant until = ParseTime(spec["renewTime"].string()).value_or(Instant()) +
                          spec["leaseDurationSeconds"].integer() * 1s;
    if (why.empty() && Name::Of(one).name.ends_with(".kueue.x-k8s.io") &&
        !spec["holderIdentity"].string().empty() && until > WallClock())
      why = std::format("it holds the Lease {}; stop it", Placed(one));
    return Status();
  };
  BERTH_TRY(calls.ForEach("/apis/coordination.k8s.io/v1/leases", look_at_lease));
  if (!why.empty() || !kueue.reviews_flavors) return why;

  const Json flavor =
      Json::Object({{"apiVersion", kKueue},
                    {"kind", "ResourceFlavor"},
                    {"metadata", Json::Object({{"generateName", "berth-probe-"}})}});
  BERTH_ASSIGN(
      const ApiResponse tried,
      calls.Try({"POST", ClusterPathOf({Kind::kResourceFlavor}) + "?dryRun=All", flavor.Dump()}));
  return std::string(tried.succeeded() ? "its webhooks answer; stop it" : "");
}

Result<KueueConfig> FindKueueConfig(BlockingCalls& calls, const std::string& ns) {
  KueueConfig config;
  BERTH_TRY(calls.ForEach("/api/v1/namespaces/" + ns + "/configmaps", [&](const Json& map) {
    const std::string& text = map["data"]["controller_manager_config.yaml"].string();
    if (!text.empty()) config = {"ConfigMap " + Placed(map), text};
    return Status();
  }));
  return config;
}

std::vector<std::string> KeepFieldsOf(const Json& installed, Json& definition) {
  std::vector<std::string> of_stored;
  for (Json& version : definition.At("spec").At("versions").MutableItems()) {
    for (const Json& theirs : installed["spec"]["versions"].items()) {
      if (theirs["name"] != version["name"]) continue;
      std::vector<std::string> kept;
      KeepFields(theirs["schema"]["openAPIV3Schema"], version.At("schema").At("openAPIV3Schema"),
                 "", kept);
      if (version["storage"].boolean()) of_stored = std::move(kept);
    }
  }
  return of_stored;
}

Json WithoutKueuesMarks(Json map) {
  constexpr std::string_view kPrefixes[] = {"app.kubernetes.io/",
                                            "helm.sh/",
                                            "meta.helm.sh/",
                                            "cert-manager.io/",
                                            "argocd.argoproj.io/",
                                            "kustomize.toolkit.fluxcd.io/",
                                            "helm.toolkit.fluxcd.io/",
                                            "control-plane",
                                            "kubectl.kubernetes.io/last-applied-configuration"};
  for (const auto& [key, value] : map.strings()) {
    const std::string_view text = key;
    if (std::ranges::any_of(kPrefixes, [&](auto prefix) { return text.starts_with(prefix); }))
      map.Erase(key);
  }
  return map;
}

}  // namespace berth::hub
