#include "integration/simulation/plan.h"

#include <format>

#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "common/json/merge.h"
#include "common/json/yaml.h"
#include "hub/manifests/keys.h"
#include "integration/simulation/controllers.h"

namespace berth::sim {
namespace {

Json Yaml(const std::string& text) {
  static std::map<std::string, Json> parsed;
  const auto [entry, is_new] = parsed.try_emplace(text);
  if (is_new) entry->second = *ParseDocument(text);
  return entry->second;
}

Json Kueue(const char* kind, const std::string& name, const std::string& rest) {
  Json object = Yaml(rest);
  object.At("apiVersion") = "kueue.x-k8s.io/v1beta2";
  object.At("kind") = kind;
  object.At("metadata").At("name") = name;
  return object;
}

Json PodTemplateOf(const JobPlan& job) {
  Json pod = Yaml(R"(spec: {restartPolicy: Never,
      containers: [{name: main, image: busybox, resources: {requests: {cpu: "1"}}}]})");
  Json& spec = pod.At("spec");
  spec.At("terminationGracePeriodSeconds") = kGracePeriod / 1s;
  if (job.has_settings)
    spec.At("volumes") = Yaml("{it: [{name: s, configMap: {name: settings}}]}")["it"];
  Json& labels = pod.At("metadata").At("labels");
  labels.At(kSimJobLabel) = job.id;
  if (job.ever_ends()) labels.At(kSecondsLabel) = std::to_string(job.seconds);
  if (job.fails) labels.At(kFailsLabel) = "true";
  return pod;
}

Json SpecOf(const JobPlan& job) {
  const std::string pod = PodTemplateOf(job).Dump();
  const auto job_spec = [&](int pods, int completions) {
    return std::format("{{parallelism: {}, completions: {}, backoffLimit: 0, template: {}}}", pods,
                       completions, pod);
  };
  const std::string ray = std::format(
      "{{headGroupSpec: {{template: {0}}}, workerGroupSpecs: [{{groupName: w, replicas: {1}, "
      "template: {0}}}]}}",
      pod, job.pods - 1);
  const JobKind& kind = *job.kind;
  if (kind.is_job()) return Yaml(job_spec(job.pods, job.pods + job.seconds % 2));
  if (kind.is_job_set()) {
    return Yaml(std::format(
        "{{failurePolicy: {{maxRestarts: 1}}, replicatedJobs: [{{name: r, replicas: {}, template: "
        "{{spec: {}}}}}]}}",
        job.pods, job_spec(1, 1)));
  }
  if (kind.is_volcano())
    return Yaml(std::format("tasks: [{{name: t, replicas: {}, template: {}}}]", job.pods, pod));
  if (kind.name == "RayCluster") return Yaml(ray);
  if (kind.name == "RayJob") {
    return Yaml(std::format(
        "{{shutdownAfterJobFinishes: true, submissionMode: HTTPMode, rayClusterSpec: {}}}", ray));
  }
  Json whole;
  kind.pod_sets[0].at.At(whole) =
      Yaml(std::format("Worker: {{replicas: {}, template: {}}}", job.pods, pod));
  return whole["spec"];
}

std::vector<Json> PlainPodsOf(const JobPlan& job, const Json& metadata) {
  std::vector<Json> pods;
  for (int i = 0; i < job.pods; ++i) {
    Json& pod = pods.emplace_back(PodTemplateOf(job));
    MergeInto(pod, Yaml(R"({apiVersion: v1, kind: Pod,
        metadata: {labels: {kueue.x-k8s.io/managed: "true", berth.dev/queued: "true"}},
        spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}]}})"));
    Json& own = pod.At("metadata");
    MergeInto(own, metadata);
    own.At("name") = std::format("{}-{}", job.id, i);
    if (job.pods == 1) continue;
    own.At("labels").At("kueue.x-k8s.io/pod-group-name") = job.id;
    own.At("annotations").At("kueue.x-k8s.io/pod-group-total-count") = std::to_string(job.pods);
    own.At("annotations").At("kueue.x-k8s.io/retriable-in-group") = "false";
  }
  return pods;
}

}  // namespace

