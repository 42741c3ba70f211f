#pragma once

#include "hub/management/keeping.h"
#include "hub/management/pod_group.h"

namespace berth::hub {

Name WorkloadOfPod(const Json& pod);

// Keeps the management cluster's queued plain pods. It makes their Workload, which is admitted as
// any bare one is, and acts as that one's owner: it lets the pods start, deletes them when it is
// evicted, and says when they are gone or done.
class PodKeeper {
 public:
  explicit PodKeeper(const Keeping& keeping) : keeping_(keeping) {}

  void Import(const Name& pod);

  // These take the name of a Workload, which need not exist, nor be one of pods.
  void Revisit(const Name& name);
  std::optional<Step> Plan(const Name& name);
  bool HasLivePods(const Name& name) const;
  // Those of one namespace; or, with none given, all.
  void RevisitAll(const std::optional<std::string>& ns);

  // Empty unless it is a Workload of pods, some of which it lacks.
  std::string WhyNotWhole(const Json& workload) const;

 private:
  struct Group {
    QueuedPods pods;
    std::string last_complaint;
    std::string refused_under;  // The UID of its Workload, if that is to be deactivated.
  };

  const QueuedPods& PodsOf(const Name& name) const;
  bool IsQueued(const Json& pod) const;
  std::optional<Step> PlanAdoption(const Name& name, const Json& workload) const;
  void Complain(const Name& name, const QueuedPod& pod, const Notice& notice);
  std::optional<Step> MakeWorkload(const Name& name, const PodMove& move);
  std::optional<Step> Start(const Name& name, const PodMove& move, const Json& workload);
  Step Delete(const Name& name, const PodMove& move);
  void NoteRefusal(const Name& name, const Json& started, const Error& error);

  const Keeping& keeping_;
  std::map<Name, Group> groups_;    // By the name of their Workload.
  std::map<Name, Name> workloads_;  // By pod.
};

}  // namespace berth::hub
