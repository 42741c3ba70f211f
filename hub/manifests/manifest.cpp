#include "hub/manifests/manifest.h"

#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/jobs/job_object.h"
#include "common/jobs/volcano_job.h"
#include "common/json/field.h"
#include "hub/manifests/checks.h"
#include "hub/manifests/companions.h"
#include "hub/manifests/conversion.h"
#include "hub/manifests/flow_steps.h"
#include "hub/manifests/job.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/queues.h"
#include "hub/manifests/sharing.h"
#include "hub/manifests/volcano_queue.h"

namespace berth::hub {
namespace {

constexpr size_t kGeneratedSuffixLength = 5;

// Kubernetes' alphabet, which has no vowels and so spells no words.
std::string GenerateName(const std::string& prefix) {
  constexpr std::string_view kAlphabet = "bcdfghjklmnpqrstvwxz2456789";
  std::string name = prefix.substr(0, 63 - kGeneratedSuffixLength);
  for (const char byte : RandomBytes(kGeneratedSuffixLength)) {
    name += kAlphabet[static_cast<unsigned char>(byte) % kAlphabet.size()];
  }
  return name;
}

Status CheckName(Kind kind, std::string_view name) {
  if (kind == Kind::kNamespace || kind == Kind::kWorker) return CheckDnsLabel(name);
  // These names become labels of pods.
  if ((IsJob(kind) || IsVolcanos(kind) || kind == Kind::kMultiKueueCluster) && name.size() > 63)
    return Invalid("must be at most 63 characters");
  if (kind == Kind::kClusterQueue || kind == Kind::kCohort || kind == Kind::kResourceFlavor)
    return CheckQueueName(name);
  return CheckDnsSubdomain(name);
}

const KindInfo* ReadKind(const Field& root) {
  const std::string api_version = root["apiVersion"].Required().String();
  const std::string kind = root["kind"].Required().String();
  const KindInfo* const info = KindNamed(KindNameOf(root.json()));
  if (kind == "PriorityClass") {
    root["kind"].Fail(
        "apply this to a management cluster with kubectl; without one, make a "
        "WorkloadPriorityClass of the same name and value");
    return nullptr;
  }
  if (kind == "Pod" || kind == "Deployment" || kind == "StatefulSet") {
    root["kind"].Fail(
        "pods run where they are created, so apply this with kubectl, or use a Job or a JobSet");
    return nullptr;
  }
  if (info == nullptr) {
    std::vector<std::string_view> known;
    for (const KindInfo& one : AllKinds()) {
      if (one.kind != Kind::kWorkload && one.kind != Kind::kVolcanoJob) known.push_back(one.name);
    }
    root["kind"].Fail(std::format("Berth does not know the kind {}; it takes {}", Quote(kind),
                                  Join(known, ", ")));
    return nullptr;
  }
  if (info->kind == Kind::kWorkload) {
    root["kind"].Fail("a Workload can be created only in a management cluster, with kubectl");
  }
  const bool older_kueue = api_version == kKueueV1beta1 && info->api_version.starts_with("kueue.");
  if (api_version != info->api_version && !older_kueue) {
    root["apiVersion"].Fail(
        std::format("must be {} for a {}, not {}", info->api_version, kind, Quote(api_version)));
  }
  return info;
}

void ReadMetadata(const Field& metadata, const KindInfo& info, const std::string& ns,
                  Manifest& manifest) {
  metadata.Required().Only({"name", "generateName", "namespace", "labels", "annotations", "uid",
                            "resourceVersion", "generation", "creationTimestamp",
                            "deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences",
                            "finalizers", "managedFields", "selfLink"});
  ObjectKey& key = manifest.key;
  key = {info.kind, "", metadata["name"].String()};
  const std::string prefix = metadata["generateName"].String();
  if (key.name.empty() && !prefix.empty()) {
    manifest.generate_name = prefix;
    key.name = GenerateName(prefix);
    metadata["generateName"].Expect(CheckName(info.kind, key.name));
  } else {
    metadata["name"].Required().Expect(CheckName(info.kind, key.name));
  }
  if (info.namespaced) {
    key.ns = metadata["namespace"].String();
    if (key.ns.empty()) key.ns = ns;
    metadata["namespace"].Expect(CheckDnsLabel(key.ns));
  }
  metadata["labels"].StringMap(CheckQualifiedName, CheckLabelValue);
  metadata["annotations"].StringMap(
      [](std::string_view k) { return CheckQualifiedName(Lower(k)); });

  const bool is_about_jobs = IsJob(info.kind) || info.kind == Kind::kClusterQueue ||
                             info.kind == Kind::kVolcanoQueue || info.kind == Kind::kJobTemplate;
  for (const std::string_view name :
       {kWorkersAnnotation, kWorkerSelectorAnnotation, kOnWorkerLostAnnotation}) {
    const Field annotation = metadata["annotations"][name];
    const bool for_flavors = name != kOnWorkerLostAnnotation;
    if (!annotation.present() || is_about_jobs ||
        (for_flavors && info.kind == Kind::kResourceFlavor) || info.kind == Kind::kNamespace ||
        info.kind == Kind::kConfigMap || info.kind == Kind::kClaimTemplate)
      continue;
    annotation.Fail(std::format("is only for a job{} or a ClusterQueue",
                                for_flavors ? ", a ResourceFlavor" : ""));
  }
  const Field after = metadata["annotations"][kAfterAnnotation];
  if (after.present() && info.kind == Kind::kJobFlow)
    after.Fail("is only for a job; put it on the JobTemplate of the flow's first step");
  if (IsVolcanos(info.kind)) RefuseVolcanoKeys(metadata);
  for (const std::string_view reserved : {kSourceAnnotation, kRetiringAnnotation}) {
    const Field annotation = metadata["annotations"][reserved];
    if (info.kind != Kind::kWorker || !annotation.present()) continue;
    annotation.Fail("is set only by the hub, on a worker that it has made from a kubeconfig");
  }

  if (!metadata["ownerReferences"].Items().empty()) {
    manifest.warnings.emplace_back(
        "metadata.ownerReferences is dropped: owners delete nothing here");
  }
  for (const std::string& finalizer : metadata["finalizers"].Strings()) {
    if (finalizer == kInUseFinalizer) continue;
    manifest.warnings.push_back(std::format("the finalizer {} is dropped", Quote(finalizer)));
  }
}

// So that applying what `get -o yaml` printed changes nothing.
void StripToWhatIsStored(const KindInfo& info, const Labels& labels, Json& object) {
  Labels annotations = object["metadata"]["annotations"].strings();
  for (const std::string_view key : kHubAnnotations) annotations.erase(std::string(key));
  annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
  Json metadata = Json::Object();
  if (!labels.empty()) metadata.At("labels") = labels;
  if (!annotations.empty()) metadata.At("annotations") = annotations;
  if (const Json& prefix = object["metadata"]["generateName"]; !prefix.string().empty()) {
    metadata.At("generateName") = prefix;
  }
  object.At("metadata") = std::move(metadata);
  if (object["apiVersion"].string() == kKueueV1beta1) {
    BERTH_CHECK(ConvertKueueObjects({&object, 1}, kKueue).has_value());
  }
  object.At("apiVersion") = info.api_version;
  object.At("kind") = info.written();
  Json kept = info.kind == Kind::kAdmissionCheck ? StatusToKeepOfCheck(object) : Json();
  object.Erase("status");
  if (!kept.is_null()) object.At("status") = std::move(kept);
  // The hub decides when a job runs.
  if (info.job != nullptr) info.job->suspend.Erase(object);
}

}  // namespace

void Manifest::Store(Json object) {
  labels = object["metadata"]["labels"].strings();
  StripToWhatIsStored(InfoOf(key.kind), labels, object);
  text = object.Dump();
  digest = Digest(text);
  if (key.kind == Kind::kLocalQueue) fixed_digest = Digest(object["spec"]["clusterQueue"].string());
  if (key.kind == Kind::kJobFlow) fixed_digest = Digest(object["spec"].Dump());
  if (IsJob(key.kind)) fixed_digest = Digest(FixedPartOfJob(std::move(object)));
}

Json Manifest::Object() const {
  Json object = *Json::Parse(text);
  Json& metadata = object.At("metadata");
  metadata.At("name") = key.name;
  if (!key.ns.empty()) metadata.At("namespace") = key.ns;
  return object;
}

void Manifest::DrawAnotherName() {
  key.name = GenerateName(generate_name);
  if (auto* const job = std::get_if<WorkloadSpec>(&model)) {
    job->object.name = key.name;
  } else {
    std::visit([this](auto& config) { config.name = key.name; }, std::get<ConfigObject>(model));
  }
}

Result<Manifest> DecodeManifest(Json object, const std::string& ns) {
  Status status;
  const Field root(object, status);
  const KindInfo* const info = ReadKind(root);
  BERTH_TRY(status);

  Manifest manifest;
  ReadMetadata(root["metadata"], *info, ns, manifest);
  if (info->job != nullptr) {
    // JobSet's checks need the name, even one that has just been made up.
    if (status) object.At("metadata").At("name") = manifest.key.name;
    if (status && object["spec"].is_object()) AddDefaults(object);
    manifest.model = ReadJob(manifest.key, root);
  } else {
    if (info->kind == Kind::kVolcanoQueue) MoveStateToSpec(object);
    manifest.model = ReadConfigObject(manifest.key, root);
  }
  BERTH_TRY(status);
  if (info->kind == Kind::kJobTemplate) BERTH_TRY(CheckJobTemplate(object));

  if (info->kind == Kind::kConfigMap && !IsToPropagate(object)) {
    manifest.warnings.push_back(
        std::format("it is copied to no worker without the label {}: \"true\"", kPropagateLabel));
  }
  if (object.Depth() > kManifestDepthMax)
    return Invalid(std::format("it is nested deeper than {}", kManifestDepthMax));
  const bool converted = object["apiVersion"].string() != info->api_version;
  manifest.Store(std::move(object));
  if (manifest.text.size() > kManifestBytesMax) {
    return Error{Code::kTooLarge, std::format("it is {} KiB as JSON; the limit is {} KiB",
                                              manifest.text.size() >> 10, kManifestBytesMax >> 10)};
  }
  // It is stored as v1beta2, and must be readable as that at the next start.
  if (converted) BERTH_TRY(DecodeStoredConfig(manifest.key, manifest.text));
  return manifest;
}

Result<ConfigObject> DecodeStoredConfig(const ObjectKey& key, const std::string& text) {
  BERTH_ASSIGN(const Json object, Json::Parse(text));
  Status status;
  ConfigObject config = ReadConfigObject(key, Field(object, status));
  BERTH_TRY(status);
  return config;
}

}  // namespace berth::hub
