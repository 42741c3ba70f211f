#pragma once

#include <set>

#include "common/jobs/volcano_plugins.h"

// What the hub and the agent both know of Volcano's Job. docs/volcano.md says what each field does.
namespace berth {

inline constexpr std::string_view kTaskPriorityAnnotation = "volcano.sh/task-priority";
// On the copy that the hub sends: for each task, how many pods it has quota for, as in "1,4".
inline constexpr std::string_view kPodsAtOnceAnnotation = "berth.dev/pods-at-once";

struct VolcanoJob {
  struct Policy {
    enum class Action { kRestartJob, kRestartTask, kRestartPod, kComplete, kAbort, kTerminate };

    Action action = Action::kRestartJob;
    std::set<std::string> events;  // With * spelt out. Empty if it is for an exit code.
    int32_t exit_code = 0;
  };
  struct Task {
    std::string name;
    int32_t replicas = 0;
    int32_t min_available = 0;
    int32_t gang = 0;  // The fewest pods that it may be admitted with.
    int32_t priority = 0;
    int32_t max_retry = 0;  // Restarts of a container before the event TaskFailed; -1 for never.
    std::vector<size_t> needs;
    bool any_need_will_do = false;
    std::vector<Policy> policies;
  };

  std::string queue;
  int32_t min_available = 0;
  bool heeds_task_minimums = false;  // Volcano does only if the job's own covers them all.
  std::optional<int32_t> min_success;
  int32_t max_retry = 0;
  std::vector<Task> tasks;
  std::vector<Policy> policies;
  VolcanoPlugins plugins;
  bool makes_claims = false;  // It has a volumeClaim.
};

// Names the tasks that have no name, as Volcano does. It must come before they are read.
void NameTasks(Json& job);

// Refuses, by name, what Volcano would, and what Berth does not honour. It does not check the job's
// metadata, or the pod templates as an API server would.
VolcanoJob ReadVolcanoJob(const Field& job);
// Of one that has been checked.
VolcanoJob ReadVolcanoJob(const Json& job);

// The policy for an eviction of some task's pods aborts or terminates it.
bool EndsIfEvicted(const VolcanoJob& job);

// Completed for Completing, and so on: the phase once the job's pods are gone.
std::string SettledPhase(const std::string& phase);

// Volcano's labels and annotations, but for those that only describe, ask for its scheduler.
void RefuseVolcanoKeys(const Field& metadata);

}  // namespace berth
