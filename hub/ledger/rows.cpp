#include "hub/ledger/rows.h"

#include "common/base/text.h"
#include "common/json/json.h"
#include "hub/manifests/stored.h"

namespace berth::hub {

Labels ReadLabels(Database& database, Rows& row) {
  const std::string text = row.Text();
  return text == "{}" ? Labels() : ValueOrFail(database, Json::Parse(text)).strings();
}

std::vector<std::string> ReadNames(Rows& row) {
  const std::string text = row.Text();
  return text.empty() ? std::vector<std::string>() : Split(text, ',');
}

Progress ReadProgress(Database& database, Rows& row) {
  Progress progress{row.Int32(), row.Int32()};
  const Labels refusals = ReadLabels(database, row);
  progress.refusals = {refusals.begin(), refusals.end()};
  progress.outcome = ReadEnum(database, row, kOutcomeNames);
  progress.finished_at = row.MaybeTime();
  progress.failure = row.Text();
  progress.deleting_since = row.MaybeTime();
  progress.deleted_at = row.MaybeTime();
  progress.ran_for = Duration(row.Int());
  progress.deactivated = row.Int() != 0;
  if (const std::string text = row.Text(); !text.empty()) {
    progress.evictions =
        std::make_shared<const Evictions>(ValueOrFail(database, DecodeEvictions(text)));
  }
  if (const std::string text = row.Text(); !text.empty())
    progress.variants = ValueOrFail(database, DecodeVariants(text));
  progress.followed = ReadNames(row);
  progress.failure_reason = row.Text();
  return progress;
}

Attempt ReadAttempt(Database& database, Rows& row) {
  Attempt attempt{row.Int32(),
                  row.Text(),
                  ReadEnum(database, row, kAttemptStateNames),
                  ValueOrFail(database, DecodeAdmission(row.Text())),
                  row.Time(),
                  row.MaybeTime(),
                  row.Text(),
                  ReadEnum(database, row, kReadinessNames),
                  row.Time()};
  for (const std::string& count : Split(row.Text(), ',')) {
    if (!count.empty())
      attempt.pods_charged.push_back(static_cast<int32_t>(ParseInt(count).value_or(INT32_MAX)));
  }
  return attempt;
}

}  // namespace berth::hub
