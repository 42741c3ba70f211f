#pragma once

#include <optional>
#include <string>

#include "common/json/json.h"

// What a user needs to know of a job's pods.
namespace berth::agent {

inline constexpr size_t kPodsReportedMax = 2000;
inline constexpr size_t kWarningsReportedMax = 100;

struct PodFault {
  std::string reason;  // As Kubernetes has it: ImagePullBackOff, OOMKilled, FailedScheduling.
  std::string message;
};

// From its status. Nothing for a pod that is only starting, or is being stopped.
std::optional<PodFault> FaultOf(const Json& pod);

// Only what the functions here read.
Json EssentialsOf(const Json& pod);

// The name, if the pod has that container; for an empty name, the pod's default one.
std::string ContainerNamed(const Json& pod, const std::string& name);

// Those about one of the pods, or about what made it.
Json::Items EventsAbout(const Json::Items& pods, const Json::Items& events);

// As the schema Pods of schema/openapi.yaml has them. `events` are the Warnings about them.
Json ReportOnPods(Json::Items pods, const Json::Items& events);

}  // namespace berth::agent
