#pragma once

#include <memory>

#include "hub/ledger/contents.h"
#include "hub/ledger/database.h"
#include "hub/ledger/high_water.h"

namespace berth::hub {

// The durable record of everything that the hub has promised. Use it from one thread at a time.
class Ledger {
 public:
  static constexpr int kAttemptsKept = 20;
  static constexpr int kEventsKept = 50;

  // Creates `file` if it is absent, and migrates an older format. Refuses a newer format, another
  // program's database, another hub's ledger and one that has lost commits, leaving each untouched.
  static Result<Ledger> Open(const Path& file, const std::string& hub_id);

  Result<Snapshot> Load();
  // The name of one that is not being deleted; or nothing.
  Result<std::optional<ObjectKey>> FindAny(Kind kind);

  Result<int64_t> ReadTerm();
  Status SetTerm(int64_t term);
  // For a ledger that has missed some of its hub's history. It forgets the management cluster's
  // jobs, which are then read from there, and makes every watch start afresh.
  Status MarkOutdated(Instant now);

  // Writes all of the batch or none, and gives the manifests that it wants. After success the
  // writes survive a power cut. After failure the caller cannot tell which happened, and must open
  // the ledger again before it decides anything more.
  Result<Manifests> Commit(const Batch& batch);

 private:
  Ledger(std::unique_ptr<Database> database, const Path& file)
      : database_(std::move(database)), high_water_(file) {}

  void TuneIfLarge();

  std::unique_ptr<Database> database_;
  HighWater high_water_;
  bool is_large_ = false;
};

}  // namespace berth::hub
