#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/protocol/attempt.h"

// Running a group of Jobs as one job: who starts when, and what a failure or a success means. It is
// a function of what the cluster holds, and remembers nothing.
namespace berth::agent {

// The reasons of a failure, in a group that goes by what became of each pod. And one of a success.
inline constexpr std::string_view kPodFailed = "PodFailed";  // Its message is the exit code.
inline constexpr std::string_view kPodEvicted = "PodEvicted";
inline constexpr std::string_view kTaskFailed = "TaskFailed";
inline constexpr std::string_view kTaskCompleted = "TaskCompleted";

struct Group {
  // It is met once so many Jobs of another part are ready or have succeeded; or else just the
  // latter.
  struct Need {
    size_t part = 0;
    int32_t count = 0;
    bool success = false;
  };
  // Jobs that are alike.
  struct Part {
    std::string name;
    int32_t replicas = 0;
    std::vector<Need> needs;
    bool any_need_will_do = false;
    int32_t at_once = INT32_MAX;
    int32_t successes_min = 0;  // Under a quorum.
  };
  // An empty set or list stands for any failure.
  struct Rule {
    enum class Action {
      kFail,
      kRestart,
      kRestartUncounted,
      kRestartPart,
      kRestartMember,
      kSucceed,
      kAbort,
      kTerminate,
    };

    std::string name;
    Action action = Action::kRestart;
    std::set<std::string> parts;
    std::set<std::string> reasons;
    std::vector<std::string> message_patterns;
  };
  // A group that outlasts a failure which no rule covers. An evicted pod's Job is then made again,
  // and any other stays failed.
  struct Quorum {
    std::optional<int32_t> enough;  // Successes that end it at once.
    int32_t least = 0;              // Successes that it needs once nothing is left to run.
  };

  std::vector<Part> parts;
  std::set<std::string> success_parts;  // Empty for all.
  bool one_success_is_enough = false;
  std::optional<Quorum> quorum;  // In place of the last two.
  // With none, any failure is final. Otherwise one that no rule covers restarts the group.
  std::optional<int32_t> restarts_max;
  std::vector<Rule> rules;
  bool has_fixtures = false;  // Objects that must be made, once, before any Job.
};

// What must outlive the Jobs, and so is kept in the group's record.
struct GroupState {
  enum class Cause { kNone, kFailure, kRule, kOutOfRestarts, kAborted, kTerminated, kNoQuorum };
  using Seats = std::set<std::pair<std::string, int32_t>>;  // By part and index.

  int32_t restarts = 0;  // Of the whole group.
  int32_t counted_restarts = 0;
  Outcome outcome = Outcome::kNone;
  // Of the latest restart, or of the end.
  Cause cause = Cause::kNone;
  std::string rule;
  std::string failed_job;
  // Since the last restart. Their quota may have been given back, so they must not be made again if
  // they are deleted.
  Seats succeeded;
  Seats failed;
  // These two are by the UID of a Job: those that are to be made afresh, and the exit code of the
  // pod of each that has been examined, or empty text if it was evicted.
  std::set<std::string> discarded;
  Labels findings;
  bool has_fixtures = false;

  bool operator==(const GroupState&) const = default;
};
inline constexpr auto kGroupCauseNames = NamesOf<GroupState::Cause>(
    "", "Failure", "Rule", "OutOfRestarts", "Aborted", "Terminated", "NoQuorum");

// One of the group's Jobs.
struct Member {
  std::string uid;
  std::string part;
  int32_t index = 0;
  int32_t restart = 0;  // The number of restarts before it was made.
  bool deleting = false;
  bool ready = false;
  bool has_pods = false;
  bool had_pods = false;
  Outcome outcome = Outcome::kNone;
  bool lost_pod = false;  // It goes on, but this counts as its failure.
  // These three are of its failure. With kPodFailed, only its pod can tell the rest.
  std::string failed_at;
  std::string reason;
  std::string message;
};
using Members = std::map<std::string, Member>;  // By name.

// A new state is recorded before anything follows from it, so a step has just one of these.
struct GroupStep {
  struct Seat {
    size_t part = 0;
    int32_t index = 0;

    bool operator==(const Seat&) const = default;
  };

  std::optional<GroupState> record;
  std::map<std::string, std::string> remove;  // UIDs, by name.
  std::vector<Seat> create;
  std::set<std::string> examine;  // The UIDs of Jobs whose findings are to be recorded.
  bool make_fixtures = false;     // And record that.

  bool empty() const {
    return !record && remove.empty() && create.empty() && examine.empty() && !make_fixtures;
  }
};

// A restart makes no Job until all of the last run's are gone, so it never needs more quota.
GroupStep NextStep(const Group& group, const GroupState& state, const Members& members);

// It is yet to be removed: it is of an earlier run, or the group has ended without it.
bool IsLeftOver(const Member& job, const GroupState& state);

// Of the Jobs since the last restart.
struct PartCounts {
  int32_t active = 0;
  int32_t ready = 0;
  int32_t succeeded = 0;
  int32_t failed = 0;

  int32_t started() const { return ready + succeeded + failed; }
};
std::vector<PartCounts> CountParts(const Group& group, const GroupState& state,
                                   const Members& members);

}  // namespace berth::agent
