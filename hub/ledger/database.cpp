#include "hub/ledger/database.h"

#include <sqlite3.h>

#include <format>

namespace berth::hub {

Error Damaged(std::string_view sign) {
  return {
      Code::kInternal,
      std::format("it is damaged ({}). Restore a backup with `berth-hub --restore FILE`; or move "
                  "it away, and the hub starts empty and adopts what runs",
                  sign)};
}

Rows::~Rows() { sqlite3_reset(statement_); }

bool Rows::Next() {
  column_ = 0;
  if (statement_ == nullptr || !database_.status()) return false;
  const int result = sqlite3_step(statement_);
  if (result != SQLITE_ROW && result != SQLITE_DONE) database_.Check(result);
  return result == SQLITE_ROW;
}

int64_t Rows::Int() { return sqlite3_column_int64(statement_, column_++); }

double Rows::Real() { return sqlite3_column_double(statement_, column_++); }

std::string Rows::Text() {
  const int column = column_++;
  const auto* const text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return text == nullptr ? "" : std::string(text, sqlite3_column_bytes(statement_, column));
}

std::optional<Duration> Rows::MaybeDuration() {
  const bool null = sqlite3_column_type(statement_, column_) == SQLITE_NULL;
  const Duration value(Int());
  return null ? std::nullopt : std::optional(value);
}

std::optional<Instant> Rows::MaybeTime() {
  const std::optional<Duration> since_1970 = MaybeDuration();
  return since_1970 ? std::optional(Instant(*since_1970)) : std::nullopt;
}

Result<std::unique_ptr<Database>> Database::Open(const Path& file, bool writable) {
  // Its count of memory takes a lock around every allocation.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int access = writable ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  sqlite3* handle = nullptr;
  const int result = sqlite3_open_v2(file.c_str(), &handle, access | SQLITE_OPEN_NOMUTEX, nullptr);
  std::unique_ptr<Database> database(new Database(handle, file, writable));
  if (!database->Check(result)) return database->status().error();
  sqlite3_busy_timeout(handle, 10'000);
  return database;
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

void Database::RunScript(const std::string& sql) {
  if (status_) Check(sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::SetCheckpointOnClose(bool is_on) {
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_on ? 0 : 1, nullptr);
}

void Database::Begin() { Run(writable_ ? "BEGIN IMMEDIATE" : "BEGIN"); }

Status Database::End() {
  Run("COMMIT");
  if (!status_) sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
  return std::exchange(status_, {});
}

void Database::Fail(Error error) {
  if (!status_) return;
  error.code = Code::kInternal;
  status_ = error.In("the ledger " + file_.string());
}

sqlite3_stmt* Database::Prepare(const char* sql) {
  if (!status_) return nullptr;
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr) {
    Check(sqlite3_prepare_v3(handle_, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
  }
  return statement;
}

bool Database::HasChanged() const { return sqlite3_changes(handle_) > 0; }

bool Database::Check(int result_code) {
  const bool is_damage = result_code == SQLITE_CORRUPT || result_code == SQLITE_NOTADB;
  if (result_code != SQLITE_OK)
    Fail(is_damage ? Damaged(sqlite3_errmsg(handle_))
                   : Error{Code::kInternal, sqlite3_errmsg(handle_)});
  return result_code == SQLITE_OK;
}

void Database::Bind(sqlite3_stmt* statement, int index, std::nullopt_t /*null*/) {
  Check(sqlite3_bind_null(statement, index));
}

void Database::Bind(sqlite3_stmt* statement, int index, int64_t value) {
  Check(sqlite3_bind_int64(statement, index, value));
}

void Database::Bind(sqlite3_stmt* statement, int index, std::string_view value) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const sqlite3_destructor_type keeping = copies_text_ ? SQLITE_TRANSIENT : SQLITE_STATIC;
  Check(sqlite3_bind_text64(statement, index, value.empty() ? "" : value.data(), value.size(),
                            keeping, SQLITE_UTF8));
}

void Database::BindReal(sqlite3_stmt* statement, int index, double value) {
  Check(sqlite3_bind_double(statement, index, value));
}

}  // namespace berth::hub
