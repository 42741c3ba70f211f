#pragma once

#include <string>

#include "common/json/field.h"
#include "hub/model/workload.h"

// The adapter for jobs of every kind. Each must have its `kind`, and that kind's defaults.
namespace berth::hub {

// A direct job, which no API server has checked.
WorkloadSpec ReadJob(const ObjectKey& key, const Field& job);

// Only what admission needs, of a job that an API server has accepted.
WorkloadSpec ReadJobTerms(const ObjectKey& key, const Field& job);

// Running the job as if these labels, annotations and fields were absent would not be what its
// owner asked.
void RefuseUnhonouredKeys(const Field& job);

// Its completions shrink with its parallelism.
bool CompletionsFollow(const Json& job);
std::optional<Duration> ReadMaxExecutionTime(const Field& label);
// From the annotation berth.dev/after, as WorkloadSpec::after has them.
std::vector<std::string> ReadPredecessors(const Field& annotation, const ObjectKey& job);

// All that may not change once the job has been admitted, as text.
std::string FixedPartOfJob(Json stored);

}  // namespace berth::hub
