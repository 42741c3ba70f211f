#include "worker-agent/pod_report.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "common/base/text.h"
#include "common/kube/object.h"
#include "common/protocol/messages.h"

namespace berth::agent {
namespace {

std::string Brief(const Json& text) {
  return Truncate(Trim(text.string()), protocol::kReportMessageBytesMax / 2);
}

std::optional<PodFault> FaultOfEnd(const std::string& name, const Json& ended) {
  if (ended["exitCode"].integer() == 0) return std::nullopt;
  const std::string& reason = ended["reason"].string();
  const std::string words = Brief(ended["message"]);
  return PodFault{reason.empty() ? "Error" : reason,
                  std::format("container {} {} with code {}{}{}", Quote(name),
                              reason == "OOMKilled" ? "ran out of memory, and ended" : "ended",
                              ended["exitCode"].integer(), words.empty() ? "" : ": ", words)};
}

std::optional<PodFault> FaultOfContainer(const Json& status) {
  const std::string& name = status["name"].string();
  const Json& state = status["state"];
  if (!state["terminated"].is_null()) return FaultOfEnd(name, state["terminated"]);
  // It says more than the CrashLoopBackOff that follows.
  if (status["lastState"]["terminated"]["reason"].string() == "OOMKilled")
    return FaultOfEnd(name, status["lastState"]["terminated"]);
  const std::string& reason = state["waiting"]["reason"].string();
  if (reason.empty() || reason == "ContainerCreating" || reason == "PodInitializing")
    return std::nullopt;
  return PodFault{reason,
                  std::format("container {}: {}", Quote(name), Brief(state["waiting"]["message"]))};
}

Json ContainerOf(const Json& spec, const Json& statuses, bool init) {
  Json shown = Json::Object({{"name", spec["name"]},
                             {"init", init},
                             {"state", "Waiting"},
                             {"ready", false},
                             {"restarts", 0}});
  for (const Json& status : statuses.items()) {
    if (status["name"] != spec["name"]) continue;
    const Json& state = status["state"];
    shown.At("ready") = status["ready"].boolean();
    shown.At("restarts") = status["restartCount"].integer();
    if (!state["running"].is_null()) shown.At("state") = "Running";
    if (state["terminated"].is_null()) continue;
    shown.At("state") = "Ended";
    shown.At("exitCode") = state["terminated"]["exitCode"].integer();
  }
  return shown;
}

Json Summary(const Json& pod, const std::optional<PodFault>& fault) {
  const Json& metadata = pod["metadata"];
  const std::string& phase = pod["status"]["phase"].string();
  Json shown = Json::Object({{"name", metadata["name"]},
                             {"phase", phase},
                             {"status", fault             ? fault->reason
                                        : IsDeleting(pod) ? "Terminating"
                                                          : phase},
                             {"node", pod["spec"]["nodeName"].string()},
                             {"creationTimestamp", metadata["creationTimestamp"]}});
  Json::Items& containers = shown.At("containers").MutableItems();
  for (const Json& one : pod["spec"]["initContainers"].items())
    containers.push_back(ContainerOf(one, pod["status"]["initContainerStatuses"], true));
  for (const Json& one : pod["spec"]["containers"].items())
    containers.push_back(ContainerOf(one, pod["status"]["containerStatuses"], false));
  shown.At("defaultContainer") = ContainerNamed(pod, "");
  return shown;
}

Json WarningOf(const Json& event) {
  const Json& series = event["series"];
  const auto first_of = [](std::initializer_list<const Json*> choices) {
    return **std::ranges::find_if(choices.begin(), choices.end() - 1,
                                  [](const Json* one) { return !one->is_null(); });
  };
  return Json::Object(
      {{"object", event["involvedObject"]["name"].string()},
       {"reason", event["reason"].string()},
       {"message", Brief(event["message"])},
       {"count", std::max<int64_t>({event["count"].integer(), series["count"].integer(), 1})},
       {"time", first_of({&series["lastObservedTime"], &event["lastTimestamp"], &event["eventTime"],
                          &event["metadata"]["creationTimestamp"]})}});
}

}  // namespace

std::optional<PodFault> FaultOf(const Json& pod) {
  const Json& status = pod["status"];
  if (status["phase"].string() == "Failed" && !status["reason"].string().empty())
    return PodFault{status["reason"].string(), Brief(status["message"])};
  if (IsDeleting(pod) || status["phase"].string() == "Succeeded") return std::nullopt;
  const Json& scheduled = FindCondition(status, "PodScheduled");
  if (scheduled["reason"].string() == "Unschedulable")
    return PodFault{"FailedScheduling", Brief(scheduled["message"])};
  // The pod's own containers first: a sidecar fails when it is stopped after them.
  for (const char* list : {"containerStatuses", "initContainerStatuses"}) {
    for (const Json& container : status[list].items()) {
      if (std::optional<PodFault> fault = FaultOfContainer(container)) return fault;
    }
  }
  return std::nullopt;
}

Json EssentialsOf(const Json& pod) {
  Json kept = Json::Object({{"metadata", pod["metadata"]}, {"status", pod["status"]}});
  kept.At("metadata").Erase("managedFields");
  kept.At("spec").At("nodeName") = pod["spec"]["nodeName"];
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : pod["spec"][list].items())
      kept.At("spec").At(list).Push(Json::Object({{"name", container["name"]}}));
  }
  return kept;
}

