#include "hub/ledger/usage.h"

#include "hub/ledger/rows.h"

namespace berth::hub {
namespace {

void AddTo(UsageSums& sums, const std::string& ns, const Admission& admission, const Usage& usage,
           Duration time) {
  const double hours = std::chrono::duration<double, std::ratio<3600>>(time).count();
  for (const auto& [what, amount] : usage) {
    if (hours <= 0 || amount.is_zero()) continue;
    sums[{admission.cluster_queue, ns, admission.local_queue, what}] +=
        amount.Approximately() * hours;
  }
}

int64_t NumberOf(Hour hour) { return hour.time_since_epoch().count(); }

}  // namespace

void UsageWriter::Add(const UsageMetered& metered) {
  const Admission& admission = *metered.admission;
  const Usage part = metered.pods.empty() ? Usage() : admission.UsageOf(metered.pods);
  for (Instant at = std::max<Instant>(metered.from, metered.to - kUsageKeptFor); at < metered.to;) {
    const Hour hour = std::chrono::floor<std::chrono::hours>(at);
    const Instant end = std::min<Instant>(hour + 1h, metered.to);
    AddTo(hours_[hour], metered.ns, admission, metered.pods.empty() ? admission.usage : part,
          end - at);
    at = end;
  }
}

void UsageWriter::WriteTo(Database& database) const {
  if (hours_.empty()) return;
  for (const auto& [hour, sums] : hours_) {
    for (const auto& [key, sum] : sums) {
      database.Run(R"(
          INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
          ON CONFLICT DO UPDATE SET amount_hours = amount_hours + ?7)",
                   NumberOf(hour), key.cluster_queue, key.ns, key.local_queue, key.what.flavor,
                   key.what.resource, sum);
    }
  }
  database.Run("DELETE FROM usage WHERE hour < ?",
               NumberOf(hours_.rbegin()->first - kUsageKeptFor));
}

UsageSums ReadUsage(Database& database, Hour from, Hour to, Instant now, const std::string& ns) {
  UsageSums sums;
  for (Rows row = database.Query(R"(
           SELECT cluster_queue, namespace, local_queue, flavor, resource, amount_hours FROM usage
           WHERE hour >= ?1 AND hour < ?2 AND ?3 IN ('', namespace))",
                                 NumberOf(from), NumberOf(to), ns);
       row.Next();) {
    UsageKey key{row.Text(), row.Text(), row.Text(), {row.Text(), row.Text()}};
    sums[std::move(key)] += row.Real();
  }
  for (Rows row = database.Query(
           "SELECT (SELECT namespace FROM objects WHERE id = a.object_id), " BERTH_ATTEMPT_COLUMNS
           " FROM attempts a INDEXED BY attempts_with_quota"
           " WHERE a.ended_at IS NULL");
       row.Next();) {
    const std::string its_ns = row.Text();
    const Attempt attempt = ReadAttempt(database, row);
    if (!attempt.admission || !HoldsQuota(attempt.state)) continue;
    if (!ns.empty() && its_ns != ns) continue;
    AddTo(sums, its_ns, *attempt.admission, attempt.admission->UsageOf(attempt.pods_charged),
          std::min<Instant>(now, to) - std::max<Instant>(attempt.started_at, from));
  }
  return sums;
}

}  // namespace berth::hub
