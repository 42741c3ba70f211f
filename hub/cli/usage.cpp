#include <format>
#include <map>

#include "common/base/text.h"
#include "common/system/clock.h"
#include "hub/cli/commands.h"
#include "hub/cli/csv.h"
#include "hub/cli/follow.h"
#include "hub/cli/output.h"

namespace berth::cli {
namespace {

// A day alone stands for its start, in UTC.
Result<std::string> TimeParameter(const std::string& text, std::string_view flag) {
  const std::optional<Instant> time = ParseTime(text.size() == 10 ? text + "T00:00:00Z" : text);
  if (text.empty() || time) return time ? FormatTime(*time) : "";
  return Invalid(
      std::format("{}: {} must be like 2026-01-31 or 2026-01-31T12:00:00Z", flag, Quote(text)));
}

Result<Query> PeriodOf(const PeriodFlags& flags) {
  Query period;
  BERTH_ASSIGN(period["from"], TimeParameter(flags.from, "--from"));
  BERTH_ASSIGN(period["to"], TimeParameter(flags.to, "--to"));
  if (flags.since.empty()) return period;
  BERTH_ASSIGN(const Duration age, ParseAge(flags.since));
  period["from"] = FormatTime(WallClock() - age);
  return period;
}

bool IsInBytes(const std::string& resource) {
  return resource == "memory" || resource.ends_with("storage") ||
         resource.starts_with("hugepages-");
}

}  // namespace

Status Usage(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(Query query, PeriodOf(options.period));
  query["namespace"] = options.ns;
  BERTH_ASSIGN(const Json usage,
               hub.Call({.target = WithQuery("/v1/usage", query), .deadline = 2min}));
  if (options.output == "json") {
    Print(usage.DumpIndented());
    return {};
  }
  const std::string& by = options.period.by;
  const auto key_of = [&](Table::Row all) {
    if (by != "localqueue") all.erase(all.begin() + (by == "queue" ? 1 : 2), all.begin() + 3);
    if (by == "namespace") all.erase(all.begin());
    return all;
  };
  std::map<Table::Row, double> sums;
  for (const Json& item : usage["items"].items()) {
    const std::string& resource = item["resource"].string();
    sums[key_of({item["queue"]["name"].string(), item["namespace"].string(),
                 item["localQueue"].string(), item["flavor"].string(), resource})] +=
        item["amountHours"].real() / (IsInBytes(resource) ? 1 << 30 : 1);
  }
  const bool as_csv = options.output == "csv";
  const std::string& from = usage["from"].string();
  const std::string& to = usage["to"].string();
  Table table;
  // A file says for itself which period it is about.
  const auto add = [&](Table::Row row, const Table::Row& rest, const Table::Row& period) {
    row.insert(row.end(), rest.begin(), rest.end());
    if (!as_csv) return table.Add(std::move(row));
    row.insert(row.end(), period.begin(), period.end());
    Print(CsvRecord(row));
  };
  if (!as_csv)
    PrintToStderr(
        Printable(std::format("{} from {} to {}", sums.empty() ? "No usage" : "Usage", from, to)));
  if (sums.empty() && !as_csv) return {};
  as_csv ? add(key_of({"queue", "namespace", "local_queue", "flavor", "resource"}),
               {"usage", "unit"}, {"from", "to"})
         : add(key_of({"QUEUE", "NAMESPACE", "LOCALQUEUE", "FLAVOR", "RESOURCE"}),
               {"USAGE", "UNIT"}, {});
  for (const auto& [key, sum] : sums) {
    const std::string& resource = key.back();
    add(key,
        {std::format("{:.{}f}", sum,
                     as_csv    ? 6
                     : sum < 1 ? 4
                               : 2),
         IsInBytes(resource) ? "GiB-hours"
         : resource == "cpu" ? "core-hours"
                             : "hours"},
        {from, to});
  }
  table.Flush();
  return {};
}

}  // namespace berth::cli
