#include "hub/ledger/reader.h"

#include <format>

#include "common/base/text.h"
#include "hub/ledger/rows.h"
#include "hub/manifests/kinds.h"

#define BERTH_SELECT_OBJECTS                                                                      \
  "SELECT namespace, name, id, uid, labels, generation, created_at, deleting_since, deleted_at, " \
  "created_revision, labels_revision, revision FROM objects "

namespace berth::hub {
namespace {

constexpr size_t kRowsScannedMax = 20'000;
constexpr size_t kChangesAtOnce = 500;
constexpr size_t kPageBytesMax = size_t{4} << 20;

StoredObject ReadObject(Database& db, Kind kind, Rows& row) {
  return {{kind, row.Text(), row.Text()},
          row.Int(),
          row.Text(),
          ReadLabels(db, row),
          row.Int(),
          row.Time(),
          row.MaybeTime(),
          row.MaybeTime(),
          row.Int(),
          row.Int(),
          row.Int()};
}

// Adds what only the objects that are shown need. Gives roughly the bytes added.
size_t Complete(Database& db, StoredObject& object) {
  if (Rows row = db.Query("SELECT body FROM manifests WHERE object_id = ?", object.id);
      row.Next()) {
    object.manifest = row.Text();
  }
  if (object.key.kind == Kind::kJobFlow) {
    Rows row = db.Query("SELECT status FROM statuses WHERE object_id = ?", object.id);
    if (row.Next()) object.flow_status = row.Text();
    return object.manifest.size() + object.flow_status.size();
  }
  Rows row = db.Query("SELECT " BERTH_PROGRESS_COLUMNS
                      ", s.status, a.number IS NOT NULL, " BERTH_ATTEMPT_COLUMNS R"(
      FROM workloads w JOIN objects o ON o.id = w.object_id
        LEFT JOIN attempts a ON a.object_id = w.object_id AND a.number = w.attempts_made
        LEFT JOIN statuses s ON s.object_id = w.object_id AND s.attempt = w.attempts_made
      WHERE w.object_id = ?)",
                      object.id);
  if (!row.Next()) return object.manifest.size();
  object.job = StoredJob{.progress = ReadProgress(db, row), .status = row.Text()};
  if (row.Int() != 0) object.job->last_attempt = ReadAttempt(db, row);
  return object.manifest.size() + object.job->status.size();
}

Result<StoredObject> Find(Database& db, const ObjectKey& key) {
  Rows row = db.Query(BERTH_SELECT_OBJECTS
                      "WHERE kind = ? AND namespace = ? AND name = ? AND deleted_at IS NULL",
                      InfoOf(key.kind).name, key.ns, key.name);
  if (!row.Next()) return NotFound(key);
  return ReadObject(db, key.kind, row);
}

bool NamesMatch(const Filter& filter, const ObjectKey& key) {
  return (filter.ns.empty() || filter.ns == key.ns) &&
         (filter.name.empty() || filter.name == key.name);
}

struct Revisions {
  int64_t latest = 0;
  int64_t forgotten = 0;
};

Revisions ReadRevisions(Database& db) {
  Rows row = db.Query("SELECT revision, forgotten_revision FROM hub");
  return row.Next() ? Revisions{row.Int(), row.Int()} : Revisions();
}

LedgerReader::Page ReadPage(Database& db, const Filter& filter, const LedgerReader::Position& after,
                            size_t limit) {
  LedgerReader::Page page{.revision = ReadRevisions(db).latest};
  const bool one_namespace = !filter.ns.empty() || !InfoOf(filter.kind).namespaced;
  if (one_namespace && !filter.name.empty()) {
    Result<StoredObject> only = Find(db, {filter.kind, filter.ns, filter.name});
    if (only && filter.labels.Matches(only->labels)) {
      Complete(db, page.objects.emplace_back(*std::move(only)));
    }
    return page;
  }
  LedgerReader::Position last = std::max(after, {filter.ns, ""});
  size_t scanned = 0;
  size_t bytes = 0;
  for (Rows row = db.Query(BERTH_SELECT_OBJECTS R"(
           WHERE kind = ? AND (namespace, name) > (?, ?) AND deleted_at IS NULL
           ORDER BY namespace, name)",
                           InfoOf(filter.kind).name, last.first, last.second);
       row.Next();) {
    StoredObject object = ReadObject(db, filter.kind, row);
    if (one_namespace && object.key.ns != filter.ns) break;
    if (page.objects.size() == limit || ++scanned > kRowsScannedMax || bytes > kPageBytesMax) {
      page.more_after = last;
      break;
    }
    last = {object.key.ns, object.key.name};
    if (!NamesMatch(filter, object.key) || !filter.labels.Matches(object.labels)) continue;
    bytes += Complete(db, page.objects.emplace_back(std::move(object)));
  }
  return page;
}

