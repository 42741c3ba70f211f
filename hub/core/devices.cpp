// Core: the devices that a job's pods ask for through ResourceClaimTemplates.

#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {

const ShapePtr& Core::ShapeToCharge(const Workload& job) const {
  const auto found = claimants_.find(job.spec.id);
  return found != claimants_.end() && found->second ? *found->second : job.spec.shape;
}

void Core::FollowClaimTemplates(const std::string& ns) {
  std::vector<ObjectId> ids;
  for (const auto& [id, shape] : claimants_) {
    if (jobs_.at(id).spec.object.ns == ns) ids.push_back(id);
  }
  for (const ObjectId id : ids) {
    Note(jobs_.at(id));
    Settle(jobs_.at(id));
  }
}

void Core::CountDevices(const Job& job) {
  claimants_.erase(job.spec.id);
  const auto has_claims = [](const PodSet& pods) { return !pods.claims.empty(); };
  if (job.progress->finished() || job.progress->deleting_since ||
      std::ranges::none_of(*job.spec.shape, has_claims))
    return;
  Result<Shape> shape = WithDevices(job.spec);
  claimants_.emplace(
      job.spec.id,
      shape ? Result<ShapePtr>(shapes_.Share(std::make_shared<const Shape>(*std::move(shape))))
            : Result<ShapePtr>(shape.error()));
}

Result<Shape> Core::WithDevices(const WorkloadSpec& spec) const {
  const auto& mappings = settings_.policy.resources.device_classes;
  Shape shape = *spec.shape;
  for (PodSet& pods : shape) {
    for (const std::string& name : pods.claims) {
      const auto fault = [&](const std::string& what) {
        return Invalid(std::format("ResourceClaimTemplate {} {}", Quote(name), what));
      };
      const auto claim = claim_templates_.find({spec.object.ns, name});
      if (claim == claim_templates_.end()) return fault("does not exist");
      if (!claim->second.fault.empty()) return fault(claim->second.fault);
      for (const auto& [device_class, count] : claim->second.devices) {
        if (!mappings.contains(device_class)) {
          return fault(std::format(
              "asks for DeviceClass {}, which the hub's resources.deviceClassMappings lacks",
              Quote(device_class)));
        }
        pods.requests[mappings.at(device_class)] += Quantity::Units(count);
        pods.devices[DeviceResource(device_class)] += count;
      }
    }
  }
  return shape;
}

// Pods that are made from now on would get the new template's devices, for the old one's quota.
void Core::EvictIfDevicesChanged(Job& job) {
  const auto counted = claimants_.find(job.spec.id);
  if (counted == claimants_.end() || !counted->second || job.wanted() == nullptr) return;
  const std::vector<PodSetAssignment>& granted = job.wanted()->admission->pod_sets;
  // One that was read back from a Workload does not say.
  if (std::ranges::all_of(granted, &NodeAmounts::empty, &PodSetAssignment::devices) ||
      std::ranges::equal(granted, **counted->second, {}, &PodSetAssignment::devices,
                         &PodSet::devices))
    return;
  Evict(job, {"OutOfSync"}, "its ResourceClaimTemplate was replaced by one for other devices");
}

}  // namespace berth::hub
