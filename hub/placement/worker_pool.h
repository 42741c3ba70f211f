#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/base/enum_names.h"
#include "common/base/time.h"
#include "hub/model/workload.h"

namespace berth::hub {

enum class Reach { kNotJoined, kDisconnected, kClusterDown, kLost, kReady };
inline constexpr auto kReachNames =
    NamesOf<Reach>("NotJoined", "Disconnected", "ClusterUnreachable", "Lost", "Ready");

// What the hub has sent to a worker.
struct Load {
  int64_t jobs = 0;  // Those that hold quota.
  int64_t pods = 0;
  int64_t creating = 0;  // Jobs that it has not yet shown.
};

struct WorkerState {
  // A worker gets no more jobs while this many are not yet created there. So a slow worker holds
  // little quota idle, and neither the link nor the agent has to buffer a burst.
  static constexpr int64_t kCreatingMax = 256;

  Reach reach = Reach::kNotJoined;
  Instant since;        // When it last became ready, or stopped being so.
  std::string message;  // Why it is not ready.
  std::string agent_version;
  uint64_t epoch = 0;  // Names the present spell of readiness. Orders from an earlier one are void.
  Load load;
  bool leaving = false;  // It is being cleared for removal, and takes no job.
  WorkerSource source = WorkerSource::kAgent;
  bool retiring = false;
  WorkerSettings settings;
  std::optional<Instant>
      last_contact;  // If this hub has had a link to its agent, and has none now.

  // It takes jobs, if it has the room.
  bool is_free() const {
    return reach == Reach::kReady && !leaving && !retiring && !settings.cordoned &&
           load.creating < kCreatingMax;
  }
  // It follows the worker's name.
  std::string_view WhyNotFree() const;
};

// The workers, whether each can be reached, and the order in which they are offered a job.
class WorkerPool {
 public:
  // After the hub starts, no job is placed until each worker has reported, or for this long. A
  // ledger that was restored from a backup learns only from them what has started since. Agents
  // dial again sooner than this.
  static constexpr Duration kStartGrace = 5s;

  using Names = std::set<std::string>;
  // Which workers a job may use.
  using Eligible = std::function<bool(const std::string& name, const WorkerState&)>;

  // It gives false to be shown no more.
  using Visit = std::function<bool(const std::string& name, const WorkerState&)>;

  // With `packs`, a worker that has more pods comes before one of its priority that has fewer.
  WorkerPool(Duration lost_timeout, bool packs) : lost_timeout_(lost_timeout), packs_(packs) {}

  // The home worker is never lost, as its jobs have nowhere else to go.
  void Set(const Worker& worker, Instant now);
  void Close(const std::string& name);
  void Remove(const std::string& name);
  // Null for an unknown name. Every other call takes a known one.
  const WorkerState* Find(const std::string& name) const;

  void SetReady(const std::string& name, Instant now, uint64_t epoch, std::string agent_version);
  // For a worker that had joined before the hub started.
  void Await(const std::string& name, Instant now);
  // The hub can only now begin to hear its workers, so their time starts again.
  void RestartClocks(Instant now);
  // Starts the clock towards being lost, unless it already runs or has run out.
  void SetOutOfReach(const std::string& name, Instant now, Reach reach, std::string message,
                     std::optional<Instant> last_contact = std::nullopt);
  // Gives the names of the workers that are lost as of now, and were not before.
  std::vector<std::string> PassTime(Instant now);
  std::optional<Instant> NextDeadline() const;

  void AddLoad(const std::string& name, const Load& change);

  // By priority, then by pods, then by name.
  void WhileFree(const Visit& visit) const;
  // By name.
  void WhileAny(const Visit& visit) const;
  bool awaits_reports() const { return !awaited_.empty(); }
  bool HasFree(Venue venue) const;
  // True once after any worker has become able to take a job.
  bool TakeOpening() { return std::exchange(opened_, false); }

  // Is any other worker worth waiting for? One that is lost, or has never joined, is not.
  bool HasAlternativeTo(const Eligible& eligible, const Names& refused_by) const;
  // Counts those that are out of reach too, but not those on their way out.
  bool HasAny(const Eligible& eligible) const;
  Names NamesOfLost() const;

  std::string WhyAwaiting() const;

 private:
  using Rank = std::tuple<int64_t, int64_t, std::string_view>;
  using Workers = std::map<std::string, WorkerState>;

  Rank RankOf(const Workers::value_type& entry) const;
  // Keeps the two indexes true across `change`.
  template <typename Change>
  void Edit(const std::string& name, Change change);

  Duration lost_timeout_;
  bool packs_;
  Workers workers_;
  std::map<Rank, const Workers::value_type*> free_;
  std::set<std::pair<Instant, std::string>> absent_;  // By the time that they will be lost.
  Names awaited_;
  Instant awaited_until_;
  bool opened_ = false;
};

}  // namespace berth::hub
