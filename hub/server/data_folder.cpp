#include "hub/server/data_folder.h"

#include <unistd.h>

#include <format>
#include <fstream>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "hub/ledger/backup.h"
#include "hub/ledger/ledger.h"

namespace berth::hub {
namespace {

constexpr const char* kIdentityFile = "identity.json";
constexpr const char* kStagedLedger = "restored.db";

Result<HubIdentity> ReadIdentity(const Path& file) {
  BERTH_ASSIGN(const std::string text, ReadFile(file));
  Result<HubIdentity> identity = HubIdentity::Decode(text);
  return identity ? identity : identity.error().In(file.string());
}

Status Move(const Path& from, const Path& to) {
  std::error_code error;
  std::filesystem::rename(from, to, error);
  if (!error) return {};
  return Error{Code::kInternal,
               std::format("cannot rename {}: {}", from.string(), error.message())};
}

void RemoveIfThere(const Path& file) {
  std::error_code ignored;
  std::filesystem::remove(file, ignored);
}

// `from` may be a pipe.
Status CopyPrivately(const Path& from, const Path& to) {
  std::ifstream source(from, std::ios::binary);
  if (!source || std::filesystem::is_directory(from))
    return Invalid("it is not a file that can be read");
  BERTH_TRY(WritePrivateFile(to, ""));
  std::ofstream sink(to, std::ios::binary);
  if (source.peek() == EOF) return Invalid("it is empty");
  sink << source.rdbuf() << std::flush;
  return sink ? Status() : Error{Code::kInternal, "cannot copy it to " + to.string()};
}

Result<Instant> Stage(const Path& folder, const Path& backup, const Path& draft) {
  BERTH_TRY(CopyPrivately(backup, draft));
  BERTH_ASSIGN(const BackupLabel label, UnpackBackup(draft));
  BERTH_ASSIGN(const HubIdentity identity, HubIdentity::Decode(label.identity));
  BERTH_TRY(Ledger::Open(draft, identity.id));
  // The folder's own stands, as its CA may be the newer.
  if (Exists(folder / kIdentityFile)) {
    BERTH_ASSIGN(const HubIdentity own, ReadIdentity(folder / kIdentityFile));
    if (own.id != identity.id)
      return Invalid(std::format("it is of another hub than {} is; choose an empty --data-dir",
                                 folder.string()));
  } else {
    BERTH_TRY(WritePrivateFile(folder / kIdentityFile, label.identity));
  }
  BERTH_TRY(Move(draft, folder / kStagedLedger));
  return label.taken_at;
}

}  // namespace

bool DataFolder::IsBlank(const Path& folder) {
  return !Exists(folder / kIdentityFile) && !Exists(folder / "ledger.db");
}

Result<Instant> DataFolder::StageRestore(const Path& folder, const Path& backup) {
  // It makes the folder. A hub that holds it is no obstacle, as nothing that it uses changes.
  if (const Result<Descriptor> lock = LockFolder(folder, "berth-hub");
      !lock && lock.error().code != Code::kConflict)
    return lock.error();
  const Path draft = folder / std::format("restoring-{}.db", ::getpid());
  const Result<Instant> taken_at = Stage(folder, backup, draft);
  RemoveIfThere(draft);
  return taken_at ? taken_at : taken_at.error().In("cannot restore " + backup.string());
}

Result<DataFolder> DataFolder::Open(const Path& folder, const std::optional<HubIdentity>& shared,
                                    const HubIdentity& fresh) {
  DataFolder opened;
  opened.folder_ = folder;
  BERTH_ASSIGN(opened.lock_, LockFolder(folder, "berth-hub"));
  BERTH_TRY(opened.TakeStagedLedger());
  const Path file = folder / kIdentityFile;
  const bool has_ledger = Exists(opened.ledger_file());
  if (!Exists(file) && has_ledger && !shared) {
    return Invalid(
        std::format("{} is missing, and the ledger beside it is of no use without it; "
                    "restore it, or choose an empty --data-dir",
                    file.string()));
  }
  opened.lost_its_ledger_ =
      !has_ledger && ((shared && shared->id != fresh.id) || Exists(opened.admin_conf()));
  if (opened.lost_its_ledger_) BERTH_TRY(opened.NoteRecovering());
  if (opened.is_recovering()) HighWater(opened.ledger_file()).Remove();
  if (!Exists(file)) BERTH_TRY(WritePrivateFile(file, shared.value_or(fresh).Encode()));
  BERTH_ASSIGN(opened.identity_, ReadIdentity(file));
  if (shared && opened.identity_.id != shared->id) {
    return Invalid(
        std::format("{} is another hub's than the one that this management cluster has; check the "
                    "kubeconfig, or choose an empty --data-dir",
                    file.string()));
  }
  if (shared) BERTH_TRY(opened.Adopt(*shared));
  BERTH_TRY(opened.ReadReplicaId());
  return opened;
}

// If it is cut short at any point, the next start goes on from there.
Status DataFolder::TakeStagedLedger() {
  was_restored_ = Exists(folder_ / kStagedLedger);
  if (!was_restored_) return {};
  BERTH_TRY(NoteRecovering());
  if (Exists(ledger_file())) RemoveIfThere(folder_ / "replaced.db-wal");
  for (const std::string suffix : {"", "-wal"}) {
    const Path old = folder_ / ("ledger.db" + suffix);
    if (Exists(old)) BERTH_TRY(Move(old, folder_ / ("replaced.db" + suffix)));
  }
  RemoveIfThere(folder_ / "ledger.db-shm");
  return Move(folder_ / kStagedLedger, ledger_file());
}

Status DataFolder::ReadReplicaId() {
  const Path file = folder_ / "replica";
  if (!Exists(file))
    BERTH_TRY(WritePrivateFile(file, std::format("hub-{}\n", Hex(RandomBytes(6)))));
  BERTH_ASSIGN(const std::string text, ReadFile(file));
  replica_id_ = Trim(text);
  const Status valid = CheckDnsLabel(replica_id_);
  return valid ? valid : valid.error().In(file.string());
}

Status DataFolder::Adopt(const HubIdentity& identity) {
  if (identity.id != identity_.id || identity.revision <= identity_.revision) return {};
  BERTH_TRY(WritePrivateFile(folder_ / kIdentityFile, identity.Encode()));
  identity_ = identity;
  return {};
}

void DataFolder::NoteRecovered() const { RemoveIfThere(recovery_mark()); }

}  // namespace berth::hub
