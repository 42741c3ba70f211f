#include "hub/manifests/workload.h"

#include <limits>

#include <algorithm>
#include "hub/manifests/kinds.h"
#include "hub/manifests/pod.h"
#include "hub/manifests/unsupported.h"

namespace berth::hub {
namespace {

using Int32 = std::numeric_limits<int32_t>;

int32_t ReadCount(const Field& count, int32_t absent) {
  return static_cast<int32_t>(count.Int(0, Int32::max(), absent));
}

Json TopologyAssignmentOf(const PodSetAssignment& pods) {
  Json assignment;
  Json slice =
      Json::Object({{"domainCount", 1}, {"podCounts", Json::Object({{"universal", pods.count}})}});
  for (size_t i = 0; i < pods.domains[0].size(); ++i) {
    assignment.At("levels").Push(pods.levels[i]);
    slice.At("valuesPerLevel").Push(Json::Object({{"universal", pods.domains[0][i]}}));
  }
  assignment.At("slices").Push(std::move(slice));
  return assignment;
}

}  // namespace

WorkloadSpec ReadWorkload(const ObjectKey& key, const Field& workload) {
  const Field spec = workload["spec"];
  Unsupported(spec["preemptionGates"]);
  Shape shape;
  for (const Field& pods : spec["podSets"].Required().Items()) {
    for (const char* rule : {"required", "preferred", "podSetSliceRequiredTopology",
                             "podsetSliceRequiredTopologyConstraints"}) {
      Unsupported(pods["topologyRequest"][rule]);
    }
    shape.push_back(ReadPodSet(pods["name"].String(), ReadCount(pods["count"], 1),
                               pods["template"].Required()["spec"]));
    PodSet& read = shape.back();
    if (const Field least = pods["minCount"]; least.present()) {
      const auto has_one = [](const PodSet& other) { return other.min_count.has_value(); };
      if (std::ranges::any_of(shape, has_one)) least.Fail("may be set on only one pod set");
      read.min_count = static_cast<int32_t>(least.Int(1, std::max(read.count, 1)));
    }
    for (const Json& done : workload["status"]["reclaimablePods"].json().items()) {
      if (done["name"].string() != read.name) continue;
      read.reclaimable =
          static_cast<int32_t>(std::clamp<int64_t>(done["count"].integer(), 0, read.count));
    }
  }
  WorkloadSpec read{
      .door = Door::kCluster,
      .venue = Venue::kInPlace,
      .object = {std::string(kKueue), "Workload", key.ns, key.name},
      .queue = spec["queueName"].String(),
      .priority = static_cast<int32_t>(spec["priority"].Int(Int32::min(), Int32::max())),
      .shape = std::make_shared<const Shape>(std::move(shape)),
      .active = !spec["active"].present() || spec["active"].Bool()};
  if (const Field limit = spec["maximumExecutionTimeSeconds"]; limit.present()) {
    read.max_execution_time = limit.Int(1, Int32::max()) * 1s;
  }
  return read;
}

Admission ReadWorkloadAdmission(const Field& workload) {
  const Field granted = workload["status"]["admission"];
  Admission admission{.cluster_queue = granted["clusterQueue"].Required().String(),
                      .ns = workload["metadata"]["namespace"].String(),
                      .local_queue = workload["spec"]["queueName"].String(),
                      .door = Door::kCluster};
  for (const Field& item : granted["podSetAssignments"].Required().Items()) {
    PodSetAssignment& pods = admission.pod_sets.emplace_back(
        PodSetAssignment{item["name"].String(), ReadCount(item["count"], 0)});
    for (const auto& [resource, flavor] : item["flavors"].StringMap()) {
      pods.flavors[resource] = flavor;
      pods.usage[resource] = item["resourceUsage"][resource].Amount();
    }
  }
  admission.SumUsage();
  return admission;
}

Json WorkloadAdmissionOf(const Admission& admission) {
  Json granted = Json::Object({{"clusterQueue", admission.cluster_queue}});
  for (const PodSetAssignment& pods : admission.pod_sets) {
    Json item = Json::Object({{"name", pods.name}, {"count", pods.count}});
    for (const auto& [resource, flavor] : pods.flavors) {
      item.At("flavors").At(resource) = flavor;
      item.At("resourceUsage").At(resource) =
          FormatAmount(resource, AmountOf(pods.usage, resource));
    }
    // How the pods spread over several domains is the scheduler's choice, and so is not shown.
    if (pods.domains.size() == 1) item.At("topologyAssignment") = TopologyAssignmentOf(pods);
    granted.At("podSetAssignments").Push(std::move(item));
  }
  return granted;
}

}  // namespace berth::hub
