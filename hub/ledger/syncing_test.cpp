// That a commit is on the disk, not only in the kernel, when it returns.

#include <sqlite3.h>

#include "common/testing/surroundings.h"
#include "hub/ledger/ledger.h"

namespace berth::hub {
namespace {

// While it lives, SQLite's files pass through it, and it counts what is written to their logs.
class LogWatch {
 public:
  static inline int writes = 0;
  static inline int writes_not_synced = 0;

  LogWatch() {
    real_system = sqlite3_vfs_find(nullptr);
    system_ = *real_system;
    system_.zName = "watched";
    system_.xOpen = Open;
    sqlite3_vfs_register(&system_, /*makeDflt=*/1);
  }
  LogWatch(const LogWatch&) = delete;
  LogWatch& operator=(const LogWatch&) = delete;
  ~LogWatch() {
    sqlite3_vfs_unregister(&system_);
    sqlite3_vfs_register(real_system, /*makeDflt=*/1);
  }

 private:
  static int Open(sqlite3_vfs* /*watched*/, const char* name, sqlite3_file* file, int flags,
                  int* flags_given) {
    const int result = real_system->xOpen(real_system, name, file, flags, flags_given);
    if (result != SQLITE_OK || (flags & SQLITE_OPEN_WAL) == 0) return result;
    real = watched = *file->pMethods;
    watched.xWrite = [](sqlite3_file* log, const void* bytes, int size, sqlite3_int64 offset) {
      ++writes;
      ++writes_not_synced;
      return real.xWrite(log, bytes, size, offset);
    };
    watched.xSync = [](sqlite3_file* log, int how) {
      writes_not_synced = 0;
      return real.xSync(log, how);
    };
    file->pMethods = &watched;
    return result;
  }

  static inline sqlite3_vfs* real_system = nullptr;
  static inline sqlite3_io_methods real{};
  static inline sqlite3_io_methods watched{};
  sqlite3_vfs system_{};
};

TEST(Ledger, SyncsItsLogBeforeACommitReturns) {
  const LogWatch watch;
  const TempFolder folder;
  Ledger ledger = Must(Ledger::Open(folder.path() / "ledger.db", "hub"));
  for (const char* name : {"a", "b", "c"}) {
    const int before = LogWatch::writes;
    Must(ledger.Commit({{TokenSaved{{.name = name, .digest = name}}}}));
    EXPECT_GT(LogWatch::writes, before);
    EXPECT_EQ(LogWatch::writes_not_synced, 0);
  }
}

}  // namespace
}  // namespace berth::hub
