// Ledger: writing.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "common/base/text.h"
#include "common/json/json.h"
#include "hub/ledger/ledger.h"
#include "hub/ledger/usage.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/stored.h"

namespace berth::hub {
namespace {

// The writes of one transaction. Each object that they change gets one new revision.
class Writer {
 public:
  explicit Writer(Database& database) : db_(database) {
    Rows hub = db_.Query("SELECT revision, last_object_id FROM hub");
    if (!hub.Next()) return;
    revision_ = hub.Int();
    last_object_id_ = hub.Int();
  }

  // Gives the ledger's revision, which every commit raises.
  int64_t Finish(int64_t workloads_version) {
    if (touched_.empty()) ++revision_;
    if (last_deletion_) ForgetConfigDeletedBefore(*last_deletion_ - kDeletedKeptFor);
    usage_.WriteTo(db_);
    db_.Run("UPDATE hub SET revision = ?, last_object_id = ?, workloads_version = ?", revision_,
            last_object_id_, workloads_version);
    return revision_;
  }

  void operator()(const Record& record) { std::visit(*this, record); }

  void operator()(const ObjectSaved& saved) {
    const ObjectFacts& entry = saved.entry;
    last_object_id_ = std::max(last_object_id_, entry.id);
    touched_.insert(entry.id);
    db_.Run(R"(
        INSERT INTO objects (id, kind, namespace, name, uid, labels, generation, digest, fixed_digest,
                             created_at, created_revision, labels_revision, revision, queued)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, 0, ?11, ?12)
        ON CONFLICT (id) DO UPDATE SET
          labels_revision = iif(labels = ?6, labels_revision, ?11),
          labels = ?6, generation = ?7, digest = ?8, fixed_digest = ?9, revision = ?11,
          uid = ?5, deleting_since = NULL)",
            entry.id, InfoOf(saved.key.kind).name, saved.key.ns, saved.key.name, entry.uid,
            Json(saved.labels).Dump(), entry.generation, static_cast<int64_t>(entry.digest),
            static_cast<int64_t>(entry.fixed_digest), saved.at, ++revision_,
            int64_t{IsQueued(saved.key.kind)});
    db_.Run("INSERT INTO manifests VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2", entry.id,
            saved.manifest);
    if (!saved.workload) return;
    const WorkloadSpec& spec = *saved.workload;
    db_.Run(R"(
        INSERT INTO workloads (object_id, door, venue, queue, priority_class, priority, shape,
                               ttl_after_finished, max_execution_time, active, obstacle,
                               on_worker_lost, companions, in_volcano_queue, predecessors,
                               ends_if_evicted, owns_volumes, priority_is_fixed)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18)
        ON CONFLICT DO UPDATE SET queue = ?4, priority_class = ?5, priority = ?6, shape = ?7,
          ttl_after_finished = ?8, max_execution_time = ?9, active = ?10, obstacle = ?11,
          on_worker_lost = ?12, companions = ?13, in_volcano_queue = ?14, predecessors = ?15,
          ends_if_evicted = ?16, owns_volumes = ?17, priority_is_fixed = ?18)",
            entry.id, kDoorNames[spec.door], kVenueNames[spec.venue], spec.queue,
            spec.priority_class, spec.priority, EncodeShape(*spec.shape), spec.ttl_after_finished,
            spec.max_execution_time, int64_t{spec.active}, *spec.obstacle,
            spec.on_worker_lost ? kLossPolicyNames[*spec.on_worker_lost] : "",
            ListOf(*spec.references), int64_t{spec.in_volcano_queue}, Join(*spec.after, ","),
            int64_t{spec.ends_if_evicted}, int64_t{spec.owns_volumes},
            int64_t{spec.priority_is_fixed});
  }

  void operator()(const ObjectTouched& touched) { Touch(touched.id); }

  void operator()(const ObjectDeleting& deleting) {
    Touch(deleting.id);
    db_.Run("UPDATE objects SET deleting_since = ? WHERE id = ?", deleting.at, deleting.id);
  }

  void operator()(const ObjectDeleted& deleted) {
    Touch(deleted.id);
    db_.Run("UPDATE objects SET deleted_at = ? WHERE id = ?", deleted.at, deleted.id);
    last_deletion_ = deleted.at;
  }

  void operator()(const CredentialSaved& saved) {
    const WorkerCredential& credential = saved.credential;
    db_.Run("INSERT OR REPLACE INTO worker_credentials VALUES (?, ?, ?, ?, ?, ?)", saved.worker,
            credential.token_digest, credential.token_expires_at, int64_t{credential.token_spent},
            credential.key_digest, credential.cluster_marks);
  }

  void operator()(const TokenSaved& saved) {
    const UserToken& token = saved.token;
    db_.Run("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?)", token.name, token.digest,
            kRoleNames[token.role], Join(token.namespaces, ","), token.created_at,
            token.expires_at);
  }

  void operator()(const TokenRevoked& revoked) {
    db_.Run("DELETE FROM tokens WHERE name = ?", revoked.name);
  }

  void operator()(const ClusterBound& bound) {
    db_.Run("UPDATE hub SET cluster_uid = ?", bound.uid);
  }

  void operator()(const ProgressSaved& saved) {
    const Progress& progress = saved.progress;
    Touch(saved.job);
    db_.Run(R"(
        UPDATE workloads SET attempts_made = ?, succeeded = ?, refusals = ?, outcome = ?,
                             finished_at = ?, failure = ?, ran_for = ?, deactivated = ?,
                             evictions = ?, variants = ?, followed = ?, failure_reason = ?
        WHERE object_id = ?)",
            progress.attempts_made, progress.succeeded,
            Json(Labels(progress.refusals.begin(), progress.refusals.end())).Dump(),
            kOutcomeNames[progress.outcome], progress.finished_at, progress.failure,
            progress.ran_for, int64_t{progress.deactivated},
            progress.evictions ? EncodeEvictions(*progress.evictions) : "",
            progress.variants.empty() ? "" : EncodeVariants(progress.variants),
            Join(progress.followed, ","), progress.failure_reason, saved.job);
    if (!progress.deleting_since) return;
    db_.Run("UPDATE objects SET deleting_since = ?, deleted_at = ? WHERE id = ?",
            progress.deleting_since, progress.deleted_at, saved.job);
  }

  void operator()(const AttemptSaved& saved) {
    const Attempt& attempt = saved.attempt;
    const ObjectRef& object = saved.object;
    std::vector<std::string> pods_charged;
    pods_charged.reserve(attempt.pods_charged.size());
    for (const int32_t count : attempt.pods_charged) pods_charged.push_back(std::to_string(count));
    Touch(saved.job);
    const bool is_gone = attempt.state == AttemptState::kGone;
    const bool was_open =
        db_.Change(R"(
        UPDATE attempts SET state = ?, started_at = ?, ended_at = ?, note = ?, readiness = ?,
                            unready_since = ?, pods_charged = ?
        WHERE object_id = ? AND number = ? AND state != 'Gone')",
                   kAttemptStateNames[attempt.state], attempt.started_at, attempt.ended_at,
                   attempt.note, kReadinessNames[attempt.readiness], attempt.unready_since,
                   Join(pods_charged, ","), saved.job, attempt.number);
    if (!was_open) {
      db_.Run(R"(
        INSERT INTO attempts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
        ON CONFLICT DO UPDATE SET state = ?4, started_at = ?6, ended_at = ?7, note = ?8,
          readiness = ?9, unready_since = ?10, pods_charged = ?11)",
              saved.job, attempt.number, attempt.worker, kAttemptStateNames[attempt.state],
              EncodeAdmission(*attempt.admission), attempt.started_at, attempt.ended_at,
              attempt.note, kReadinessNames[attempt.readiness], attempt.unready_since,
              Join(pods_charged, ","));
    }
    if (!is_gone) {
      if (was_open || attempt.in_place()) return;
      return db_.Run("INSERT OR IGNORE INTO remote_objects VALUES (?, ?, ?, ?, ?, ?)", saved.job,
                     attempt.number, object.api_version, object.kind, object.ns, object.name);
    }
    db_.Run("DELETE FROM remote_objects WHERE object_id = ? AND attempt = ?", saved.job,
            attempt.number);
    if (attempt.number <= Ledger::kAttemptsKept) return;
    db_.Run("DELETE FROM attempts WHERE object_id = ? AND number <= ? AND state = 'Gone'",
            saved.job, attempt.number - Ledger::kAttemptsKept);
  }

  void operator()(const StatusMirrored& mirrored) {
    Touch(mirrored.job);
    db_.Run(
        "INSERT INTO statuses VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET attempt = ?2, status = "
        "?3",
        mirrored.job, mirrored.attempt, mirrored.status);
  }

  void operator()(const HistoryEntry& entry) {
    const auto [last, is_unknown] = last_events_.try_emplace(entry.job);
    if (is_unknown) {
      Rows row = db_.Query("SELECT max(number) FROM events WHERE object_id = ?", entry.job);
      if (row.Next()) last->second = row.Int();
    }
    const int64_t number = ++last->second;
    db_.Run("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", entry.job, number, entry.at,
            int64_t{entry.warning}, entry.reason, entry.message);
    if (number <= Ledger::kEventsKept) return;
    db_.Run("DELETE FROM events WHERE object_id = ? AND number <= ?", entry.job,
            number - Ledger::kEventsKept);
  }

  void operator()(const JobForgotten& forgotten) { Forget(forgotten.job); }

  void operator()(const StraySaved& saved) {
    const Stray& stray = saved.stray;
    db_.Run("INSERT OR REPLACE INTO strays VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", stray.worker,
            stray.id.job_uid, stray.id.number, stray.object.api_version, stray.object.kind,
            stray.object.ns, stray.object.name, EncodeAdmission(*stray.admission),
            int64_t{stray.holds_quota});
  }

  void operator()(const StrayDropped& dropped) {
    db_.Run("DELETE FROM strays WHERE worker = ? AND job_uid = ? AND attempt = ?", dropped.worker,
            dropped.id.job_uid, dropped.id.number);
  }

  void operator()(const ConsumptionSaved& saved) {
    db_.Run("DELETE FROM consumptions WHERE namespace = ? AND local_queue = ?", saved.ns,
            saved.local_queue);
    Json amounts;
    for (const auto& [resource, amount] : saved.consumption.amounts) amounts.At(resource) = amount;
    if (amounts.is_null()) return;
    db_.Run("INSERT INTO consumptions VALUES (?, ?, ?, ?)", saved.ns, saved.local_queue,
            amounts.Dump(), saved.consumption.at);
  }

  void operator()(const UsageMetered& metered) { usage_.Add(metered); }

 private:
  void Touch(ObjectId id) {
    if (!touched_.insert(id).second) return;
    db_.Run("UPDATE objects SET revision = ? WHERE id = ? AND deleted_at IS NULL", ++revision_, id);
  }

  // The core says when to forget a job. Other kinds are forgotten as later deletions come.
  void ForgetConfigDeletedBefore(Instant time) {
    std::vector<ObjectId> stale;
    for (Rows rows = db_.Query(R"(
             SELECT id FROM objects
             WHERE deleted_at IS NOT NULL AND NOT queued AND deleted_at < ?)",
                               time);
         rows.Next();) {
      stale.push_back(rows.Int());
    }
    for (const ObjectId id : stale) Forget(id);
  }

  void Forget(ObjectId id) {
    db_.Run(R"(
        UPDATE hub SET forgotten_revision =
          max(forgotten_revision, coalesce((SELECT revision FROM objects WHERE id = ?), 0)))",
            id);
    db_.Run("DELETE FROM objects WHERE id = ?", id);
  }

  Database& db_;
  int64_t revision_ = 0;
  ObjectId last_object_id_ = 0;
  absl::flat_hash_set<ObjectId> touched_;
  absl::flat_hash_map<ObjectId, int64_t> last_events_;
  std::optional<Instant> last_deletion_;
  UsageWriter usage_;
};

