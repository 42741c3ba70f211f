#pragma once

#include <compare>
#include <string>
#include <vector>

#include "common/base/selector.h"

// Racks, blocks and the like, as in Kueue's Topology.
namespace berth::hub {

using Levels = std::vector<std::string>;  // Nodes' labels, from the widest.
// The nodes that have these values at the first few levels. A rack's name need be unique only in
// its block.
using Domain = std::vector<std::string>;

struct Topology {
  std::string name;
  Levels levels;
};

struct TopologyRequest {
  std::string level;  // Empty for pods that may be anywhere on the topology's nodes.
  bool required = false;

  auto operator<=>(const TopologyRequest&) const = default;
};

// Terms of node affinity, one of which a node matches if it is in one of the domains. With no
// domains, that is any node which has every level.
std::vector<Selector> TermsFor(const Levels& levels, const std::vector<Domain>& domains);

}  // namespace berth::hub
