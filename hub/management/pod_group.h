#pragma once

#include <map>
#include <set>

#include "hub/management/event_recorder.h"

// Plain pods that share a Workload: a group, or one pod by itself. What is to be done about them
// follows from the pods and that Workload alone.
namespace berth::hub {

inline constexpr std::string_view kSchedulingGate = "kueue.x-k8s.io/admission";
inline constexpr std::string_view kPodGroupKey = "kueue.x-k8s.io/pod-group-name";
inline constexpr std::string_view kPodGroupSizeAnnotation = "kueue.x-k8s.io/pod-group-total-count";
inline constexpr std::string_view kGroupWorkloadAnnotation = "kueue.x-k8s.io/is-group-workload";
// A group's pod has it from its start until its Workload has recorded how it ended.
inline constexpr std::string_view kPodFinalizer = "kueue.x-k8s.io/managed";
// The Workload's record of its pods' successes must fit in an annotation.
inline constexpr int32_t kPodGroupSizeMax = 10'000;

// Empty for a pod by itself.
const std::string& GroupOfPod(const Json& metadata);
bool IsGated(const Json& pod);

struct QueuedPod {
  std::string name;
  std::string uid;
  Instant created_at;
  std::string queue;
  std::string role;  // The name of its pod set.
  bool in_group = false;
  int32_t group_size = 1;
  bool serves = false;        // Its group never finishes.
  bool goes_ahead = false;    // Its group is admitted before the rest exist, which are like it.
  bool is_last_try = false;   // Once it has ended, none of its group is replaced.
  std::string started_under;  // The UID of a Workload.
  bool is_kueues = false;     // The hub has yet to put its own labels on it.
  bool gated = false;
  bool deleting = false;
  bool ready = false;
  bool has_finalizer = false;
  bool has_controller = false;
  bool ended = false;
  Outcome outcome = Outcome::kNone;  // None for one that was cut short.

  // `before` is what was last known of a pod of that name, if anything.
  static QueuedPod Read(const Json& pod, const QueuedPod* before);

  bool waits() const { return gated && !deleting && !ended; }
  bool is_live() const { return !gated && !ended; }
};
using QueuedPods = std::map<std::string, QueuedPod>;  // By name.

// The hub has made it for plain pods.
bool IsWorkloadOfPods(const Json& workload);

// The name of the Workload's pod set whose pods have this role. Kueue names them otherwise.
std::string PodSetFor(const std::string& role, const Json& workload);

// Empty if its Workload may be admitted.
std::string WhyGroupIsNotWhole(const QueuedPods& pods, const Json& workload);

// One pod of a role, and how many there are.
struct PodRole {
  const QueuedPod* model = nullptr;
  int32_t count = 0;
};

struct PodMove {
  enum class Kind {
    kNone,
    kMakeWorkload,
    kDeleteWorkload,
    kAnnotateWorkload,
    kWriteStatus,
    kStart,
    kDelete,
    kDropFinalizer,
  };

  Kind kind = Kind::kNone;
  const QueuedPod* pod = nullptr;
  Notice notice;  // For that pod, if it has a reason.
  Json change;    // The annotations to add, or the whole status.
  std::map<std::string, PodRole> roles;
};

// `workload` is null if there is none. `may_start` is whether the hub still wants its pods to run.
PodMove NextPodMove(const QueuedPods& pods, const Json& workload, bool may_start, Instant now);

}  // namespace berth::hub
