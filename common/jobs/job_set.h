#pragma once

#include <set>

#include "common/json/field.h"
#include "common/protocol/attempt.h"

// What the hub and the agent both know of a JobSet, beyond its description.
namespace berth {

// A worker that can run JobSets at all, if only as plain Jobs, says that it serves this.
inline constexpr std::string_view kAnyJobSet = "JobSet";

// Refuses what JobSet's own API would, as far as running it depends on that. A cluster that has
// only the CRD checks little of it, and a worker may have not even that.
void CheckJobSet(const Field& job_set);

// The first field that plain Jobs cannot honour; empty if there is none.
std::string FieldThatNeedsController(const Json& job_set);

// All of its spec that a tally needs.
struct JobSetOutline {
  struct Part {
    std::string name;
    int32_t replicas = 0;
    int32_t pods_each = 0;
    std::set<size_t> follows;  // It starts only once these earlier ones have completed.
  };
  std::vector<Part> parts;
  int64_t restarts_max = 0;
};
JobSetOutline OutlineOfJobSet(const Json& job_set);

// It gives no pod back while a restart could need it again.
PodTally TallyPodsOfJobSet(const JobSetOutline& outline, const Json& status);

}  // namespace berth
