#include "hub/management/bootstrap.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/system/log.h"
#include "hub/management/cluster_view.h"
#include "hub/management/install.h"
#include "hub/management/kueue_install.h"
#include "hub/management/preflight.h"
#include "hub/manifests/scheduling.h"

namespace berth::hub {
namespace {

constexpr std::string_view kIdentityKey = "identity.json";
constexpr size_t kFailuresNamed = 10;

// The CRDs that the hub needs, as the cluster has them.
struct Definitions {
  std::string missing;  // The name of one.
  bool has_taken_some = false;
  bool has_kueues = false;
  bool has_older_storage = false;
};

std::string SecretsPathOf(const ClusterSettings& settings) {
  return "/api/v1/namespaces/" + settings.ns + "/secrets";
}

std::string IdentityPathOf(const ClusterSettings& settings) {
  return std::format("{}/{}", SecretsPathOf(settings), kIdentitySecret);
}

// With the CA by itself too, for Prometheus and the like.
Json DataOf(const HubIdentity& identity) {
  return Json::Object({{std::string(kIdentityKey), Base64(identity.Encode())},
                       {"ca.crt", Base64(identity.Trusted())}});
}

Error OverVolcano(const std::string& sign) {
  return Invalid(sign +
                 ". It and Berth would both run the same jobs. Nothing was changed. Uninstall "
                 "Volcano and delete its CRDs, or take berth.volcano out of the hub's config");
}

Status CheckVolcanoIsGone(BlockingCalls& calls) {
  BERTH_ASSIGN(const ApiResponse list, calls.Call({.target = VolcanoDeploymentsPath()}));
  BERTH_ASSIGN(const ApiResponse hooks, calls.Call({.target = VolcanoWebhooksPath()}));
  for (const ApiResponse* answer : {&list, &hooks}) {
    if (!answer->succeeded()) return answer->AsError().In("cannot look for Volcano's controllers");
  }
  const std::string why =
      WhyVolcanoIsLive(list.body["items"].items(), !hooks.body["items"].items().empty());
  return why.empty() ? Status() : OverVolcano(why);
}

Status CheckScopeOfWebhooks(const Json::Items& configurations, const Selector& scope) {
  for (const Json& configuration : configurations) {
    for (const Json& hook : configuration["webhooks"].items()) {
      Status unchecked;
      if (hook["name"].string() != "jobs.berth.dev" ||
          std::ranges::is_permutation(
              ReadLabelSelector(Field(hook["namespaceSelector"], unchecked)).requirements,
              scope.requirements))
        continue;
      return Invalid(
          "the installed webhooks are for other namespaces than the hub's config selects; start "
          "the hub with --install");
    }
  }
  return {};
}

Result<Definitions> ReadDefinitions(BlockingCalls& calls, const ClusterSettings& settings) {
  const Json::Items wanted = CustomResourceDefinitions({}, settings);
  std::vector<ApiRequest> reads;
  reads.reserve(wanted.size());
  for (const Json& definition : wanted) reads.push_back({.target = PathOfInstalled(definition)});
  BERTH_ASSIGN(const std::vector<ApiResponse> found, calls.CallAll(reads));
  Definitions definitions;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::string name = Name::Of(wanted[i]).name;
    if (found[i].status == 404) {
      definitions.missing = name;
      continue;
    }
    if (!found[i].succeeded()) return found[i].AsError().In("cannot read the management cluster");
    const bool is_own = IsPartOfBerth(found[i].body);
    if (!is_own && name.ends_with(".volcano.sh"))
      return OverVolcano("the CRD " + name + " is not Berth's");
    if (!name.ends_with(".kueue.x-k8s.io")) continue;
    if (!is_own) definitions.has_kueues = true;
    if (!found[i].body["metadata"]["annotations"][kTakenOverAnnotation].is_null())
      definitions.has_taken_some = true;
    if (found[i].body["status"]["storedVersions"] != Json::Array({"v1beta2"}))
      definitions.has_older_storage = true;
  }
  return definitions;
}

// Once a take-over has begun, Kueue can no longer be asked to mend what is wrong.
Status CheckKueueCanBeReplaced(BlockingCalls& calls, const ClusterSettings& settings,
                               const KueueInstall& kueue, bool has_begun) {
  const Result<std::string> live = WhyKueueIsLive(calls, kueue);
  if (!live) {
    return live.error().In(
        "Kueue is installed in this cluster, and the hub cannot see whether it runs; give it the "
        "role berth-hub-take-over, as the chart's takeOverFromKueue does");
  }
  if (!live->empty()) {
    return Invalid(
        std::format("Kueue runs in this cluster: {}. The two would admit the same jobs "
                    "against the same quota. Nothing was changed",
                    *live));
  }
  for (const std::string& path : kueue.webhook_paths) {
    const Result<Json> tried = SuccessOf(calls.Call({"DELETE", path + "?dryRun=All"}));
    if (tried || tried.error().code == Code::kNotFound) continue;
    return tried.error().In(
        "nothing was changed, as the hub may not remove Kueue's webhooks; put their names in the "
        "role berth-hub-take-over, as the chart's kueueName does");
  }
  if (has_begun) return {};
  BERTH_ASSIGN(const std::vector<PreflightFinding> findings,
               ExamineKueuesObjects(calls, settings, kueue));
  std::vector<std::string> failures;
  for (const auto& [verdict, about, message] : findings) {
    if (verdict == PreflightFinding::Verdict::kWarning)
      log::Warn(log::About("TakingOver"), "{}: {}", about, message);
    if (verdict == PreflightFinding::Verdict::kFailed && failures.size() < kFailuresNamed)
      failures.push_back(std::format("{}: {}", about, message));
  }
  if (failures.empty()) return {};
  return Invalid(
      std::format("Berth would not honour all that Kueue has left. Nothing was changed, "
                  "so Kueue can be started again; `berth-hub --preflight` lists it all. {}",
                  Join(failures, ". ")));
}

}  // namespace

