#pragma once

#include <cstdint>

#include "common/system/descriptor.h"
#include "common/system/files.h"

namespace berth::hub {

// The revision that a ledger has reached, in a file beside it. SQLite drops a damaged or missing
// log without a word, and only this shows that commits went with it. It is written after each
// commit and never synced, so a crash may leave it behind the ledger, but not ahead.
class HighWater {
 public:
  explicit HighWater(const Path& ledger) : file_(ledger.string() + "-mark") {}

  int64_t Read() const;  // 0 if there is none.
  // A failure only leaves it behind.
  void Write(int64_t revision);
  void Remove() const;

 private:
  Path file_;
  Descriptor descriptor_;
};

}  // namespace berth::hub
