// Core: the jobs on a worker that this hub sent, and that its ledger does not know.

#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {

std::vector<Stray> Core::StraysOn(const std::string& worker) const {
  std::vector<Stray> strays;
  if (!berths_.contains(worker)) return strays;
  for (const auto& [id, stray] : berths_.at(worker).strays) strays.push_back(stray);
  return strays;
}

void Core::Apply(StrayRestored& event) {
  AccountStray(event.stray, false, event.stray.holds_quota);
  berths_.at(event.stray.worker).strays.emplace(event.stray.id, event.stray);
}

void Core::ObserveStray(const std::string& worker, const Observation& observation) {
  const Report& report = observation.report;
  // Someone has deleted it, so only its pods can be left.
  if (report.presence == Presence::kVanished || report.presence == Presence::kFenced)
    return OrderRemoval(worker, report.id, report.object);

  // The core has every job of a cluster that is in reach, so this one's is gone.
  const bool orphan = observation.vouched->door == Door::kCluster;
  if (orphan && cluster_in_reach_) OrderRemoval(worker, report.id, report.object);
  const auto [entry, is_new] = berths_.at(worker).strays.try_emplace(
      report.id, Stray{worker, report.id, report.object, observation.vouched, false});
  Stray& stray = entry->second;
  const bool runs = !report.pods_ended;
  if (!is_new && stray.holds_quota == runs) return;
  if (is_new && !orphan) {
    effects_.warnings.push_back(
        std::format("worker {} has job {}/{}, which the ledger does not know; it is left there",
                    Quote(worker), stray.object.ns, stray.object.name));
  }
  AccountStray(stray, std::exchange(stray.holds_quota, runs), runs);
  effects_.records.emplace_back(StraySaved{stray});
  ReviewSparedRequests(report.id.job_uid);
}

void Core::AccountStray(Stray& stray, bool from, bool to) {
  if (to && !from) stray.hold = queues_.Hold(stray.admission, {});
  if (from && !to) queues_.Release(std::exchange(stray.hold, 0));
  AddLoad(stray.worker, *stray.admission, int64_t{to} - int64_t{from}, 0);
  effects_.changed.insert({Kind::kWorker, "", stray.worker});
}

void Core::DropStray(const std::string& worker, const AttemptId& id) {
  auto entry = berths_.at(worker).strays.extract(id);
  if (!entry) return;
  AccountStray(entry.mapped(), entry.mapped().holds_quota, false);
  effects_.records.emplace_back(StrayDropped{worker, id});
  // Otherwise it has been adopted, and its job is about to be settled.
  if (FindByUid(id.job_uid) == nullptr) ReviewSparedRequests(id.job_uid);
}

void Core::LetGoOfStraysOn(const std::string& worker) {
  for (auto& [id, stray] : berths_.at(worker).strays) {
    if (!std::exchange(stray.holds_quota, false)) continue;
    AccountStray(stray, true, false);
    effects_.records.emplace_back(StraySaved{stray});
  }
}

}  // namespace berth::hub
