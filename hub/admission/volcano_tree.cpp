#include "hub/admission/volcano_tree.h"

#include <format>
#include <set>

#include "hub/model/queue_names.h"

namespace berth::hub {
namespace {

// How much of one resource a queue and its descendants have to themselves, and can take back.
struct Portion {
  Quantity guaranteed;
  Quantity deserved;  // At least as much.
};

// In proportion, if `available` does not cover them.
std::vector<Quantity> ShareOut(std::vector<Quantity> wants, Quantity available) {
  Quantity total;
  for (const Quantity want : wants) total += want;
  if (total <= available) return wants;
  const double ratio = available.Approximately() / total.Approximately();
  for (Quantity& want : wants) {
    want = std::min({want, available, Quantity::Near(want.Approximately() * ratio)});
    available -= want;
  }
  return wants;
}

// Those that a queue names come first. Pods are counted only if one does.
std::vector<std::string> ResourcesOf(const VolcanoQueues& queues, const Resources& capacity) {
  std::set<std::string> covered = {"cpu", "memory"};
  const auto cover = [&](const std::string& resource) {
    if (covered.size() < VolcanoTree::kResourcesMax) covered.insert(resource);
  };
  for (const auto& [name, queue] : queues) {
    for (const Resources* named : {&queue.capability, &queue.guarantee, &queue.deserved}) {
      for (const auto& [resource, amount] : *named) cover(resource);
    }
  }
  for (const auto& [resource, amount] : capacity) {
    if (resource != "pods") cover(resource);
  }
  return {covered.begin(), covered.end()};
}

class Builder {
 public:
  using Branch = VolcanoTree::Branch;

  Builder(VolcanoQueues queues, const Resources& capacity, std::map<std::string, Branch>& branches)
      : queues_(std::move(queues)),
        capacity_(capacity),
        group_{ResourcesOf(queues_, capacity)},
        branches_(branches) {}

  void Build() {
    const std::string root(kRootQueue);
    group_.flavors.push_back({std::string(kFleetFlavor)});
    for (const auto& [name, queue] : queues_) children_[queue.parent].push_back(name);
    queues_.try_emplace(root, VolcanoQueue{root});
    Grow(root, "", 0);
    for (auto& [name, queue] : queues_) {
      if (!branches_.contains(name)) Adopt(queue);
    }
    for (const std::string& resource : group_.resources) {
      Want(root, resource);
      const Quantity all = Capped(root, resource, AmountOf(capacity_, resource));
      Give(root, resource, {all, all}, all);
    }
  }

 private:
  Branch& Add(const VolcanoQueue& queue, const std::string& parent, bool has_children) {
    Branch& branch = branches_[queue.name] = {.parent = parent, .closed = queue.closed};
    const std::string above = parent.empty() ? "" : StandInFor(parent);
    ClusterQueue& leaf =
        branch.leaf = {.name = StandInFor(queue.name),
                       .groups = {group_},
                       .strategy = queue.strategy,
                       .namespace_selector = Selector(),
                       .cohort = has_children ? StandInFor(queue.name) : above,
                       .weight = static_cast<double>(queue.weight),
                       .preemption = {Preemptible::kLowerPriority, Preemptible::kAny},
                       .workers = queue.workers,
                       .on_worker_lost = queue.on_worker_lost,
                       .rank = queue.priority,
                       .reclaimable = queue.reclaimable};
    if (queue.closed) leaf.held_because = "is closed";
    if (!parent.empty()) {
      Branch& elder = branches_.at(parent);
      elder.children.push_back(queue.name);
      leaf.reclaimable = leaf.reclaimable && elder.leaf.reclaimable;
      if (elder.closed && !std::exchange(branch.closed, true))
        leaf.held_because = std::format("is closed, as its parent {} is", Quote(parent));
    }
    if (!has_children) return branch;
    branch.cohort = Cohort{leaf.name, above, {group_}, leaf.weight, leaf.rank};
    if (!branch.closed)
      leaf.held_because = "is a parent, and only a queue without children takes jobs";
    return branch;
  }

