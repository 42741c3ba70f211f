#include "common/kube/pod_spec.h"

#include <algorithm>
#include <utility>

#include "common/base/names.h"

namespace berth {
namespace {

using Resources = std::map<std::string, Quantity, std::less<>>;

// The API server rounds each amount up to a thousandth as it stores a pod.
Resources ReadAmounts(const Field& list) {
  Resources amounts;
  for (const auto& [resource, amount] : list.Members()) {
    amount.Expect(CheckQualifiedName(resource));
    if (resource == "pods") amount.Fail("is counted by the queue, and cannot be requested");
    amounts[resource] = amount.Amount().RoundedUpToMilli();
  }
  return amounts;
}

// A limit with no request stands as the request.
Resources RequestsOf(const Field& container) {
  Resources requests = ReadAmounts(container["resources"]["requests"]);
  requests.merge(ReadAmounts(container["resources"]["limits"]));
  return requests;
}

void Add(Resources& total, const Resources& more) {
  for (const auto& [resource, amount] : more) total[resource] += amount;
}

void RaiseTo(Resources& total, const Resources& floor) {
  for (const auto& [resource, amount] : floor) total[resource] = std::max(total[resource], amount);
}

// Init containers run one at a time, each beside the sidecars that were started before it. The
// sidecars then run on beside the main containers.
Resources RequestsOfContainers(const Field& pod_spec) {
  Resources running;
  Resources peak_while_starting;
  for (const Field& container : pod_spec["initContainers"].Items()) {
    Resources now = RequestsOf(container);
    Add(now, running);
    RaiseTo(peak_while_starting, now);
    if (container["restartPolicy"].String() == "Always") running = std::move(now);
  }
  for (const Field& container : pod_spec["containers"].Required().Items()) {
    Add(running, RequestsOf(container));
  }
  RaiseTo(running, peak_while_starting);
  return running;
}

}  // namespace

Resources RequestsOfPod(const Field& pod_spec) {
  Resources requests = RequestsOfContainers(pod_spec);
  const auto is_huge_pages = [](const std::string& name) { return name.starts_with("hugepages-"); };
  const auto is_pod_level = [&](const std::string& name) {
    return name == "cpu" || name == "memory" || is_huge_pages(name);
  };
  // A pod's own limit stands as its request unless its containers ask for that resource. Huge pages
  // cannot be overcommitted, so for them it always does.
  for (const auto& [resource, limit] : ReadAmounts(pod_spec["resources"]["limits"])) {
    if (is_pod_level(resource) && (is_huge_pages(resource) || !requests.contains(resource))) {
      requests[resource] = limit;
    }
  }
  for (const auto& [resource, amount] : ReadAmounts(pod_spec["resources"]["requests"])) {
    if (is_pod_level(resource)) requests[resource] = amount;
  }
  Add(requests, ReadAmounts(pod_spec["overhead"]));
  return requests;
}

// A node must match any one term, so each that the pod has is paired with each new one.
void RequireOfNodes(std::string_view list, const std::vector<Selector>& terms, Json& pod_spec) {
  if (terms.empty() || terms[0].requirements.empty()) return;
  Json::Items& all = pod_spec.At("affinity")
                         .At("nodeAffinity")
                         .At("requiredDuringSchedulingIgnoredDuringExecution")
                         .At("nodeSelectorTerms")
                         .MutableItems();
  if (all.empty()) all.emplace_back();
  for (const Json& own : std::exchange(all, {})) {
    for (const Selector& term : terms) {
      Json& both = all.emplace_back(own);
      for (const Requirement& requirement : term.requirements) {
        Json item =
            Json::Object({{"key", requirement.key}, {"operator", kOperatorNames[requirement.op]}});
        for (const std::string& value : requirement.values) item.At("values").Push(value);
        both.At(list).Push(std::move(item));
      }
    }
  }
}

}  // namespace berth
