#include "hub/manifests/provisioning.h"

#include <algorithm>

#include "common/base/names.h"
#include "common/jobs/job_object.h"
#include "hub/manifests/pod.h"
#include "hub/model/provisioning.h"

namespace berth::hub {
namespace {

using Merging = ProvisioningConfig::Merging;

constexpr std::string_view kParameterPrefix = "provreq.kueue.x-k8s.io/";

struct Part {
  Json pod_template;
  PodSet needs;
  int64_t count = 0;
};

// The autoscaler reads only requests, and in a template no limit has yet been made one.
Json TemplateFor(Json pod_template, const PodSetAssignment& granted) {
  InjectIntoPods(granted, pod_template);
  for (const char* list : {"initContainers", "containers"}) {
    if (!pod_template["spec"][list].is_array()) continue;
    for (Json& container : pod_template.At("spec").At(list).MutableItems()) {
      const Json limits = container["resources"]["limits"];
      for (const auto& [resource, amount] : limits.members()) {
        Json& request = container.At("resources").At("requests").At(resource);
        if (request.is_null()) request = amount;
      }
    }
  }
  return pod_template;
}

std::vector<Json> PodTemplatesOf(const Json& stored) {
  std::vector<Json> templates;
  if (FindJobKind(KindNameOf(stored)) == nullptr) {
    for (const Json& pods : stored["spec"]["podSets"].items())
      templates.push_back(pods["template"]);
  } else {
    for (const PodSetSite& site : PodSetSitesOf(stored))
      templates.push_back(site.pod_template.In(stored));
  }
  return templates;
}

std::vector<Part> PartsOf(const Json& stored, const Admission& admission,
                          const ProvisioningConfig& config) {
  const std::vector<Json> templates = PodTemplatesOf(stored);
  std::vector<Part> parts;
  for (size_t i = 0; i < std::min(admission.pod_sets.size(), templates.size()); ++i) {
    const PodSetAssignment& granted = admission.pod_sets[i];
    Part part{TemplateFor(templates[i], granted)};
    Status checked_when_submitted;
    part.needs = ReadPodSet("", 1, Field(part.pod_template["spec"], checked_when_submitted));
    if (granted.count == 0 || !config.Manages(part.needs.requests)) continue;
    const auto alike = std::ranges::find_if(parts, [&](const Part& other) {
      return config.merging == Merging::kIdenticalNeeds
                 ? other.needs == part.needs
                 : config.merging == Merging::kIdenticalTemplates &&
                       other.pod_template == part.pod_template;
    });
    (alike != parts.end() ? *alike : parts.emplace_back(std::move(part))).count += granted.count;
  }
  return parts;
}

}  // namespace

ProvisioningConfig ReadProvisioningConfig(const std::string& name, const Field& spec) {
  spec.Required().Only({"provisioningClassName", "parameters", "managedResources", "retryStrategy",
                        "podSetUpdates", "podSetMergePolicy"});
  ProvisioningConfig config{
      name, spec["provisioningClassName"].Required().String(CheckDnsSubdomain),
      spec["parameters"].StringMap(), spec["managedResources"].Strings(CheckQualifiedName)};
  const Field retries = spec["retryStrategy"];
  retries.Only({"backoffLimitCount", "backoffBaseSeconds", "backoffMaxSeconds"});
  config.retries_max =
      static_cast<int32_t>(retries["backoffLimitCount"].Int(0, INT32_MAX, config.retries_max));
  config.backoff_base =
      retries["backoffBaseSeconds"].Int(0, INT32_MAX, config.backoff_base / 1s) * 1s;
  config.backoff_max = retries["backoffMaxSeconds"].Int(0, INT32_MAX, config.backoff_max / 1s) * 1s;
  spec["podSetUpdates"].Only({"nodeSelector"});
  for (const Field& item : spec["podSetUpdates"]["nodeSelector"].Items(8)) {
    item.Only({"key", "valueFromProvisioningClassDetail"});
    config.selectors_from_details[item["key"].Required().String(CheckQualifiedName)] =
        item["valueFromProvisioningClassDetail"].Required().String();
  }
  const std::string merging = spec["podSetMergePolicy"].OneOf(
      {"IdenticalPodTemplates", "IdenticalWorkloadSchedulingRequirements"});
  if (!merging.empty())
    config.merging = merging == "IdenticalPodTemplates" ? Merging::kIdenticalTemplates
                                                        : Merging::kIdenticalNeeds;
  return config;
}

void CompleteRequest(const Json& stored, const Admission& admission,
                     const ProvisioningConfig& config, Order& order) {
  Json spec = Json::Object(
      {{"provisioningClassName", config.class_name}, {"parameters", config.parameters}});
  for (const auto& [key, value] : stored["metadata"]["annotations"].members()) {
    if (key.starts_with(kParameterPrefix))
      spec.At("parameters").At(key.substr(kParameterPrefix.size())) = value;
  }
  const ObjectRef& object = order.object;
  const std::vector<Part> parts = PartsOf(stored, admission, config);
  const std::vector<Reference> names = TemplatesOf(object, parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    order.companions.push_back(
        {names[i], std::make_shared<const std::string>(
                       Json::Object({{"template", parts[i].pod_template}}).Dump())});
    spec.At("podSets").Push(Json::Object(
        {{"count", parts[i].count}, {"podTemplateRef", Json::Object({{"name", names[i].name}})}}));
  }
  order.manifest =
      Json::Object({{"apiVersion", object.api_version},
                    {"kind", object.kind},
                    {"metadata", Json::Object({{"name", object.name}, {"namespace", object.ns}})},
                    {"spec", spec}})
          .Dump();
}

}  // namespace berth::hub
