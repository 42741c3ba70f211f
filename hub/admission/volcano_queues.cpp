// QueueSet: keeping the ClusterQueues and Cohorts that stand in for Volcano's queues.

#include "hub/admission/queue_set.h"

namespace berth::hub {
namespace {

// All that a VolcanoTree varies.
auto TermsOf(const ClusterQueue& queue) {
  return std::tie(queue.groups, queue.strategy, queue.cohort, queue.weight, queue.workers,
                  queue.on_worker_lost, queue.rank, queue.reclaimable, queue.held_because);
}

void TakeNominalFrom(const std::vector<ResourceGroup>& groups, Resources& capacity) {
  for (const ResourceGroup& group : groups) {
    for (const FlavorQuota& quota : group.flavors) {
      for (const auto& [resource, nominal] : quota.nominal) {
        if (const auto left = capacity.find(resource); left != capacity.end())
          left->second -= std::min(left->second, nominal);
      }
    }
  }
}

}  // namespace

void QueueSet::Set(VolcanoQueue queue) {
  // Setting its stand-in again calls that one's deletion off.
  if (leaving_volcano_queues_.erase(queue.name) > 0)
    volcano_tree_.branches.at(queue.name).leaf = {};
  const std::string name = queue.name;
  volcano_queues_[name] = std::move(queue);
  volcano_tree_is_stale_ = true;
}

void QueueSet::DeleteVolcanoQueue(const std::string& name) {
  FollowVolcanoQueues();
  leaving_volcano_queues_.insert(name);
  Delete({Kind::kClusterQueue, "", StandInFor(name)});
}

// Its stand-in has gone, with nothing charged to it.
void QueueSet::ForgetVolcanoQueue(const std::string& name) {
  leaving_volcano_queues_.erase(name);
  volcano_queues_.erase(name);
  volcano_tree_.branches.at(name).leaf = {};
  volcano_tree_is_stale_ = true;
  Link(LocalNamed({"", name}), nullptr);
  removed_.push_back({Kind::kVolcanoQueue, "", name});
}

void QueueSet::SetFleetCapacity(const Resources& reported) {
  fleet_capacity_ = reported;
  Resources capacity = ChargedFor(reported, policy_.resources);
  for (const auto& [name, queue] : queues_) {
    if (queue.spec && !IsStandIn(name)) TakeNominalFrom(queue.spec->groups, capacity);
  }
  cohorts_.ForEachWithQuota([&](const std::string& name, const std::vector<ResourceGroup>& groups) {
    if (!IsStandIn(name)) TakeNominalFrom(groups, capacity);
  });
  if (std::exchange(volcano_capacity_, capacity) != capacity) volcano_tree_is_stale_ = true;
}

void QueueSet::FollowVolcanoQueues() {
  if (!std::exchange(volcano_tree_is_stale_, false)) return;
  if (!flavors_.contains(std::string(kFleetFlavor))) Set(ResourceFlavor{std::string(kFleetFlavor)});
  const VolcanoTree before =
      std::exchange(volcano_tree_, VolcanoTree(volcano_queues_, volcano_capacity_));
  const auto& branches = volcano_tree_.branches;
  for (const auto& [name, was] : before.branches) {
    if (was.cohort && !(branches.contains(name) && branches.at(name).cohort))
      cohorts_.Delete(was.cohort->name);
  }
  for (const auto& [name, branch] : branches) {
    static const VolcanoTree::Branch none;
    const VolcanoTree::Branch& was =
        before.branches.contains(name) ? before.branches.at(name) : none;
    if (branch.cohort && branch.cohort != was.cohort) Set(*branch.cohort);
    Queue& queue = QueueNamed(branch.leaf.name);
    NoteChanged(queue);
    if (TermsOf(branch.leaf) == TermsOf(was.leaf)) continue;
    Set(branch.leaf);
    queue.terminating = leaving_volcano_queues_.contains(name);
    Set(LocalQueue{"", name, branch.leaf.name});
  }
}

void QueueSet::NoteChangedWithAncestors(std::string name, std::vector<ObjectKey>& changed) const {
  for (; volcano_tree_.branches.contains(name); name = volcano_tree_.branches.at(name).parent)
    changed.push_back({Kind::kVolcanoQueue, "", name});
}

// A parent's counts and usage include its descendants'.
VolcanoQueueStatus QueueSet::StatusOfVolcanoQueue(const std::string& name) const {
  const auto found = volcano_tree_.branches.find(name);
  if (found == volcano_tree_.branches.end()) return {};
  const VolcanoTree::Branch& branch = found->second;
  const QueueStatus own = StatusOf({Kind::kClusterQueue, "", StandInFor(name)});
  VolcanoQueueStatus status{.closed = branch.closed || leaving_volcano_queues_.contains(name),
                            .message = own.inactive_message,
                            .pending = own.pending,
                            .running = own.reserving,
                            .guaranteed = branch.guaranteed,
                            .limit = branch.limit};
  for (const auto& [what, amount] : own.usage) status.allocated[what.resource] += amount;
  for (const std::string& child : branch.children) {
    const VolcanoQueueStatus below = StatusOfVolcanoQueue(child);
    status.pending += below.pending;
    status.running += below.running;
    for (const auto& [resource, amount] : below.allocated) status.allocated[resource] += amount;
  }
  return status;
}

std::string QueueSet::ClosedBy(const std::string& volcano_queue) const {
  const auto& branches = volcano_tree_.branches;
  std::string highest;
  for (auto at = branches.find(volcano_queue); at != branches.end() && at->second.closed;
       at = branches.find(at->second.parent))
    highest = at->first;
  return highest;
}

const std::optional<FairSharing>& QueueSet::FairSharingOf(const Queue& queue) const {
  static const std::optional<FairSharing> always = FairSharing();
  return queue.stands_in && !policy_.fair_sharing ? always : policy_.fair_sharing;
}

}  // namespace berth::hub
