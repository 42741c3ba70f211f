#include "hub/server/policy_settings.h"

#include <algorithm>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "hub/manifests/devices.h"

namespace berth::hub {
namespace {

// Each chooses between behaviours, of which Berth has only Kueue's default.
constexpr std::pair<std::string_view, bool> kFixedGates[] = {
    {"FairSharingPreemptWithinNominal", true},
    {"FairSharingPrioritizeNonBorrowing", true},
    {"FlavorFungibility", true},
    {"PartialAdmission", true},
    {"PrioritizePreemptorWorkloads", false},
    {"PriorityBoost", false},
    {"ReclaimablePods", true}};

// In v1beta1 a section counts only with `enable: true`. In v1beta2 it has no such field.
bool IsEnabled(const Field& section, bool v1beta1) {
  if (!v1beta1 && section["enable"].present())
    section["enable"].Fail("is only in config.kueue.x-k8s.io/v1beta1");
  return !v1beta1 || section["enable"].Bool();
}

Duration ReadSeconds(const Field& field, Duration absent) {
  return field.Int(0, INT32_MAX, absent / 1s) * 1s;
}

std::optional<WaitForPodsReady> ReadPodsReady(const Field& section, bool v1beta1) {
  section.Only({"enable", "timeout", "recoveryTimeout", "blockAdmission", "requeuingStrategy"});
  WaitForPodsReady rules;
  // That version has defaults of its own.
  const Duration default_timeout = v1beta1 ? 5min : rules.timeout;
  rules.timeout = section["timeout"].Period(default_timeout);
  if (rules.timeout == Duration()) rules.timeout = default_timeout;
  rules.recovery_timeout = section["recoveryTimeout"].Period(rules.timeout);
  if (rules.recovery_timeout == Duration()) rules.recovery_timeout.reset();
  rules.blocks_admission =
      section["blockAdmission"].present() ? section["blockAdmission"].Bool() : v1beta1;

  const Field strategy = section["requeuingStrategy"];
  strategy.Only({"timestamp", "backoffLimitCount", "backoffBaseSeconds", "backoffMaxSeconds"});
  rules.loses_place = strategy["timestamp"].OneOf({"Eviction", "Creation"}) != "Creation";
  rules.backoff_base = ReadSeconds(strategy["backoffBaseSeconds"], rules.backoff_base);
  rules.backoff_max = ReadSeconds(strategy["backoffMaxSeconds"], rules.backoff_max);
  if (const Field limit = strategy["backoffLimitCount"]; limit.present())
    rules.requeues_max = static_cast<int32_t>(limit.Int(0, INT32_MAX));
  return IsEnabled(section, v1beta1) ? std::optional(rules) : std::nullopt;
}

std::optional<FairSharing> ReadFairSharing(const Field& section, bool v1beta1) {
  section.Only({"enable", "preemptionStrategies"});
  if (!section.present() || !IsEnabled(section, v1beta1)) return std::nullopt;
  const std::string list = Join(section["preemptionStrategies"].Strings(), ",");
  if (list == "LessThanOrEqualToFinalShare") return FairSharing{.below_initial_share = false};
  if (list == "LessThanInitialShare") return FairSharing{.at_most_final_share = false};
  if (!list.empty() && list != "LessThanOrEqualToFinalShare,LessThanInitialShare") {
    section["preemptionStrategies"].Fail(
        "must be LessThanOrEqualToFinalShare, LessThanInitialShare, or both in that order");
  }
  return FairSharing();
}

std::optional<SharingByUsage> ReadSharingByUsage(const Field& section) {
  section.Only({"usageHalfLifeTime", "usageSamplingInterval", "resourceWeights"});
  if (!section.present()) return std::nullopt;
  SharingByUsage rules{section["usageHalfLifeTime"].Period({})};
  if (const Duration interval = section["usageSamplingInterval"].Period({}); interval > Duration())
    rules.sampling_interval = interval;
  for (const auto& [resource, weight] : section["resourceWeights"].Members())
    rules.weights[resource] = weight.Amount().Approximately();
  return rules;
}

// Unlike any other amount, it may be negative: that is how an allowance is written.
Quantity ReadFactor(const Field& field) {
  const Result<Quantity> factor =
      Quantity::Parse(field.json().is_string() ? field.json().string() : field.json().Dump());
  if (!factor) field.Fail(factor.error().message);
  return factor ? *factor : Quantity();
}

ResourceRules ReadResourceRules(const Field& section) {
  section.Only(
      {"excludeResourcePrefixes", "transformations", "quotaCheckStrategy", "deviceClassMappings"});
  ResourceRules rules{.device_classes = ReadDeviceClassMappings(section["deviceClassMappings"])};
  for (const Field& prefix : section["excludeResourcePrefixes"].Items())
    rules.excluded_prefixes.push_back(prefix.Required().String());
  rules.ignores_undeclared = section["quotaCheckStrategy"].OneOf(
                                 {"BlockUndeclared", "IgnoreUndeclared"}) == "IgnoreUndeclared";
  for (const Field& item : section["transformations"].Items()) {
    item.Only({"input", "strategy", "multiplyBy", "outputs"});
    ResourceRules::Transformation rule{item["strategy"].OneOf({"Retain", "Replace"}) == "Replace",
                                       item["multiplyBy"].String()};
    for (const auto& [output, factor] : item["outputs"].Members()) {
      factor.Expect(CheckQualifiedName(output));
      rule.outputs[output] = ReadFactor(factor);
    }
    const std::string input = item["input"].Required().String(CheckQualifiedName);
    if (!rules.transformations.emplace(input, std::move(rule)).second)
      item["input"].Fail(Quote(input) + " is given twice");
  }
  return rules;
}

void ApplyGates(const Field& gates, AdmissionPolicy& policy, std::vector<std::string>& ignored) {
  for (const auto& [name, gate] : gates.Members()) {
    const bool on = gate.Bool();
    const auto* const fixed =
        std::ranges::find(kFixedGates, name, &std::pair<std::string_view, bool>::first);
    if (name == "PrioritySortingWithinCohort") {
      policy.cohorts_sort_by_priority = on;
    } else if (name == "DisableWaitForPodsReady") {
      if (on) policy.pods_ready.reset();
    } else if (name == "AdmissionFairSharing") {
      if (!on) policy.sharing_by_usage.reset();
    } else if (fixed != std::end(kFixedGates)) {
      if (on != fixed->second)
        gate.Fail(std::format("only {} is supported by this version of Berth", fixed->second));
    } else if (name == "LocalQueueMetrics" || name == "VisibilityOnDemand") {
      continue;  // They are no part of the policy.
    } else if (name != "ConcurrentAdmission" || !on) {
      ignored.push_back("featureGates." + name);
    }
  }
}

}  // namespace

bool IsPolicySetting(std::string_view key) {
  return key == "waitForPodsReady" || key == "fairSharing" || key == "admissionFairSharing" ||
         key == "resources" || key == "featureGates";
}

AdmissionPolicy ReadPolicy(const Field& configuration, std::vector<std::string>& ignored) {
  const bool v1beta1 = configuration["apiVersion"].String().ends_with("/v1beta1");
  AdmissionPolicy policy{ReadResourceRules(configuration["resources"]),
                         ReadFairSharing(configuration["fairSharing"], v1beta1),
                         ReadSharingByUsage(configuration["admissionFairSharing"]),
                         ReadPodsReady(configuration["waitForPodsReady"], v1beta1)};
  ApplyGates(configuration["featureGates"], policy, ignored);
  return policy;
}

}  // namespace berth::hub
