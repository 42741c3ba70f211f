#pragma once

#include <map>
#include <string>
#include <vector>

#include "hub/admission/quota.h"
#include "hub/model/objects.h"

namespace berth::hub {

// Joins queues and cohorts into trees. A cohort that is only named has no quota and no parent.
// After any change, no cell may be used until Refresh.
class Cohorts {
 public:
  static constexpr int kDepthMax = 64;

  void Set(const Cohort& cohort);
  void Delete(const std::string& name);
  // Gives a queue its quota and its cohort. The node must stay where it is while it has a cohort.
  // Its cells stay too, with their usage.
  void Configure(QuotaNode& queue, const std::string& cohort,
                 const std::vector<ResourceGroup>& groups);
  // Adds a cell without quota, if there is none.
  Cell& CellOf(QuotaNode& queue, const FlavorResource& key);

  bool stale() const { return !stale_.empty(); }
  // Works out again each tree that has changed, and gives the queues of each.
  std::vector<std::vector<QuotaNode*>> Refresh();

  // Null if nothing names it.
  const QuotaNode* Find(const std::string& name) const;

  template <typename Visit>
  void ForEachWithQuota(Visit visit) const {
    for (const auto& [name, entry] : cohorts_) {
      if (entry.groups) visit(name, *entry.groups);
    }
  }

 private:
  struct Entry : QuotaNode {
    std::optional<std::vector<ResourceGroup>> groups;  // None unless its object exists.
  };

  Entry& Named(const std::string& name);
  void Link(QuotaNode& node, const std::string& parent);
  void MarkStale(QuotaNode& node);
  int SumUp(QuotaNode& node, int depth, std::vector<QuotaNode*>& queues,
            std::vector<QuotaNode*>& too_deep);

  std::map<std::string, Entry> cohorts_;
  std::vector<QuotaNode*> stale_;
};

}  // namespace berth::hub