  void Grow(const std::string& name, const std::string& parent, size_t depth) {
    const bool has_children = children_.contains(name) && depth < VolcanoTree::kDepthMax;
    Add(queues_.at(name), parent, has_children || parent.empty());
    if (!has_children) return;
    for (const std::string& child : children_.at(name)) Grow(child, name, depth + 1);
  }

  // What its jobs hold must still count, though nothing is kept for it.
  void Adopt(VolcanoQueue& queue) {
    queue.guarantee.clear();
    queue.deserved.clear();
    Add(queue, std::string(kRootQueue), false).leaf.held_because =
        queues_.contains(queue.parent)
            ? std::format(
                  "does not reach the root: its parents form a cycle, lack one, or are more than "
                  "{}",
                  VolcanoTree::kDepthMax)
            : std::format("has the parent {}, which does not exist", Quote(queue.parent));
  }

  Quantity Capped(const std::string& name, const std::string& resource, Quantity amount) const {
    const Resources& capability = queues_.at(name).capability;
    return capability.contains(resource) ? std::min(amount, capability.at(resource)) : amount;
  }

  // A parent wants at least what its children do.
  Portion Want(const std::string& name, const std::string& resource) {
    Portion sum;
    for (const std::string& child : branches_.at(name).children) {
      const Portion want = Want(child, resource);
      sum = {sum.guaranteed + want.guaranteed, sum.deserved + want.deserved};
    }
    const VolcanoQueue& queue = queues_.at(name);
    const Quantity guaranteed = std::max(sum.guaranteed, AmountOf(queue.guarantee, resource));
    const Quantity deserved =
        std::max({sum.deserved, guaranteed, AmountOf(queue.deserved, resource)});
    return wants_[name] = {Capped(name, resource, guaranteed), Capped(name, resource, deserved)};
  }

  void Give(const std::string& name, const std::string& resource, const Portion& portion,
            Quantity limit) {
    Branch& branch = branches_.at(name);
    branch.limit[resource] = limit = Capped(name, resource, limit);
    Quantity own = portion.deserved;
    std::vector<Quantity> kept;
    std::vector<Quantity> beyond;
    for (const std::string& child : branch.children) {
      kept.push_back(wants_.at(child).guaranteed);
      beyond.push_back(wants_.at(child).deserved - kept.back());
    }
    kept = ShareOut(std::move(kept), portion.guaranteed);
    for (const Quantity amount : kept) own -= amount;
    beyond = ShareOut(std::move(beyond), own);
    for (size_t i = 0; i < kept.size(); ++i) {
      own -= beyond[i];
      Give(branch.children[i], resource, {kept[i], kept[i] + beyond[i]}, limit);
    }

    branch.leaf.groups[0].flavors[0].nominal[resource] = {};
    FlavorQuota& quota = (branch.cohort ? branch.cohort->groups : branch.leaf.groups)[0].flavors[0];
    quota.nominal[resource] = own;
    if (branch.parent.empty()) return;
    if (!portion.guaranteed.is_zero()) {
      branch.guaranteed[resource] = portion.guaranteed;
      quota.lending_limits[resource] = portion.deserved - portion.guaranteed;
    }
    if (const Resources& capability = queues_.at(name).capability; capability.contains(resource))
      quota.borrowing_limits[resource] = capability.at(resource) - portion.deserved;
  }

  VolcanoQueues queues_;
  const Resources& capacity_;
  ResourceGroup group_;
  std::map<std::string, Branch>& branches_;
  std::map<std::string, std::vector<std::string>> children_;
  std::map<std::string, Portion> wants_;  // Of one resource at a time.
};

}  // namespace

VolcanoTree::VolcanoTree(const VolcanoQueues& queues, const Resources& capacity) {
  if (!queues.empty()) Builder(queues, capacity, branches).Build();
}

}  // namespace berth::hub
