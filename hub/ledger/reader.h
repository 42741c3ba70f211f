#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "hub/ledger/usage.h"

namespace berth::hub {

struct StoredJob {
  Progress progress;
  std::optional<Attempt> last_attempt;
  std::string status;  // As mirrored from the last attempt; empty if it has sent none.
};

struct StoredObject {
  ObjectKey key;
  ObjectId id = 0;
  std::string uid;
  Labels labels;
  int64_t generation = 0;
  Instant created_at;
  std::optional<Instant> deleting_since;
  std::optional<Instant> deleted_at;
  int64_t created_revision = 0;
  int64_t labels_revision = 0;  // Of the last change to its labels.
  int64_t revision = 0;
  std::string manifest;
  std::optional<StoredJob> job;
  std::string flow_status;
};

struct Filter {
  Kind kind = Kind::kJob;
  std::string ns;    // Empty matches any.
  std::string name;  // Empty matches any.
  Selector labels;
};

// Reads what has been committed, on a connection of its own, so that it holds no writer up. Each
// call sees one moment, and does a bounded amount of work. Use it from one thread at a time.
class LedgerReader {
 public:
  using Position = std::pair<std::string, std::string>;  // A namespace and a name.

  struct Page {
    std::vector<StoredObject> objects;
    std::optional<Position> more_after;
    int64_t revision = 0;
  };

  // A watcher's place.
  struct Cursor {
    int64_t after = 0;
    // The watcher needs no deletion up to here. With none, it starts from what exists now.
    std::optional<int64_t> floor;
    // It may have stopped between an object's change of labels and a later change, which hides the
    // first.
    bool resumed = false;
  };

  struct Changes {
    // In order of revision. They include deleted objects, and those whose labels have stopped
    // matching.
    std::vector<StoredObject> objects;
    Cursor next;
    bool more = false;
  };

  struct History {
    std::vector<Attempt> attempts;
    std::vector<HistoryEntry> events;
  };

  static Result<LedgerReader> Open(const Path& file);

  Result<StoredObject> Get(const ObjectKey& key);
  Result<History> HistoryOf(const ObjectKey& job);
  Result<Page> List(const Filter& filter, const Position& after, size_t limit);
  // kExpired if the cursor is from before a forgotten deletion, or from beyond this ledger.
  Result<Changes> ChangesSince(const Filter& filter, Cursor cursor);
  // As ReadUsage.
  Result<UsageSums> UsageBetween(Hour from, Hour to, Instant now, const std::string& ns);

 private:
  explicit LedgerReader(std::unique_ptr<Database> database) : database_(std::move(database)) {}

  std::unique_ptr<Database> database_;
};

}  // namespace berth::hub
