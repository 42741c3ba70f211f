#pragma once

#include <compare>
#include <map>
#include <string>
#include <string_view>

#include "common/base/quantity.h"

namespace berth::hub {

using Resources = std::map<std::string, Quantity, std::less<>>;

struct FlavorResource {
  std::string flavor;
  std::string resource;

  auto operator<=>(const FlavorResource&) const = default;
};

using Usage = std::map<FlavorResource, Quantity>;

// Zero for a key that is absent.
template <typename Map, typename Key>
Quantity AmountOf(const Map& amounts, const Key& key) {
  const auto found = amounts.find(key);
  return found == amounts.end() ? Quantity() : found->second;
}

// As people write that resource: "4Gi" of memory, "2048" GPUs.
std::string FormatAmount(std::string_view resource, Quantity amount);

}  // namespace berth::hub
