#include "hub/management/pod_defaults.h"

#include <format>

#include "common/base/text.h"
#include "hub/manifests/pod.h"

namespace berth::hub {
namespace {

void FillIn(Json& resources, std::string_view list, const Json& defaults) {
  for (const auto& [resource, amount] : defaults.members()) {
    if (resources[list][resource].is_null()) resources.At(list).At(resource) = amount;
  }
}

// What is malformed is reported when the pod set is read.
Resources AmountsOf(const Json& list) {
  Status unchecked;
  Resources amounts;
  for (const auto& [resource, amount] : Field(list, unchecked).Members())
    amounts[resource] = amount.Amount();
  return amounts;
}

Status CheckBounds(const Json& range, const Json& rule, const std::string& who,
                   const Resources& amounts) {
  for (const bool is_max : {false, true}) {
    for (const auto& [resource, bound] : AmountsOf(rule[is_max ? "max" : "min"])) {
      const auto asked = amounts.find(resource);
      if (asked == amounts.end() || (is_max ? asked->second <= bound : asked->second >= bound))
        continue;
      return Invalid(std::format("{} asks for {} {}, and LimitRange {} allows at {} {}", who,
                                 FormatAmount(resource, asked->second), resource,
                                 Quote(range["metadata"]["name"].string()),
                                 is_max ? "most" : "least", FormatAmount(resource, bound)));
    }
  }
  return {};
}

template <typename Visit>
Status ForEachRule(const Json::Items& ranges, std::string_view type, Visit visit) {
  for (const Json& range : ranges) {
    for (const Json& rule : range["spec"]["limits"].items()) {
      if (rule["type"].string() == type) BERTH_TRY(visit(range, rule));
    }
  }
  return {};
}

Status CompleteContainer(const Json::Items& ranges, Json& container) {
  const std::string who = "container " + Quote(container["name"].string());
  Json& resources = container.At("resources");
  FillIn(resources, "requests", Json(resources["limits"]));
  BERTH_TRY(ForEachRule(ranges, "Container", [&](const Json& /*range*/, const Json& rule) {
    FillIn(resources, "limits", rule["default"]);
    FillIn(resources, "requests", rule["defaultRequest"]);
    return Status();
  }));
  const Resources requests = AmountsOf(resources["requests"]);
  const Resources limits = AmountsOf(resources["limits"]);
  BERTH_TRY(ForEachRule(ranges, "Container", [&](const Json& range, const Json& rule) {
    const Status of_requests = CheckBounds(range, rule, who, requests);
    return of_requests ? CheckBounds(range, rule, who, limits) : of_requests;
  }));
  for (const auto& [resource, limit] : limits) {
    if (AmountOf(requests, resource) <= limit) continue;
    return Invalid(std::format(
        "{} requests {} {}, which is above its limit, or its namespace's default one, of {}", who,
        FormatAmount(resource, AmountOf(requests, resource)), resource,
        FormatAmount(resource, limit)));
  }
  return {};
}

}  // namespace

Status ApplyLimitRanges(const Json::Items& limit_ranges, Json& pod_spec) {
  if (limit_ranges.empty()) return {};
  for (const char* list : {"initContainers", "containers"}) {
    if (!pod_spec[list].is_array()) continue;
    for (Json& container : pod_spec.At(list).MutableItems())
      BERTH_TRY(CompleteContainer(limit_ranges, container));
  }
  return ForEachRule(limit_ranges, "Pod", [&](const Json& range, const Json& rule) {
    Status unchecked;
    return CheckBounds(range, rule, "each pod",
                       ReadPodSet("", 1, Field(pod_spec, unchecked)).requests);
  });
}

}  // namespace berth::hub
