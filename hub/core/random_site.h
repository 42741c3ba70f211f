#pragma once

#include <algorithm>
#include <format>
#include <random>

#include "hub/core/test_site.h"

// Random trees and jobs from a seed, and a second, plain reckoning of their limits.
namespace berth::hub {

class RandomSite {
 public:
  using Used = std::map<std::string, Usage>;  // By ClusterQueue.

  // With `extras`, queues may have checks, concurrent admission and sharing by usage.
  RandomSite(unsigned seed, bool extras) : random_(seed), extras_(extras), site(SomePolicy()) {
    for (const char* flavor : kFlavors) site.Set(ResourceFlavor{flavor});
    site.Set(AdmissionCheck{.name = "check", .outside = true, .active = true});
    for (int i = 0, count = From(1, 4); i < count; ++i)
      Put(SomeCohort(i, i == 0 ? "" : std::format("c{}", From(0, i - 1))));
    for (int i = 0, count = From(2, 6); i < count; ++i) {
      const std::string name = std::format("q{}", i);
      Put(SomeQueue(name));
      for (const char* suffix : {"a", "b"}) site.Set(LocalQueue{"ml", name + suffix, name});
    }
  }

  int From(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
  bool OneIn(int n) { return From(1, n) == 1; }
  template <typename Map>
  std::string SomeKey(const Map& map) {
    return std::next(map.begin(), From(0, static_cast<int>(map.size()) - 1))->first;
  }

  bool Put(const Cohort& cohort) { return site.Step({ConfigSet{cohorts[cohort.name] = cohort}}); }
  bool Put(const ClusterQueue& queue) { return site.Step({ConfigSet{queues[queue.name] = queue}}); }

  Cohort SomeCohort(int number, const std::string& parent) {
    Cohort cohort{std::format("c{}", number), parent, {}, SomeWeight()};
    if (OneIn(2)) cohort.groups = {SomeGroup(!parent.empty())};
    return cohort;
  }

  ClusterQueue SomeQueue(const std::string& name) {
    using enum Preemptible;
    ClusterQueue queue{.name = name,
                       .namespace_selector = Selector(),
                       .cohort = OneIn(8) ? "" : SomeKey(cohorts),
                       .weight = SomeWeight()};
    queue.groups = {SomeGroup(!queue.cohort.empty())};
    queue.preemption = {std::array{kNever, kLowerPriority, kLowerOrNewerEqualPriority}[From(0, 2)],
                        std::array{kNever, kLowerPriority, kAny}[From(0, 2)]};
    if (queue.preemption.within_cohort != kNever && OneIn(3))
      queue.preemption.to_borrow_up_to = From(0, 5);
    queue.fungibility = {OneIn(2), OneIn(2), OneIn(2)};
    if (OneIn(6)) {
      queue.strategy = QueueingStrategy::kStrictFifo;
    } else if (extras_ && OneIn(3)) {
      queue.concurrency =
          OneIn(3) ? Concurrency::kRetainFirstAdmission : Concurrency::kTryPreferredFlavors;
    }
    queue.shares_by_usage = extras_ && OneIn(3);
    if (extras_ && OneIn(3)) queue.checks = {{"check", {queue.groups[0].flavors[0].flavor}}};
    return queue;
  }

  WorkloadSpec SomeJob() {
    Shape shape;
    for (int i = 0, count = OneIn(5) ? 2 : 1; i < count; ++i) {
      PodSet& pods = shape.emplace_back(PodSet{std::format("set{}", i), From(1, 3)});
      pods.requests["cpu"] = Quantity::Units(From(1, 2));
      if (OneIn(2)) pods.requests["gpu"] = Quantity::Units(1);
    }
    if (shape[0].count > 1 && OneIn(5)) shape[0].min_count = 1;
    const std::string queue = SomeKey(queues);
    const char* const suffix = OneIn(2) ? "a" : "b";
    WorkloadSpec spec =
        site.Spec(std::format("job{}", site.ids().size()), queue + suffix, {}, From(0, 5));
    spec.shape = std::make_shared<const Shape>(std::move(shape));
    return spec;
  }

  // Worked out from the jobs, and not from the queues' books.
  Used InUse() const {
    Used used;
    for (const auto& [name, id] : site.ids()) {
      const Workload* const job = site.core.FindJob(id);
      if (job == nullptr) continue;
      for (const Variant& variant : job->progress->variants) {
        if (variant.reservation) Add(used, *variant.reservation);
      }
      if (const Attempt* const attempt = job->charged())
        Add(used, *attempt->admission, attempt->pods_charged);
    }
    return used;
  }

  static void Add(Used& used, const Admission& admission,
                  const std::vector<int32_t>& pods_charged = {}) {
    for (size_t i = 0; i < admission.pod_sets.size(); ++i) {
      const PodSetAssignment& pods = admission.pod_sets[i];
      for (const auto& [resource, flavor] : pods.flavors) {
        const Quantity amount = pods.usage.at(resource).Fraction(
            pods_charged.empty() ? pods.count : pods_charged[i], pods.count);
        if (!amount.is_zero()) used[admission.cluster_queue][{flavor, resource}] += amount;
      }
    }
  }

  // The first queue or cohort that is past a limit; empty if there is none. Cohorts must not form a
  // cycle.
  std::string OverLimit(const Used& used) const {
    std::string over;
    for (const char* flavor : kFlavors) {
      for (const char* resource : {"cpu", "gpu"}) Reckon("", {flavor, resource}, used, over);
    }
    return over;
  }

  static constexpr const char* kFlavors[] = {"f0", "f1", "f2"};

 private:
  // What a node offers its parent, and what it takes from it.
  struct Balance {
    Quantity lent;
    Quantity taken;
  };

  Balance Reckon(const std::string& parent, const FlavorResource& what, const Used& used,
                 std::string& over) const {
    Balance total;
    const auto add = [&](const std::string& name, const std::vector<ResourceGroup>& groups,
                         Balance below) {
      FlavorQuota own;
      for (const ResourceGroup& group : groups) {
        const auto found = std::ranges::find(group.flavors, what.flavor, &FlavorQuota::flavor);
        if (found != group.flavors.end()) own = *found;
      }
      const Quantity quota = below.lent + AmountOf(own.nominal, what.resource);
      const bool limited = parent.empty() || own.borrowing_limits.contains(what.resource);
      if (limited && below.taken > quota + AmountOf(own.borrowing_limits, what.resource))
        over = name;
      const Quantity lent = own.lending_limits.contains(what.resource)
                                ? std::min(quota, own.lending_limits.at(what.resource))
                                : quota;
      total.lent += lent;
      total.taken += std::max(Quantity(), below.taken - (quota - lent));
    };
    for (const auto& [name, cohort] : cohorts) {
      if (cohort.parent == parent) add(name, cohort.groups, Reckon(name, what, used, over));
    }
    for (const auto& [name, queue] : queues) {
      if (queue.cohort == parent)
        add(name, queue.groups,
            {{}, used.contains(name) ? AmountOf(used.at(name), what) : Quantity()});
    }
    return total;
  }

  AdmissionPolicy SomePolicy() {
    AdmissionPolicy policy{.cohorts_sort_by_priority = !OneIn(5)};
    if (OneIn(2))
      policy.fair_sharing =
          std::array<FairSharing, 3>{{{true, true}, {true, false}, {false, true}}}[From(0, 2)];
    if (extras_) policy.sharing_by_usage = SharingByUsage{10min, 1min};
    return policy;
  }

  double SomeWeight() { return std::array{0.0, 0.5, 1.0, 1.0, 1.0, 3.0}[From(0, 5)]; }

  ResourceGroup SomeGroup(bool has_parent) {
    ResourceGroup group{{"cpu", "gpu"}};
    for (int i = From(0, 1), last = From(i, 2); i <= last; ++i) {
      FlavorQuota& quota = group.flavors.emplace_back(FlavorQuota{kFlavors[i]});
      for (const std::string& resource : group.resources) {
        const int nominal = From(0, 6);
        quota.nominal[resource] = Quantity::Units(nominal);
        if (has_parent && OneIn(4)) quota.borrowing_limits[resource] = Quantity::Units(From(0, 4));
        if (has_parent && OneIn(4))
          quota.lending_limits[resource] = Quantity::Units(From(0, nominal));
      }
    }
    return group;
  }

  std::mt19937 random_;
  bool extras_;

 public:
  TestSite site;
  std::map<std::string, Cohort> cohorts;
  std::map<std::string, ClusterQueue> queues;
};

}  // namespace berth::hub
