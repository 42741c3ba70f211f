// Ledger: reading it all back at start.

#include <algorithm>
#include <format>
#include <set>

#include "common/base/text.h"
#include "common/json/json.h"
#include "hub/ledger/ledger.h"
#include "hub/ledger/rows.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/stored.h"

#define BERTH_ENTRY_COLUMNS                                                            \
  "o.kind, o.namespace, o.name, o.id, o.uid, o.generation, o.digest, o.fixed_digest, " \
  "o.deleting_since IS NOT NULL, o.created_at"

namespace berth::hub {
namespace {

constexpr int64_t kJobsAtOnce = 2048;

Kind KindOf(Database& db, const std::string& kind) {
  const KindInfo* const info = KindNamed(kind);
  if (info == nullptr) {
    db.Fail(Invalid(std::format(
        "it has an object of the unknown kind {}; if berth.jobKinds described that, put it back",
        Quote(kind))));
  }
  return info != nullptr ? info->kind : Kind::kJob;
}

ObjectKey ReadKey(Database& db, Rows& row) {
  return {KindOf(db, row.Text()), row.Text(), row.Text()};
}

// It leaps through an index, from each kind to the next.
std::vector<Kind> LoadKinds(Database& db) {
  std::vector<Kind> kinds;
  for (std::string last;;) {
    Rows row = db.Query("SELECT kind FROM objects WHERE kind > ? ORDER BY kind LIMIT 1", last);
    if (!row.Next()) return kinds;
    last = row.Text();
    kinds.push_back(KindOf(db, last));
  }
}

size_t CountOf(Database& db, Kind kind) {
  Rows row = db.Query("SELECT count(*) FROM objects WHERE kind = ?", InfoOf(kind).name);
  return row.Next() ? row.Int() : 0;
}

ObjectFacts ReadEntry(Rows& row) {
  return {row.Int(),
          row.Text(),
          row.Int(),
          static_cast<uint64_t>(row.Int()),
          static_cast<uint64_t>(row.Int()),
          row.Int() != 0,
          row.Time()};
}

void LoadConfig(Database& db, Kind kind, Snapshot& snapshot) {
  for (Rows row =
           db.Query("SELECT " BERTH_ENTRY_COLUMNS R"(, m.body, s.status, c.object_id IS NOT NULL,
             c.token_digest, c.token_expires_at, c.token_spent, c.key_digest, c.cluster_marks
           FROM objects o LEFT JOIN manifests m ON m.object_id = o.id
             LEFT JOIN statuses s ON s.object_id = o.id
             LEFT JOIN worker_credentials c ON c.object_id = o.id
           WHERE o.kind = ? AND o.deleted_at IS NULL)",
                    InfoOf(kind).name);
       row.Next();) {
    Snapshot::Config config{ReadKey(db, row), ReadEntry(row), row.Text()};
    config.status = row.Text();
    if (row.Int() != 0)
      config.credential = {row.Text(), row.Time(), row.Int() != 0, row.Text(), row.Text()};
    snapshot.config.push_back(std::move(config));
  }
}

std::vector<Snapshot::Job> LoadJobs(Database& db, ObjectId after) {
  std::vector<Snapshot::Job> jobs;
  jobs.reserve(kJobsAtOnce);
  std::unordered_map<std::string, ShapePtr> shapes;
  for (Rows row = db.Query("SELECT " BERTH_ENTRY_COLUMNS ", " BERTH_PROGRESS_COLUMNS R"(,
             w.door, w.venue, w.queue, w.priority_class, w.priority, w.priority_is_fixed,
             w.in_volcano_queue, w.ends_if_evicted, w.owns_volumes, w.ttl_after_finished,
             w.max_execution_time, w.active, w.on_worker_lost, w.obstacle, w.companions,
             w.predecessors,
             iif(w.outcome = '', '', (SELECT worker FROM attempts
                                      WHERE object_id = w.object_id AND number = w.attempts_made)),
             w.shape
           FROM workloads w JOIN objects o ON o.id = w.object_id
           WHERE w.object_id > ? ORDER BY w.object_id LIMIT ?)",
                           after, kJobsAtOnce);
       row.Next();) {
    const ObjectKey key = ReadKey(db, row);
    const KindInfo& info = InfoOf(key.kind);
    Snapshot::Job& job = jobs.emplace_back(Snapshot::Job{ReadEntry(row)});
    job.workload.progress = ReadProgress(db, row);
    job.workload.spec = {
        .id = job.entry.id,
        .uid = job.entry.uid,
        .door = ReadEnum(db, row, kDoorNames),
        .venue = ReadEnum(db, row, kVenueNames),
        .kind = key.kind,
        .object = {std::string(info.api_version), std::string(info.name), key.ns, key.name},
        .queue = row.Text(),
        .priority_class = row.Text(),
        .priority = row.Int32(),
        .priority_is_fixed = row.Int() != 0,
        .in_volcano_queue = row.Int() != 0,
        .ends_if_evicted = row.Int() != 0,
        .owns_volumes = row.Int() != 0,
        .ttl_after_finished = row.MaybeDuration(),
        .max_execution_time = row.MaybeDuration(),
        .active = row.Int() != 0,
        .on_worker_lost = kLossPolicyNames.Find(row.Text()),
        .obstacle = row.Text(),
        .created_at = job.entry.created_at,
        .references = ReferencesIn(row.Text()),
        .after = ReadNames(row)};
    job.finished_on = row.Text();
    const auto [shape, is_new] = shapes.try_emplace(row.Text());
    if (is_new) shape->second = ValueOrFail(db, DecodeShape(shape->first));
    job.workload.spec.shape = shape->second;
  }
  return jobs;
}

