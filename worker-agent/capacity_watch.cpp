#include "worker-agent/capacity_watch.h"

#include <format>

#include "common/base/text.h"

namespace berth::agent {

CapacityWatch::CapacityWatch(KubeClient& client, Discovery& discovery, const Owner& owner,
                             CapacityTracker& tracker, std::function<void()> on_change)
    : tracker_(tracker), on_change_(std::move(on_change)) {
  const auto start = [&](Watch& watch, std::string target, auto begin, auto observe, auto end) {
    Watcher::Handlers handlers{
        .on_list_start = std::bind_front(begin, &tracker_),
        .on_object =
            [this, observe](Watcher::Change change, const Json& object) {
              (tracker_.*observe)(object, change == Watcher::Change::kDeleted);
              on_change_();
            },
        .on_list_end = std::bind_front(end, &tracker_),
        .on_health = [this, &watch](const Status& status) { OnHealth(watch, status); }};
    watch.watcher =
        std::make_unique<Watcher>(client, Watcher::Options{std::move(target)}, std::move(handlers));
  };
  start(nodes_, WithQuery("/api/v1/nodes", {{"labelSelector", owner.nodes.Text()}}),
        &CapacityTracker::BeginNodeList, &CapacityTracker::ObserveNode,
        &CapacityTracker::EndNodeList);
  start(pods_,
        WithQuery("/api/v1/pods",
                  {{"fieldSelector", "status.phase!=Succeeded,status.phase!=Failed"}}),
        &CapacityTracker::BeginPodList, &CapacityTracker::ObservePod, &CapacityTracker::EndPodList);
  WatchFailures(client, owner);
  WatchDevices(client, discovery, DeviceTracker::Sort::kClass, "deviceclasses");
  WatchDevices(client, discovery, DeviceTracker::Sort::kSlice, "resourceslices");
  WatchDevices(client, discovery, DeviceTracker::Sort::kClaim, "resourceclaims");
}

// Those that are listed have failed earlier, and were most likely told of then. No decision depends
// on this watch, so its health does not count.
void CapacityWatch::WatchFailures(KubeClient& client, const Owner& owner) {
  const Query ours{{"labelSelector", owner.LabelSelector()},
                   {"fieldSelector", "status.phase=Failed"}};
  Watcher::Handlers handlers{.on_object = [this](Watcher::Change change, const Json& pod) {
    if (change != Watcher::Change::kAdded) return;
    tracker_.LookForFault(pod);
    on_change_();
  }};
  failures_.emplace(client, Watcher::Options{WithQuery("/api/v1/pods", ours)}, std::move(handlers));
}

void CapacityWatch::WatchDevices(KubeClient& client, Discovery& discovery, DeviceTracker::Sort sort,
                                 std::string_view plural) {
  DeviceTracker& devices = tracker_.devices();
  Watcher::Handlers handlers{
      .on_list_start = [&devices, sort] { devices.BeginList(sort); },
      .on_object =
          [this, &devices, sort](Watcher::Change change, const Json& object) {
            devices.Observe(sort, object, change == Watcher::Change::kDeleted);
            on_change_();
          },
      .on_health =
          [this, &devices, sort, plural](const Status& status) {
            if (status) devices.EndList(sort);
            devices_[sort].health =
                status ? status
                       : status.error().In(std::format("the agent cannot watch {}", plural));
            on_change_();
          }};
  devices_[sort].watch.emplace(
      client, discovery,
      OptionalWatch::Options{std::string(kDevicesApi),
                             {std::format("/apis/{}/{}", kDevicesApi, plural)},
                             /*may_be_forbidden=*/true},
      std::move(handlers));
}

Status CapacityWatch::health() const {
  BERTH_TRY(nodes_.health);
  for (const auto& [sort, one] : devices_) BERTH_TRY(one.health);
  return pods_.health;
}

void CapacityWatch::OnHealth(Watch& watch, const Status& status) {
  watch.forbidden = !status && status.error().code == Code::kForbidden;
  watch.health = status || watch.forbidden
                     ? Status()
                     : status.error().In(std::format("the agent cannot watch {}", watch.what));
  const Watch& first = nodes_.forbidden ? nodes_ : pods_;
  tracker_.SetBlind(first.forbidden ? std::format("the agent may not watch {}", first.what) : "");
  on_change_();
}

}  // namespace berth::agent
