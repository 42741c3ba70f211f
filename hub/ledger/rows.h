#pragma once

#include "common/base/enum_names.h"
#include "hub/ledger/database.h"
#include "hub/model/workload.h"

// Turning rows back into the model, for loading and for the API's reads alike. What makes no sense
// fails the database, and reads as a default.
namespace berth::hub {

// For SELECTs from workloads as w joined with objects as o, and from attempts as a.
#define BERTH_PROGRESS_COLUMNS                                                          \
  "w.attempts_made, w.succeeded, w.refusals, w.outcome, w.finished_at, w.failure, "     \
  "o.deleting_since, o.deleted_at, w.ran_for, w.deactivated, w.evictions, w.variants, " \
  "w.followed, w.failure_reason"
#define BERTH_ATTEMPT_COLUMNS                                                    \
  "a.number, a.worker, a.state, a.admission, a.started_at, a.ended_at, a.note, " \
  "a.readiness, a.unready_since, a.pods_charged"

Progress ReadProgress(Database& database, Rows& row);
Attempt ReadAttempt(Database& database, Rows& row);
Labels ReadLabels(Database& database, Rows& row);
std::vector<std::string> ReadNames(Rows& row);  // Separated by commas.

template <typename T>
T ValueOrFail(Database& database, Result<T> decoded) {
  if (decoded) return *std::move(decoded);
  database.Fail(decoded.error().In("it is damaged"));
  return T();
}

template <typename Enum, size_t N>
Enum ReadEnum(Database& database, Rows& row, const EnumNames<Enum, N>& names) {
  const std::string word = row.Text();
  const std::optional<Enum> value = names.Find(word);
  if (!value) database.Fail(Invalid("it is damaged: unknown value " + word));
  return value.value_or(Enum());
}

}  // namespace berth::hub
