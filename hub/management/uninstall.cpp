#include "hub/management/uninstall.h"

#include <format>

#include "common/base/text.h"
#include "hub/management/election.h"
#include "hub/management/install.h"
#include "hub/management/pod_group.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

Status DeleteIfOwn(BlockingCalls& calls, const Json& object) {
  BERTH_ASSIGN(const Json found, calls.Find(PathOfInstalled(object)));
  return IsPartOfBerth(found) ? calls.Delete(PathOfInstalled(object)) : Status();
}

// With no conversion webhook, only the stored version can be served.
Status StopConverting(BlockingCalls& calls, const Json& installed) {
  if (installed["spec"]["conversion"]["strategy"].string() != "Webhook") return {};
  if (installed["status"]["storedVersions"].items().size() > 1) {
    return Invalid(Name::Of(installed).name +
                   " still has objects that only a hub can convert; let one run for a minute, and "
                   "uninstall again");
  }
  Json versions = installed["spec"]["versions"];
  for (Json& version : versions.MutableItems()) version.At("served") = version["storage"];
  Json patch;
  patch.At("spec").At("versions") = std::move(versions);
  patch.At("spec").At("conversion") = Json::Object({{"strategy", "None"}, {"webhook", Json()}});
  // So that a later install leaves undoing this to the hub: Helm would stop at the conflict.
  patch.At("metadata").At("annotations").At("meta.helm.sh/release-name") = Json();
  BERTH_TRY(SuccessOf(calls.Call(MergePatch(PathOfInstalled(installed), patch))));
  return {};
}

// `path_of` gives the collection in a namespace; or, with none, in all.
Status TakeFinalizerOff(BlockingCalls& calls, std::string_view finalizer, const Query& query,
                        const std::function<std::string(const std::string&)>& path_of) {
  return calls.ForEach(WithQuery(path_of(""), query), [&](Json object) -> Status {
    const std::string path = path_of(Name::Of(object).ns) + "/" + Name::Of(object).name;
    while (HasFinalizer(object, finalizer)) {
      Json patch;
      Json& metadata = patch.At("metadata");
      metadata.At("resourceVersion") = object["metadata"]["resourceVersion"];
      metadata.At("finalizers") = object["metadata"]["finalizers"];
      std::erase(metadata.At("finalizers").MutableItems(), Json(finalizer));
      BERTH_ASSIGN(const ApiResponse answer, calls.Call(MergePatch(path, patch)));
      if (answer.succeeded() || answer.status == 404) break;
      if (answer.status != 409) return answer.AsError();
      BERTH_ASSIGN(object, calls.Find(path));
    }
    return {};
  });
}

}  // namespace

Status Uninstall(BlockingCalls& calls, const ClusterSettings& settings) {
  for (const Json& one : WebhookConfigurations({}, settings)) BERTH_TRY(DeleteIfOwn(calls, one));
  for (const Json& one : VisibilityApiServices({}, settings)) BERTH_TRY(DeleteIfOwn(calls, one));
  BERTH_TRY(DeleteIfOwn(calls, VisibilityService({}, settings)));
  bool was_installed = false;
  Status outcome;  // What cannot be done holds up nothing else.
  for (const Json& definition : CustomResourceDefinitions({}, {.manages_volcano = true})) {
    BERTH_ASSIGN(const Json installed, calls.Find(PathOfInstalled(definition)));
    if (!IsPartOfBerth(installed)) continue;
    const Json& spec = definition["spec"];
    was_installed = was_installed || spec["names"]["kind"].string() == "Workload";
    if (const Status stopped = StopConverting(calls, installed); !stopped) {
      outcome = stopped;
      continue;
    }
    BERTH_TRY(TakeFinalizerOff(calls, kInUseFinalizer, {}, [&](const std::string& ns) {
      return std::format(
          "/apis/{}/{}/{}{}", spec["group"].string(), spec["versions"].items()[0]["name"].string(),
          ns.empty() ? "" : "namespaces/" + ns + "/", spec["names"]["plural"].string());
    }));
  }
  // Otherwise the hub never took over, and such pods are still Kueue's.
  if (was_installed) {
    BERTH_TRY(TakeFinalizerOff(
        calls, kPodFinalizer, {{"labelSelector", std::string(kManagedPodLabel)}},
        [](const std::string& ns) {
          return ns.empty() ? "/api/v1/pods" : "/api/v1/namespaces/" + ns + "/pods";
        }));
  }
  BERTH_TRY(calls.Delete(std::format("{}/{}", LeasesPathIn(settings.ns), kLeaseName)));
  return outcome;
}

}  // namespace berth::hub
