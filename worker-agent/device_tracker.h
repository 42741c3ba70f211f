#pragma once

#include <map>
#include <unordered_map>

#include "common/json/json.h"
#include "common/protocol/capacity.h"

namespace berth::agent {

// Counts each node's devices by DeviceClass, and those of them that claims have been allocated.
//
// Of a class's CEL it follows only tests of the driver or an attribute for equality, joined by &&.
// It passes over any other, so it may count too many devices, and never too few.
class DeviceTracker {
 public:
  enum class Sort { kClass, kSlice, kClaim };

  struct Stock {
    NodeAmounts all;
    NodeAmounts used;

    bool operator==(const Stock&) const = default;
  };

  // Until a list ends, the counts stay as they were before it.
  void BeginList(Sort sort);
  void Observe(Sort sort, const Json& object, bool deleted);
  void EndList(Sort sort);

  // True if any node's stock may have changed since the last call.
  bool Recount();
  // Devices that are attached to no one node count for each.
  Stock StockOf(const std::string& node) const;

 private:
  // As in "\nDOMAIN/NAME=VALUE\n". A device's run together, and the driver's name is "".
  using Attributes = std::string;

  struct Device {
    std::string id;  // DRIVER/POOL/NAME
    std::string node;
    Attributes attributes;
  };
  struct Place {
    Stock* stock = nullptr;
    std::vector<const std::string*> resources;
  };

  void IndexDevices();

  std::map<std::string, std::vector<Attributes>> classes_;  // By resource.
  std::map<std::string, std::vector<Device>> slices_;
  std::map<std::string, std::vector<std::string>> claims_;  // The ids of their devices.
  std::set<Sort> listing_;
  bool devices_changed_ = false;
  bool claims_changed_ = false;
  std::map<std::string, Stock> stocks_;
  std::unordered_map<std::string, Place> places_;
};

}  // namespace berth::agent
