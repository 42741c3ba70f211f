#include "hub/model/shape.h"
#include <algorithm>

namespace berth::hub {

ShapePtr OutlineOf(const Shape& shape) {
  Shape outline;
  for (const PodSet& pods : shape) {
    outline.push_back({.name = pods.name, .count = pods.count, .reclaimable = pods.reclaimable});
  }
  return std::make_shared<const Shape>(std::move(outline));
}

bool StillCovers(const Shape& before, Shape after) {
  for (size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
    after[i].reclaimable = std::min(after[i].reclaimable, before[i].reclaimable);
  }
  return before == after;
}

ShapePtr ShapePool::Share(const ShapePtr& shape) {
  if (shapes_.size() >= sweep_at_) {
    std::erase_if(shapes_, [](const ShapePtr& kept) { return kept.use_count() == 1; });
    sweep_at_ = 2 * shapes_.size() + 64;
  }
  return *shapes_.insert(shape).first;
}

}  // namespace berth::hub