std::string ContainerNamed(const Json& pod, const std::string& name) {
  const Json& usual = pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"];
  const std::string& wanted = name.empty() ? usual.string() : name;
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json& container : pod["spec"][list].items()) {
      if (container["name"].string() == wanted) return wanted;
    }
  }
  const Json::Items& containers = pod["spec"]["containers"].items();
  return name.empty() && !containers.empty() ? containers[0]["name"].string() : "";
}

Json::Items EventsAbout(const Json::Items& pods, const Json::Items& events) {
  std::set<std::string> uids;
  for (const Json& pod : pods) uids.insert({UidOf(pod), ControllerOf(pod)["uid"].string()});
  uids.erase("");
  Json::Items about;
  for (const Json& event : events) {
    if (uids.contains(event["involvedObject"]["uid"].string())) about.push_back(event);
  }
  return about;
}

Json ReportOnPods(Json::Items pods, const Json::Items& events) {
  std::ranges::sort(pods, {}, [](const Json& pod) {
    return std::tie(pod["metadata"]["creationTimestamp"].string(),
                    pod["metadata"]["name"].string());
  });
  Json::Items items;
  // By object and reason. An Event says when and how often, and so replaces what the status shows.
  std::map<std::pair<std::string, std::string>, Json> by_cause;
  for (const Json& pod : pods) {
    const std::optional<PodFault> fault = FaultOf(pod);
    const std::string& name = pod["metadata"]["name"].string();
    items.push_back(Summary(pod, fault));
    if (!fault) continue;
    by_cause[{name, fault->reason}] = Json::Object(
        {{"object", name}, {"reason", fault->reason}, {"message", fault->message}, {"count", 1}});
  }
  std::map<std::pair<std::string, std::string>, Json> others;  // By object and words.
  for (const Json& event : events) {
    const Json warning = WarningOf(event);
    const std::string& object = warning["object"].string();
    const auto known = by_cause.find({object, warning["reason"].string()});
    (known != by_cause.end() ? known->second : others[{object, warning["message"].string()}]) =
        warning;
  }
  Json::Items warnings;
  for (auto* list : {&by_cause, &others}) {
    for (auto& [key, warning] : *list) {
      if (warnings.size() < kWarningsReportedMax) warnings.push_back(std::move(warning));
    }
  }
  Json report;
  report.At("items") = std::move(items);
  report.At("warnings") = std::move(warnings);
  return report;
}

}  // namespace berth::agent