Result<LedgerReader::Changes> ReadChanges(Database& db, const Filter& filter,
                                          LedgerReader::Cursor cursor) {
  const Revisions revisions = ReadRevisions(db);
  const int64_t floor = cursor.floor.value_or(revisions.latest);
  if (floor < revisions.forgotten || cursor.after > revisions.latest) {
    return Error{Code::kExpired,
                 std::format("resourceVersion {} is no longer known; list again", cursor.after)};
  }
  LedgerReader::Changes changes{.next = {cursor.after, floor, cursor.resumed}};
  size_t scanned = 0;
  size_t bytes = 0;
  for (Rows row = db.Query(BERTH_SELECT_OBJECTS "WHERE kind = ? AND revision > ? ORDER BY revision",
                           InfoOf(filter.kind).name, cursor.after);
       row.Next();) {
    if (changes.objects.size() == kChangesAtOnce || ++scanned > kRowsScannedMax ||
        bytes > kPageBytesMax) {
      changes.more = true;
      return changes;
    }
    StoredObject object = ReadObject(db, filter.kind, row);
    changes.next.after = object.revision;
    const bool matches = filter.labels.Matches(object.labels);
    const bool is_news = object.deleted_at ? object.revision > floor && matches : matches;
    const bool has_left = !matches && object.labels_revision > (cursor.resumed ? 0 : floor);
    if (!NamesMatch(filter, object.key) || !(is_news || has_left)) continue;
    bytes += Complete(db, changes.objects.emplace_back(std::move(object)));
  }
  changes.next = {revisions.latest, revisions.latest};
  return changes;
}

Result<LedgerReader::History> ReadHistory(Database& db, const ObjectKey& key) {
  BERTH_ASSIGN(const StoredObject job, Find(db, key));
  LedgerReader::History history;
  for (Rows row = db.Query("SELECT " BERTH_ATTEMPT_COLUMNS
                           " FROM attempts a WHERE object_id = ? ORDER BY number",
                           job.id);
       row.Next();) {
    history.attempts.push_back(ReadAttempt(db, row));
  }
  for (Rows row = db.Query(
           "SELECT at, warning, reason, message FROM events WHERE object_id = ? ORDER BY number",
           job.id);
       row.Next();) {
    history.events.push_back({job.id, row.Time(), row.Int() != 0, row.Text(), row.Text()});
  }
  return history;
}

// A failure of the database comes before what `read` made of it.
template <typename T, typename Read>
Result<T> AtOneMoment(Database& db, Read read) {
  db.Begin();
  Result<T> result = read();
  BERTH_TRY(db.End());
  return result;
}

}  // namespace

Result<LedgerReader> LedgerReader::Open(const Path& file) {
  BERTH_ASSIGN(std::unique_ptr<Database> database, Database::Open(file, /*writable=*/false));
  return LedgerReader(std::move(database));
}

Result<StoredObject> LedgerReader::Get(const ObjectKey& key) {
  return AtOneMoment<StoredObject>(*database_, [&] {
    Result<StoredObject> object = Find(*database_, key);
    if (object) Complete(*database_, *object);
    return object;
  });
}

Result<LedgerReader::History> LedgerReader::HistoryOf(const ObjectKey& job) {
  return AtOneMoment<History>(*database_, [&] { return ReadHistory(*database_, job); });
}

Result<LedgerReader::Page> LedgerReader::List(const Filter& filter, const Position& after,
                                              size_t limit) {
  return AtOneMoment<Page>(*database_, [&] { return ReadPage(*database_, filter, after, limit); });
}

Result<LedgerReader::Changes> LedgerReader::ChangesSince(const Filter& filter, Cursor cursor) {
  return AtOneMoment<Changes>(*database_, [&] { return ReadChanges(*database_, filter, cursor); });
}

Result<UsageSums> LedgerReader::UsageBetween(Hour from, Hour to, Instant now,
                                             const std::string& ns) {
  return AtOneMoment<UsageSums>(*database_,
                                [&] { return ReadUsage(*database_, from, to, now, ns); });
}

}  // namespace berth::hub
