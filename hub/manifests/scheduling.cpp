#include "hub/manifests/scheduling.h"

#include "common/base/names.h"

namespace berth::hub {
namespace {

bool TakesValues(const Requirement& requirement) {
  return requirement.op != Requirement::Operator::kExists &&
         requirement.op != Requirement::Operator::kDoesNotExist;
}

}  // namespace

Selector ReadRequirements(const Field& list) {
  Selector selector;
  for (const Field& item : list.Items()) {
    const Requirement& read = selector.requirements.emplace_back(
        Requirement{item["key"].Required().String(CheckQualifiedName),
                    item["operator"].Required().As(kOperatorNames), item["values"].Strings()});
    const bool takes_values = TakesValues(read);
    if (takes_values) item["values"].Required();
    if (!takes_values && !read.values.empty())
      item["values"].Fail("must be empty for this operator");
  }
  return selector;
}

Selector ReadLabelSelector(const Field& field) {
  field.Only({"matchLabels", "matchExpressions"});
  for (const Field& item : field["matchExpressions"].Items()) {
    item.Only({"key", "operator", "values"});
    item["operator"].OneOf({"In", "NotIn", "Exists", "DoesNotExist"});
  }
  Selector selector = ReadRequirements(field["matchExpressions"]);
  for (const auto& [key, value] :
       field["matchLabels"].StringMap(CheckQualifiedName, CheckLabelValue)) {
    selector.requirements.push_back({key, Requirement::Operator::kIn, {value}});
  }
  return selector;
}

Json RequirementsToJson(const Selector& selector) {
  Json list = Json::Array();
  for (const Requirement& requirement : selector.requirements) {
    Json item =
        Json::Object({{"key", requirement.key}, {"operator", kOperatorNames[requirement.op]}});
    // An API server drops an empty list, and so would take each apply of one for a change.
    if (TakesValues(requirement))
      item.At("values") = Json::Items(requirement.values.begin(), requirement.values.end());
    list.Push(std::move(item));
  }
  return list;
}

std::vector<Toleration> ReadTolerations(const Field& list) {
  using Limits = std::numeric_limits<int64_t>;
  std::vector<Toleration> tolerations;
  for (const Field& item : list.Items()) {
    const std::string op = item["operator"].String();
    if (!op.empty() && op != "Equal" && op != "Exists") continue;
    Toleration toleration{item["key"].String(), op == "Exists", item["value"].String(),
                          item["effect"].String()};
    if (const Field seconds = item["tolerationSeconds"]; seconds.present()) {
      toleration.seconds = seconds.Int(Limits::min(), Limits::max());
    }
    tolerations.push_back(std::move(toleration));
  }
  return tolerations;
}

Json TolerationsToJson(const std::vector<Toleration>& tolerations) {
  Json list = Json::Array();
  for (const Toleration& toleration : tolerations) {
    Json item = Json::Object({{"operator", toleration.any_value ? "Exists" : "Equal"}});
    if (!toleration.key.empty()) item.At("key") = toleration.key;
    if (!toleration.value.empty()) item.At("value") = toleration.value;
    if (!toleration.effect.empty()) item.At("effect") = toleration.effect;
    if (toleration.seconds) item.At("tolerationSeconds") = *toleration.seconds;
    list.Push(std::move(item));
  }
  return list;
}

}  // namespace berth::hub