// Those of `jobs`, which are all that come `after`; or all that are left, if there are none.
void LoadAttempts(Database& db, const std::set<std::string>& workers, ObjectId after,
                  std::vector<Snapshot::Job>& jobs) {
  for (Rows row = db.Query("SELECT a.object_id, " BERTH_ATTEMPT_COLUMNS R"(, s.status
           FROM attempts a LEFT JOIN statuses s ON s.object_id = a.object_id AND s.attempt = a.number
           WHERE a.object_id > ? AND a.object_id <= ? AND a.state != 'Gone'
           ORDER BY a.object_id, a.number)",
                           after, jobs.empty() ? INT64_MAX : jobs.back().entry.id);
       row.Next();) {
    const ObjectId id = row.Int();
    Attempt attempt = ReadAttempt(db, row);
    std::string status = row.Text();
    attempt.status_digest = DigestOfStatus(status);
    if (attempt.admission && attempt.admission->door == Door::kCluster)
      attempt.status = std::move(status);
    const auto job = std::ranges::lower_bound(
        jobs, id, {}, [](const Snapshot::Job& one) { return one.entry.id; });
    if (job == jobs.end() || job->entry.id != id ||
        (!attempt.in_place() && !workers.contains(attempt.worker))) {
      return db.Fail(Invalid("it is damaged: an attempt has no job or no worker"));
    }
    job->workload.attempts.push_back(std::move(attempt));
  }
}

void LoadStrays(Database& db, const std::set<std::string>& workers, Snapshot& snapshot) {
  for (Rows row = db.Query(R"(
           SELECT worker, job_uid, attempt, api_version, kind, namespace, name, admission, holds_quota
           FROM strays)");
       row.Next();) {
    snapshot.strays.push_back({row.Text(),
                               {row.Text(), row.Int32()},
                               {row.Text(), row.Text(), row.Text(), row.Text()},
                               ValueOrFail(db, DecodeAdmission(row.Text())),
                               row.Int() != 0});
    if (!workers.contains(snapshot.strays.back().worker)) {
      db.Fail(Invalid("it is damaged: an unknown job is on no worker"));
    }
  }
}

void LoadConsumptions(Database& db, Snapshot& snapshot) {
  for (Rows row = db.Query("SELECT namespace, local_queue, amounts, at FROM consumptions");
       row.Next();) {
    ConsumptionSaved& saved =
        snapshot.consumptions.emplace_back(ConsumptionSaved{row.Text(), row.Text()});
    const Json amounts = ValueOrFail(db, Json::Parse(row.Text()));
    for (const auto& [resource, amount] : amounts.members()) {
      saved.consumption.amounts[resource] = amount.real();
    }
    saved.consumption.at = row.Time();
  }
}

void LoadTokens(Database& db, Snapshot& snapshot) {
  for (Rows row =
           db.Query("SELECT name, digest, role, namespaces, created_at, expires_at FROM tokens");
       row.Next();) {
    UserToken& token = snapshot.tokens.emplace_back(
        UserToken{row.Text(), row.Text(), ReadEnum(db, row, kRoleNames)});
    for (std::string& ns : Split(row.Text(), ',')) {
      if (!ns.empty()) token.namespaces.insert(std::move(ns));
    }
    token.created_at = row.Time();
    token.expires_at = row.MaybeTime();
  }
}

}  // namespace

Result<Snapshot> Ledger::Load() {
  Database& db = *database_;
  Snapshot snapshot;
  db.Begin();
  if (Rows hub = db.Query("SELECT last_object_id, cluster_uid, workloads_version FROM hub");
      hub.Next()) {
    snapshot.last_object_id = hub.Int();
    snapshot.cluster_uid = hub.Text();
    snapshot.workloads_version = hub.Int();
  }
  for (const Kind kind : LoadKinds(db)) {
    if (IsQueued(kind)) snapshot.job_counts[kind] = CountOf(db, kind);
    if (!IsQueued(kind)) LoadConfig(db, kind, snapshot);
  }
  std::ranges::sort(snapshot.config, {}, [](const Snapshot::Config& one) { return one.entry.id; });
  std::set<std::string> workers;
  if (!snapshot.cluster_uid.empty()) workers.emplace(kHomeWorker);
  for (const Snapshot::Config& config : snapshot.config) {
    if (config.key.kind == Kind::kWorker) workers.insert(config.key.name);
  }
  snapshot.next_jobs = [&db, workers,
                        after = ObjectId{0}]() mutable -> Result<std::vector<Snapshot::Job>> {
    db.Begin();
    std::vector<Snapshot::Job> jobs = LoadJobs(db, after);
    LoadAttempts(db, workers, after, jobs);
    BERTH_TRY(db.End());
    if (!jobs.empty()) after = jobs.back().entry.id;
    return jobs;
  };
  LoadStrays(db, workers, snapshot);
  LoadConsumptions(db, snapshot);
  LoadTokens(db, snapshot);
  BERTH_TRY(db.End());
  return snapshot;
}

Result<std::optional<ObjectKey>> Ledger::FindAny(Kind kind) {
  Rows row = database_->Query(R"(
      SELECT namespace, name FROM objects
      WHERE kind = ? AND deleted_at IS NULL AND deleting_since IS NULL LIMIT 1)",
                              InfoOf(kind).name);
  if (row.Next()) return std::optional(ObjectKey{kind, row.Text(), row.Text()});
  BERTH_TRY(database_->status());
  return std::optional<ObjectKey>();
}

}  // namespace berth::hub
