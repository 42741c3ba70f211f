#pragma once

#include <map>
#include <set>

#include "hub/management/keeping.h"

namespace berth::hub {

bool IsVariant(const Json& workload);

// Under concurrent admission a job may have checks to pass on several flavors at once. Each such
// reservation gets a Workload of its own, which its controllers answer on. It goes when the quota
// does, and the next has another name, so an old answer is never taken for a new one.
class VariantKeeper {
 public:
  explicit VariantKeeper(const Keeping& keeping) : keeping_(keeping) {}

  void Revisit(const Workload& job);
  bool Has(const Name& name) const;
  // It also tells the core what the controllers have answered.
  std::optional<Step> Plan(const Name& name);

 private:
  Json ParentOf(const Workload& job) const;
  std::optional<Step> PlanWanted(const Name& name, const Workload& job, const Variant& variant);

  const Keeping& keeping_;
  std::map<Name, ObjectId> jobs_;  // By the name of each Workload that is wanted.
  std::map<ObjectId, std::set<Name>> names_;
};

}  // namespace berth::hub