// In order, less the records that a later one replaces whole.
std::vector<const Write*> WorthWriting(const std::vector<Write>& writes) {
  constexpr int32_t kProgress = -1;
  constexpr int32_t kStatus = -2;
  absl::flat_hash_set<std::pair<ObjectId, int32_t>> written;  // With one of those, or an attempt.
  const auto is_replaced = [&](const Record& record) {
    // One that deletes frees a name, which the writes that follow it may need.
    if (const auto* const saved = std::get_if<ProgressSaved>(&record))
      return !written.emplace(saved->job, kProgress).second && !saved->progress.deleted_at;
    if (const auto* const saved = std::get_if<AttemptSaved>(&record))
      return !written.emplace(saved->job, saved->attempt.number).second;
    const auto* const mirrored = std::get_if<StatusMirrored>(&record);
    return mirrored != nullptr && !written.emplace(mirrored->job, kStatus).second;
  };
  std::vector<const Write*> worth;
  for (size_t i = writes.size(); i-- > 0;) {
    const Record* const record = std::get_if<Record>(&writes[i]);
    if (record == nullptr || !is_replaced(*record)) worth.push_back(&writes[i]);
  }
  std::ranges::reverse(worth);
  return worth;
}

}  // namespace

Result<Manifests> Ledger::Commit(const Batch& batch) {
  Database& db = *database_;
  if (!is_large_) TuneIfLarge();
  db.Begin();
  std::optional<int64_t> revision;
  if (!batch.writes.empty()) {
    Writer writer(db);
    for (const Write* write : WorthWriting(batch.writes)) std::visit(writer, *write);
    revision = writer.Finish(batch.workloads_version);
  }
  Manifests manifests;
  for (const ObjectId id : batch.manifests_wanted) {
    if (manifests.contains(id)) continue;
    Rows row = db.Query("SELECT body FROM manifests WHERE object_id = ?", id);
    if (!row.Next()) db.Fail(Invalid("a job's manifest is missing"));
    manifests[id] = row.Text();
  }
  BERTH_TRY(db.End());
  if (revision) high_water_.Write(*revision);
  return manifests;
}

}  // namespace berth::hub
