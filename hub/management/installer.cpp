#include "hub/management/installer.h"

#include <format>

#include "common/base/text.h"
#include "common/base/version.h"
#include "common/system/log.h"
#include "hub/management/front_proxy.h"
#include "hub/management/kueue_install.h"

namespace berth::hub {
namespace {

Status CallAllToInstall(BlockingCalls& calls, const std::vector<ApiRequest>& requests) {
  BERTH_ASSIGN(const std::vector<ApiResponse> answers, calls.CallAll(requests));
  for (const ApiResponse& answer : answers) {
    if (!answer.succeeded()) return answer.AsError().In("cannot install");
  }
  return {};
}

ApiRequest Applying(const Json& object) {
  return ServerSideApply(PathOfInstalled(object), object, "berth");
}

// An apply would leave what another had set, such as the Service of Kueue's conversion webhook.
ApiRequest Replacing(const Json& installed, Json definition) {
  KeepFieldsOf(installed, definition);
  const auto kept = [&](const char* name) {
    const Json map =
        installed["metadata"][name].is_object() ? installed["metadata"][name] : Json::Object();
    return IsPartOfBerth(installed) ? map : WithoutKueuesMarks(map);
  };
  Json labels = kept("labels");
  labels.At(kPartOfLabel) = kPartOfBerth;
  Json annotations = kept("annotations");
  if (!IsPartOfBerth(installed)) {
    annotations.At(kTakenOverAnnotation) = "true";
    annotations.At("helm.sh/resource-policy") = "keep";
    annotations.At("argocd.argoproj.io/sync-options") = "Prune=false,Delete=false";
    annotations.At("kustomize.toolkit.fluxcd.io/prune") = "disabled";
  }
  return JsonPatch(PathOfInstalled(definition) + "?fieldManager=berth",
                   {{"add", "/metadata/labels", labels},
                    {"add", "/metadata/annotations", annotations},
                    {"replace", "/spec", definition["spec"]}});
}

Status InstallDefinitions(BlockingCalls& calls, const Json::Items& definitions) {
  std::vector<ApiRequest> requests;
  requests.reserve(definitions.size());
  for (const Json& one : definitions) requests.push_back({.target = PathOfInstalled(one)});
  BERTH_ASSIGN(const std::vector<ApiResponse> found, calls.CallAll(requests));
  for (size_t i = 0; i < definitions.size(); ++i) {
    requests[i] =
        found[i].succeeded() ? Replacing(found[i].body, definitions[i]) : Applying(definitions[i]);
  }
  return CallAllToInstall(calls, requests);
}

// An APIService that cannot be served would hold up the deletion of every namespace.
Status InstallVisibility(BlockingCalls& calls, const ClusterSettings& settings,
                         const WebhookEndpoint& hub) {
  BERTH_ASSIGN(const ApiResponse front_proxy,
               calls.Call({.target = std::format("/api/v1/namespaces/kube-system/configmaps/{}",
                                                 kFrontProxyMap)}));
  const bool aggregates = !front_proxy.body["data"][kFrontProxyAuthority].string().empty();
  const bool is_wanted = settings.installs_visibility && aggregates;
  std::vector<ApiRequest> requests;
  for (const Json& service : VisibilityApiServices(hub, settings)) {
    BERTH_ASSIGN(const ApiResponse found, calls.Call({.target = PathOfInstalled(service)}));
    if (found.succeeded() && !(is_wanted && IsPartOfBerth(found.body)))
      BERTH_TRY(calls.Delete(PathOfInstalled(service)));
    requests.push_back(Applying(service));
  }
  if (!settings.installs_visibility) return {};
  if (!aggregates)
    return Invalid("the API server has no --requestheader-client-ca-file, which aggregation needs");
  if (hub.service.empty()) {
    BERTH_ASSIGN(const Url url, Url::Parse(hub.url));
    BERTH_TRY(CallAllToInstall(calls, {Applying(VisibilityService(url, settings))}));
  }
  return CallAllToInstall(calls, requests);
}

// After this the objects can be read with no hub, so they outlive an uninstall.
Status MigrateStorage(BlockingCalls& calls) {
  const Json newest = Json::Array({"v1beta2"});
  for (const Json& definition : CustomResourceDefinitions({}, {})) {
    const Json& spec = definition["spec"];
    BERTH_ASSIGN(const Json installed, calls.Find(PathOfInstalled(definition)));
    if (spec["group"].string() != "kueue.x-k8s.io" ||
        installed["status"]["storedVersions"] == newest)
      continue;
    const auto path_in = [&](const std::string& ns) {
      return std::format("/apis/kueue.x-k8s.io/v1beta2/{}{}",
                         ns.empty() ? "" : "namespaces/" + ns + "/",
                         spec["names"]["plural"].string());
    };
    BERTH_TRY(calls.ForEach(path_in(""), [&](const Json& object) -> Status {
      const Name name = Name::Of(object);
      BERTH_ASSIGN(const ApiResponse answer,
                   calls.Call(MergePatch(path_in(name.ns) + "/" + name.name, Json::Object())));
      return answer.succeeded() || answer.status == 404 ? Status() : answer.AsError();
    }));
    Json patch;
    patch.At("status").At("storedVersions") = newest;
    BERTH_TRY(
        CallAllToInstall(calls, {MergePatch(PathOfInstalled(definition) + "/status", patch)}));
  }
  return {};
}

}  // namespace

// Kueue's webhooks go after Berth's have come, so that no job slips in between.
Status Install(BlockingCalls& calls, const ClusterSettings& settings, const WebhookEndpoint& hub,
               const Survey& survey) {
  BERTH_TRY(InstallDefinitions(calls, CustomResourceDefinitions(hub, settings)));
  for (const Json& configuration : WebhookConfigurations(hub, settings))
    BERTH_TRY(CallAllToInstall(calls, {Applying(configuration)}));
  for (const std::string& path : survey.kueues_webhooks) {
    if (const Status gone = calls.Delete(path); !gone)
      return gone.error().In("cannot remove Kueue's webhooks, so delete them yourself");
  }
  if (const Status visible = InstallVisibility(calls, settings, hub); !visible) {
    if (visible.error().code == Code::kUnavailable) return visible.error();
    log::Warn(log::About("VisibilityOff"),
              "Kueue's visibility API is served only by the hub's own API: {}",
              visible.error().Text());
  }
  return {};
}

struct BackgroundInstaller::Run {
  EventLoop loop;
  std::unique_ptr<KubeClient> client;
  std::optional<BlockingCalls> calls;
  TaskThread thread;  // Last, so that it ends before what it uses.
};

BackgroundInstaller::BackgroundInstaller(EventLoop& loop, ClusterAccess access,
                                         const ClusterSettings& settings, Survey survey,
                                         std::optional<WebhookEndpoint> installed)
    : loop_(loop),
      access_(std::move(access)),
      settings_(settings),
      survey_(std::move(survey)),
      installed_(std::move(installed)),
      retry_timer_(loop) {}

BackgroundInstaller::~BackgroundInstaller() {
  if (run_) run_->loop.Post([&calls = run_->calls.value()] { calls.Interrupt(); });
}

void BackgroundInstaller::Ensure(WebhookEndpoint hub) {
  wanted_ = std::move(hub);
  StartIfNeeded();
}

void BackgroundInstaller::StartIfNeeded() {
  if (run_ || (is_current() && !survey_.has_older_storage)) return;
  const auto finish =
      lifetime_.Guard([this, hub = wanted_](const Status& installed, const Status& migrated) {
        run_.reset();
        if (installed) installed_ = hub;
        if (installed) survey_.kueues_webhooks.clear();
        if (migrated) {
          survey_.has_older_storage = false;
          return StartIfNeeded();
        }
        log::Warn(log::About("InstallFailed"), "{}; trying again", migrated.error().Text());
        retry_timer_.Start(10s, [this] { StartIfNeeded(); });
      });
  auto run = std::make_unique<Run>();
  auto client = KubeClient::Create(run->loop, access_, std::format("berth-hub/{}", Version()));
  run->client = *std::move(client);  // The hub's other clients were made from the same access.
  BlockingCalls& calls = run->calls.emplace(*run->client, "the management cluster");
  run->thread.Post([&calls, &main = loop_, &settings = settings_, hub = wanted_, survey = survey_,
                    finish] {
    const Status installed = Install(calls, settings, hub, survey);
    const Status migrated =
        installed && survey.has_older_storage ? MigrateStorage(calls) : installed;
    main.Post([finish = finish, installed, migrated]() mutable { finish(installed, migrated); });
  });
  run_ = std::move(run);
}

}  // namespace berth::hub
