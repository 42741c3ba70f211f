// Core: what Volcano's queues have to share.

#include "hub/core/core.h"

namespace berth::hub {

bool Core::OffersItsNodes(const std::string& worker) const {
  const WorkerState& state = *workers_.Find(worker);
  return state.reach == Reach::kReady && !state.leaving && !state.retiring &&
         !state.settings.cordoned && RoomOf(worker).blind().empty();
}

// One that takes no job, or whose nodes are unknown, still has what runs there. Otherwise those
// jobs would seem to take up other workers' room, and some would be preempted to make up for them.
Resources Core::CapacityOf(const std::string& name, const WorkerState& worker) const {
  const Room& room = RoomOf(name);
  const bool offers = OffersItsNodes(name);
  Resources capacity = offers ? room.nodes().Total(NodeTable::Basis::kEmpty) : room.requested();
  const bool is_blind =
      !room.blind().empty() && worker.reach == Reach::kReady && !worker.settings.cordoned;
  for (const auto& [resource, ceiling] : worker.settings.ceiling) {
    Quantity& amount = capacity[resource];
    if (is_blind || (offers && worker.settings.autoscaled)) amount = ceiling;
    if (offers) amount = std::min(amount, ceiling);
  }
  for (const auto& [device_class, resource] : settings_.policy.resources.device_classes) {
    if (const auto devices = capacity.extract(DeviceResource(device_class)))
      capacity[resource] += devices.mapped();
  }
  std::erase_if(capacity, [](const auto& entry) {
    return entry.second.is_zero() || entry.first.starts_with(DeviceResource(""));
  });
  return capacity;
}

// They have no MultiKueue check, so they have the workers of any other such queue.
void Core::FollowFleet() {
  if (queues_.has_volcano_queues() && std::exchange(fleet_changed_, false)) {
    const ClusterQueue plain;
    const WorkerPool::Eligible eligible =
        EligibleFor(Dispatches(&plain) ? Venue::kWorker : Venue::kHome, &plain);
    Resources capacity;
    workers_.WhileAny([&](const std::string& name, const WorkerState& worker) {
      if (!eligible(name, worker)) return true;
      for (const auto& [resource, amount] : CapacityOf(name, worker)) capacity[resource] += amount;
      return true;
    });
    queues_.SetFleetCapacity(capacity);
  }
  queues_.FollowVolcanoQueues();
}

}  // namespace berth::hub
