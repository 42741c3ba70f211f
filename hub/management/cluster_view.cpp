#include "hub/management/cluster_view.h"

#include <format>

#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "hub/management/pod_defaults.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

Priority PriorityFrom(const Json& object) {
  const std::string& api_version = object["apiVersion"].string();
  return {static_cast<int32_t>(object["value"].integer()),
          Json::Object({{"group", api_version.substr(0, api_version.find('/'))},
                        {"kind", object["kind"]},
                        {"name", object["metadata"]["name"]}})};
}

Result<Priority> FindPriority(const Collection& classes, std::string_view kind,
                              const std::string& name) {
  const Json found = classes.Get({"", name});
  if (!found.is_null()) return PriorityFrom(found);
  return Error{Code::kNotFound, std::format("{} {} does not exist", kind, Quote(name))};
}

}  // namespace

std::string VolcanoDeploymentsPath() {
  return WithQuery("/apis/apps/v1/deployments",
                   {{"labelSelector", "app in (volcano-controller,volcano-scheduler)"}});
}

std::string VolcanoWebhooksPath() {
  return WithQuery("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
                   {{"fieldSelector", "metadata.name=volcano-admission-service-jobs-validate"}});
}

std::string WhyVolcanoIsLive(const Json::Items& deployments, bool has_webhook) {
  for (const Json& one : deployments) {
    if (!has_webhook && Name::Of(one).ns != "volcano-system") continue;
    if (one["spec"]["replicas"].integer() == 0 && one["status"]["replicas"].integer() == 0)
      continue;
    return std::format("Volcano is live in the management cluster, as Deployment {}/{}",
                       Name::Of(one).ns, Name::Of(one).name);
  }
  return "";
}

ClusterView::ClusterView(KubeClient& client, const ClusterSettings& settings, bool with_jobs,
                         const std::function<void()>& on_news)
    : pods(client,
           {.api_version = "v1",
            .kind = "Pod",
            .path = WithQuery("/api/v1/pods", {{"labelSelector", std::string(kManagedPodLabel)}}),
            .ignored = !with_jobs},
           on_news),
      limit_ranges(client, {"v1", "LimitRange", "/api/v1/limitranges"}, on_news),
      runtime_classes(client,
                      {"node.k8s.io/v1", "RuntimeClass", "/apis/node.k8s.io/v1/runtimeclasses"},
                      on_news),
      priority_classes(
          client,
          {"scheduling.k8s.io/v1", "PriorityClass", "/apis/scheduling.k8s.io/v1/priorityclasses"},
          on_news),
      secrets(client,
              {"v1", "Secret", "/api/v1/namespaces/" + settings.ns + "/secrets",
               [](const Json& secret) { return !secret["data"]["kubeconfig"].is_null(); }},
              on_news),
      volcano_deployments(client,
                          {.api_version = "apps/v1",
                           .kind = "Deployment",
                           .path = VolcanoDeploymentsPath(),
                           .ignored = !settings.manages_volcano},
                          on_news),
      volcano_webhooks(client,
                       {.api_version = "admissionregistration.k8s.io/v1",
                        .kind = "ValidatingWebhookConfiguration",
                        .path = VolcanoWebhooksPath(),
                        .ignored = !settings.manages_volcano},
                       on_news),
      scope_(settings.NamespaceScope()),
      discovery_(client) {
  const Query to_propagate{{"labelSelector", std::format("{}=true", kPropagateLabel)}};
  if (settings.propagates_secrets && with_jobs)
    secrets_to_propagate.emplace(
        client, Collection::Options{"v1", "Secret", WithQuery("/api/v1/secrets", to_propagate)},
        on_news);
  for (const KindInfo& info : AllKinds()) {
    Collection::Options options{std::string(info.api_version), std::string(info.written()),
                                ClusterPathOf({info.kind})};
    if (info.kind == Kind::kConfigMap) options.path = WithQuery(options.path, to_propagate);
    if (info.kind == Kind::kClaimTemplate || info.kind >= Kind::kJobSet)
      options.discovery = &discovery_;
    // The hub has installed these, and must not take a lack of their CRDs for a lack of jobs.
    if (IsVolcanos(info.kind)) options.discovery = nullptr;
    options.ignored =
        (IsVolcanos(info.kind) && !settings.manages_volcano) || (IsQueued(info.kind) && !with_jobs);
    // Not a selector on the watch: a job that only lost its label would then seem deleted.
    if (IsJob(info.kind) && !IsVolcanos(info.kind) && !settings.manage_jobs_without_queue) {
      options.keeps = [](const Json& job) {
        return !job["metadata"]["labels"][kQueueLabel].is_null() ||
               !job["metadata"]["annotations"][kAdmissionAnnotation].is_null();
      };
    }
    by_kind_.try_emplace(info.kind, client, std::move(options), on_news);
  }
}

