#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/base/text.h"

namespace berth {

// Orders `items` by index, each after all that it needs and otherwise as early as it was given.
// Each has a `name`, and the indexes of its `needs`. The error spells out one cycle.
template <typename Item>
Result<std::vector<size_t>> InOrderOfNeeds(const std::vector<Item>& items) {
  std::vector<size_t> order;
  std::vector<bool> placed(items.size());
  const auto unplaced_need = [&](size_t i) {
    return std::ranges::find_if(items[i].needs, [&](size_t need) { return !placed[need]; });
  };
  for (size_t i = 0; i < items.size();) {
    if (placed[i] || unplaced_need(i) != items[i].needs.end()) {
      ++i;
      continue;
    }
    placed[i] = true;
    order.push_back(std::exchange(i, 0));
  }
  if (order.size() == items.size()) return order;

  std::vector<size_t> path;
  size_t at = std::ranges::find(placed, false) - placed.begin();
  for (; std::ranges::count(path, at) == 0; at = *unplaced_need(at)) path.push_back(at);
  std::string cycle;
  for (auto step = std::ranges::find(path, at); step != path.end(); ++step)
    cycle += items[*step].name + " -> ";
  return Invalid("dependsOn forms a cycle: " + cycle + items[at].name);
}

}  // namespace berth
