#include "hub/engine/status.h"

#include <cmath>
#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "common/jobs/volcano_job.h"

namespace berth::hub {
namespace {

constexpr size_t kStraysListedMax = 100;

Json FlavorsOf(const Usage& usage, const Usage& nominal) {
  Json flavors = Json::Array();
  for (const auto& [what, amount] : usage) {
    if (flavors.items().empty() || flavors.items().back()["name"].string() != what.flavor) {
      flavors.Push(Json::Object({{"name", what.flavor}}));
    }
    Json item =
        Json::Object({{"name", what.resource}, {"total", FormatAmount(what.resource, amount)}});
    if (nominal.contains(what))
      item.At("borrowed") =
          FormatAmount(what.resource, std::max(Quantity(), amount - nominal.at(what)));
    flavors.MutableItems().back().At("resources").Push(std::move(item));
  }
  return flavors;
}

// Null unless there is some kind of fair sharing.
Json FairSharingOf(const QueueStatus& queue) {
  if (!queue.share && !queue.consumption) return {};
  const double share = std::ceil(queue.share.value_or(0));
  Json sharing =
      Json::Object({{"weightedShare", share < 9e18 ? static_cast<int64_t>(share) : INT64_MAX}});
  if (!queue.consumption || queue.consumption->amounts.empty()) return sharing;
  Json& recent = sharing.At("admissionFairSharingStatus");
  recent.At("lastUpdate") = FormatTime(queue.consumption->at);
  for (const auto& [resource, amount] : queue.consumption->amounts)
    recent.At("consumedResources").At(resource) = Quantity::Near(amount).Decimal();
  return sharing;
}

Json StatusOfQueue(const QueueStatus& queue) {
  const Json active =
      queue.inactive_reason.empty()
          ? Condition("Active", true, "Ready", "it can admit jobs")
          : Condition("Active", false, queue.inactive_reason, queue.inactive_message);
  Json status = Json::Object({{"conditions", Json::Array({active})},
                              {"pendingWorkloads", queue.pending},
                              {"reservingWorkloads", queue.reserving},
                              {"admittedWorkloads", queue.admitted},
                              {"flavorsReservation", FlavorsOf(queue.usage, queue.nominal)},
                              {"flavorsUsage", FlavorsOf(queue.admitted_usage, queue.nominal)}});
  if (Json sharing = FairSharingOf(queue); !sharing.is_null())
    status.At("fairSharing") = std::move(sharing);
  return status;
}

void AddCapacity(const Room& room, Json& status) {
  if (!room.blind().empty()) {
    status.At("capacityUnknown") = room.blind();
    return;
  }
  status.At("nodes") = room.nodes().usable();
  const Resources free = room.nodes().Total(NodeTable::Basis::kFree);
  for (const auto& [resource, total] : room.nodes().Total(NodeTable::Basis::kEmpty)) {
    if (total.is_zero()) continue;
    status.At("capacity").At(resource) = FormatAmount(resource, total);
    status.At("used").At(resource) = FormatAmount(resource, total - AmountOf(free, resource));
  }
}

Json StatusOfWorker(const WorkerState& worker, const Room& room, const std::vector<Stray>& strays) {
  const Json ready = Condition("Ready", worker.reach == Reach::kReady, kReachNames[worker.reach],
                               worker.message, worker.since);
  Json status = Json::Object({{"conditions", Json::Array({ready})},
                              {"jobs", worker.load.jobs},
                              {"pods", worker.load.pods}});
  if (!worker.agent_version.empty()) status.At("agentVersion") = worker.agent_version;
  if (worker.last_contact) status.At("lastContactTime") = FormatTime(*worker.last_contact);
  for (const std::string& kind : room.kinds()) status.At("kinds").Push(kind);
  AddCapacity(room, status);
  if (!strays.empty()) status.At("unknownJobCount") = strays.size();
  for (size_t i = 0; i < std::min(strays.size(), kStraysListedMax); ++i) {
    status.At("unknownJobs")
        .Push(Json::Object({{"namespace", strays[i].object.ns},
                            {"name", strays[i].object.name},
                            {"clusterQueue", strays[i].admission->cluster_queue},
                            {"holdsQuota", strays[i].holds_quota}}));
  }
  return status;
}

Json ActiveIf(bool active, std::string_view reason, const std::string& message) {
  return Json::Object(
      {{"conditions", Json::Array({Condition("Active", active, reason, message)})}});
}

Json StatusOfCheck(const std::string& name, const Core& core) {
  const Checks& checks = core.queues().checks();
  if (checks.Find(name) != nullptr && (checks.Find(name)->outside || checks.Provisions(name))) {
    const Status active = checks.CheckActive(name);
    return active ? ActiveIf(true, "Active",
                             checks.Provisions(name) ? "the hub makes its ProvisioningRequests"
                                                     : "an outside controller answers it")
                  : ActiveIf(false, "Inactive", "it " + active.error().message);
  }
  const auto workers = checks.WorkersOf(name);
  if (!workers) return ActiveIf(false, "BadConfig", "it " + workers.error().message);
  std::vector<std::string> unready;
  for (const std::string& listed : **workers) {
    const WorkerState* const worker = core.FindWorker(listed);
    if (worker == nullptr || worker->reach != Reach::kReady) unready.push_back(listed);
  }
  if (unready.empty()) return ActiveIf(true, "Active", "all its workers are ready");
  const bool some = unready.size() < (*workers)->size();
  return ActiveIf(some, some ? "SomeActiveClusters" : "NoUsableClusters",
                  "these workers are missing or not ready: " + Join(unready, ", "));
}

Json StatusOfMultiKueueCluster(const WorkerState* worker) {
  if (worker == nullptr || worker->leaving) {
    return ActiveIf(false, "Pending", "its worker is not yet set up");
  }
  if (worker->source != WorkerSource::kMultiKueueCluster) {
    return ActiveIf(false, "NameTaken", "another worker has this name");
  }
  if (worker->reach == Reach::kReady) return ActiveIf(true, "Active", "Connected");
  const bool bad = worker->message.starts_with(kBadKubeconfig);
  return ActiveIf(false, bad ? "BadKubeConfig" : "ClientConnectionFailed", worker->message);
}

Json AmountsOf(const Resources& amounts) {
  Json shown = Json::Object();
  for (const auto& [resource, amount] : amounts)
    shown.At(resource) = FormatAmount(resource, amount);
  return shown;
}

Json StatusOfVolcanoQueue(const VolcanoQueueStatus& queue) {
  const bool active = queue.message.empty();
  Json status =
      ActiveIf(active, active ? "Ready" : "Stopped", active ? "it can admit jobs" : queue.message);
  status.At("state") = !queue.closed ? "Open" : queue.running > 0 ? "Closing" : "Closed";
  status.At("pending") = queue.pending;
  status.At("running") = queue.running;
  status.At("allocated") = AmountsOf(queue.allocated);
  status.At("reservation").At("resource") = AmountsOf(queue.guaranteed);
  status.At("limit") = AmountsOf(queue.limit);
  return status;
}

}  // namespace

Json StatusOfVolcanoJob(Json reported, const Progress& progress, bool has_pods) {
  const Json job = Json::Object({{"kind", kVolcanoJob}, {"status", reported}});
  const std::string phase = reported["state"]["phase"].string();
  if (!phase.empty() && OutcomeOfJob(job) == progress.outcome) {
    if (!progress.finished() || has_pods) return reported;
    reported.At("state").At("phase") = SettledPhase(phase);
    reported.Erase("terminating");
    return reported;
  }
  Json state = Json::Object({{"phase", !progress.finished()                   ? "Pending"
                                       : progress.outcome == Outcome::kFailed ? "Failed"
                                                                              : "Completed"}});
  if (progress.finished_at) state.At("lastTransitionTime") = FormatTime(*progress.finished_at);
  if (!progress.failure.empty()) {
    state.At("reason") = progress.failure_reason;
    state.At("message") = progress.failure;
  }
  return Json::Object({{"state", state}});
}

Json StatusOfConfig(const ObjectKey& key, const Core& core) {
  if (key.kind == Kind::kVolcanoQueue)
    return StatusOfVolcanoQueue(core.queues().StatusOfVolcanoQueue(key.name));
  if (key.kind == Kind::kClusterQueue || key.kind == Kind::kLocalQueue) {
    return StatusOfQueue(core.StatusOfQueue(key));
  }
  if (key.kind == Kind::kCohort) {
    const Json sharing = FairSharingOf(core.StatusOfQueue(key));
    if (sharing.is_null()) return Json::Object();
    return Json::Object({{"fairSharing", sharing}});
  }
  if (key.kind == Kind::kAdmissionCheck) return StatusOfCheck(key.name, core);
  const WorkerState* const worker = core.FindWorker(key.name);
  if (key.kind == Kind::kMultiKueueCluster) return StatusOfMultiKueueCluster(worker);
  if (key.kind != Kind::kWorker || worker == nullptr) return {};
  return StatusOfWorker(*worker, core.RoomOf(key.name), core.StraysOn(key.name));
}

std::string_view PlaceToShow(const Attempt& attempt) {
  const std::vector<PodSetAssignment>& pod_sets = attempt.admission->pod_sets;
  const bool is_multikueues = attempt.in_place() && !pod_sets.empty() &&
                              pod_sets[0].pod_labels.contains(kMultiKueuesPodLabel);
  return is_multikueues ? "by_multikueue" : attempt.place();
}

}  // namespace berth::hub
