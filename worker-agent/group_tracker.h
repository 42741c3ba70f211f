#pragma once

#include "worker-agent/group_record.h"
#include "worker-agent/remote_job.h"

namespace berth::agent {

// Follows the records and the Jobs of the jobs that run as plain Jobs, and shows each as one
// job, with its next step. It keeps no manifest.
class GroupTracker {
 public:
  explicit GroupTracker(Owner owner) : owner_(std::move(owner)) {}

  // What is not shown between the start of a list and its end is gone.
  void BeginRecordList() { groups_.clear(); }
  // Gives a group whose record has been deleted.
  std::optional<RemoteJob> ObserveRecord(const Json& record, bool deleted);
  void BeginJobList();
  void ObserveJob(const Json& job, bool deleted);
  void EndJobList();

  // Says whose it is, if it is about a Job of any group, or of a JobSet that was handed over.
  PodTrouble Attribute(PodTrouble trouble) const;

  std::vector<RemoteJob> TakeChanged();

 private:
  struct Known {
    RemoteJob marks;
    std::string version;
    Group group;
    Dialect::Viewer viewer;
    GroupState state;
    Instant since;
  };

  RemoteJob Show(const Known& known) const;

  Owner owner_;
  std::map<AttemptId, Known> groups_;
  std::map<AttemptId, Members> members_;
  bool has_all_members_ = false;
  std::set<AttemptId> changed_;
};

}  // namespace berth::agent