Result<Survey> SurveyCluster(BlockingCalls& calls, const ClusterSettings& settings,
                             bool will_install) {
  BERTH_ASSIGN(const ApiResponse system, calls.Call({.target = "/api/v1/namespaces/kube-system"}));
  if (!system.succeeded()) return system.AsError().In("cannot read the management cluster");
  if (settings.manages_volcano) BERTH_TRY(CheckVolcanoIsGone(calls));
  BERTH_ASSIGN(const Json::Items webhooks, ListWebhookConfigurations(calls));
  BERTH_ASSIGN(const Definitions definitions, ReadDefinitions(calls, settings));
  const KueueInstall kueue = KueueInstall::FindIn(webhooks);
  if (definitions.has_kueues || !kueue.webhook_paths.empty()) {
    if (!will_install)
      return Invalid(
          "Kueue is installed in this cluster; to take over, stop it, and start the hub with "
          "--install");
    BERTH_TRY(CheckKueueCanBeReplaced(calls, settings, kueue,
                                      definitions.has_taken_some || !definitions.has_kueues));
  }
  if (!will_install) BERTH_TRY(CheckScopeOfWebhooks(webhooks, settings.NamespaceScope()));
  if (!will_install && !definitions.missing.empty()) {
    return Invalid(
        std::format("the management cluster lacks the CRD {}; start the hub with --install",
                    definitions.missing));
  }
  const Result<Json> secret = calls.Find(IdentityPathOf(settings));
  if (!secret) return secret.error().In("cannot read the hub's identity");
  return Survey{UidOf(system.body),
                secret->is_null() ? std::nullopt : std::optional(IdentityIn(*secret)),
                kueue.webhook_paths, definitions.has_older_storage};
}

std::string IdentityIn(const Json& secret) {
  return DecodeBase64(secret["data"][kIdentityKey].string()).value_or("");
}

ApiRequest IdentityPatch(const ClusterSettings& settings, const HubIdentity& identity) {
  return MergePatch(IdentityPathOf(settings), Json::Object({{"data", DataOf(identity)}}));
}

Result<std::string> OfferIdentity(BlockingCalls& calls, const ClusterSettings& settings,
                                  const HubIdentity& identity) {
  Json secret;
  secret.At("metadata").At("name") = kIdentitySecret;
  secret.At("metadata").At("labels").At(kPartOfLabel) = kPartOfBerth;
  secret.At("data") = DataOf(identity);
  const ApiRequest create{"POST", SecretsPathOf(settings), secret.Dump()};
  BERTH_ASSIGN(ApiResponse made, calls.Call(create));
  if (made.status == 404) {
    const Json ns = Json::Object({{"metadata", Json::Object({{"name", settings.ns}})}});
    BERTH_ASSIGN(made, calls.Call({"POST", "/api/v1/namespaces", ns.Dump()}));
    if (made.succeeded() || made.status == 409) {
      BERTH_ASSIGN(made, calls.Call(create));
    }
  }
  if (made.status == 409) {
    BERTH_ASSIGN(made, calls.Call({.target = IdentityPathOf(settings)}));
  }
  if (!made.succeeded()) return made.AsError().In("cannot store the hub's identity");
  return IdentityIn(made.body);
}

}  // namespace berth::hub
