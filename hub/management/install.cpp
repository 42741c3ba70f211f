#include "hub/management/install.h"

#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/jobs/job_object.h"
#include "common/json/yaml.h"
#include "hub/management/job_workload.h"
#include "hub/management/pod_review.h"
#include "hub/management/webhooks.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/scheduling.h"
#include "schema/embedded.h"

namespace berth::hub {
namespace {

Json ClientConfig(const WebhookEndpoint& hub, std::string_view path) {
  Json config = Json::Object({{"caBundle", Base64(hub.authority)}});
  if (hub.service.empty()) {
    config.At("url") = hub.url + std::string(path);
  } else {
    config.At("service") = Json::Object(
        {{"name", hub.service}, {"namespace", hub.ns}, {"port", hub.service_port}, {"path", path}});
  }
  return config;
}

Json SelectorOf(const Selector& selector) {
  return Json::Object({{"matchExpressions", RequirementsToJson(selector)}});
}

Json Rule(const Json& operations, std::string_view api_version, const Json& resources) {
  const size_t slash = api_version.find('/');
  return Json::Object(
      {{"operations", operations},
       {"apiGroups",
        Json::Array({slash == std::string_view::npos ? "" : api_version.substr(0, slash)})},
       {"apiVersions", Json::Array({api_version.substr(slash + 1)})},
       {"resources", resources}});
}

Json Rule(const Json& operations, std::initializer_list<Kind> kinds) {
  Json resources;
  for (const Kind kind : kinds) resources.Push(InfoOf(kind).cluster_plural());
  return Rule(operations, InfoOf(*kinds.begin()).api_version, resources);
}

Json RulesForJobs(const char* operation, const ClusterSettings& settings) {
  Json rules;
  for (const JobKind& kind : JobKinds()) {
    if (!kind.is_volcano() || settings.manages_volcano)
      rules.Push(Rule(Json::Array({operation}), kind.api_version, Json::Array({kind.plural})));
  }
  return rules;
}

Json Hook(std::string_view name, const Json& client, const Json& rules) {
  return Json::Object({{"name", std::format("{}.berth.dev", name)},
                       {"clientConfig", client},
                       {"rules", rules},
                       {"admissionReviewVersions", Json::Array({"v1"})},
                       {"sideEffects", "None"},
                       {"failurePolicy", "Fail"},
                       {"timeoutSeconds", 10}});
}

// A change that none of these conditions meets, such as the removal of a finalizer, needs no hub.
void OnlyIf(Json& hook, std::initializer_list<std::pair<const char*, std::string>> conditions) {
  for (const auto& [name, expression] : conditions) {
    hook.At("matchConditions").Push(Json::Object({{"name", name}, {"expression", expression}}));
  }
}

std::string MapDiffers(std::string_view map) {
  return std::format(
      "(has(object.metadata.{0}) ? object.metadata.{0} : {{}}) != (has(oldObject.metadata.{0}) ? "
      "oldObject.metadata.{0} : {{}})",
      map);
}

std::string EitherHasLabel(std::string_view key) {
  return std::format(
      "[object, oldObject].exists(o, has(o.metadata.labels) && '{}' in o.metadata.labels)", key);
}

// The opposite of IsPartOfAnotherJob, so that a job which runs needs no hub to make its parts.
std::string StandsAlone(std::string_view object, bool is_pod) {
  std::vector<std::string> makers;
  for (const JobKind& kind : JobKinds()) {
    if ((is_pod || !kind.is_job()) && !kind.is_volcano())
      makers.push_back(std::format("'{}/{}'", kind.group(), kind.name));
  }
  return std::format(
      "!has({0}.metadata.ownerReferences) || !{0}.metadata.ownerReferences.exists(o, "
      "has(o.controller) && o.controller && (o.apiVersion.split('/')[0] + '/' + o.kind in [{1}] || "
      "o.kind == 'ConfigMap' && (o.name.startsWith('{2}') || o.name.startsWith('{3}'))))",
      object, Join(makers, ", "), kJobSetRecordPrefix, kVolcanoRecordPrefix);
}

// The value, or empty text.
std::string LabelIn(std::string_view holder, std::string_view key,
                    std::string_view map = "labels") {
  return std::format(
      "(has({0}.metadata.{2}) && '{1}' in {0}.metadata.{2} ? {0}.metadata.{2}['{1}'] : '')", holder,
      key, map);
}

// Pods without the label never depend on the hub.
Json HookForLabelled(std::string_view name, const Json& client, const Json& rule,
                     std::string_view label, const ClusterSettings& settings) {
  Json hook = Hook(name, client, Json::Array({rule}));
  hook.At("namespaceSelector") = SelectorOf(settings.NamespaceScope());
  hook.At("objectSelector") = SelectorOf({{{std::string(label), Requirement::Operator::kExists}}});
  return hook;
}

Json PodChanges(const Json& client, const ClusterSettings& settings) {
  Json hook = HookForLabelled("pod-changes", client,
                              Rule(Json::Array({"UPDATE"}), "v1", Json::Array({"pods"})),
                              kQueuedPodLabel, settings);
  std::vector<std::string> changes;
  for (const std::string_view key : kFixedPodLabels) {
    changes.push_back(
        std::format("{0} != '' && {0} != {1}", LabelIn("oldObject", key), LabelIn("object", key)));
  }
  for (const char* map : {"labels", "annotations"}) {
    changes.push_back(std::format("{} != {}", LabelIn("oldObject", kPodGroupKey, map),
                                  LabelIn("object", kPodGroupKey, map)));
  }
  OnlyIf(hook, {{"matters", Join(changes, " || ")}});
  return hook;
}

// It cannot tell which jobs are queued, and the others must not depend on the hub.
Json Scaling(const Json& client, const ClusterSettings& settings) {
  Json rules;
  for (const JobKind& kind : JobKinds()) {
    if (!kind.is_job() && !kind.is_volcano())
      rules.Push(
          Rule(Json::Array({"UPDATE"}), kind.api_version, Json::Array({kind.plural + "/scale"})));
  }
  Json hook = Hook("job-scaling", client, rules);
  hook.At("namespaceSelector") = SelectorOf(settings.NamespaceScope());
  hook.At("failurePolicy") = "Ignore";
  return hook;
}

Json PodMakers(const Json& client, const ClusterSettings& settings) {
  Json hook = HookForLabelled("pod-makers", client,
                              Rule(Json::Array({"CREATE", "UPDATE"}), "apps/v1",
                                   Json::Array({"deployments", "statefulsets"})),
                              kQueueLabel, settings);
  std::vector<std::string> changes = {"oldObject == null"};
  for (const std::string_view key : kInheritedPodLabels) {
    changes.push_back(
        std::format("{} != {}", LabelIn("object", key), LabelIn("object.spec.template", key)));
  }
  OnlyIf(hook, {{"matters", Join(changes, " || ")}});
  return hook;
}

Json OwnObject(std::string_view api_version, std::string_view kind, std::string_view name) {
  const Json labels = Json::Object({{std::string(kPartOfLabel), kPartOfBerth}});
  return Json::Object({{"apiVersion", api_version},
                       {"kind", kind},
                       {"metadata", Json::Object({{"name", name}, {"labels", labels}})}});
}

Json Configuration(std::string_view kind, std::string_view name, const Json& hooks) {
  Json configuration = OwnObject("admissionregistration.k8s.io/v1", kind, name);
  configuration.At("webhooks") = hooks;
  return configuration;
}

Json Validating(const Json& client, const ClusterSettings& settings) {
  const Json both = Json::Array({"CREATE", "UPDATE"});
  const std::string spec_differs = "object.metadata.generation != oldObject.metadata.generation";

  Json jobs = Hook("job-changes", client, RulesForJobs("UPDATE", settings));
  jobs.At("namespaceSelector") = SelectorOf(settings.NamespaceScope());
  OnlyIf(
      jobs,
      {{"matters",
        Join(std::vector{spec_differs, MapDiffers("labels"), MapDiffers("annotations")}, " || ")},
       {"stands-alone", StandsAlone("oldObject", /*is_pod=*/false)}});
  if (!settings.manage_jobs_without_queue) {
    OnlyIf(jobs,
           {{"is-ours", EitherHasLabel(kQueueLabel) + " || " + EitherHasLabel(agent::kHubLabel) +
                            " || request.kind.group == 'batch.volcano.sh'"}});
  }

  using enum Kind;
  Json queues = Hook("queues", client,
                     Json::Array({Rule(both, {kResourceFlavor, kClusterQueue, kCohort, kLocalQueue,
                                              kPriorityClass, kAdmissionCheck, kMultiKueueConfig,
                                              kMultiKueueCluster, kTopology, kProvisioningConfig}),
                                  Rule(both, {kWorker})}));
  if (settings.manages_volcano) {
    queues.At("rules").Push(Rule(both, {kVolcanoQueue}));
    queues.At("rules").Push(Rule(both, {kJobTemplate, kJobFlow}));
    queues.At("rules").Push(Rule(Json::Array({"CREATE"}), {kVolcanoJob}));
  }
  OnlyIf(queues, {{"matters",
                   "oldObject == null || " + spec_differs + " || " + MapDiffers("annotations")}});

  // The hub's own Workloads are made at a rate, and nothing is charged by what they say.
  Json workloads = Hook("workloads", client, Json::Array({Rule(both, {kWorkload})}));
  OnlyIf(workloads, {{"matters", std::format("oldObject == null ? !(has(object.metadata.labels) && "
                                             "'{}' in object.metadata.labels) : {}",
                                             kJobUidLabel, spec_differs)}});
  return Configuration("ValidatingWebhookConfiguration", "berth",
                       Json::Array({jobs, queues, workloads, PodChanges(client, settings),
                                    Scaling(client, settings)}));
}

Json Mutating(const Json& client, const ClusterSettings& settings) {
  const Json create = Json::Array({"CREATE"});
  Json jobs = Hook("jobs", client, RulesForJobs("CREATE", settings));
  jobs.At("namespaceSelector") = SelectorOf(settings.NamespaceScope());
  jobs.At("reinvocationPolicy") = "IfNeeded";
  OnlyIf(jobs, {{"stands-alone", StandsAlone("object", /*is_pod=*/false)}});
  Json pods = HookForLabelled("pods", client, Rule(create, "v1", Json::Array({"pods"})),
                              kQueueLabel, settings);
  pods.At("reinvocationPolicy") = "IfNeeded";
  OnlyIf(pods, {{"stands-alone", StandsAlone("object", /*is_pod=*/true)}});
  const Json guards =
      Hook("finalizers", client,
           Json::Array({Rule(create, {Kind::kResourceFlavor, Kind::kClusterQueue})}));
  return Configuration("MutatingWebhookConfiguration", "berth",
                       Json::Array({jobs, guards, pods, PodMakers(client, settings)}));
}

}  // namespace

std::string PathOfInstalled(const Json& object) {
  const Name name = Name::Of(object);
  const std::string& version = object["apiVersion"].string();
  return std::format("/{}/{}{}/{}s/{}", version == "v1" ? "api" : "apis", version,
                     name.ns.empty() ? "" : "/namespaces/" + name.ns,
                     Lower(object["kind"].string()), name.name);
}

Json::Items CustomResourceDefinitions(const WebhookEndpoint& hub, const ClusterSettings& settings) {
  Json::Items definitions = (*ParseDocument(schema::CrdsYaml()))["items"].items();
  for (Json& definition : definitions) {
    if (definition["spec"]["conversion"]["strategy"].string() != "Webhook") continue;
    definition.At("spec").At("conversion").At("webhook").At("clientConfig") =
        ClientConfig(hub, kConvertPath);
  }
  if (!settings.manages_volcano) return definitions;
  const Json volcanos = *ParseDocument(schema::VolcanoCrdsYaml());
  for (const Json& definition : volcanos["items"].items()) definitions.push_back(definition);
  return definitions;
}

Json::Items WebhookConfigurations(const WebhookEndpoint& hub, const ClusterSettings& settings) {
  return {Validating(ClientConfig(hub, kValidatePath), settings),
          Mutating(ClientConfig(hub, kMutatePath), settings)};
}

std::string VisibilityHostIn(const ClusterSettings& settings) {
  return std::format("{}.{}.svc", kVisibilityService, settings.ns);
}

Json VisibilityService(const Url& hub, const ClusterSettings& settings) {
  Json service = OwnObject("v1", "Service", kVisibilityService);
  service.At("metadata").At("namespace") = settings.ns;
  service.At("spec") = Json::Object({{"type", "ExternalName"}, {"externalName", Lower(hub.host)}});
  return service;
}

Json::Items VisibilityApiServices(const WebhookEndpoint& hub, const ClusterSettings& settings) {
  const Json service =
      Json::Object({{"name", hub.service.empty() ? kVisibilityService : hub.service},
                    {"namespace", settings.ns},
                    {"port", hub.service_port}});
  Json::Items list;
  for (const std::string_view version : kVisibilityVersions) {
    // Below the CRDs' priority, so that `kubectl get clusterqueues` still means theirs.
    const Json spec = Json::Object({{"group", kVisibilityGroup},
                                    {"version", version},
                                    {"groupPriorityMinimum", 100},
                                    {"versionPriority", 100},
                                    {"service", service},
                                    {"caBundle", Base64(hub.authority)}});
    const std::string name = std::format("{}.{}", version, kVisibilityGroup);
    list.emplace_back(OwnObject("apiregistration.k8s.io/v1", "APIService", name)).At("spec") = spec;
  }
  return list;
}

}  // namespace berth::hub
