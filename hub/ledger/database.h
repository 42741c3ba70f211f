#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "common/base/result.h"
#include "common/base/time.h"
#include "common/system/files.h"

struct sqlite3;
struct sqlite3_stmt;

namespace berth::hub {

class Database;

// With the ways back.
Error Damaged(std::string_view sign);

// The rows of one query. Columns are read in order, one call each.
class Rows {
 public:
  Rows(Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows();

  bool Next();

  int64_t Int();
  int32_t Int32() { return static_cast<int32_t>(Int()); }
  double Real();
  std::string Text();
  Instant Time() { return Instant(Duration(Int())); }
  std::optional<Duration> MaybeDuration();
  std::optional<Instant> MaybeTime();

 private:
  Database& database_;
  sqlite3_stmt* statement_;  // Null once the database has failed.
  int column_ = 0;
};

// One SQLite connection, for one thread at a time. The first failure is kept, and makes every later
// statement do nothing, so a transaction is written straight through and checked once, by End.
class Database {
 public:
  static Result<std::unique_ptr<Database>> Open(const Path& file, bool writable);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // `sql` must be a literal or another constant: its address is the key to its prepared form.
  template <typename... Values>
  Rows Query(const char* sql, const Values&... values) {
    // Its rows outlive the temporaries that it was given.
    return Start(sql, /*copies_text=*/true, values...);
  }

  template <typename... Values>
  void Run(const char* sql, const Values&... values) {
    Start(sql, /*copies_text=*/false, values...).Next();
  }

  // The same. It says whether any row was changed.
  template <typename... Values>
  bool Change(const char* sql, const Values&... values) {
    Run(sql, values...);
    return HasChanged();
  }

  // Any number of statements, with no parameters.
  void RunScript(const std::string& sql);

  // Otherwise closing leaves the file and its log as they are.
  void SetCheckpointOnClose(bool is_on);

  void Begin();
  // Commits; or rolls back, gives the first failure, and forgets it.
  Status End();

  // For a row that SQLite read well, and that makes no sense.
  void Fail(Error error);
  const Status& status() const { return status_; }

 private:
  friend class Rows;

  Database(sqlite3* handle, Path file, bool writable)
      : handle_(handle), file_(std::move(file)), writable_(writable) {}

  template <typename... Values>
  Rows Start(const char* sql, bool copies_text, const Values&... values) {
    sqlite3_stmt* const statement = Prepare(sql);
    copies_text_ = copies_text;
    [[maybe_unused]] int index = 0;
    if (statement != nullptr) (Bind(statement, ++index, values), ...);
    return Rows(*this, statement);
  }

  sqlite3_stmt* Prepare(const char* sql);
  bool Check(int result_code);
  bool HasChanged() const;

  void Bind(sqlite3_stmt* statement, int index, std::nullopt_t);
  void Bind(sqlite3_stmt* statement, int index, int64_t value);
  void Bind(sqlite3_stmt* statement, int index, std::string_view value);
  void BindReal(sqlite3_stmt* statement, int index, double value);
  void Bind(sqlite3_stmt* statement, int index, std::floating_point auto value) {
    BindReal(statement, index, value);
  }
  void Bind(sqlite3_stmt* statement, int index, Duration value) {
    Bind(statement, index, value.count());
  }
  void Bind(sqlite3_stmt* statement, int index, Instant value) {
    Bind(statement, index, value.time_since_epoch());
  }
  template <typename T>
  void Bind(sqlite3_stmt* statement, int index, const std::optional<T>& value) {
    value ? Bind(statement, index, *value) : Bind(statement, index, std::nullopt);
  }

  sqlite3* handle_;
  Path file_;
  bool writable_;
  bool copies_text_ = true;
  std::unordered_map<const char*, sqlite3_stmt*> statements_;
  Status status_;
};

}  // namespace berth::hub
