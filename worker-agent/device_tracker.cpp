#include "worker-agent/device_tracker.h"

#include <re2/re2.h>

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/kube/object.h"

namespace berth::agent {
namespace {

std::string Attribute(std::string_view name, std::string_view value) {
  return std::format("\n{}={}\n", name, value);
}

// The parts of an expression that must all hold. None if it is not that sort of expression.
std::vector<std::string> ClausesOf(std::string_view expression) {
  std::vector<std::string> clauses(1);
  int depth = 0;
  char quote = 0;
  for (size_t i = 0; i < expression.size(); ++i) {
    const char c = expression[i];
    if (c == '\\' || (quote == 0 && depth == 0 && (c == '|' || c == '?'))) return {};
    if (quote == 0 && depth == 0 && expression.substr(i).starts_with("&&")) {
      clauses.emplace_back();
      ++i;
      continue;
    }
    clauses.back() += c;
    if (c == '"' || c == '\'') quote = quote == 0 ? c : quote == c ? '\0' : quote;
    if (quote == 0) depth += int{c == '('} - int{c == ')'};
  }
  return clauses;
}

std::vector<std::string> RequiredBy(const Json& device_class) {
  static const RE2 test(
      R"re(\s*device\.(?:driver|attributes\[['"]([^'"]+)['"]\](?:\.|\[['"])(\w+)(?:['"]\])?))re"
      R"re(\s*==\s*(?:['"]([^'"]*)['"]|(true|false|[1-9]\d*|0))\s*)re");
  std::vector<std::string> required;
  for (const Json& selector : device_class["spec"]["selectors"].items()) {
    for (const std::string& clause : ClausesOf(selector["cel"]["expression"].string())) {
      std::string domain;
      std::string name;
      std::string text;
      std::string literal;
      if (!RE2::FullMatch(clause, test, &domain, &name, &text, &literal)) continue;
      required.push_back(
          Attribute(domain.empty() ? "" : std::format("{}/{}", domain, name), text + literal));
    }
  }
  return required;
}

std::string AttributesOf(const Json& device, const std::string& driver) {
  std::string all = Attribute("", driver);
  for (const auto& [name, typed] : device["attributes"].members()) {
    for (const auto& [type, value] : typed.members()) {
      all += Attribute(name.contains("/") ? name : std::format("{}/{}", driver, name),
                       value.is_string() ? value.string() : value.Dump());
    }
  }
  return all;
}

std::string DeviceId(const Json& driver, const Json& pool, const Json& name) {
  return std::format("{}/{}/{}", driver.string(), pool.string(), name.string());
}

}  // namespace

void DeviceTracker::BeginList(Sort sort) {
  listing_.insert(sort);
  if (sort == Sort::kClass) classes_.clear();
  if (sort == Sort::kSlice) slices_.clear();
  if (sort == Sort::kClaim) claims_.clear();
  devices_changed_ = true;
}

void DeviceTracker::EndList(Sort sort) { listing_.erase(sort); }

void DeviceTracker::Observe(Sort sort, const Json& object, bool deleted) {
  const std::string& name = object["metadata"]["name"].string();
  const Json& spec = object["spec"];
  (sort == Sort::kClaim ? claims_changed_ : devices_changed_) = true;
  if (sort == Sort::kClass) classes_.erase(DeviceResource(name));
  if (sort == Sort::kSlice) slices_.erase(name);
  if (sort == Sort::kClaim) claims_.erase(UidOf(object));
  if (deleted) return;
  if (sort == Sort::kClass) {
    classes_[DeviceResource(name)] = RequiredBy(object);
  } else if (sort == Sort::kSlice) {
    for (const Json& device : spec["devices"].items()) {
      slices_[name].push_back({DeviceId(spec["driver"], spec["pool"]["name"], device["name"]),
                               spec["nodeName"].string() + device["nodeName"].string(),
                               AttributesOf(device, spec["driver"].string())});
    }
  } else {
    for (const Json& result : object["status"]["allocation"]["devices"]["results"].items()) {
      if (result["adminAccess"].boolean()) continue;
      claims_[UidOf(object)].push_back(
          DeviceId(result["driver"], result["pool"], result["device"]));
    }
  }
}

void DeviceTracker::IndexDevices() {
  stocks_.clear();
  places_.clear();
  for (const auto& [name, devices] : slices_) {
    for (const Device& device : devices) {
      // While a pool is being replaced, both of its generations list the device.
      const auto [entry, is_new] = places_.try_emplace(device.id, Place{&stocks_[device.node]});
      if (!is_new) continue;
      const auto has = [&](const Attributes& one) { return device.attributes.contains(one); };
      for (const auto& [resource, required] : classes_) {
        if (!std::ranges::all_of(required, has)) continue;
        entry->second.resources.push_back(&resource);
        ++entry->second.stock->all[resource];
      }
    }
  }
}

bool DeviceTracker::Recount() {
  if (!listing_.empty() || (!devices_changed_ && !claims_changed_)) return false;
  if (std::exchange(devices_changed_, false)) IndexDevices();
  claims_changed_ = false;
  for (auto& [node, stock] : stocks_) stock.used.clear();
  for (const auto& [uid, ids] : claims_) {
    for (const std::string& id : ids) {
      const auto place = places_.find(id);
      if (place == places_.end()) continue;
      for (const std::string* resource : place->second.resources)
        ++place->second.stock->used[*resource];
    }
  }
  return true;
}

DeviceTracker::Stock DeviceTracker::StockOf(const std::string& node) const {
  Stock sum;
  for (const std::string& holder : {node, std::string()}) {
    const auto stock = stocks_.find(holder);
    if (stock == stocks_.end()) continue;
    for (const auto& [resource, count] : stock->second.all) sum.all[resource] += count;
    for (const auto& [resource, count] : stock->second.used) sum.used[resource] += count;
  }
  return sum;
}

}  // namespace berth::agent
