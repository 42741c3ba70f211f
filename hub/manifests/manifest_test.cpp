#include <format>

#include "hub/manifests/manifest.h"

#include "common/base/text.h"
#include "common/json/yaml.h"
#include "common/testing/results.h"
#include "hub/manifests/companions.h"
#include "hub/manifests/documents.h"
#include "hub/manifests/job.h"
#include "hub/manifests/pod.h"
#include "hub/manifests/remote_copy.h"
#include "hub/manifests/stored.h"

namespace berth::hub {
namespace {

Result<Manifest> Decode(const std::string& yaml) {
  return DecodeManifest(Must(ParseDocument(yaml)), "ml");
}

std::string JobWith(const std::string& pod, const std::string& spec = "",
                    const std::string& metadata = "name: j") {
  return std::format(
      "{{apiVersion: batch/v1, kind: Job, metadata: {{{}}}, spec: {{template: "
      "{{spec: {{restartPolicy: Never, {}}}}}, {}}}}}",
      metadata, pod, spec);
}

std::string KueueWith(const char* kind, const std::string& spec, const char* version = "v1beta2") {
  return std::format(
      "{{apiVersion: kueue.x-k8s.io/{}, kind: {}, metadata: {{name: q}}, spec: {{{}}}}}", version,
      kind, spec);
}

PodSet PodsOf(const std::string& yaml) {
  return std::get<WorkloadSpec>(Must(Decode(yaml)).model).shape->at(0);
}

std::string Asks(const char* cpu, const char* more = "") {
  return std::format("{{resources: {{requests: {{cpu: {}}}}}, {}}}", cpu, more);
}

TEST(PodRequest, IsWhatTheSchedulerWillCount) {
  const char* const sidecar = "restartPolicy: Always";
  const std::string one = "containers: [" + Asks("1") + "]";
  const std::pair<std::string, const char*> cases[] = {
      {"containers: [{}]", ""},
      {std::format("containers: [{}, {}]", Asks("0.1"), Asks("200m")), "cpu=300m"},
      {"containers: [{resources: {limits: {cpu: 2, a.test/gpu: 1}}}]", "a.test/gpu=1 cpu=2"},
      {"containers: [{resources: {limits: {cpu: 2}, requests: {cpu: 0}}}]", "cpu=0"},
      {std::format("{}, initContainers: [{}, {}]", one, Asks("3"), Asks("2")), "cpu=3"},
      {std::format("{}, initContainers: [{}]", one, Asks("500m")), "cpu=1"},
      {std::format("{}, initContainers: [{}]", one, Asks("2", sidecar)), "cpu=3"},
      {std::format("{}, initContainers: [{}, {}]", one, Asks("2", sidecar), Asks("4")), "cpu=6"},
      {std::format("{}, initContainers: [{}, {}]", one, Asks("4"), Asks("2", sidecar)), "cpu=4"},
      {one + ", resources: {requests: {cpu: 3}}", "cpu=3"},
      {one + ", resources: {limits: {cpu: 3, memory: 1Gi}}", "cpu=1 memory=1Gi"},
      {one + ", resources: {requests: {cpu: 3}}, overhead: {cpu: 250m, memory: 1Mi}",
       "cpu=3250m memory=1Mi"},
      {std::format("containers: [{}, {}]", Asks("1n"), Asks("1n")), "cpu=2m"},
      {"containers: [{resources: {requests: {memory: 1.1Gi}}}]", "memory=1181116007"},
  };
  for (const auto& [pod, want] : cases) {
    std::vector<std::string> got;
    for (const auto& [name, amount] : PodsOf(JobWith(pod)).requests)
      got.push_back(name + "=" + FormatAmount(name, amount));
    EXPECT_EQ(Join(got, " "), want) << pod;
  }
}

TEST(Job, HasAsManyPodsAsCanRunAtOnce) {
  const std::pair<const char*, int> cases[] = {{"", 1},
                                               {"completions: 9", 1},
                                               {"parallelism: 4", 4},
                                               {"parallelism: 4, completions: 9", 4},
                                               {"parallelism: 4, completions: 2", 2}};
  for (const auto& [spec, count] : cases)
    EXPECT_EQ(PodsOf(JobWith("containers: [{}]", spec)).count, count) << spec;
}

TEST(Job, GoesToItsWorkerWholeLessWhatWouldHarmIt) {
  const Manifest manifest = Must(Decode(R"(
apiVersion: batch/v1
kind: Job
metadata:
  name: j
  uid: old
  resourceVersion: "7"
  ownerReferences: [{kind: CronJob, name: nightly}]
  labels: {team: ml, kueue.x-k8s.io/queue-name: main, controller-uid: old}
spec:
  suspend: true
  managedBy: kueue.x-k8s.io/multikueue
  ttlSecondsAfterFinished: 0
  backoffLimit: 2
  selector: {matchLabels: {controller-uid: old}}
  template:
    metadata:
      labels: {app: a, batch.kubernetes.io/controller-uid: old, job-name: older}
    spec:
      restartPolicy: Never
      fieldFromTheFuture: {list: [1, "2", 0.5, null]}
      nodeSelector: {zone: a}
      tolerations: [{key: spot, operator: Exists}]
      containers: [{name: c, resources: {requests: {memory: 1.1Gi}}}]
status: {active: 1}
)"));
  const Admission admission{
      .pod_sets = {{"main",
                    1,
                    {{"pool", "gpu"}},
                    {{"spot", true}, {"gpu", false, "yes", "NoExecute", 30}}}}};
  EXPECT_EQ(
      RemoteCopyOfJob(Must(Json::Parse(manifest.text)), {"batch/v1", "Job", "ml", "j"}, admission)
          .Dump(),
      Must(ParseDocument(R"(
apiVersion: batch/v1
kind: Job
metadata: {name: j, namespace: ml, labels: {team: ml}}
spec:
  backoffLimit: 2
  template:
    metadata: {labels: {app: a}}
    spec:
      restartPolicy: Never
      fieldFromTheFuture: {list: [1, "2", 0.5, null]}
      nodeSelector: {zone: a, pool: gpu}
      tolerations:
        - {key: spot, operator: Exists}
        - {key: gpu, operator: Equal, value: "yes", effect: NoExecute, tolerationSeconds: 30}
      containers: [{name: c, resources: {requests: {memory: 1.1Gi}}}]
)"))
          .Dump());
  EXPECT_THAT(manifest.warnings, ElementsAre(HasSubstr("ownerReferences is dropped")));
}

TEST(Job, IsPinnedWithinItsOwnAffinity) {
  Json pod = Must(ParseDocument(
      R"(spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
      {nodeSelectorTerms: [{matchExpressions: [{key: x, operator: Exists}]}, {matchExpressions: [{key: z, operator: Exists}]}]}}}})"));
  InjectIntoPods(
      {.levels = {"block", "rack", "host"}, .domains = {{"a", "1"}, {"b", "1"}, {"a", "2"}}}, pod);
  Status status;
  std::vector<std::string> terms;
  for (const Selector& term : ReadPodSet("", 1, Field(pod["spec"], status)).node_affinity)
    terms.push_back(term.Text());
  EXPECT_THAT(terms,
              ElementsAre("x,block in (a),rack in (1,2),host", "x,block in (b),rack in (1),host",
                          "z,block in (a),rack in (1,2),host", "z,block in (b),rack in (1),host"));
}

TEST(Job, NamesEachObjectThatItsPodsNeed) {
  const Json pod = Must(ParseDocument(R"(
      imagePullSecrets: [{name: pull}]
      volumes:
        - projected: {sources: [{configMap: {name: kube-root-ca.crt}}, {secret: {name: key}}]}
        - persistentVolumeClaim: {claimName: data}
      initContainers: [{envFrom: [{configMapRef: {name: maybe, optional: true}}]}]
      containers: [{env: [{valueFrom: {secretKeyRef: {name: key, optional: true}}}]}])"));
  std::vector<std::string> found;
  Json job = Json::Object({{"apiVersion", "batch/v1"}, {"kind", "Job"}});
  job.At("spec").At("template").At("spec") = pod;
  for (const Companion& one : CompanionsOfJob(job))
    found.push_back(ListOf({one.object}) + (one.required ? "!" : ""));
  EXPECT_THAT(found, ElementsAre("ConfigMap/maybe", "Secret/key!", "Secret/pull",
                                 "PersistentVolumeClaim/data!"));
}

TEST(Job, GetsAValidNameFromAnyPrefix) {
  Manifest manifest =
      Must(Decode(JobWith("containers: [{}]", "", "generateName: " + std::string(70, 'a'))));
  const std::string first = manifest.key.name;
  manifest.DrawAnotherName();
  EXPECT_EQ(first.size(), 63);
  EXPECT_NE(manifest.key.name, first);
  EXPECT_EQ(std::get<WorkloadSpec>(manifest.model).object.name, manifest.key.name);
}

TEST(Manifest, IsRefusedByFieldAndCause) {
  const std::string plain = "containers: [{}]";
  const auto group = [](const char* covered, const char* resources) {
    return KueueWith("ClusterQueue",
                     std::format("resourceGroups: [{{coveredResources: [{}], flavors: [{{name: f, "
                                 "resources: [{}]}}]}}]",
                                 covered, resources));
  };
  const std::pair<std::string, const char*> cases[] = {
      {"{kind: Job}", "apiVersion: is required"},
      {"{apiVersion: apps/v1, kind: DaemonSet}",
       "kind: Berth does not know the kind \"DaemonSet\""},
      {"{apiVersion: apps/v1, kind: Deployment}", "kind: pods run where they are created"},
      {"{apiVersion: batch/v2, kind: Job}", "apiVersion: must be batch/v1"},
      {JobWith(plain, "", "name: Train"), "metadata.name: \"Train\" is not a valid name"},
      {JobWith(plain, "", "name: " + std::string(64, 'a')), "metadata.name: must be at most 63"},
      {JobWith(plain, "", "name: j, labels: {run: 7}"), "metadata.labels.run: must be text"},
      {JobWith(plain, "", "name: j, lables: {}"), "metadata.lables: unknown field"},
      {JobWith(plain, "paralelism: 2"), "spec.paralelism: unknown field"},
      {JobWith(plain, "parallelism: -1"), "spec.parallelism: must be from 0"},
      {JobWith(plain, "managedBy: other.test/controller"), "spec.managedBy: must be one of"},
      {JobWith("containers: []"), "spec.template.spec.containers: is required"},
      {JobWith("containers: [" + Asks("-4") + "]"),
       "containers[0].resources.requests.cpu: must not be negative"},
      {JobWith("containers: [" + Asks("1 core") + "]"),
       "requests.cpu: \"1 core\" is not a quantity"},
      {JobWith("containers: [" + Asks("9E") + "]", "parallelism: 2"), "more than can be counted"},
      {JobWith(plain, "", "name: j, annotations: {kueue.x-k8s.io/job-min-parallelism: '1'}"),
       "metadata.annotations[kueue.x-k8s.io/job-min-parallelism]: must be a whole number from 1"},
      {JobWith(plain, "", "name: j, annotations: {berth.dev/on-worker-lost: Hope}"),
       "must be one of Requeue, Wait, Fence"},
      {JobWith(plain, "", "name: j, annotations: {berth.dev/workers: 'a,,b'}"),
       "annotations[berth.dev/workers]: "},
      {JobWith(plain, "", "name: j, annotations: {berth.dev/worker-selector: 'a in b'}"),
       "annotations[berth.dev/worker-selector]: "},
      {KueueWith("Topology", "levels: [{nodeLabel: a}, {nodeLabel: a}]"), "\"a\" is listed twice"},
      {KueueWith("Topology", "levels: [{nodeLabel: kubernetes.io/hostname}, {nodeLabel: a}]"),
       "spec.levels[1]: cannot be below"},
      {KueueWith("ProvisioningRequestConfig", "parameters: {}"),
       "spec.provisioningClassName: is required"},
      {"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a/b: c}}",
       "must be a file's name"},
      {"{apiVersion: berth.dev/v1, kind: Worker, metadata: {name: w}, spec: {ceiling: {cpu: -1}}}",
       "spec.ceiling"},
      {JobWith(plain + ", note: " + std::string(kManifestBytesMax, 'x')), "the limit is 1024 KiB"},
      {JobWith(plain + ", deep: " + std::string(90, '[') + std::string(90, ']')),
       "nested deeper than 90"},
      {"{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: q, annotations: "
       "{berth.dev/on-worker-lost: Fence}}}",
       "is only for a job or a ClusterQueue"},
      {KueueWith("ClusterQueue", "queueStrategy: StrictFIFO"), "spec.queueStrategy: unknown field"},
      {KueueWith("ClusterQueue", "queueingStrategy: FIFO"),
       "must be one of BestEffortFIFO, StrictFIFO"},
      {KueueWith("ClusterQueue", "cohort: all"), "spec.cohort: unknown field"},
      {KueueWith("ClusterQueue", "cohortName: all", "v1beta1"), "spec.cohortName: unknown field"},
      {KueueWith("ClusterQueue", "preemption: {withinClusterQueue: Any}"),
       "spec.preemption.withinClusterQueue: must be one of"},
      {KueueWith("ClusterQueue", "namespaceSelector: {team: ml}"),
       "namespaceSelector.team: unknown field"},
      {group("cpu", "{name: cpu}"), "resources[0].nominalQuota: is required"},
      {group("cpu", "{name: cpu, nominalQuota: 1, borrowingLimit: 0}"),
       "borrowingLimit: must not be set without spec.cohortName"},
      {KueueWith("ClusterQueue", "preemption: {borrowWithinCohort: {policy: LowerPriority}}"),
       "must be Never while reclaimWithinCohort is Never"},
      {KueueWith("ClusterQueue",
                 "admissionChecksStrategy: {admissionChecks: [{name: a, onFlavors: [b]}]}"),
       "\"b\" is not among the queue's flavors"},
      {KueueWith("AdmissionCheck", "controllerName: kueue.x-k8s.io/provisioning-request"),
       "spec.parameters: is required"},
      {KueueWith("MultiKueueConfig", "clusters: [a, a]"), "\"a\" is listed twice"},
      {KueueWith("MultiKueueCluster", "clusterSource: {clusterProfileRef: {name: a}}"),
       "clusterProfileRef: is not supported"},
      {KueueWith("Workload", ""), "only in a management cluster"},
      {"{apiVersion: berth.dev/v1, kind: Worker, metadata: {name: w, annotations: "
       "{berth.dev/source: KubeconfigFile}}}",
       "is set only by the hub"},
      {JobWith(plain, "", "name: j, labels: {kueue.x-k8s.io/max-exec-time-seconds: '0'}"),
       "must be a whole number of seconds"},
      {group("cpu, memory", "{name: cpu, nominalQuota: 1}"),
       "no quota for the covered resource \"memory\""},
      {group("cpu", "{name: gpu, nominalQuota: 1}"), "\"gpu\" is not among"},
      {group("cpu, cpu", "{name: cpu, nominalQuota: 1}"), "\"cpu\" is covered twice"},
      {KueueWith("ClusterQueue", "flavorFungibility: {preference: PreemptionOverBorrowing}"),
       "preference: needs whenCanBorrow and whenCanPreempt both to be TryNextFlavor"},
      {KueueWith("ClusterQueue",
                 "concurrentAdmissionPolicy: {migration: {mode: TryPreferredFlavors}}"),
       "concurrentAdmissionPolicy: needs exactly one resource group"},
      {KueueWith("ClusterQueue",
                 "cohortName: all, resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, "
                 "resources: [{name: cpu, nominalQuota: 1, lendingLimit: 2}]}]}]"),
       "lendingLimit: must be at most the nominalQuota"},
      {KueueWith("ClusterQueue", "admissionChecks: [a, a]", "v1beta1"), "\"a\" is listed twice"},
      {KueueWith("ClusterQueue", "admissionChecks: ['']", "v1beta1"), "name: is required"},
      {KueueWith("Cohort", "fairSharing: {weight: -1}"), "weight: must not be negative"},
      {JobWith(plain, "parallelism: 2",
               "name: j, annotations: {kueue.x-k8s.io/job-completions-equal-parallelism: 'true'}"),
       "needs an Indexed job whose completions equal its parallelism"},
      {KueueWith("LocalQueue", ""), "spec.clusterQueue: is required"},
      {KueueWith("LocalQueue", "clusterQueue: q, stopPolicy: Stop"), "stopPolicy: must be one of"},
      {KueueWith("ResourceFlavor", "nodeTaints: [{key: a}]"), "nodeTaints[0].effect: is required"},
      {KueueWith("ResourceFlavor", "tolerations: [{key: a, operator: Exists, value: b}]"),
       "value: must be empty"},
      {KueueWith("WorkloadPriorityClass", "value: 1"), "spec: unknown field"},
  };
  for (const auto& [yaml, error] : cases) EXPECT_THAT(Verdict(Decode(yaml)), HasSubstr(error));
}

TEST(Manifest, TakesAQueueAsKueueExportsItInEitherVersion) {
  const std::string defaults =
      "stopPolicy: None, queueingStrategy: StrictFIFO, preemption: {withinClusterQueue: Never, "
      "reclaimWithinCohort: Never, borrowWithinCohort: {policy: Never}}, flavorFungibility: ";
  const Manifest newer =
      Must(Decode(KueueWith("ClusterQueue", defaults + "{whenCanBorrow: MayStopSearch}")));
  const Manifest older =
      Must(Decode(KueueWith("ClusterQueue", defaults + "{whenCanBorrow: Borrow}", "v1beta1")));
  EXPECT_EQ(older.text, newer.text);
  EXPECT_EQ(std::get<ClusterQueue>(Must(DecodeStoredConfig(older.key, older.text))).strategy,
            QueueingStrategy::kStrictFifo);
}

TEST(Documents, OpenListsAndRefuseWhatIsNotAnObject) {
  const Json::Items objects = Must(ReadObjects(R"(
kind: A
---
kind: List
items:
  - kind: B
  - {apiVersion: batch/v1, kind: JobList, items: [{metadata: {name: j}}]}
---
kind: List
)"));
  ASSERT_EQ(objects.size(), 3);
  EXPECT_EQ(objects[1].line(), 6);
  EXPECT_EQ(DescribeManifest(objects[2]), "Job \"j\"");
  EXPECT_THAT(Verdict(ReadObjects("kind: A\n---\n- kind: B")),
              HasSubstr("line 3: expected an object"));
}

// Ledgers and receipts hold just this text.
TEST(Stored, ShapesAndAdmissionsKeepTheirForm) {
  const char* const shape =
      R"([{"count":2,"name":"main","nodeAffinity":[[{"key":"a","operator":"In","values":["b"]}],[]],)"
      R"("nodeSelector":{"c":"d"},"requests":{"cpu":"1500m"},"tolerations":[{"key":"e","operator":"Exists"}]}])";
  EXPECT_EQ(EncodeShape(*Must(DecodeShape(shape))), shape);
  const char* const admission =
      R"({"clusterQueue":"team","door":"cluster","localQueue":"main","namespace":"ml","podSets":[{"count":2,)"
      R"("name":"main","nodeLabels":{"a":"b"},"tolerations":[{"operator":"Exists"}],"usage":{"spot":{"cpu":"3"}}}]})";
  const char* const evictions =
      R"({"counts":[{"cause":"","count":2,"reason":"Deactivated"}],"last":{"cause":"","reason":"Deactivated"},"message":"m"})";
  EXPECT_EQ(EncodeEvictions(Must(DecodeEvictions(evictions))), evictions);
  EXPECT_EQ(EncodeAdmission(*Must(DecodeAdmission(admission))), admission);
}

}  // namespace
}  // namespace berth::hub
