#pragma once

#include "common/jobs/volcano_job.h"
#include "worker-agent/group.h"

// What a Volcano job's plugins and volumes add to its pods, and the objects that those need.
namespace berth::agent {

inline constexpr std::string_view kVolcanoJobLabel = "volcano.sh/job-name";
inline constexpr std::string_view kVolcanoNamespaceLabel = "volcano.sh/job-namespace";

struct VolcanoRun {
  const VolcanoJob& job;
  const Json& manifest;
  const Json& record;
};

// As Volcano names the pod. Here it names the pod's Job, and its host.
std::string PodNameOf(const std::string& job, const std::string& task, int32_t index);

// A pod template.
Json PodOfTask(const VolcanoRun& run, const GroupStep::Seat& seat);
// Null without the plugin svc.
Json ServiceOf(const VolcanoRun& run);
bool HasFixtures(const VolcanoJob& job);
Json::Items FixturesOf(const VolcanoRun& run);

}  // namespace berth::agent
