#pragma once

#include <array>
#include <functional>
#include <map>

#include "common/base/backoff.h"
#include "common/kube/client.h"
#include "hub/engine/engine.h"

namespace berth::hub {

// In order of urgency. While jobs are being started, the later ones all but stand aside.
enum class Lane {
  kDispatch,  // What starts and stops jobs.
  kGates,     // What starts and stops plain pods.
  kEnds,    // Looking for the pods of a job that stops in place, and deleting one whose TTL is up.
  kMirror,  // Jobs' statuses.
  kConfig,  // Queues' and workers' statuses and finalizers.
  kBooks,   // Workloads.
  kEvents,
};

// Something that may need a call to the management cluster.
struct Task {
  Lane lane = Lane::kDispatch;
  ObjectKey key;
  ObjectId job = 0;  // For kEnds, as the job may no longer have a name.

  auto operator<=>(const Task&) const = default;
};

struct Step {
  ApiRequest request;
  // An error has the task tried again later; kBusy is one that is not worth a line in the log.
  std::function<Status(const Result<Json>& answer)> then;
};

// Decides when the hub calls the management cluster. A task is only a name: what it needs is worked
// out when its turn comes, and again after each call, until that is nothing. So changes coalesce,
// and what is unchanged is never written. No call leaves before the state behind it is durable.
class Agenda {
 public:
  using Planner = std::function<std::optional<Step>(const Task&)>;

  // `wake` must see to it that Run is called.
  Agenda(KubeClient& client, Engine& engine, Planner planner, std::function<void()> wake);

  void Add(const Task& task, Duration extra_delay = {});
  // Even if it has another turn already.
  void AddAt(const Task& task, Instant when);
  // Starts the calls that are due.
  void Run();

 private:
  using Turn = std::pair<Instant, uint64_t>;

  struct Entry {
    std::optional<Turn> turn;  // None while its call is under way.
    bool added_meanwhile = false;
    bool awaits_newer_version = false;
    size_t last_request = 0;  // A digest of the call before, if that succeeded.
    std::optional<Backoff> backoff;
  };

  struct LaneState {
    std::map<Turn, const Task*> line;
    size_t calls = 0;
  };

  LaneState& StateOf(const Task& task) { return lanes_[static_cast<size_t>(task.lane)]; }
  void Schedule(const Task& task, Instant when);
  void Start(const Task& task);
  void Finish(const Task& task, const Status& outcome);

  KubeClient& client_;
  Engine& engine_;
  Planner planner_;
  std::function<void()> wake_;
  std::map<Task, Entry> entries_;
  std::array<LaneState, 7> lanes_;
  uint64_t turns_given_ = 0;
  Instant dispatching_until_;
  Instant quiet_until_;  // Of the log.
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace berth::hub
