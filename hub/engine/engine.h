#pragma once

#include <absl/container/btree_map.h>

#include <functional>
#include <map>
#include <variant>
#include <vector>

#include "hub/core/core.h"
#include "hub/engine/catalog.h"
#include "hub/engine/roster.h"
#include "hub/ledger/contents.h"
#include "hub/manifests/flow_progress.h"
#include "hub/manifests/manifest.h"

namespace berth::hub {

struct Applied {
  enum class Change { kCreated, kConfigured, kUnchanged };

  ObjectKey key;
  std::string uid;  // Empty for an object that a dry run would create.
  Change change = Change::kCreated;
  std::vector<std::string> warnings;
  std::optional<WorkloadSpec> new_job;  // Only in a dry run.
};

// Why a request's objects were all refused.
struct Rejection {
  size_t index = 0;
  Error error;
};

// Joins the core to the ledger, and keeps the promise that nothing leaves before it is durable. One
// commit is under way at a time; all that happens meanwhile shares the next. It has no socket,
// clock or thread of its own.
//
// A method changes the state at once. Its caller must not tell anyone until AfterCommit calls back.
class Engine {
 public:
  // What a commit has made safe to act on.
  struct Committed {
    std::vector<Dispatch> dispatches;
    Manifests manifests;  // Of the jobs that are to run, and of their companions.
    std::vector<std::string> removed_workers;
    std::set<ObjectKey> changed;  // Configuration whose status differs, or that is gone.
    std::set<ObjectId> cluster_jobs;
  };

  using CommitCallback = std::move_only_function<void(Result<Manifests>)>;

  struct Ports {
    std::function<Instant()> now;
    // Must call back later, on the engine's thread.
    std::function<void(Batch, CommitCallback)> commit;
    // Asks for Tick at that time, in place of any earlier request.
    std::function<void(std::optional<Instant>)> wake_at;
    std::function<void(Committed)> on_committed;
    std::function<void(const std::string&)> warn;
    // A commit has failed. Nothing more is committed, sent or acknowledged.
    std::function<void(const Error&)> on_failure;
    // After each step of the core, and before its commit.
    std::function<void(const Effects&)> on_step = [](const Effects&) {};
  };

  Engine(const CoreSettings& settings, Ports ports);

  // `cluster_uid` names the management cluster, if there is one. Refuses a ledger that has been
  // used without it, or with another: all its objects would be taken for deleted.
  static Status CheckBinding(const Snapshot& snapshot, const std::string& cluster_uid);
  // Once, before anything else.
  Status Restore(Snapshot snapshot, const std::string& cluster_uid = "");

  // All of `manifests` or none.
  std::variant<std::vector<Applied>, Rejection> Apply(std::vector<Manifest> manifests,
                                                      bool dry_run);
  // Without `force`, refuses a worker whose jobs would be cut short or left behind.
  Status Delete(const ObjectKey& key, bool force);
  // These three are for objects whose truth is outside the ledger. They check nothing, and the core
  // hears of them all together at the next Flush, which must come before any other change.
  // Put does nothing to an object that is unchanged. An empty `uid` leaves that to the engine.
  ObjectId Put(Manifest manifest, const std::string& uid, Instant created_at);
  void Drop(const ObjectKey& key, bool force = false);
  void Stage(Event event) { staged_.push_back(std::move(event)); }
  void Flush() { Step(std::exchange(staged_, {})); }
  // Of the last change to the management cluster's Workloads that is known. It goes into the next
  // commit that there is, so the ledger holds nothing that follows from a later one.
  void NoteWorkloadsVersion(int64_t version) { workloads_version_ = version; }
  int64_t workloads_version() const { return workloads_version_; }
  // For a JobFlow that has been Put. The engine runs flows itself only if it has no cluster.
  void NoteFlowStatus(const ObjectKey& flow, const Json& status);

  // As the core's. A job with no time of creation is taken for new.
  std::vector<Forecast> Foresee(std::vector<WorkloadSpec> jobs);

  // For what the fleet hears.
  void Handle(Event event);
  void Tick() { Step({}); }

  // The worker must exist.
  void SaveCredential(const std::string& worker, const WorkerCredential& credential);

