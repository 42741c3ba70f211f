#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "hub/admission/checks.h"
#include "hub/admission/holders.h"
#include "hub/admission/recent_usage.h"
#include "hub/admission/waiting_line.h"

// The state that QueueSet keeps of queues, and of those who hold their quota.
namespace berth::hub {

struct Tree;
using LocalKey = std::pair<std::string, std::string>;  // A namespace and a name.

struct Account {
  int64_t holds = 0;
  Charges charges;  // Without zeros.

  // With a `sign` of -1 it takes a hold out.
  void Post(const Charges& hold, int64_t sign);
  Usage usage() const;
};

struct Accounts {
  Account admitted;
  Account reserved;  // And not yet admitted.

  int64_t holds() const { return admitted.holds + reserved.holds; }
};

// An admission that was made lately, which the next job that is alike shares.
struct Precedent {
  static constexpr size_t kKeptMax = 16;  // In each LocalQueue.

  ShapePtr shape;
  int32_t priority = 0;
  Door door = Door::kDirect;
  std::optional<int32_t> shrunk_to;
  Few<size_t, 2> flavors;
  AdmissionPtr admission;
  bool is_variant = false;
};

// This and Queue exist for any name that something refers to, whether or not the object does.
struct Local {
  LocalKey key;
  Queue* queue = nullptr;  // Null unless the object exists.
  StopPolicy stop = StopPolicy::kNone;
  double weight = 1;
  Accounts accounts;
  RecentUsage recent;
  // Each of its waiters is in one of these.
  Ranking ranking;
  std::set<ObjectId> unranked;
  int64_t pending = 0;                // Its waiters that hold no quota.
  WaitingLine line;                   // Used only if its ClusterQueue is shared by usage.
  std::vector<Precedent> precedents;  // Since its ClusterQueue was last laid out.
  bool changed = false;
  bool consumption_changed = false;

  double share() const;
};

// Named as Kueue's reasons for the condition Preempted.
enum class Ground { kPriority, kReclaim, kReclaimWhileBorrowing, kFairShare };
inline constexpr auto kGroundNames =
    NamesOf<Ground>("InClusterQueue", "InCohortReclamation", "InCohortReclaimWhileBorrowing",
                    "InCohortFairSharing");

struct Victim {
  HoldId id = 0;
  Holder* holder = nullptr;  // Good until the next release.
  Ground ground = Ground::kPriority;
};

// How a job could be admitted.
struct Plan {
  // From worst to best. With kNoVictims, preemption is allowed to help it, but cannot.
  enum class Fit { kNever, kNoVictims, kByPreempting, kByReclaiming, kNow };

  Fit fit = Fit::kNever;
  int borrow_height = 0;
  std::optional<int32_t> shrunk_to;
  Few<size_t, 2> flavors;  // For each of its Needs' parts.
  // For each part, where a next search should start. Empty if none stopped short of its last
  // flavor.
  std::vector<size_t> resume_at;
  Charges charges;
  Few<const Cell*, 2> lacking;  // Among the charges' cells, those without room.
  std::vector<Victim> victims;
};

// A queue's part in a round.
struct Turn {
  // Searches that resume for several pod sets can go round without ever ending together.
  static constexpr int kSearchesMax = 128;

  WaitingLine* line = nullptr;
  const WaitingLine::Group* group = nullptr;
  Place place;
  Plan plan;
  AdmissionPtr admission;  // By the last plan that room was looked for.

  // A search for flavors may take several rounds.
  std::vector<size_t> resume_at;
  int searches = 0;
  bool was_outrun = false;  // In this search it had a plan, and another took the room.
  uint64_t began_at = 0;    // These two are values of Tree::moves.
  std::optional<uint64_t> exhausted_at;

  void Restart();
};

struct Queue : QuotaNode {
  std::optional<ClusterQueue> spec;
  bool stands_in = false;  // For a VolcanoQueue. Its tree always shares fairly.
  bool terminating = false;
  std::optional<Inactivity> inactive;
  Layout layout;  // Empty while it is inactive.
  bool by_usage = false;
  std::map<LocalKey, Local*> locals;
  WaitingLine line;
  Accounts accounts;
  Holders holders;            // All that count in the view kPlanned.
  std::set<Holder*> victims;  // The rest. No decision follows their order.
  std::vector<Holder*> claims;
  std::shared_ptr<Tree> tree;

  Turn turn;
  bool open = false;             // It is in Tree::open.
  bool blocked = false;          // It is StrictFIFO, and its first job has been found not to fit.
  bool owed_a_look = false;      // A job of its was parked without a look at all its flavors.
  uint64_t looked_again_at = 0;  // A value of Tree::news.
  ObjectId outrun_by = 0;  // The job that quota was set aside for, if its first job waits for that.
  bool lacks_worker = false;  // It is in QueueSet::lacking_worker_.
  bool changed = false;

  bool strict() const { return spec && spec->strategy == QueueingStrategy::kStrictFifo; }
  // The line whose job is next, or null. Under StrictFIFO nothing is parked.
  WaitingLine* NextLine();

  template <typename Visit>
  void ForEachLine(Visit visit) {
    if (!by_usage) return visit(line);
    for (const auto& [key, local] : locals) visit(local->line);
  }
};

// The queues that share quota, and so are decided together.
struct Tree {
  std::vector<Queue*> queues;   // Empty once it has been replaced.
  std::vector<Queue*> open;     // Those that may have a job that is not parked.
  std::vector<Holder*> claims;  // Oldest first.
  bool due = false;
  bool room_freed = false;    // Every parked job may fit now.
  bool new_borrower = false;  // A parked job may have someone to reclaim from now.
  bool owes_looks = false;    // Some queue has owed_a_look.
  std::optional<Instant>
      settling_since;  // A preemptor has started, and parked jobs are owed a look.
  uint64_t moves = 0;  // Counts the rounds in which anything was decided.
  uint64_t news = 1;   // Counts the changes to who waits and who holds quota.
};

}  // namespace berth::hub
