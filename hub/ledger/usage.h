#pragma once

#include <map>

#include "hub/ledger/database.h"
#include "hub/model/records.h"

// The ledger's account of resource-hours.
namespace berth::hub {

using Hour = std::chrono::sys_time<std::chrono::hours>;

inline constexpr std::chrono::hours kUsageKeptFor = 400 * 24h;

struct UsageKey {
  std::string cluster_queue;
  std::string ns;
  std::string local_queue;
  FlavorResource what;

  auto operator<=>(const UsageKey&) const = default;
};

// Amounts times hours.
using UsageSums = std::map<UsageKey, double>;

// Sums up one transaction's records, as most fall into the same few rows.
class UsageWriter {
 public:
  void Add(const UsageMetered& metered);
  // It also forgets what has become too old.
  void WriteTo(Database& database) const;

 private:
  std::map<Hour, UsageSums> hours_;
};

// From the start of `from` to the start of `to`, with what the attempts that still hold quota have
// used by `now`. An empty `ns` means all.
UsageSums ReadUsage(Database& database, Hour from, Hour to, Instant now, const std::string& ns);

}  // namespace berth::hub