  // Its name and digest must be new.
  void SaveToken(const UserToken& token);
  void RevokeToken(const std::string& name);
  // By digest.
  const std::map<std::string, UserToken>& tokens() const { return tokens_; }

  // Calls `done` once all that has happened so far is durable, which may be at once.
  void AfterCommit(std::move_only_function<void()> done);
  // An error while the ledger is too far behind to take more from users.
  Status CheckKeepingUp() const;
  size_t writes_waiting() const { return next_.batch.writes.size(); }

  // Unless it is forced, a worker is not removed while its jobs would be cut short or left behind.
  Status CheckRemovable(const std::string& worker) const;
  // A Queue may not share a name with a ClusterQueue or a Cohort, but for `default`, which the hub
  // makes by itself. `others` are about to be made too.
  Status CheckQueueNameIsFree(const ObjectKey& key, const std::set<ObjectKey>& others = {}) const;
  // For a new job.
  Status CheckQueueIsOpen(const WorkloadSpec& job) const;
  std::vector<ObjectKey> KeysOf(Kind kind) const { return catalog_.KeysOf(kind); }
  bool HasAny(Kind kind) const { return catalog_.HasAny(kind); }

  // Null if there is none.
  const Workload* FindJob(const ObjectKey& key) const;
  const CatalogEntry* Find(const ObjectKey& key) const { return catalog_.Find(key); }
  const WorkerCredential* CredentialOf(const std::string& worker) const;
  // As it is stored. The worker must exist.
  const std::string& ManifestOfWorker(const std::string& name) const {
    return worker_manifests_.at(name);
  }
  bool has_cluster() const { return has_cluster_; }
  const Core& core() const { return core_; }
  const Roster& roster() const { return roster_; }

 private:
  // One commit, and what waits for it.
  struct Round {
    Batch batch;
    Committed committed;
    std::vector<std::move_only_function<void()>> callbacks;
    size_t manifest_bytes = 0;

    bool empty() const {
      return batch.writes.empty() && committed.dispatches.empty() && committed.changed.empty() &&
             committed.cluster_jobs.empty();
    }
  };

  struct RunningFlow {
    Json object;  // With its status.
    std::map<std::string, ObjectId> jobs;
  };

  using Planned =
      absl::btree_map<ObjectKey, uint64_t>;  // The digests of a request's objects so far.

  Result<Applied::Change> Plan(Manifest& manifest, Planned& planned) const;
  Event Store(Manifest manifest, const std::string& uid, Instant created_at);

  std::optional<Rejection> CheckRoomFor(const std::vector<Applied>& planned) const;
  std::optional<Rejection> CheckTogether(const std::vector<Manifest>& manifests) const;

  // flows.cpp
  void KeepForFlows(const ObjectKey& key, const std::string& manifest,
                    const std::string& status = "");
  void NoteForFlows(const Effects& effects);
  void AdvanceFlow(const ObjectKey& key);
  Sighting Sight(const RunningFlow& flow, const ObjectKey& job) const;
  Json TemplateOf(const ObjectKey& key) const;

  // restore.cpp
  Status RestoreJobs(Snapshot& snapshot);

  // engine.cpp
  void Step(std::vector<Event> events);
  void StepCore(std::vector<Event> events);
  void UpdateRoster(std::vector<ObjectId> changed, const Effects& effects);
  void WantManifestsFor(Dispatch& dispatch);
  void CommitIfIdle();
  void OnCommit(Result<Manifests> outcome);

  Ports ports_;
  bool has_cluster_;
  int64_t jobs_per_namespace_;
  Core core_;
  Roster roster_;
  Catalog catalog_;
  std::map<std::string, WorkerCredential> credentials_;
  std::map<std::string, std::string> worker_manifests_;
  std::map<std::string, UserToken> tokens_;
  std::map<ObjectKey, std::string> templates_;
  std::map<ObjectKey, RunningFlow> flows_;
  std::map<ObjectId, ObjectKey> flow_of_job_;
  std::map<ObjectId, Json> step_statuses_;  // Those that their flows have yet to hear of.
  std::set<ObjectKey> flows_due_;
  std::set<ObjectKey> flows_held_up_;
  std::vector<Event> staged_;
  ObjectId last_object_id_ = 0;
  int64_t workloads_version_ = 0;
  Round next_;
  std::optional<Round> committing_;
};

}  // namespace berth::hub
