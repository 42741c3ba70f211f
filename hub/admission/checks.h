#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "hub/model/admission.h"
#include "hub/model/objects.h"

namespace berth::hub {

// Why an object's condition Active is False.
struct Inactivity {
  std::string reason;
  std::string message;
};

// The AdmissionChecks and MultiKueueConfigs: what workers a queue uses, and who else has a say.
class Checks {
 public:
  // `must_report` is whether an outside check is inactive until its controller says otherwise.
  explicit Checks(bool must_report) : must_report_(must_report) {}

  void Set(const AdmissionCheck& check);
  void Set(MultiKueueConfig config);
  void Set(ProvisioningConfig config);
  void Delete(const ObjectKey& key);

  // Null if it does not exist.
  const AdmissionCheck* Find(const std::string& name) const;
  // An error says what it lacks.
  Status CheckActive(const std::string& name) const;
  // The workers of a MultiKueue check's config.
  Result<const std::vector<std::string>*> WorkersOf(const std::string& check) const;
  bool IsListed(const std::string& worker) const { return listed_.contains(worker); }

  bool Provisions(const std::string& check) const {
    return Find(check) != nullptr && Find(check)->provisions;
  }
  std::set<std::string> ThoseThatProvision(const std::vector<CheckState>& checks) const;
  // Null unless the check provisions, and its config exists.
  const ProvisioningConfig* ProvisioningOf(const std::string& check) const;

  // Those that provision count as outside ones here, and in ToPass.
  bool has_had_outside_ones() const { return has_had_outside_ones_; }
  // The queue's MultiKueue check; null if it has none.
  const std::string* RouteOf(const ClusterQueue& queue) const;
  // The outside checks that this admission must pass; with none given, those that any must. A check
  // that does not exist is among them, so that deleting one lets nothing through.
  std::vector<std::string> ToPass(const ClusterQueue& queue, const Admission* admission) const;
  // Nothing if the queue's checks let it admit.
  std::optional<Inactivity> WhyUnusable(const ClusterQueue& queue) const;

 private:
  bool IsRoute(const std::string& check) const;
  void Relist();

  bool must_report_;
  bool has_had_outside_ones_ = false;
  std::map<std::string, AdmissionCheck> checks_;
  std::map<std::string, std::vector<std::string>> workers_by_config_;
  std::set<std::string> listed_;
  std::map<std::string, ProvisioningConfig> provisioning_;
};

}  // namespace berth::hub
