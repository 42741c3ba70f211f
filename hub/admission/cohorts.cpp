#include "hub/admission/cohorts.h"

#include <set>
#include <tuple>
#include <utility>

namespace berth::hub {
namespace {

std::optional<Quantity> LimitIn(const Resources& limits, const std::string& resource) {
  const auto found = limits.find(resource);
  return found == limits.end() ? std::nullopt : std::optional(found->second);
}

void Declare(QuotaNode& node, const std::vector<ResourceGroup>& groups) {
  for (auto& [key, cell] : node.cells) cell = {.used = cell.used};
  for (const ResourceGroup& group : groups) {
    for (const FlavorQuota& quota : group.flavors) {
      for (const auto& [resource, nominal] : quota.nominal) {
        Cell& cell = node.cells[{quota.flavor, resource}];
        cell.nominal = nominal;
        cell.borrowing_limit = LimitIn(quota.borrowing_limits, resource);
        cell.lending_limit = LimitIn(quota.lending_limits, resource);
      }
    }
  }
}

void Lend(QuotaNode& child, QuotaNode& parent) {
  for (auto& [key, cell] : child.cells) {
    cell.up = &parent.cells[key];
    cell.up->quota += cell.quota - cell.kept;
    for (const View view : {kHeld, kPlanned})
      cell.up->used[view] += std::max(Quantity(), cell.used[view] - cell.kept);
  }
}

// `reach` is the parent's, of everything in the tree, whether or not the parent has a cell for it.
void HandDown(QuotaNode& node, const Usage& reach, const Resources& pools) {
  node.by_resource.clear();
  for (auto& [key, cell] : node.cells) {
    cell.key = &key;
    cell.top = cell.up != nullptr ? cell.up->top : &cell;
    cell.reach = cell.up != nullptr ? cell.kept + cell.up->reach : cell.quota;
    if (cell.borrowing_limit) cell.reach = std::min(cell.reach, cell.quota + *cell.borrowing_limit);
    cell.pool.reset();
    node.by_resource.push_back(&cell);
  }
  std::ranges::sort(node.by_resource, {}, [](const Cell* cell) {
    return std::tie(cell->key->resource, cell->key->flavor);
  });
  for (size_t i = 0; i < node.by_resource.size(); ++i) {
    const std::string& resource = node.by_resource[i]->key->resource;
    if (i + 1 < node.by_resource.size() && node.by_resource[i + 1]->key->resource == resource)
      continue;
    node.by_resource[i]->pool = AmountOf(pools, resource).Approximately();
  }
  if (node.is_queue) return;
  Usage own_reach = reach;
  for (const auto& [key, cell] : node.cells) own_reach[key] = cell.reach;
  Resources own_pools;
  for (const auto& [key, amount] : own_reach) own_pools[key.resource] += amount;
  for (QuotaNode* child : node.children) {
    if (!child->rootless) HandDown(*child, own_reach, own_pools);
  }
}

// Null if there is none within reach.
QuotaNode* RootOf(QuotaNode* node) {
  for (int depth = 0; depth <= Cohorts::kDepthMax; ++depth, node = node->parent) {
    if (node->parent == nullptr) return node;
  }
  return nullptr;
}

}  // namespace

Cohorts::Entry& Cohorts::Named(const std::string& name) {
  Entry& entry = cohorts_[name];
  entry.name = name;
  return entry;
}

const QuotaNode* Cohorts::Find(const std::string& name) const {
  const auto found = cohorts_.find(name);
  return found == cohorts_.end() ? nullptr : &found->second;
}

void Cohorts::Set(const Cohort& cohort) {
  Entry& entry = Named(cohort.name);
  entry.groups = cohort.groups;
  entry.weight = cohort.weight;
  entry.rank = cohort.rank;
  Link(entry, cohort.parent);
}

void Cohorts::Delete(const std::string& name) {
  Entry& entry = Named(name);
  entry.groups.reset();
  Link(entry, "");
}

void Cohorts::Configure(QuotaNode& queue, const std::string& cohort,
                        const std::vector<ResourceGroup>& groups) {
  Declare(queue, groups);
  Link(queue, cohort);
}

Cell& Cohorts::CellOf(QuotaNode& queue, const FlavorResource& key) {
  const auto [cell, is_new] = queue.cells.try_emplace(key);
  if (is_new) MarkStale(queue);
  return cell->second;
}

void Cohorts::Link(QuotaNode& node, const std::string& parent) {
  MarkStale(node);
  if (node.parent != nullptr) {
    std::erase(node.parent->children, &node);
    MarkStale(*node.parent);
  }
  node.parent = parent.empty() ? nullptr : &Named(parent);
  if (node.parent == nullptr) return;
  const auto order = [](const QuotaNode* one) { return std::tie(one->name, one->is_queue); };
  std::vector<QuotaNode*>& siblings = node.parent->children;
  siblings.insert(std::ranges::lower_bound(siblings, order(&node), {}, order), &node);
}

void Cohorts::MarkStale(QuotaNode& node) {
  if (!std::exchange(node.stale, true)) stale_.push_back(&node);
}

// Gives the node's height.
int Cohorts::SumUp(QuotaNode& node, int depth, std::vector<QuotaNode*>& queues,
                   std::vector<QuotaNode*>& too_deep) {
  node.stale = false;
  node.rootless = false;
  if (node.is_queue) {
    queues.push_back(&node);
  } else {
    node.cells.clear();
    if (const auto& groups = cohorts_.at(node.name).groups) Declare(node, *groups);
  }
  for (auto& [key, cell] : node.cells) cell.quota = cell.nominal;
  int height = 0;
  for (QuotaNode* child : node.children) {
    if (depth == kDepthMax) {
      child->rootless = true;
      too_deep.push_back(child);
      continue;
    }
    height = std::max(height, 1 + SumUp(*child, depth + 1, queues, too_deep));
    Lend(*child, node);
  }
  for (auto& [key, cell] : node.cells) {
    cell.kept = std::max(Quantity(), cell.quota - cell.lending_limit.value_or(cell.quota));
    cell.height = height;
    cell.up = nullptr;
  }
  return height;
}

std::vector<std::vector<QuotaNode*>> Cohorts::Refresh() {
  std::vector<std::vector<QuotaNode*>> trees;
  std::vector<QuotaNode*> rootless;
  const auto build = [&](QuotaNode& root) {
    SumUp(root, 0, trees.emplace_back(), rootless);
    HandDown(root, {}, {});
  };
  const std::vector<QuotaNode*> changed = std::exchange(stale_, {});
  for (QuotaNode* node : changed) {
    if (!std::exchange(node->stale, false)) continue;
    QuotaNode* const root = RootOf(node);
    root != nullptr ? build(*root) : rootless.push_back(node);
  }
  for (std::set<const QuotaNode*> seen; !rootless.empty();) {
    QuotaNode& node = *rootless.back();
    rootless.pop_back();
    if (!seen.insert(&node).second) continue;
    rootless.insert(rootless.end(), node.children.begin(), node.children.end());
    if (node.is_queue) {
      build(node);
    } else {
      node.by_resource.clear();
      node.cells.clear();
    }
    node.rootless = true;
  }
  for (const QuotaNode* node : changed) {
    if (node->is_queue || !node->children.empty()) continue;
    const auto entry = cohorts_.find(node->name);
    if (!entry->second.groups) cohorts_.erase(entry);
  }
  return trees;
}

}  // namespace berth::hub
