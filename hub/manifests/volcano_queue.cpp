#include "hub/manifests/volcano_queue.h"

#include "common/base/names.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/unsupported.h"
#include "hub/manifests/workers.h"
#include "hub/model/queue_names.h"

namespace berth::hub {
namespace {

Resources ReadAmounts(const Field& map, const Resources& capability = {}) {
  Resources amounts;
  for (const auto& [resource, amount] : map.Members()) {
    amount.Expect(CheckQualifiedName(resource));
    amounts[resource] = amount.Amount();
    if (capability.contains(resource) && amounts[resource] > capability.at(resource))
      amount.Fail("must not be more than the queue's capability");
  }
  return amounts;
}

}  // namespace

VolcanoQueue ReadVolcanoQueue(const std::string& name, const Field& object) {
  const Field spec = object["spec"];
  const Field annotations = object["metadata"]["annotations"];
  spec.Only({"weight", "capability", "reclaimable", "extendClusters", "guarantee", "affinity",
             "type", "parent", "deserved", "priority", "dequeueStrategy", "state"});
  spec["guarantee"].Only({"resource"});
  Unsupported(spec["extendClusters"]);
  Unsupported(spec["affinity"]);
  if (spec["type"].String() != "kube") Unsupported(spec["type"]);
  VolcanoQueue queue{.name = name,
                     .parent = spec["parent"].String(),
                     .capability = ReadAmounts(spec["capability"]),
                     .weight = std::max(static_cast<int32_t>(spec["weight"].Int(0, 65535)), 1),
                     .priority = static_cast<int32_t>(spec["priority"].Int(0, INT32_MAX)),
                     .reclaimable = !spec["reclaimable"].present() || spec["reclaimable"].Bool(),
                     .closed = spec["state"].OneOf({"Open", "Closed"}) == "Closed",
                     .strategy = spec["dequeueStrategy"].OneOf({"fifo", "traverse"}) == "fifo"
                                     ? QueueingStrategy::kStrictFifo
                                     : QueueingStrategy::kBestEffortFifo,
                     .workers = ReadWorkerLimit(annotations),
                     .on_worker_lost = ReadLossPolicy(annotations).value_or(LossPolicy::kRequeue)};
  queue.guarantee = ReadAmounts(spec["guarantee"]["resource"], queue.capability);
  queue.deserved = ReadAmounts(spec["deserved"], queue.capability);
  if (queue.parent.empty()) {
    if (name != kRootQueue) queue.parent = kRootQueue;
  } else if (name == kRootQueue || name == queue.parent) {
    spec["parent"].Fail(name == kRootQueue ? "the root has none" : "must be another queue");
  } else {
    spec["parent"].String(CheckDnsSubdomain);
  }
  return queue;
}

void MoveStateToSpec(Json& queue) {
  const std::string& state = queue["status"]["state"].string();
  // The hub's own statuses have a condition, and may trail an edit of the spec.
  if ((state == "Closed" || state == "Closing") && queue["status"]["conditions"].is_null() &&
      queue["spec"]["state"].is_null() && (queue["spec"].is_null() || queue["spec"].is_object()))
    queue.At("spec").At("state") = "Closed";
}

Json DefaultVolcanoQueue() {
  return Json::Object({{"apiVersion", kVolcanoQueueApi},
                       {"kind", "Queue"},
                       {"metadata", Json::Object({{"name", kDefaultVolcanoQueue.name}})},
                       {"spec", Json::Object({{"weight", 1}})}});
}

}  // namespace berth::hub
