#include "common/kube/object.h"

#include <algorithm>

namespace berth {
namespace {

template <typename Test>
const Json& FindIn(const Json& list, Test test) {
  static const Json none;
  const auto found = std::ranges::find_if(list.items(), test);
  return found == list.items().end() ? none : *found;
}

}  // namespace

Json Condition(std::string_view type, bool holds, std::string_view reason,
               const std::string& message, std::optional<Instant> since) {
  Json condition = Json::Object({{"type", type},
                                 {"status", holds ? "True" : "False"},
                                 {"reason", reason},
                                 {"message", message}});
  if (since) condition.At("lastTransitionTime") = FormatTime(*since);
  return condition;
}

const Json& FindCondition(const Json& status, std::string_view type) {
  return FindIn(status["conditions"], [&](const Json& c) { return c["type"].string() == type; });
}

bool IsTrue(const Json& status, std::string_view type) {
  return FindCondition(status, type)["status"].string() == "True";
}

void SetCondition(Json& status, Json condition, Instant now) {
  const Json& former = FindCondition(status, condition["type"].string());
  if (former["status"] == condition["status"] && !former["lastTransitionTime"].is_null()) {
    condition.At("lastTransitionTime") = former["lastTransitionTime"];
  } else if (condition["lastTransitionTime"].is_null()) {
    condition.At("lastTransitionTime") = FormatTime(now);
  }
  for (Json& slot : status.At("conditions").MutableItems()) {
    if (slot["type"] != condition["type"]) continue;
    slot = std::move(condition);
    return;
  }
  status.At("conditions").Push(std::move(condition));
}

const std::string& UidOf(const Json& object) { return object["metadata"]["uid"].string(); }

bool IsDeleting(const Json& object) { return !object["metadata"]["deletionTimestamp"].is_null(); }

const Json& ControllerOf(const Json& object) {
  return FindIn(object["metadata"]["ownerReferences"],
                [](const Json& owner) { return owner["controller"].boolean(); });
}

}  // namespace berth
