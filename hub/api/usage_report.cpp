#include "hub/api/usage_report.h"

#include <format>

#include "common/base/text.h"
#include "common/system/clock.h"
#include "hub/api/present.h"
#include "hub/api/sight.h"

namespace berth::hub {
namespace {

Json PresentUsageSums(const UsageSums& sums, const Sight& sight) {
  Json items = Json::Array();
  for (const auto& [key, hours] : sums) {
    if (!sight.Covers(Kind::kJob, key.ns)) continue;
    items.Push(Json::Object({{"queue", PresentQueueName(key.cluster_queue)},
                             {"namespace", key.ns},
                             {"localQueue", IsStandIn(key.cluster_queue) ? "" : key.local_queue},
                             {"flavor", PresentFlavor(key.what.flavor)},
                             {"resource", key.what.resource},
                             {"amountHours", hours}}));
  }
  return items;
}

}  // namespace

Status ShowUsage(const Services& services, const Call& call) {
  using std::chrono::hours;
  BERTH_ASSIGN(const std::optional<Instant> since, call.Time("from"));
  BERTH_ASSIGN(const std::optional<Instant> until, call.Time("to"));
  const Hour to = std::chrono::ceil<hours>(until.value_or(Now()));
  const Hour from = std::chrono::floor<hours>(since.value_or(to - 7 * 24h));
  if (to <= from) return Invalid("the period must end after it begins");
  const std::string ns = call.Text("namespace");
  Sight::Find(services, call, ns, ns, [=, &services](const Sight& sight) {
    if (!sight.kinds().contains(Kind::kJob)) {
      return Status(
          Error{Code::kForbidden, std::format("{} may not {}", Quote(call.caller.name),
                                              PermissionTo("list", {Kind::kJob, ns}).Text())});
    }
    services.reads.OffloadLong(
        [=, now = Now()](LedgerReader& reader) { return reader.UsageBetween(from, to, now, ns); },
        [=](const Result<UsageSums>& sums) {
          if (!sums) return call.Reply(sums.error());
          call.Reply(Json::Object({{"from", FormatTime(from)},
                                   {"to", FormatTime(to)},
                                   {"items", PresentUsageSums(*sums, sight)}}));
        });
    return Status();
  });
  return {};
}

}  // namespace berth::hub
