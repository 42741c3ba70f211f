#include "hub/admission/checks.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"

namespace berth::hub {
namespace {

bool CoversAllFlavors(const CheckRule& rule, const ClusterQueue& queue) {
  for (const ResourceGroup& group : queue.groups) {
    for (const FlavorQuota& quota : group.flavors) {
      if (!rule.flavors.empty() && std::ranges::count(rule.flavors, quota.flavor) == 0)
        return false;
    }
  }
  return true;
}

}  // namespace

void Checks::Set(const AdmissionCheck& check) {
  checks_[check.name] = check;
  has_had_outside_ones_ = has_had_outside_ones_ || check.outside || check.provisions;
}

void Checks::Set(MultiKueueConfig config) {
  workers_by_config_[config.name] = std::move(config.workers);
  Relist();
}

void Checks::Set(ProvisioningConfig config) {
  const std::string name = config.name;
  provisioning_[name] = std::move(config);
}

std::set<std::string> Checks::ThoseThatProvision(const std::vector<CheckState>& checks) const {
  std::set<std::string> names;
  for (const CheckState& check : checks) {
    if (Provisions(check.name)) names.insert(check.name);
  }
  return names;
}

const ProvisioningConfig* Checks::ProvisioningOf(const std::string& check) const {
  const auto found =
      Provisions(check) ? provisioning_.find(Find(check)->config) : provisioning_.end();
  return found == provisioning_.end() ? nullptr : &found->second;
}

void Checks::Delete(const ObjectKey& key) {
  if (key.kind == Kind::kProvisioningConfig) provisioning_.erase(key.name);
  if (key.kind == Kind::kAdmissionCheck) checks_.erase(key.name);
  if (key.kind == Kind::kMultiKueueConfig) workers_by_config_.erase(key.name);
  Relist();
}

void Checks::Relist() {
  listed_.clear();
  for (const auto& [config, workers] : workers_by_config_) {
    listed_.insert(workers.begin(), workers.end());
  }
}

const AdmissionCheck* Checks::Find(const std::string& name) const {
  const auto found = checks_.find(name);
  return found == checks_.end() ? nullptr : &found->second;
}

bool Checks::IsRoute(const std::string& check) const {
  return Find(check) != nullptr && !Find(check)->outside && !Find(check)->provisions;
}

Result<const std::vector<std::string>*> Checks::WorkersOf(const std::string& check) const {
  if (Find(check) == nullptr) return Error{Code::kNotFound, "does not exist"};
  const std::string& config = Find(check)->config;
  if (config.empty()) return Invalid("names no MultiKueueConfig");
  const auto workers = workers_by_config_.find(config);
  if (workers != workers_by_config_.end()) return &workers->second;
  return Invalid(std::format("needs the missing MultiKueueConfig {}", Quote(config)));
}

Status Checks::CheckActive(const std::string& name) const {
  const AdmissionCheck* const check = Find(name);
  if (check != nullptr && check->provisions) {
    if (ProvisioningOf(name) != nullptr) return {};
    return Invalid(
        std::format("needs the missing ProvisioningRequestConfig {}", Quote(check->config)));
  }
  if (check == nullptr || !check->outside) {
    BERTH_TRY(WorkersOf(name));
    return {};
  }
  if (check->active.value_or(!must_report_)) return {};
  return Invalid("has not been marked Active by its controller");
}

const std::string* Checks::RouteOf(const ClusterQueue& queue) const {
  for (const CheckRule& rule : queue.checks) {
    if (IsRoute(rule.check)) return &rule.check;
  }
  return nullptr;
}

std::vector<std::string> Checks::ToPass(const ClusterQueue& queue,
                                        const Admission* admission) const {
  std::vector<std::string> names;
  for (const CheckRule& rule : queue.checks) {
    const auto is_listed = [&](const auto& used) {
      return std::ranges::count(rule.flavors, used.first.flavor) > 0;
    };
    const bool applies = CoversAllFlavors(rule, queue) ||
                         (admission != nullptr && std::ranges::any_of(admission->usage, is_listed));
    if (applies && !IsRoute(rule.check)) names.push_back(rule.check);
  }
  std::ranges::sort(names);
  return names;
}

std::optional<Inactivity> Checks::WhyUnusable(const ClusterQueue& queue) const {
  std::vector<const CheckRule*> routes;
  for (const CheckRule& rule : queue.checks) {
    if (IsRoute(rule.check)) routes.push_back(&rule);
    const Status active = CheckActive(rule.check);
    if (active) continue;
    return Inactivity{active.error().code == Code::kNotFound ? "AdmissionCheckNotFound"
                                                             : "AdmissionCheckInactive",
                      std::format("names AdmissionCheck {}, which {}", Quote(rule.check),
                                  active.error().message)};
  }
  if (routes.size() > 1) {
    return Inactivity{"MultipleMultiKueueAdmissionChecks", "has more than one MultiKueue check"};
  }
  if (routes.empty() || CoversAllFlavors(*routes[0], queue)) return std::nullopt;
  return Inactivity{"MultiKueueAdmissionCheckAppliedPerFlavor",
                    "has its MultiKueue check on only some of its flavors"};
}

}  // namespace berth::hub
