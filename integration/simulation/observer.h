#pragma once

#include <set>

#include "hub/core/core.h"
#include "hub/ledger/contents.h"
#include "integration/simulation/plan.h"
#include "integration/simulation/store.h"

namespace berth::sim {

// What a commit says of one job.
struct Fact {
  std::string uid;
  std::optional<hub::Attempt> attempt;
  std::optional<hub::Progress> progress;
};
using Facts = std::vector<Fact>;

Facts FactsIn(const hub::Batch& batch, const hub::Core& core);

// Holds Berth to promises 1 to 5, at every change of any cluster and at every commit. It knows the
// truth, from the pods themselves, and takes no word of Berth's for it. Each exception that it
// makes is a limit that docs/promises.md states.
class Observer {
 public:
  void Watch(const std::string& cluster, Store& store);

  // What users and operators do.
  void NoteSubmitted(const JobPlan& job, const std::string& uid);
  void NoteAcknowledged(const std::string& id) { jobs_.at(id).in_ledger.exists = true; }
  void NoteDeleted(const std::string& id);
  void NoteForeign(const Json& object) { foreign_.insert(object["metadata"]["uid"].string()); }

  // What goes wrong.
  void NoteAgentImpaired(const std::string& worker, Duration time);
  void NoteLedgerOutdated();
  // That hub has read its management cluster, which may have taken it a while.
  void NoteReadAfresh();
  void NoteBackedUp();
  void NoteLedgerLost();
  void NoteRestored();

  // What a hub does.
  void NoteCommitted(const Facts& facts);
  // Each second: whether any hub that is awake has the worker as ready.
  void NoteReadiness(const std::string& worker, bool is_ready);
  void NoteLost(const std::string& worker) { lost_at_[worker] = Sim().now(); }

  bool has_met_outdated_ledger() const { return has_met_outdated_ledger_; }
  bool IsForeign(const Json& object) const;
  bool IsFinished(const std::string& id) const;
  // Of a direct job: it was acknowledged, and no loss or restore of the ledger has taken it away.
  bool MustBeInLedger(const std::string& id) const {
    return jobs_.contains(id) && jobs_.at(id).in_ledger.exists;
  }
  void Break(int promise, const std::string& how);
  // Empty while all is well.
  const std::string& breach() const { return breach_; }
  const std::map<std::string, int64_t>& counts() const { return counts_; }
  void Count(const std::string& what) { ++counts_[what]; }

 private:
  // One job's object on one cluster. In place its number is 0.
  struct Run {
    int live_pods = 0;
    std::map<std::string, int> live_by_member;  // Of a group, by the UID of each of its Jobs.
    bool had_success = false;
    bool had_failure = false;
    bool is_late = false;    // Its create landed after its agent had given up on it.
    bool is_let_go = false;  // The hub has given its quota back unseen.
    bool may_be_unknown =
        false;  // To a hub with an outdated ledger, which may have admitted others.
    bool shows_outcome = false;
    Instant made_at;
  };
  using RunKey = std::pair<std::string, int32_t>;  // A cluster and an attempt's number.

  // What a ledger is known to hold of a direct job.
  struct Stored {
    bool exists = false;
    Outcome outcome = Outcome::kNone;
  };

  struct Job {
    JobPlan plan;
    Stored in_ledger;
    Stored in_backup;
    bool is_deleted = false;
    bool may_be_forgotten = false;  // By a ledger that was lost or restored.
    Outcome outcome = Outcome::kNone;
    std::map<int32_t, hub::AttemptState> attempts;  // As last committed.
    std::map<int32_t, std::string> workers;  // Of those. A restored ledger may use a number again.
    std::set<RunKey> ever_dispatched;
    std::set<RunKey> ever_stopped;
    std::map<RunKey, Instant> abandoned;
    int32_t recorded_up_to = 0;  // On its object in the management cluster.
    bool cluster_has_outcome = false;
    std::map<RunKey, Run> runs;

    void NoteMayBeUnknown();
  };

  void OnChange(const std::string& cluster, const Change& change);
  void OnPod(const std::string& cluster, const Change& change);
  void OnOriginal(const Change& change);
  void OnCopy(const std::string& cluster, const Change& change);
  void CheckMayBeMade(Job& job, const RunKey& key);
  void CheckMayBeRemoved(const Job& job, const RunKey& key, const Change& change);
  void CheckMayRun(const Job& job, const RunKey& key);
  bool WasImpairedSince(const std::string& worker, Instant time) const;
  void CheckQuota();
  void CheckAttempt(Job& job, const hub::Attempt& attempt);
  void CheckOutcome(Job& job, const hub::Progress& progress);
  Job* JobWithUid(const std::string& uid);

  std::map<std::string, Job> jobs_;         // By id.
  std::map<std::string, std::string> ids_;  // By UID.
  std::set<std::string> foreign_;
  std::map<std::string, Instant> impaired_until_;
  std::map<std::string, Instant> lost_at_;
  std::map<std::string, Instant> ready_at_;
  std::map<std::string, Instant> long_missed_at_;
  std::set<std::string> deleted_by_hand_;  // UIDs.
  bool has_met_outdated_ledger_ = false;
  std::string breach_;
  std::map<std::string, int64_t> counts_;
};

}  // namespace berth::sim
