#include "hub/ledger/backup.h"

#include "hub/ledger/database.h"

namespace berth::hub {

Status WriteBackup(const Path& ledger, const BackupLabel& label, const Path& backup) {
  BERTH_TRY(WritePrivateFile(backup, ""));
  BERTH_ASSIGN(const auto source, Database::Open(ledger, /*writable=*/false));
  source->Run("VACUUM INTO ?", backup.string());
  BERTH_TRY(source->status());
  BERTH_ASSIGN(const auto copy, Database::Open(backup, /*writable=*/true));
  copy->Begin();
  copy->RunScript("CREATE TABLE backup (identity TEXT NOT NULL, taken_at INTEGER NOT NULL) STRICT");
  copy->Run("INSERT INTO backup VALUES (?, ?)", label.identity, label.taken_at);
  return copy->End();
}

Result<BackupLabel> UnpackBackup(const Path& backup) {
  BERTH_ASSIGN(const auto db, Database::Open(backup, /*writable=*/true));
  if (Rows check = db->Query("PRAGMA integrity_check(1)"); !check.Next() || check.Text() != "ok")
    return Invalid("it is damaged, cut short, or not from `berthctl backup`");
  BackupLabel label;
  if (Rows row = db->Query("SELECT identity, taken_at FROM backup"); row.Next())
    label = {row.Text(), row.Time()};
  if (label.identity.empty()) return Invalid("it is not from `berthctl backup`");
  // The ledger keeps no key, not even in a page that is free.
  db->RunScript("PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; DROP TABLE backup");
  BERTH_TRY(db->status());
  return label;
}

}  // namespace berth::hub