// Short times, so that all of them pass within a few minutes.
hub::Settings SettingsFor(Shape shape) {
  hub::Settings settings = *hub::ParseSettings(
      std::format("{{multiKueue: {{workerLostTimeout: 40s}}, waitForPodsReady: {{timeout: 5m}}, "
                  "berth: {{fenceMargin: 45s, keepFinishedFor: 1m, volcano: {}, replicas: {}}}}}",
                  shape != Shape::kEmbedded, shape == Shape::kReplicated ? 2 : 1));
  settings.core.has_cluster = shape != Shape::kEmbedded;
  return settings;
}

std::vector<Json> CommonConfig() {
  return {Yaml("{apiVersion: v1, kind: Namespace, metadata: {name: ml}}"),
          Yaml(R"({apiVersion: v1, kind: ConfigMap, data: {a: b}, metadata:
              {name: settings, namespace: ml, labels: {berth.dev/propagate: "true"}}})"),
          Kueue("ResourceFlavor", "standard", "spec: {}"),
          Kueue("WorkloadPriorityClass", "urgent", "value: 100"),
          Kueue("ProvisioningRequestConfig", "nodes", R"(spec: {provisioningClassName: c,
              retryStrategy: {backoffLimitCount: 100, backoffBaseSeconds: 2, backoffMaxSeconds: 5}})"),
          Kueue("AdmissionCheck", "nodes",
                R"(spec: {controllerName: kueue.x-k8s.io/provisioning-request,
              parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: nodes}})")};
}

std::vector<Json> ManifestsOf(const QueuePlan& queue) {
  Json shared =
      Kueue("ClusterQueue", queue.name,
            std::format(R"(spec: {{namespaceSelector: {{}}, cohortName: all, stopPolicy: {},
      resourceGroups: [{{coveredResources: [cpu], flavors: [{{name: standard,
        resources: [{{name: cpu, nominalQuota: {}, borrowingLimit: {}}}]}}]}}]}})",
                        queue.stop_policy, queue.quota, kBorrowingLimit));
  Json& spec = shared.At("spec");
  if (queue.is_strict) spec.At("queueingStrategy") = "StrictFIFO";
  if (queue.preempts)
    spec.At("preemption") = Yaml("{withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}");
  if (queue.provisions)
    spec.At("admissionChecksStrategy") = Yaml("admissionChecks: [{name: nodes}]");
  return {shared, Kueue("LocalQueue", queue.name,
                        std::format("{{metadata: {{namespace: ml}}, spec: {{clusterQueue: {}}}}}",
                                    queue.name))};
}

Json WorkerManifest(const std::string& name, const Json& spec) {
  return Json::Object({{"apiVersion", "berth.dev/v1"},
                       {"kind", "Worker"},
                       {"metadata", Json::Object({{"name", name}})},
                       {"spec", spec}});
}

std::vector<Json> ManifestsOf(const JobPlan& job, bool is_dispatched) {
  Json metadata = Json::Object({{"name", job.name}, {"namespace", kNamespace}});
  metadata.At("labels").At(hub::kQueueLabel) = job.queue;
  if (job.is_urgent) metadata.At("labels").At(hub::kPriorityLabel) = "urgent";
  if (job.kind == nullptr) return PlainPodsOf(job, metadata);
  metadata.At("labels").At(kSimJobLabel) = job.id;
  Json& annotations = metadata.At("annotations");
  annotations.At(hub::kOnWorkerLostAnnotation) = hub::kLossPolicyNames[job.on_loss];
  if (job.shrinks) annotations.At("kueue.x-k8s.io/job-min-parallelism") = "1";
  if (!job.after.empty()) annotations.At(hub::kAfterAnnotation) = job.after;
  if (!job.is_active && job.door == Door::kDirect) annotations.At(hub::kActiveAnnotation) = "false";
  const JobKind& kind = *job.kind;
  Json object = Json::Object({{"apiVersion", kind.api_version},
                              {"kind", kind.written},
                              {"metadata", metadata},
                              {"spec", SpecOf(job)}});
  if (job.has_ttl) kind.ttl.At(object) = 0;
  if (job.door == Door::kDirect) return {object};
  AddDefaults(object);
  if (!kind.suspend.empty()) SetSuspended(object, true);
  if (is_dispatched && !kind.managed_by.empty()) kind.managed_by.At(object) = hub::kMultiKueue;
  return {object};
}

}  // namespace berth::sim
