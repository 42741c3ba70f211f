#pragma once

#include "common/jobs/job_kind.h"
#include "common/protocol/attempt.h"

// Reading a job of any kind. Each object must have its `kind`.
namespace berth {

inline constexpr size_t kPodSetsMax = 18;  // As a Workload has it.
// Of one job that runs as plain Jobs. The agent goes through them all at each change.
inline constexpr int64_t kPlainJobsMax = 4096;

// The hub's record of a job's attempt, on its object in the management cluster.
inline constexpr std::string_view kAdmissionAnnotation = "berth.dev/admission";
inline constexpr std::string_view kStoppingAnnotation = "berth.dev/stopping";

// Where a job keeps some pods that are alike.
struct PodSetSite {
  std::string name;
  int32_t count = 0;
  JsonPath pod_template;
  std::optional<JsonPath> job_spec;  // If Jobs make them.
  const Json* sidecar_requests = nullptr;
};

std::vector<PodSetSite> PodSetSitesOf(const Field& job);
// Of one that has been checked.
std::vector<PodSetSite> PodSetSitesOf(const Json& job);

// Fills in what its kind's description has defaults for.
void AddDefaults(Json& job);

// A kind with no flag for it is suspended unless the hub has recorded on it that it may run.
bool IsSuspended(const Json& job);
void SetSuspended(Json& job, bool suspended);
// It runs on the pods of some other job.
bool NeedsNoQuota(const Json& job);
Outcome OutcomeOfJob(const Json& job);
std::string OutcomeMessageOf(const Json& job);
// How far its pods have got, by its spec and status.
PodTally TallyPods(const Json& job);

// These two are for a batch/v1 Job, with or without its `kind`.
int64_t PodsAtOnce(const Field& job_spec);
PodTally TallyPodsOfJob(const Json& job);

// Changes the job's status so that it shows the signs.
void MakeShow(Json& job, const Signs& signs, std::string_view reason, const std::string& message,
              Instant now);

// The ConfigMap that stands for a JobSet or a Volcano job which runs as plain Jobs, and owns them.
inline constexpr std::string_view kJobSetRecordPrefix = "berth-jobset-";
inline constexpr std::string_view kVolcanoRecordPrefix = "berth-vcjob-";
bool IsGroupRecord(std::string_view kind, std::string_view name);

// Another job has made it, and answers for its pods.
bool IsPartOfAnotherJob(const Json& object);

}  // namespace berth
