// QueueSet: following the operator's objects as they come, change and go.

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "hub/admission/queue_set.h"

namespace berth::hub {
namespace {

bool NamesFlavor(const std::optional<ClusterQueue>& queue, const std::string& flavor) {
  return queue && std::ranges::any_of(queue->groups, [&](const ResourceGroup& group) {
           return std::ranges::find(group.flavors, flavor, &FlavorQuota::flavor) !=
                  group.flavors.end();
         });
}

// All that decides which lines a queue's jobs are in.
auto SeatingOf(const ClusterQueue& queue) {
  return std::tuple(queue.namespace_selector, queue.shares_by_usage, queue.concurrency,
                    queue.last_flavor_to_move_to, QueueSet::FlavorsToPursue(queue, nullptr));
}

}  // namespace

Queue& QueueSet::QueueNamed(const std::string& name) {
  const auto [entry, is_new] = queues_.try_emplace(name);
  Queue& queue = entry->second;
  if (!is_new) return queue;
  queue.name = name;
  queue.is_queue = true;
  queue.stands_in = IsStandIn(name);
  queue.tree = std::make_shared<Tree>(Tree{{&queue}});
  Reconfigure(queue);
  return queue;
}

Local& QueueSet::LocalNamed(const LocalKey& key) {
  const auto [entry, is_new] = locals_.try_emplace(key);
  if (is_new) {
    entry->second.key = key;
    locals_in_order_.emplace(key, &entry->second);
  }
  return entry->second;
}

void QueueSet::Set(Namespace ns) {
  namespaces_[ns.name] = std::move(ns.labels);
  ReseatNamespace(ns.name);
}

void QueueSet::Set(ResourceFlavor flavor) {
  const std::string name = flavor.name;
  if (topologies_.contains(flavor.topology)) flavor.levels = topologies_.at(flavor.topology);
  flavors_[name] = std::move(flavor);
  terminating_flavors_.erase(name);
  for (auto& [queue_name, queue] : queues_) {
    if (NamesFlavor(queue.spec, name)) Reconfigure(queue);
  }
}

void QueueSet::Set(ClusterQueue spec) {
  Queue& queue = QueueNamed(spec.name);
  const bool same_seating = queue.spec && SeatingOf(*queue.spec) == SeatingOf(spec);
  any_ever_stopped_ = any_ever_stopped_ || spec.stop != StopPolicy::kNone;
  queue.weight = spec.weight;
  queue.rank = spec.rank;
  queue.by_usage = spec.shares_by_usage && policy_.sharing_by_usage;
  queue.terminating = false;
  if (queue.holders.all().empty() && queue.victims.empty()) queue.cells.clear();
  cohorts_.Configure(queue, spec.cohort, spec.groups);
  queue.spec = std::move(spec);
  guard_.Clear();
  Reconfigure(queue);
  if (!same_seating) {
    for (const auto& [key, local] : queue.locals) ReseatAllOf(*local);
  }
  FinishDeletingFlavors();
}

void QueueSet::Set(const Cohort& cohort) {
  cohorts_.Set(cohort);
  guard_.Clear();
}

void QueueSet::Set(const LocalQueue& spec) {
  Local& local = LocalNamed({spec.ns, spec.name});
  Queue& queue = QueueNamed(spec.cluster_queue);
  any_ever_stopped_ = any_ever_stopped_ || spec.stop != StopPolicy::kNone;
  local.weight = spec.weight;
  const bool same_stop = std::exchange(local.stop, spec.stop) == spec.stop;
  if (!same_stop || local.queue != &queue) Link(local, &queue);
  NoteChanged(local);
  Wake(queue);
}

void QueueSet::Set(const PriorityClass& priority) {
  priorities_[priority.name] = priority.value;
  ReseatPriorityClass(priority.name);
  ReviewAllJobs();
}

void QueueSet::Set(const AdmissionCheck& check) {
  checks_.Set(check);
  ReconfigureThoseWithChecks();
}

void QueueSet::Set(MultiKueueConfig config) {
  checks_.Set(std::move(config));
  ReconfigureThoseWithChecks();
}

void QueueSet::Set(ProvisioningConfig config) {
  checks_.Set(std::move(config));
  ReconfigureThoseWithChecks();
}

void QueueSet::Set(const Topology& topology) {
  topologies_[topology.name] = topology.levels;
  FollowTopology(topology.name);
}

void QueueSet::FollowTopology(const std::string& name) {
  for (auto& [flavor_name, flavor] : flavors_) {
    if (flavor.topology != name) continue;
    flavor.levels = topologies_.contains(name) ? topologies_.at(name) : Levels();
    for (auto& [queue_name, queue] : queues_) {
      if (NamesFlavor(queue.spec, flavor_name)) Reconfigure(queue);
    }
  }
}

// A config also takes its workers away from the queues that have no check.
void QueueSet::ReconfigureThoseWithChecks() {
  for (auto& [name, queue] : queues_) {
    if (queue.spec && !queue.spec->checks.empty()) Reconfigure(queue);
  }
  RetryUnplaced();
}

void QueueSet::Delete(const ObjectKey& key) {
  switch (key.kind) {
    case Kind::kResourceFlavor:
      terminating_flavors_.insert(key.name);
      return FinishDeletingFlavors();
    case Kind::kClusterQueue:
      queues_.at(key.name).terminating = true;
      Reconfigure(queues_.at(key.name));
      return FinishDeleting(queues_.at(key.name));
    case Kind::kLocalQueue: {
      Local& local = LocalNamed({key.ns, key.name});
      local.stop = StopPolicy::kNone;
      local.recent = {};
      local.consumption_changed = policy_.sharing_by_usage.has_value();
      Link(local, nullptr);
      break;
    }
    case Kind::kNamespace:
      namespaces_.erase(key.name);
      ReseatNamespace(key.name);
      break;
    case Kind::kPriorityClass:
      priorities_.erase(key.name);
      ReseatPriorityClass(key.name);
      break;
    case Kind::kAdmissionCheck:
    case Kind::kMultiKueueConfig:
    case Kind::kProvisioningConfig:
      checks_.Delete(key);
      ReconfigureThoseWithChecks();
      break;
    case Kind::kCohort:
      cohorts_.Delete(key.name);
      break;
    case Kind::kTopology:
      topologies_.erase(key.name);
      FollowTopology(key.name);
      break;
    case Kind::kVolcanoQueue:
      return DeleteVolcanoQueue(key.name);
    case Kind::kJobTemplate:
    case Kind::kJobFlow:
    case Kind::kMultiKueueCluster:
    case Kind::kConfigMap:
    case Kind::kClaimTemplate:
      break;
    default:
      FailCheck("the kind is one of the queues'", __FILE__, __LINE__);
  }
  removed_.push_back(key);
}

void QueueSet::Link(Local& local, Queue* queue) {
  NoteChanged(local);
  if (local.queue != nullptr) {
    local.queue->locals.erase(local.key);
    to_review_.insert(local.queue->name);
  }
  local.queue = queue;
  local.precedents.clear();
  if (queue != nullptr) {
    queue->locals.emplace(local.key, &local);
    to_review_.insert(queue->name);
  }
  ReseatAllOf(local);
  NoteChanged(local);
}

// Until the next Refresh it admits nothing, and its layout, which may point at what is gone, is
// empty.
void QueueSet::Reconfigure(Queue& queue) {
  queue.layout = {};
  queue.inactive = Inactivity();
  reconfigured_.insert(queue.name);
  to_review_.insert(queue.name);
  NoteChanged(queue);
  for (const auto& [key, local] : queue.locals) NoteChanged(*local);
}

void QueueSet::Refresh() {
  while (cohorts_.stale() || !reconfigured_.empty()) {
    RefreshTrees();
    for (const std::string& name : std::exchange(reconfigured_, {})) LayOut(queues_.at(name));
  }
}

void QueueSet::RefreshTrees() {
  for (const std::vector<QuotaNode*>& members : cohorts_.Refresh()) {
    const auto tree = std::make_shared<Tree>();
    for (QuotaNode* member : members) {
      auto& queue = static_cast<Queue&>(*member);
      *std::exchange(queue.tree, tree) = {};
      queue.open = false;
      tree->queues.push_back(&queue);
      tree->claims.insert(tree->claims.end(), queue.claims.begin(), queue.claims.end());
      if (queue.rootless || queue.inactive) Reconfigure(queue);
      if (policy_.fair_sharing) NoteChanged(queue);
    }
    std::ranges::sort(tree->claims, {}, &Holder::id);
    if (!members.empty()) WakeAll(*tree);
  }
}

void QueueSet::LayOut(Queue& queue) {
  queue.inactive = WhyInactive(queue);
  queue.turn.Restart();
  queue.layout = {};
  for (const auto& [key, local] : queue.locals) local->precedents.clear();
  for (size_t g = 0; !queue.inactive && g < queue.spec->groups.size(); ++g) {
    const ResourceGroup& spec = queue.spec->groups[g];
    Layout::Group& group = queue.layout.groups.emplace_back(Layout::Group{spec.resources});
    for (const FlavorQuota& quota : spec.flavors) {
      Layout::Flavor& flavor =
          group.flavors.emplace_back(Layout::Flavor{&flavors_.at(quota.flavor)});
      for (const std::string& resource : spec.resources)
        flavor.cells.push_back(&cohorts_.CellOf(queue, {quota.flavor, resource}));
    }
  }
  queue.ForEachLine([&](WaitingLine& line) { line.WorkOutAgain(WorkOutFor(queue)); });
  for (Holder* claim : std::vector(queue.claims)) {
    if (IsStillValid(*claim)) continue;
    Waiter& waiter = waiters_.at(claim->terms.job);
    EndClaim(*claim);
    Reseat(waiter);
  }
  WakeAll(*queue.tree);
}

std::optional<Inactivity> QueueSet::WhyInactive(const Queue& queue) const {
  const auto because = [&](const std::string& reason, const std::string& words) {
    return Inactivity{reason, DescribeQueue(queue.name) + " " + words};
  };
  if (!queue.spec) return because("ClusterQueueDoesNotExist", "does not exist");
  if (queue.terminating) return because("Terminating", "is being deleted");
  if (!queue.spec->held_because.empty()) return because("Stopped", queue.spec->held_because);
  if (queue.spec->stop != StopPolicy::kNone)
    return because("Stopped", "is stopped by its stopPolicy");
  if (queue.rootless) {
    return because("CohortCycle",
                   std::format("is in cohort {}, whose parents form a cycle, or are more than {}",
                               Quote(queue.spec->cohort), Cohorts::kDepthMax - 1));
  }
  for (const ResourceGroup& group : queue.spec->groups) {
    for (const FlavorQuota& quota : group.flavors) {
      const ResourceFlavor* const flavor = FindFlavor(quota.flavor);
      if (flavor == nullptr) {
        return because(
            "FlavorNotFound",
            std::format("names ResourceFlavor {}, which does not exist", Quote(quota.flavor)));
      }
      if (flavor->topology.empty() || !flavor->levels.empty()) continue;
      return because("TopologyNotFound",
                     std::format("names ResourceFlavor {}, whose Topology {} does not exist",
                                 Quote(quota.flavor), Quote(flavor->topology)));
    }
  }
  const std::optional<Inactivity> unusable = checks_.WhyUnusable(*queue.spec);
  return unusable ? std::optional(because(unusable->reason, unusable->message)) : std::nullopt;
}

void QueueSet::FinishDeleting(Queue& queue) {
  if (!queue.terminating || queue.accounts.holds() > 0) return;
  queue.terminating = false;
  queue.spec.reset();
  cohorts_.Configure(queue, "", {});
  Reconfigure(queue);
  for (const auto& [key, local] : queue.locals) ReseatAllOf(*local);
  if (queue.stands_in) return ForgetVolcanoQueue(VolcanoQueueOf(queue.name));
  removed_.push_back({Kind::kClusterQueue, "", queue.name});
  if (has_volcano_queues()) SetFleetCapacity(fleet_capacity_);
  FinishDeletingFlavors();
}

void QueueSet::FinishDeletingFlavors() {
  for (const std::string& flavor : std::set(terminating_flavors_)) {
    const auto uses = [&](const auto& entry) { return NamesFlavor(entry.second.spec, flavor); };
    if (std::ranges::any_of(queues_, uses)) continue;
    terminating_flavors_.erase(flavor);
    flavors_.erase(flavor);
    removed_.push_back({Kind::kResourceFlavor, "", flavor});
  }
}

}  // namespace berth::hub
