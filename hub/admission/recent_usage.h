#pragma once

#include "hub/model/admission.h"
#include "hub/model/policy.h"

namespace berth::hub {

// What a LocalQueue has used of late, for sharing its ClusterQueue by usage.
class RecentUsage {
 public:
  // `in_use` is what it has used since the last call.
  void Advance(Instant now, const Usage& in_use, const SharingByUsage& rules);
  // Counts one sampling interval's use in advance, or a burst of admissions would go unseen.
  void AddEntry(const Usage& granted, const SharingByUsage& rules);
  // Does nothing if it has a record of its own.
  void Restore(const Consumption& consumption, const SharingByUsage& rules);

  const Consumption& consumption() const { return consumption_; }
  // The weighted sum over all resources.
  double total() const { return total_; }

 private:
  void Sum(const SharingByUsage& rules);

  Consumption consumption_;
  double total_ = 0;
  bool on_record_ = false;
};

}  // namespace berth::hub
