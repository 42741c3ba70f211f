#include "hub/manifests/workers.h"

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/json/yaml.h"
#include "hub/manifests/keys.h"

namespace berth::hub {
namespace {

WorkerSettings ReadSpec(const Field& spec) {
  spec.Only({"priority", "unschedulable", "drain", "autoscaled", "ceiling"});
  WorkerSettings settings{
      .priority = static_cast<int32_t>(spec["priority"].Int(INT32_MIN, INT32_MAX)),
      .cordoned = spec["unschedulable"].Bool() || spec["drain"].Bool(),
      .drains = spec["drain"].Bool(),
      .autoscaled = spec["autoscaled"].Bool()};
  for (const auto& [resource, amount] : spec["ceiling"].Members()) {
    amount.Expect(CheckQualifiedName(resource));
    settings.ceiling[resource] = amount.Required().Amount();
  }
  return settings;
}

}  // namespace

Worker ReadWorker(const std::string& name, const Field& object) {
  const Field annotations = object["metadata"]["annotations"];
  Worker worker{name, annotations[kSourceAnnotation].As(kWorkerSourceNames),
                annotations[kRetiringAnnotation].present(), ReadSpec(object["spec"])};
  worker.settings.labels = object["metadata"]["labels"].StringMap();
  return worker;
}

WorkerSettings ReadSettingsOfMultiKueueCluster(const Field& object) {
  const Field annotation = object["metadata"]["annotations"][kWorkerSpecAnnotation];
  const Result<Json> spec = annotation.present() ? ParseDocument(annotation.String()) : Json();
  Status status = spec ? Status() : spec.error();
  WorkerSettings settings = spec ? ReadSpec(Field(*spec, status)) : WorkerSettings();
  if (!status) annotation.Fail(status.error().Text());
  if (!spec || (*spec)["autoscaled"].is_null()) settings.autoscaled = true;
  settings.labels = object["metadata"]["labels"].StringMap();
  return settings;
}

Json SpecOf(const WorkerSettings& settings) {
  Json spec = Json::Object({{"autoscaled", settings.autoscaled}});
  if (settings.priority != 0) spec.At("priority") = settings.priority;
  if (settings.cordoned) spec.At("unschedulable") = true;
  if (settings.drains) spec.At("drain") = true;
  for (const auto& [resource, amount] : settings.ceiling)
    spec.At("ceiling").At(resource) = FormatAmount(resource, amount);
  return spec;
}

WorkerLimit ReadWorkerLimit(const Field& annotations) {
  WorkerLimit limit;
  if (const Field names = annotations[kWorkersAnnotation]; names.present()) {
    for (const std::string& name : Split(names.String(), ','))
      names.Expect(CheckDnsSubdomain(*limit.names.emplace(Trim(name)).first));
  }
  const Field text = annotations[kWorkerSelectorAnnotation];
  if (!text.present()) return limit;
  Result<Selector> selector = Selector::Parse(text.Required().String());
  if (!selector) text.Fail(selector.error().message);
  if (selector) limit.selector = *std::move(selector);
  return limit;
}

Labels AnnotationsFor(const WorkerLimit& limit) {
  Labels annotations;
  if (!limit.names.empty()) annotations.emplace(kWorkersAnnotation, Join(limit.names, ","));
  if (!limit.selector.requirements.empty())
    annotations.emplace(kWorkerSelectorAnnotation, limit.selector.Text());
  return annotations;
}

std::optional<LossPolicy> ReadLossPolicy(const Field& annotations) {
  const Field policy = annotations[kOnWorkerLostAnnotation];
  return policy.present() ? std::optional(policy.Required().As(kLossPolicyNames)) : std::nullopt;
}

}  // namespace berth::hub
