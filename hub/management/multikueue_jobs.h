#pragma once

#include "hub/management/keeping.h"

namespace berth::hub {

// The jobs that MultiKueue had sent out when the hub took over. They have none of Berth's marks, so
// no agent knows them. This watches them with their MultiKueueClusters' credentials until they end,
// and removes them as MultiKueue would have. One that it cannot see is waited for without limit.
class MultiKueueJobs {
 public:
  MultiKueueJobs(const Keeping& keeping, EventLoop& loop);
  ~MultiKueueJobs();

  // Does nothing for any other job.
  void Follow(const Workload& job);
  // As its worker has it. Empty until that has been seen.
  const std::string& StatusOf(ObjectId job) const;

 private:
  struct Remote;

  struct Followed {
    std::string cluster;  // Empty while it may be on any.
    int64_t version = 0;
    std::string status;
    Instant delete_at;
  };

  // What the workers show of one job.
  struct Sighting {
    Remote* remote = nullptr;  // Null if it is on none that can be seen.
    std::string doubt;         // Why it may yet be on another.
  };

  void Tick();
  void FollowClusters();
  // False once there is no more to follow.
  bool Advance(const Workload& job, Followed& followed);
  Sighting Look(const Workload& job, const std::string& workload, Followed& followed);
  void Report(const Workload& job, const Json& copy, Followed& followed);
  void DeleteIfMultiKueues(Remote& remote, const ObjectKey& key);

  const Keeping& keeping_;
  EventLoop& loop_;
  std::map<ObjectId, Followed> jobs_;
  std::map<std::string, std::unique_ptr<Remote>> remotes_;
  std::set<std::string> doubts_;  // Already in the log.
  Instant needed_until_;
  Timer timer_;
};

}  // namespace berth::hub
