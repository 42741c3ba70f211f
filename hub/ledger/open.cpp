// Ledger: opening it, and making it fit to start from.

#include <format>

#include "common/base/text.h"
#include "hub/ledger/ledger.h"
#include "schema/embedded.h"

namespace berth::hub {
namespace {

constexpr int64_t kApplicationId = 0x42525448;  // "BRTH"

int64_t QueryNumber(Database& database, const char* sql) {
  Rows rows = database.Query(sql);
  return rows.Next() ? rows.Int() : 0;
}

// Reads only. Gives the format that the file has.
Result<int64_t> Inspect(Database& database, const std::string& hub_id, int64_t high_water) {
  const int64_t format = QueryNumber(database, "PRAGMA user_version");
  const int oldest = schema::GetLedgerMigrations().front().format;
  const int newest = schema::GetLedgerMigrations().back().format;
  if (QueryNumber(database, "SELECT count(*) FROM sqlite_schema") == 0) {
    database.Fail(Damaged("it is empty"));
  } else if (QueryNumber(database, "PRAGMA application_id") != kApplicationId) {
    database.Fail(Invalid("it is another program's database"));
  } else if (format > newest) {
    database.Fail(Invalid(std::format(
        "it has format {}, and this berth-hub knows only up to {}; run the release that wrote it",
        format, newest)));
  } else if (format < oldest) {
    database.Fail(
        Invalid(std::format("it has format {}, which no release wrote; the oldest supported format "
                            "is {}. Restore a backup of a release, or use an empty --data-dir",
                            format, oldest)));
  } else {
    Rows hub = database.Query("SELECT id, revision FROM hub");
    if (!hub.Next() || hub.Text() != hub_id) {
      database.Fail(Invalid("it belongs to another hub than the identity.json beside it"));
    } else if (hub.Int() < high_water) {
      database.Fail(
          Invalid("it lacks its latest commits: its log is damaged or gone, or it is an older "
                  "copy. Restore "
                  "a backup with `berth-hub --restore FILE`; or make an empty file called "
                  "recovering beside "
                  "it, and the hub goes on from it as from a backup"));
    }
  }
  // It reads every page. Damage to a larger one is found as it is used.
  constexpr int64_t kPagesCheckedMax = 65'536;
  if (QueryNumber(database, "PRAGMA page_count") <= kPagesCheckedMax) {
    Rows check = database.Query("PRAGMA quick_check(1)");
    if (check.Next() && check.Text() != "ok") database.Fail(Damaged("it fails SQLite's check"));
  }
  BERTH_TRY(database.status());
  return format;
}

// All in one transaction, so that a crash leaves the old format whole.
Status Migrate(Database& database, int64_t format, const std::string& hub_id) {
  const int newest = schema::GetLedgerMigrations().back().format;
  if (format == newest) return database.status();
  database.Begin();
  for (const schema::LedgerMigration& migration : schema::GetLedgerMigrations()) {
    if (migration.format > format) database.RunScript(std::string(migration.sql));
  }
  if (format == 0) {
    database.Run(
        "INSERT INTO hub (id, last_object_id, revision, forgotten_revision) VALUES (?, 0, 1, 0)",
        hub_id);
  }
  database.RunScript(
      std::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, newest));
  return database.End();
}

// Under another name, so that a ledger which is empty can only be a damaged one.
Status Create(const Path& file, const std::string& hub_id) {
  const Path draft = file.string() + ".new";
  std::error_code error;
  // What is left of an earlier ledger's log must not be replayed into this one.
  std::filesystem::rename(file.string() + "-wal", file.string() + "-wal.earlier", error);
  for (const char* suffix : {"-shm", ".new-journal"})
    std::filesystem::remove(file.string() + suffix, error);
  HighWater(file).Remove();
  // SQLite gives its other files the permissions of this one.
  BERTH_TRY(WritePrivateFile(draft, ""));
  BERTH_ASSIGN(std::unique_ptr<Database> database, Database::Open(draft, /*writable=*/true));
  BERTH_TRY(Migrate(*database, 0, hub_id));
  database.reset();
  BERTH_ASSIGN(const std::string bytes, ReadFile(draft));
  std::filesystem::remove(draft, error);
  return WritePrivateFile(file, bytes);
}

}  // namespace

Result<Ledger> Ledger::Open(const Path& file, const std::string& hub_id) {
  if (!Exists(file)) BERTH_TRY(Create(file, hub_id));
  BERTH_ASSIGN(std::unique_ptr<Database> database, Database::Open(file, /*writable=*/true));
  database->SetCheckpointOnClose(false);
  BERTH_ASSIGN(const int64_t format, Inspect(*database, hub_id, HighWater(file).Read()));
  database->SetCheckpointOnClose(true);
  if (Rows mode = database->Query("PRAGMA journal_mode = WAL");
      mode.Next() && mode.Text() != "wal") {
    database->Fail(Invalid("its file system does not support SQLite's write-ahead log"));
  }
  database->RunScript(
      "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -1024;"
      "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864; PRAGMA secure_delete = "
      "FAST");
  BERTH_TRY(Migrate(*database, format, hub_id));
  return Ledger(std::move(database), file);
}

// A small ledger's pages are as well read from the kernel's cache, and keep the hub small.
void Ledger::TuneIfLarge() {
  constexpr int64_t kLargePages = 8192;
  is_large_ = QueryNumber(*database_, "PRAGMA page_count") > kLargePages;
  if (is_large_)
    database_->RunScript("PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 8192");
}

Result<int64_t> Ledger::ReadTerm() {
  const int64_t term = QueryNumber(*database_, "SELECT term FROM hub");
  BERTH_TRY(database_->status());
  return term;
}

Status Ledger::SetTerm(int64_t term) {
  database_->Begin();
  database_->Run("UPDATE hub SET term = ?", term);
  return database_->End();
}

Status Ledger::MarkOutdated(Instant now) {
  Database& db = *database_;
  db.Begin();
  // An attempt's number may since have been given to another, so even those on record are no guide.
  db.Run(R"(DELETE FROM remote_objects
            WHERE object_id IN (SELECT object_id FROM workloads WHERE door = 'cluster'))");
  db.Run(
      "DELETE FROM objects WHERE id IN (SELECT object_id FROM workloads WHERE door = 'cluster')");
  // No hub makes a thousand changes a millisecond, so no other ledger has got this far.
  db.Run("UPDATE hub SET revision = max(revision + 1, ? * 1000)", now);
  db.Run("UPDATE hub SET forgotten_revision = revision, workloads_version = 0");
  return db.End();
}

}  // namespace berth::hub