Status ClusterView::health() const {
  Status worst;
  const auto weigh = [&](const Collection& one) {
    if (!one.health() && (worst || worst.error().code == Code::kBusy)) worst = one.health();
  };
  for (const auto& [kind, collection] : by_kind_) weigh(collection);
  for (const Collection* other : {&pods, &limit_ranges, &runtime_classes, &priority_classes,
                                  &secrets, &volcano_deployments, &volcano_webhooks})
    weigh(*other);
  if (secrets_to_propagate) weigh(*secrets_to_propagate);
  return worst;
}

std::string ClusterView::WhyVolcanoIsLive() const {
  Json::Items deployments;
  for (const Name& name : volcano_deployments.objects().Names())
    deployments.push_back(volcano_deployments.Get(name));
  return hub::WhyVolcanoIsLive(deployments, !volcano_webhooks.objects().Names().empty());
}

bool ClusterView::InScope(const std::string& ns) const {
  Labels labels = (*Of(Kind::kNamespace).Peek({"", ns}))["metadata"]["labels"].strings();
  labels["kubernetes.io/metadata.name"] = ns;
  return scope_.Matches(labels);
}

Status ClusterView::CompletePod(const std::string& ns, Json& pod_spec) const {
  Json::Items ranges;
  for (const Name& name : limit_ranges.objects().Names(ns))
    ranges.push_back(limit_ranges.Get(name));
  BERTH_TRY(ApplyLimitRanges(ranges, pod_spec));
  const std::string runtime = pod_spec["runtimeClassName"].string();
  if (runtime.empty() || !pod_spec["overhead"].members().empty()) return {};
  const Json runtime_class = runtime_classes.Get({"", runtime});
  if (runtime_class.is_null()) {
    return Error{Code::kNotFound, std::format("RuntimeClass {} does not exist", Quote(runtime))};
  }
  pod_spec.At("overhead") = runtime_class["overhead"]["podFixed"];
  return {};
}

Status ClusterView::CompletePods(const std::string& ns, Json& job) const {
  for (const PodSetSite& site : PodSetSitesOf(job)) {
    if (site.pod_template.In(job)["spec"].is_object())
      BERTH_TRY(CompletePod(ns, site.pod_template.At(job).At("spec")));
  }
  return {};
}

Result<Priority> ClusterView::PriorityOfJob(const std::string& workload_class,
                                            const Json& job) const {
  const JsonPath& own = JobKindOf(job).priority_class;
  std::string name = own.empty() ? "" : own.In(job).string();
  for (const PodSetSite& site : PodSetSitesOf(job)) {
    if (name.empty()) name = site.pod_template.In(job)["spec"]["priorityClassName"].string();
  }
  return PriorityOf(workload_class, Json::Object({{"priorityClassName", name}}));
}

Result<Priority> ClusterView::PriorityOf(const std::string& workload_class,
                                         const Json& pod_spec) const {
  if (!workload_class.empty()) {
    return FindPriority(Of(Kind::kPriorityClass), "WorkloadPriorityClass", workload_class);
  }
  if (const std::string& name = pod_spec["priorityClassName"].string(); !name.empty()) {
    return FindPriority(priority_classes, "PriorityClass", name);
  }
  // Of several defaults, Kubernetes takes the lowest.
  Priority fallback;
  for (const Name& name : priority_classes.objects().Names()) {
    const auto one = priority_classes.Peek(name);
    if (!(*one)["globalDefault"].boolean()) continue;
    if (fallback.reference.is_null() || (*one)["value"].integer() < fallback.value)
      fallback = PriorityFrom(*one);
  }
  return fallback;
}

}  // namespace berth::hub
