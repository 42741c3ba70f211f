#pragma once

#include "common/base/time.h"
#include "common/system/files.h"

// A backup is one SQLite file: a ledger, with a further table that holds its hub's identity.
namespace berth::hub {

struct BackupLabel {
  std::string identity;  // As identity.json has it.
  Instant taken_at;
};

// Copies the ledger as of one commit, while its hub goes on. `backup` is replaced.
Status WriteBackup(const Path& ledger, const BackupLabel& label, const Path& backup);

// Checks every page of `backup`, and turns it into a plain ledger by taking its label off.
Result<BackupLabel> UnpackBackup(const Path& backup);

}  // namespace berth::hub
