#pragma once

#include "common/json/json.h"
#include "hub/model/workload.h"

namespace berth::hub {

// The status that a dispatched job should have in the management cluster, given the status text of
// its wanted attempt, if it has one. It shows an outcome only if the hub has recorded that one.
//
// For a Job, the API server lets no counter fall, no startTime change while
// the Job runs, and no verdict be taken back. So the counters are the highest of any attempt, and
// FailureTarget and SuccessCriteriaMet come only with the outcome: until then the job may move.
Json MirroredStatus(const Json& job, const std::string& remote_status, const Progress& progress,
                    Instant now, bool holds_quota = false);

}  // namespace berth::hub
