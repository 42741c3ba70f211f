#include "hub/manifests/checks.h"

#include <algorithm>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/scheduling.h"

namespace berth::hub {
namespace {

constexpr std::string_view kProvisioner = "kueue.x-k8s.io/provisioning-request";
constexpr size_t kMessageBytesMax = 1024;
// They are copied into the admission, which is kept in an annotation.
constexpr size_t kUpdatesBytesMax = 8192;
constexpr size_t kChecksMax = 8;  // As many as a Workload's status can show.

// The hub and the Job controller find a job's pods by these.
Status CheckFreeKey(std::string_view key) {
  const bool taken = key.starts_with("berth.dev/") || key.starts_with("batch.kubernetes.io/") ||
                     key == "job-name" || key == "controller-uid";
  return taken ? Invalid("is not for a check to set") : CheckQualifiedName(key);
}

PodSetUpdate ReadUpdate(const Field& item) {
  item.Only({"name", "labels", "annotations", "nodeSelector", "tolerations"});
  return {
      item["name"].Required().String(), item["labels"].StringMap(CheckFreeKey, CheckLabelValue),
      item["annotations"].StringMap([](std::string_view key) { return CheckFreeKey(Lower(key)); }),
      item["nodeSelector"].StringMap(CheckQualifiedName, CheckLabelValue),
      ReadTolerations(item["tolerations"])};
}

}  // namespace

std::vector<CheckRule> ReadCheckRules(const Field& spec, const ClusterQueue& queue) {
  std::vector<CheckRule> rules;
  for (std::string& name : spec["admissionChecks"].Strings()) rules.push_back({std::move(name)});
  const Field strategy = spec["admissionChecksStrategy"];
  strategy.Only({"admissionChecks"});
  if (!rules.empty() && strategy.present()) strategy.Fail("cannot be set beside admissionChecks");
  for (const Field& item : strategy["admissionChecks"].Items(64)) {
    item.Only({"name", "onFlavors"});
    CheckRule rule{item["name"].Required().String(), item["onFlavors"].Strings()};
    if (std::ranges::count(rules, rule.check, &CheckRule::check) > 0) {
      item["name"].Fail(Quote(rule.check) + " is listed twice");
    }
    for (const std::string& flavor : rule.flavors) {
      const auto has_it = [&](const ResourceGroup& group) {
        return std::ranges::count(group.flavors, flavor, &FlavorQuota::flavor) > 0;
      };
      if (std::ranges::any_of(queue.groups, has_it)) continue;
      item["onFlavors"].Fail(Quote(flavor) + " is not among the queue's flavors");
    }
    rules.push_back(std::move(rule));
  }
  if (rules.size() > kChecksMax)
    strategy.Fail(std::format("may name at most {} checks", kChecksMax));
  return rules;
}

AdmissionCheck ReadAdmissionCheck(const std::string& name, const Field& object, bool v1beta1) {
  const Field spec = object["spec"];
  if (v1beta1) {
    spec.Only({"controllerName", "parameters", "retryDelayMinutes"});
  } else {
    spec.Only({"controllerName", "parameters"});
  }
  const Field parameters = spec["parameters"];
  parameters.Only({"apiGroup", "kind", "name"});
  const std::string controller = spec["controllerName"].Required().String();
  if (controller == kProvisioner) {
    parameters.Required()["apiGroup"].Required().OneOf({"kueue.x-k8s.io"});
    parameters["kind"].Required().OneOf({"ProvisioningRequestConfig"});
    return {.name = name,
            .config = parameters["name"].Required().String(CheckDnsSubdomain),
            .provisions = true};
  }
  if (controller != kMultiKueue) {
    AdmissionCheck check{.name = name, .outside = true};
    for (const Json& condition : object["status"]["conditions"].json().items()) {
      if (condition["type"].string() == "Active")
        check.active = condition["status"].string() == "True";
    }
    return check;
  }
  if (!parameters.present()) return {name};
  parameters["apiGroup"].Required().OneOf({"kueue.x-k8s.io"});
  parameters["kind"].Required().OneOf({"MultiKueueConfig"});
  return {name, parameters["name"].Required().String(CheckDnsSubdomain)};
}

Json StatusToKeepOfCheck(const Json& object) {
  const std::string& controller = object["spec"]["controllerName"].string();
  if (controller == kMultiKueue || controller == kProvisioner) return {};
  for (const Json& condition : object["status"]["conditions"].items()) {
    if (condition["type"].string() != "Active") continue;
    const Json kept =
        Json::Object({{"type", "Active"},
                      {"status", condition["status"].string() == "True" ? "True" : "False"}});
    return Json::Object({{"conditions", Json::Array({kept})}});
  }
  return {};
}

CheckState ReadCheckState(const Field& item) {
  CheckState check{.name = item["name"].Required().String(),
                   .verdict = item["state"].Required().As(kVerdictNames),
                   .message = Truncate(Printable(item["message"].String()), kMessageBytesMax),
                   .retry_after = item["requeueAfterSeconds"].Int(0, INT32_MAX) * 1s,
                   .retries = static_cast<int32_t>(item["retryCount"].Int(0, INT32_MAX))};
  const Field updates = item["podSetUpdates"];
  for (const Field& update : updates.Items()) check.updates.push_back(ReadUpdate(update));
  if (!check.updates.empty() &&
      CheckStateToJson(check)["podSetUpdates"].Dump().size() > kUpdatesBytesMax) {
    updates.Fail(std::format("may be at most {} bytes as JSON", kUpdatesBytesMax));
  }
  return check;
}

Json CheckStateToJson(const CheckState& check) {
  Json item = Json::Object(
      {{"name", check.name}, {"state", kVerdictNames[check.verdict]}, {"message", check.message}});
  if (check.retry_after > Duration()) item.At("requeueAfterSeconds") = check.retry_after / 1s;
  if (check.retries > 0) item.At("retryCount") = check.retries;
  for (const PodSetUpdate& update : check.updates) {
    Json one = Json::Object({{"name", update.pod_set}});
    if (!update.labels.empty()) one.At("labels") = update.labels;
    if (!update.annotations.empty()) one.At("annotations") = update.annotations;
    if (!update.node_selector.empty()) one.At("nodeSelector") = update.node_selector;
    if (!update.tolerations.empty()) one.At("tolerations") = TolerationsToJson(update.tolerations);
    item.At("podSetUpdates").Push(std::move(one));
  }
  return item;
}

}  // namespace berth::hub
