#pragma once

#include <compare>
#include <vector>

#include "hub/model/admission.h"
#include "hub/model/shape.h"

// A job's pods as a worker's scheduler will see them: with their flavors, and their real requests.
namespace berth::hub {

struct PodNeed {
  NodeAmounts asks;  // Without zeros, and with 1 of `pods`.
  Labels node_selector;
  std::vector<Selector> node_affinity;
  std::vector<Toleration> tolerations;
  std::set<std::string> not_nodes;

  // The most places for a pod like `other` that one pod like this can take away.
  int64_t Displaces(const PodNeed& other) const;
  auto operator<=>(const PodNeed&) const = default;
};

// Pods that are alike.
struct Crew {
  PodNeed need;
  int64_t count = 0;
  // If it has yet to be pinned to part of a topology: the levels, down to the one that it asks for.
  Levels levels;
  bool required = false;

  void PinTo(const Levels& all_levels, const std::vector<Domain>& domains);
  bool operator==(const Crew&) const = default;
};
using Gang = std::vector<Crew>;  // In the order of the admission's pod sets.

bool AsksForDomains(const Gang& gang);
Gang GangOf(const Shape& shape, const Admission& admission);
Resources TotalOf(const Gang& gang);

}  // namespace berth::hub
