#pragma once

#include "common/system/files.h"
#include "hub/fleet/identity.h"

namespace berth::hub {

// A hub's folder, which it holds alone for as long as this object lives. docs/hub.md lists its
// files.
class DataFolder {
 public:
  // No hub has run there, and no backup waits there.
  static bool IsBlank(const Path& folder);
  // Checks a backup, and leaves it for the hub's next start. Gives the time when it was taken.
  static Result<Instant> StageRestore(const Path& folder, const Path& backup);

  // `shared` is the management cluster's, if it has one. A folder with no identity gets that, or
  // else `fresh`. Refuses a ledger that has lost its identity, and an identity that is not
  // `shared`'s.
  static Result<DataFolder> Open(const Path& folder, const std::optional<HubIdentity>& shared,
                                 const HubIdentity& fresh);

  // It stays at this address when it is replaced.
  const HubIdentity& identity() const { return identity_; }
  // Does nothing unless it is a later revision of the same hub's.
  Status Adopt(const HubIdentity& identity);
  // Tells this folder from those of the hub's other replicas. No backup has it.
  const std::string& replica_id() const { return replica_id_; }

  Path operator/(std::string_view file) const { return folder_ / file; }
  Path ledger_file() const { return folder_ / "ledger.db"; }
  Path admin_conf() const { return folder_ / "admin.conf"; }

  // The hub has run before, and as this opened its ledger was not here.
  bool lost_its_ledger() const { return lost_its_ledger_; }
  bool was_restored() const { return was_restored_; }
  // The ledger has missed some of the hub's history, and no start has yet caught up with that.
  bool is_recovering() const { return Exists(recovery_mark()); }
  Status NoteRecovering() const { return WritePrivateFile(recovery_mark(), ""); }
  void NoteRecovered() const;

 private:
  Path recovery_mark() const { return folder_ / "recovering"; }
  Status TakeStagedLedger();
  Status ReadReplicaId();

  Path folder_;
  Descriptor lock_;
  HubIdentity identity_;
  std::string replica_id_;
  bool lost_its_ledger_ = false;
  bool was_restored_ = false;
};

}  // namespace berth::hub
