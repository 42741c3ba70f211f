#pragma once

#include "common/jobs/job_object.h"
#include "hub/fleet/identity.h"
#include "hub/management/objects.h"
#include "hub/model/workload.h"

namespace berth::hub {

// What the hub has written on a queued job, in its annotations. A hub with no ledger reads its
// attempts back from these. The admission is signed for the job's UID, so a copy carries none.
struct JobRecord {
  int32_t attempt = 0;     // The latest.
  std::string worker;      // Empty for one in place.
  AdmissionPtr admission;  // Null once that attempt has been evicted and cleared away.
  bool stopping = false;

  static JobRecord Of(const Json& job, const HubIdentity& hub);
  bool Shows(const Attempt& wanted) const;
};

// Writes an attempt on its job. `undo` is from UndoBetween.
void WriteRecord(const Attempt& attempt, const Json& undo, const HubIdentity& hub, Json& job);
// What WithoutInjected needs to turn a job that was started back into what it was; null if nothing.
Json UndoBetween(const Json& before, const Json& after);

// By its label; or it is a Volcano job, which always does.
bool NamesAQueue(const Json& job);
// An agent runs a copy of it, if only in this same cluster.
bool IsDispatched(const Json& job);
// By its status. Only a Job says, so for any other kind it is false.
bool HasLivePods(const Json& job);
// The job as its owner wrote it, with its kind's defaults: without the flavors, updates and size
// that it got to run in place.
Json WithoutInjected(Json job);

// The id of the attempt, if this job is a copy that one of this hub's agents made.
struct CopyMarks {
  std::string worker;
  AttemptId id;
};
std::optional<CopyMarks> MarksOfCopy(const Json& job, const HubIdentity& hub);

// Makes the hub's own patches of a job. Each carries a seal that is good for that one version of
// it, by which the webhook knows the hub's changes from a user's, whoever the hub is logged in as.
class JobPatcher {
 public:
  JobPatcher(const Json& job, const HubIdentity& hub) : job_(job), hub_(hub) {}

  // Records the attempt and unsuspends; for one in place, with its flavors.
  ApiRequest Start(const Attempt& attempt) const;
  ApiRequest Resume() const;
  ApiRequest Suspend() const;
  // Suspends, and takes the admission and its flavors off. A Job's template can change only while
  // it is suspended and has no startTime.
  ApiRequest Clear() const;
  ApiRequest To(Json after) const;

  static bool IsSealed(const Json& before, const Json& after, const HubIdentity& hub);

 private:
  const Json& job_;
  const HubIdentity& hub_;
};

// Selects the pods of a job, or of a Workload of plain pods, that runs in place.
std::string PodSelectorOf(const WorkloadSpec& job);
// Refuses a Job with a manual selector whose pods bear another Job's UID.
Status CheckPodsCanBeFound(const Json& job);

}  // namespace berth::hub
