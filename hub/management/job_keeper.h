#pragma once

#include <map>

#include "hub/management/bare_keeper.h"
#include "hub/management/job_record.h"
#include "hub/management/multikueue_jobs.h"

namespace berth::hub {

// Keeps the management cluster's queued jobs, and the Workload of each.
class JobKeeper {
 public:
  JobKeeper(const Keeping& keeping, BareKeeper& bare, const MultiKueueJobs& multikueue_jobs)
      : keeping_(keeping), bare_(bare), multikueue_jobs_(multikueue_jobs) {}

  // job_import.cpp
  void Import(const ObjectKey& key, bool first);
  // The job that this Workload belongs to, if a queued one has claimed it.
  const ObjectKey* ClaimantOf(const Name& workload) const;
  // Empty for a job that the cluster does not have.
  std::string WorkloadOf(const ObjectKey& job) const {
    return entries_.contains(job) ? entries_.at(job).workload.name : "";
  }
  // Jobs that are held up by something which no watch will announce the end of.
  std::set<ObjectKey> TakeStuck() { return std::exchange(stuck_, {}); }
  bool has_stuck() const { return !stuck_.empty(); }

  // job_keeper.cpp
  void Revisit(const ObjectKey& key);
  std::optional<Step> Plan(const Task& task);

 private:
  struct Entry {
    std::string uid;
    Name workload;
    std::string workload_uid;  // Of the one last seen.
    bool seen_unfinished = false;
    int64_t unsure_version = 0;  // A patch to start this version had no answer, and may yet land.
    Instant unsure_until;
    bool awaits_adoption = false;  // The core has Kueue's admission, which the job does not show.
    std::string refusal;           // The cluster's words, if it would not let the job start.
    Instant refused_until;
    // The version that the last status written gave, and a digest of that status.
    std::pair<int64_t, size_t> mirrored;

    void NoteUnanswered(int64_t version);
  };

  // All that follows from a job and its Workload.
  struct Reading {
    Json job;  // Without what was injected.
    WorkloadSpec terms;
    Json workload;         // As it is; null if the job has none.
    Json wanted_workload;  // Null if it is to have none.
    Status prebuilt_fits;
  };

  // job_import.cpp
  Json Adopted(const Json& job) const;
  bool IsQueuedJob(const Json& job, bool was) const;
  bool WaitsForItsName(const ObjectKey& key, const Json& job);
  void Forget(const ObjectKey& key);
  void SquareWithRecord(const Workload& known, const Json& job, bool first, Entry& entry);
  void Claim(const ObjectKey& key, Entry& entry, const Json& job);
  Reading Read(const Json& job, const Entry& entry) const;
  Venue VenueOf(const Json& job, const WorkloadSpec& terms) const;
  void ReadPrebuilt(const Entry& entry, Reading& reading) const;
  AdmissionPtr Inherit(const Entry& entry, const Reading& reading);
  void ImportRecord(ObjectId id, const Json& job, const Reading& reading);
  void ImportStatus(ObjectId id, const Json& job);

  // job_keeper.cpp
  std::optional<Step> PlanDispatched(const Json& job, const Workload& known, const Entry& entry);
  std::optional<Step> PlanInPlace(const Json& job, const Workload& known, const Entry& entry);
  Step Start(const Json& job, const Attempt& attempt);
  Step Patch(const Json& job, ApiRequest patch, bool suspends,
             std::optional<Notice> notice = std::nullopt);
  void NoteFailure(const ObjectKey& key, const std::string& uid, int64_t version,
                   const Error& error);
  Step Suspend(const Json& job, const Workload& known, ApiRequest patch);
  std::optional<Step> PlanEnd(ObjectId id) const;
  Step AwaitPods(const Workload& known, const Attempt& attempt) const;
  std::optional<Step> PlanExpiry(const Workload& known) const;
  std::optional<Step> PlanMirror(const Json& job, const Workload& known, const Entry& entry);
  std::optional<Step> PlanWorkload(const Json& job, const Workload& known,
                                   const Entry& entry) const;

  const Keeping& keeping_;
  BareKeeper& bare_;
  const MultiKueueJobs& multikueue_jobs_;
  std::map<ObjectKey, Entry> entries_;
  std::map<Name, ObjectKey> claims_;  // jobs, by Workload.
  std::set<ObjectKey> stuck_;
  std::set<ObjectKey> name_taken_;  // By a direct job.
};

}  // namespace berth::hub
