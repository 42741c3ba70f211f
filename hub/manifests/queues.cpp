#include "hub/manifests/queues.h"

#include "common/base/names.h"
#include "hub/manifests/checks.h"
#include "hub/manifests/companions.h"
#include "hub/manifests/devices.h"
#include "hub/manifests/flow.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/multikueue.h"
#include "hub/manifests/provisioning.h"
#include "hub/manifests/scheduling.h"
#include "hub/manifests/sharing.h"
#include "hub/manifests/topology.h"
#include "hub/manifests/volcano_queue.h"
#include "hub/manifests/workers.h"

namespace berth::hub {
namespace {

using Int32 = std::numeric_limits<int32_t>;

std::string ReadEffect(const Field& effect) {
  return effect.OneOf({"NoSchedule", "PreferNoSchedule", "NoExecute"});
}

ResourceFlavor ReadFlavor(const std::string& name, const Field& spec, const Field& annotations) {
  spec.Only({"nodeLabels", "nodeTaints", "tolerations", "topologyName"});
  ResourceFlavor flavor{name, spec["nodeLabels"].StringMap(CheckQualifiedName, CheckLabelValue)};
  if (flavor.node_labels.size() > 8) spec["nodeLabels"].Fail("may have at most 8 labels");
  for (const Field& taint : spec["nodeTaints"].Items(8)) {
    taint.Only({"key", "value", "effect", "timeAdded"});
    flavor.node_taints.push_back({taint["key"].Required().String(CheckQualifiedName),
                                  taint["value"].String(CheckLabelValue),
                                  ReadEffect(taint["effect"].Required())});
  }
  for (const Field& toleration : spec["tolerations"].Items(8)) {
    toleration.Only({"key", "operator", "value", "effect", "tolerationSeconds"});
    const bool any_value = toleration["operator"].OneOf({"Equal", "Exists"}) == "Exists";
    if (!any_value || !toleration["key"].String().empty()) {
      toleration["key"].Required().String(CheckQualifiedName);
    }
    if (!toleration["value"].String(CheckLabelValue).empty() && any_value) {
      toleration["value"].Fail("must be empty when the operator is Exists");
    }
    if (ReadEffect(toleration["effect"]) != "NoExecute" &&
        toleration["tolerationSeconds"].present()) {
      toleration["tolerationSeconds"].Fail("needs the effect NoExecute");
    }
  }
  flavor.tolerations = ReadTolerations(spec["tolerations"]);
  flavor.workers = ReadWorkerLimit(annotations);
  if (!spec["topologyName"].String().empty())
    flavor.topology = spec["topologyName"].String(CheckDnsSubdomain);
  return flavor;
}

}  // namespace

ConfigObject ReadConfigObject(const ObjectKey& key, const Field& object) {
  if (key.kind == Kind::kPriorityClass) {
    object.Only({"apiVersion", "kind", "metadata", "value", "description"});
    object["description"].String();
    return PriorityClass{
        key.name, static_cast<int32_t>(object["value"].Required().Int(Int32::min(), Int32::max()))};
  }
  if (key.kind == Kind::kConfigMap) {
    CheckConfigMap(object);
    return Inert{key.name};
  }
  object.Only({"apiVersion", "kind", "metadata", "spec", "status"});
  const Field annotations = object["metadata"]["annotations"];
  const Field spec = object["spec"];
  const bool v1beta1 = object["apiVersion"].String() == kKueueV1beta1;
  switch (key.kind) {
    case Kind::kNamespace:
      spec.Only({"finalizers"});
      return Namespace{key.name, object["metadata"]["labels"].StringMap()};
    case Kind::kResourceFlavor:
      return ReadFlavor(key.name, spec, annotations);
    case Kind::kClusterQueue: {
      ClusterQueue queue = ReadClusterQueue(key.name, spec, v1beta1);
      queue.workers = ReadWorkerLimit(annotations);
      queue.on_worker_lost = ReadLossPolicy(annotations).value_or(queue.on_worker_lost);
      return queue;
    }
    case Kind::kVolcanoQueue:
      return ReadVolcanoQueue(key.name, object);
    case Kind::kJobFlow:
      ReadFlow(spec);
      return Inert{key.name};
    case Kind::kJobTemplate:
      return Inert{key.name};
    case Kind::kClaimTemplate:
      return ReadClaimTemplate(key, spec);
    case Kind::kTopology:
      return ReadTopology(key.name, spec);
    case Kind::kProvisioningConfig:
      return ReadProvisioningConfig(key.name, spec);
    case Kind::kLocalQueue:
      return ReadLocalQueue(key, spec);
    case Kind::kCohort:
      return ReadCohort(key.name, spec);
    case Kind::kAdmissionCheck:
      return ReadAdmissionCheck(key.name, object, v1beta1);
    case Kind::kMultiKueueConfig:
      return ReadMultiKueueConfig(key.name, spec);
    case Kind::kMultiKueueCluster:
      CheckMultiKueueCluster(spec, v1beta1);
      ReadSettingsOfMultiKueueCluster(object);
      return Inert{key.name};
    default:
      BERTH_CHECK(key.kind == Kind::kWorker);
      return ReadWorker(key.name, object);
  }
}

}  // namespace berth::hub
