#pragma once

#include <vector>

#include "hub/management/event_recorder.h"
#include "hub/model/wait.h"
#include "hub/model/workload.h"

namespace berth::hub {

// How a job stands, as far as its Workload tells it.
struct Standing {
  AdmissionPtr admission;      // Null while it has no quota.
  bool reserved_only = false;  // It has yet to be admitted.
  bool stopping = false;
  bool is_kueues = false;  // The admission. What Kueue wrote of it stands.
  std::string worker;
  std::string check;  // Its queue's MultiKueue check, if it has one.
  Wait wait;
  bool active = true;
  Outcome outcome = Outcome::kNone;
  std::string outcome_message;
  Duration ran_for{};
  std::shared_ptr<const Evictions> evictions;
  // The outside checks that it is to list; none while its queue is unknown. Only their names and
  // retries are the hub's to say, but for those that it answers itself.
  std::optional<std::vector<CheckState>> checks;
  std::set<std::string> own_checks;
  std::map<std::string, Resources> requests;  // By pod set: what the queue would charge.
  // These two are only for a job's. A bare one's owner writes them.
  std::optional<Readiness> readiness;
  std::optional<std::map<std::string, int32_t>> reclaimable;  // By pod set.
};

// `status`, brought up to date, with Kueue's conditions and reasons. What is not the hub's stays.
Json WorkloadStatusFor(Json status, const Standing& standing, Instant now);

// These two say what its pods have come to, as Kueue does.
void SetPodsReady(Json& status, Readiness readiness, Instant now);
void SetReclaimable(Json& status, const std::map<std::string, int32_t>& by_pod_set);

// The Events that go with a change of a Workload's status.
std::vector<Notice> NoticesBetween(const Json& before, const Json& after,
                                   const std::set<std::string>& own_checks = {});

}  // namespace berth::hub
