#include "worker-agent/cluster_monitor.h"

#include <format>

#include "common/base/text.h"
#include "common/jobs/job_kind.h"
#include "common/jobs/job_set.h"

namespace berth::agent {
namespace {

constexpr Duration kProbeEvery = 5s;
constexpr Duration kProbeAgainAfter = 1s;
constexpr Duration kProbeDeadline = 10s;

Status During(std::string_view activity, const Status& status) {
  return status ? status : status.error().In(activity);
}

}  // namespace

ClusterMonitor::ClusterMonitor(KubeClient& client, Owner owner, bool makes_do,
                               Reconciler& reconciler, CapacityTracker& capacity, Handlers handlers)
    : client_(client),
      owner_(std::move(owner)),
      makes_do_(makes_do),
      reconciler_(reconciler),
      capacity_(capacity),
      handlers_(std::move(handlers)),
      probe_timer_(client.loop()) {
  Probe();
}

void ClusterMonitor::Probe() {
  client_.Call(
      {.target = "/api/v1/namespaces/kube-system", .deadline = kProbeDeadline},
      lifetime_.Guard([this](Result<ApiResponse> a) { OnProbe(SuccessOf(std::move(a))); }));
}

void ClusterMonitor::OnProbe(const Result<Json>& kube_system) {
  if (kube_system || MakesDoWith(kube_system.error())) {
    probe_health_ = handlers_.check_cluster(kube_system ? (*kube_system)["metadata"]["uid"].string()
                                                        : std::string(kUnknownCluster));
    if (probe_health_ && !jobs_.watcher) {
      WatchJobs();
      WatchOptional(std::string(kAutoscalingApi), "ProvisioningRequest");
      WatchOptional("v1", std::string(kRecordKind));
      for (const JobKind& kind : JobKinds()) {
        if (!kind.is_job() && !kind.is_volcano()) WatchOptional(kind.api_version, kind.name);
      }
      if (watches_capacity_) WatchCapacity();
    }
  } else if (kube_system.error().code != Code::kBusy) {
    probe_health_ = kube_system.error().In("the agent cannot use its API server");
  }
  if (!probe_health_) {
    // Whatever cut the probe off may have left the watches open and dead.
    jobs_ = {};
    troubles_ = {};
    optional_.clear();
    capacity_watch_.reset();
    discovery_.ForgetAll();
  }
  probe_timer_.Start(probe_health_ ? kProbeEvery : kProbeAgainAfter, [this] { Probe(); });
  Publish();
}

void ClusterMonitor::Show(const std::string& kind, const Json& object, bool deleted) {
  const std::optional<RemoteJob> job = kind == kRecordKind ? groups_.ObserveRecord(object, deleted)
                                                           : ReadRemote(owner_, kind, object);
  if (job) deleted ? reconciler_.ObserveDeleted(*job) : reconciler_.Observe(*job);
  if (!job && kind == "Job") groups_.ObserveJob(object, deleted);
  handlers_.on_observation();
}

void ClusterMonitor::ShowGroups() {
  for (const RemoteJob& group : groups_.TakeChanged()) reconciler_.Observe(group);
}

Watcher::Handlers ClusterMonitor::ShowingReconciler(const std::string& kind) {
  Watcher::Handlers handlers;
  handlers.on_list_start = [this, kind] {
    ShowGroups();
    reconciler_.BeginList(kind);
    if (kind == "Job") groups_.BeginJobList();
    if (kind == kRecordKind) groups_.BeginRecordList();
  };
  handlers.on_object = [this, kind](Watcher::Change change, const Json& object) {
    Show(kind, object, change == Watcher::Change::kDeleted);
  };
  handlers.on_list_end = [this, kind] {
    if (kind == "Job") groups_.EndJobList();
    ShowGroups();
    reconciler_.EndList(kind);
    // Only now, because an Event about a Job that is not yet known would be passed over.
    if (kind == "Job" && !troubles_.watcher) WatchPodTroubles();
    handlers_.on_observation();
  };
  return handlers;
}

void ClusterMonitor::WatchOptional(const std::string& api_version, const std::string& kind) {
  Watcher::Handlers handlers = ShowingReconciler(kind);
  handlers.on_health = [this, kind](const Status& status) { OnOptionalHealth(kind, status); };
  const std::string selector =
      owner_.LabelSelector() + (kind == kRecordKind ? std::format(",{}", kJobUidLabel) : "");
  Optional& one = optional_[kind];
  one.api_version = api_version;
  one.health.reset();
  one.was_forbidden = false;
  one.watch.emplace(
      client_, discovery_,
      OptionalWatch::Options{api_version,
                             {WithQuery(CollectionOf(kind), {{"labelSelector", selector}})},
                             /*may_be_forbidden=*/true},
      std::move(handlers));
}

void ClusterMonitor::OnOptionalHealth(const std::string& kind, const Status& status) {
  Optional& one = optional_.at(kind);
  one.health = status;
  const bool forbidden = one.watch->forbidden();
  // Rights tend to come back together, so the other refusals are out of date.
  if (std::exchange(one.was_forbidden, forbidden) && !forbidden) {
    for (const auto& [other_kind, other] : optional_) {
      if (other.was_forbidden) WatchOptional(other.api_version, other_kind);
    }
  }
  TellKinds();
  Publish();
}

void ClusterMonitor::Expect(std::set<std::string> kinds) {
  expected_ = std::move(kinds);
  Publish();
}

// A kind that cannot be watched is only not served, unless there may be jobs of it.
Status ClusterMonitor::HealthOfKinds() const {
  for (const std::string& kind : expected_) {
    if (FindJobKind(kind) != nullptr) continue;
    return Unavailable(std::format(
        "the hub has a {} here, and the agent does not know that kind; start it with --kinds",
        kind));
  }
  for (const auto& [kind, one] : optional_) {
    if (!one.health) return Unavailable("the agent is reading its cluster");
    const bool forbidden = one.watch->forbidden();
    // No job is taken for gone if requests cannot be seen.
    if ((one.health->has_value() && !forbidden) || kind == "ProvisioningRequest") continue;
    // A credential may be good for just one of a JobSet's two forms.
    const bool is_job_set = kind == "JobSet" || kind == kRecordKind;
    const bool excused = forbidden && is_job_set && (Serves("JobSet") || Serves(kRecordKind));
    const bool expected = (!excused && expected_.contains(is_job_set ? "JobSet" : kind)) ||
                          (kind == kRecordKind && expected_.contains(std::string(kVolcanoJob)));
    if (!expected && !reconciler_.HasSeenAny(kind)) continue;
    return During(
        std::format("the agent cannot watch {}s", kind),
        forbidden ? Status(Error{Code::kForbidden,
                                 "it lacks the right to, and the hub has jobs here that need it"})
                  : *one.health);
  }
  return {};
}

bool ClusterMonitor::Serves(std::string_view kind) const {
  const auto found = optional_.find(kind);
  return found != optional_.end() && found->second.watch->served();
}

void ClusterMonitor::LookFor(std::string_view kind) {
  if (const auto found = optional_.find(kind); found != optional_.end())
    found->second.watch->LookAgain();
}

bool ClusterMonitor::Watches(std::string_view kind) const {
  return Serves(kind) && optional_.find(kind)->second.health.value_or(Status());
}

void ClusterMonitor::TellKinds() {
  std::set<std::string> kinds;
  for (const JobKind& kind : JobKinds()) {
    if (Watches(kind.name)) kinds.insert(kind.FullName());
  }
  if (Watches("JobSet") || Watches(kRecordKind)) kinds.emplace(kAnyJobSet);
  if (Watches(kRecordKind)) kinds.emplace(kVolcanoJob);
  capacity_.SetKinds(std::move(kinds));
  handlers_.on_observation();
}

void ClusterMonitor::WatchJobs() {
  Watcher::Handlers handlers = ShowingReconciler("Job");
  handlers.on_health = [this](const Status& status) {
    jobs_.health = During("the agent cannot watch Jobs", status);
    Publish();
  };
  const std::string target =
      WithQuery("/apis/batch/v1/jobs", {{"labelSelector", owner_.LabelSelector()}});
  jobs_.watcher = std::make_unique<Watcher>(client_, Watcher::Options{target}, std::move(handlers));
}

void ClusterMonitor::WatchPodTroubles() {
  Watcher::Handlers handlers;
  handlers.on_object = [this](Watcher::Change change, const Json& event) {
    if (change == Watcher::Change::kDeleted) return;
    ShowGroups();
    reconciler_.Observe(
        groups_.Attribute(ReadPodTrouble(event, /*fresh=*/change != Watcher::Change::kListed)));
    handlers_.on_observation();
  };
  handlers.on_health = [this](const Status& status) {
    const bool fine = status || MakesDoWith(status.error());
    troubles_.health = fine ? Status() : During("the agent cannot watch Events", status);
    Publish();
  };
  const std::string target = WithQuery(
      "/api/v1/events", {{"fieldSelector", "reason=FailedCreate,involvedObject.kind=Job"}});
  troubles_.watcher =
      std::make_unique<Watcher>(client_, Watcher::Options{target}, std::move(handlers));
}

void ClusterMonitor::WatchCapacity() {
  watches_capacity_ = true;
  if (capacity_watch_ || !jobs_.watcher) return;
  capacity_watch_.emplace(client_, discovery_, owner_, capacity_, [this] {
    Publish();
    handlers_.on_observation();
  });
  Publish();
}

void ClusterMonitor::Publish() {
  Status health = probe_health_;
  if (health) health = jobs_.health;
  if (health) health = troubles_.health;
  if (health) health = HealthOfKinds();
  if (health) expected_.clear();
  if (health && capacity_watch_) health = capacity_watch_->health();
  const auto text = [](const Status& status) { return status ? "" : status.error().Text(); };
  if (text(health) == text(health_)) return;
  health_ = std::move(health);
  handlers_.on_health_change();
}

}  // namespace berth::agent
