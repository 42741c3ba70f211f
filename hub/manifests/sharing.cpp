#include "hub/manifests/sharing.h"

#include <algorithm>
#include <format>
#include <set>

#include "common/base/names.h"
#include "common/base/text.h"
#include "hub/manifests/checks.h"
#include "hub/manifests/scheduling.h"
#include "hub/model/queue_names.h"

namespace berth::hub {
namespace {

using Int32 = std::numeric_limits<int32_t>;

constexpr auto kStopPolicyNames = NamesOf<StopPolicy>("None", "Hold", "HoldAndDrain");
constexpr auto kPreemptibleNames =
    NamesOf<Preemptible>("Never", "LowerPriority", "LowerOrNewerEqualPriority", "Any");
constexpr size_t kConcurrentFlavorsMax = 16;
constexpr auto kStrategyNames = NamesOf<QueueingStrategy>("BestEffortFIFO", "StrictFIFO");

FlavorQuota ReadFlavorQuota(const Field& flavor, const std::vector<std::string>& covered,
                            const std::string& why_no_limits) {
  flavor.Only({"name", "resources"});
  FlavorQuota quota{flavor["name"].Required().String(CheckDnsSubdomain)};
  for (const Field& entry : flavor["resources"].Required().Items(64)) {
    entry.Only({"name", "nominalQuota", "borrowingLimit", "lendingLimit"});
    const std::string resource = entry["name"].Required().String();
    for (const auto& [key, limits] : {std::pair("borrowingLimit", &quota.borrowing_limits),
                                      std::pair("lendingLimit", &quota.lending_limits)}) {
      if (!entry[key].present()) continue;
      (*limits)[resource] = entry[key].Amount();
      if (!why_no_limits.empty()) entry[key].Fail(why_no_limits);
    }
    if (std::ranges::find(covered, resource) == covered.end()) {
      entry["name"].Fail(Quote(resource) + " is not among the group's coveredResources");
    }
    if (!quota.nominal.emplace(resource, entry["nominalQuota"].Required().Amount()).second) {
      entry["name"].Fail(Quote(resource) + " is given twice");
    }
  }
  for (const std::string& resource : covered) {
    if (quota.nominal.contains(resource)) continue;
    flavor["resources"].Fail("has no quota for the covered resource " + Quote(resource));
  }
  return quota;
}

// `why_no_limits` is empty if there is a cohort to borrow from and lend to.
std::vector<ResourceGroup> ReadResourceGroups(const Field& list, const std::string& why_no_limits) {
  std::vector<ResourceGroup> groups;
  std::set<std::string> resources;
  std::set<std::string> flavors;
  for (const Field& item : list.Items(16)) {
    item.Only({"coveredResources", "flavors"});
    ResourceGroup& group = groups.emplace_back();
    for (const Field& resource : item["coveredResources"].Required().Items(64)) {
      const std::string& name =
          group.resources.emplace_back(resource.Required().String(CheckQualifiedName));
      if (!resources.insert(name).second) resource.Fail(Quote(name) + " is covered twice");
    }
    for (const Field& flavor : item["flavors"].Required().Items(64)) {
      const std::string& name =
          group.flavors.emplace_back(ReadFlavorQuota(flavor, group.resources, why_no_limits))
              .flavor;
      if (!flavors.insert(name).second) flavor["name"].Fail(Quote(name) + " is listed twice");
    }
  }
  return groups;
}

double ReadWeight(const Field& spec) {
  spec["fairSharing"].Only({"weight"});
  const Field weight = spec["fairSharing"]["weight"];
  return weight.present() ? weight.Amount().Approximately() : 1;
}

Fungibility ReadFungibility(const Field& section, bool v1beta1) {
  section.Only({"whenCanBorrow", "whenCanPreempt", "preference"});
  const auto passes = [&](const char* key, const char* older_word, bool absent) {
    if (v1beta1 && section[key].json() == Json(older_word)) return false;
    const std::string word = section[key].OneOf({"MayStopSearch", "TryNextFlavor"});
    return word.empty() ? absent : word == "TryNextFlavor";
  };
  const std::string preference =
      section["preference"].OneOf({"BorrowingOverPreemption", "PreemptionOverBorrowing"});
  const Fungibility read{passes("whenCanBorrow", "Borrow", false),
                         passes("whenCanPreempt", "Preempt", true),
                         preference == "PreemptionOverBorrowing"};
  if (!preference.empty() && !(read.passes_borrowing && read.passes_preempting)) {
    section["preference"].Fail("needs whenCanBorrow and whenCanPreempt both to be TryNextFlavor");
  }
  return read;
}

Preemption ReadPreemption(const Field& section) {
  section.Only({"withinClusterQueue", "reclaimWithinCohort", "borrowWithinCohort"});
  section["withinClusterQueue"].OneOf({"Never", "LowerPriority", "LowerOrNewerEqualPriority"});
  section["reclaimWithinCohort"].OneOf({"Never", "LowerPriority", "Any"});
  Preemption read{section["withinClusterQueue"].As(kPreemptibleNames),
                  section["reclaimWithinCohort"].As(kPreemptibleNames)};
  const Field borrow = section["borrowWithinCohort"];
  borrow.Only({"policy", "maxPriorityThreshold"});
  const int64_t threshold =
      borrow["maxPriorityThreshold"].Int(Int32::min(), Int32::max(), Int32::max());
  if (borrow["policy"].OneOf({"Never", "LowerPriority"}) != "LowerPriority") return read;
  if (read.within_cohort == Preemptible::kNever)
    borrow["policy"].Fail("must be Never while reclaimWithinCohort is Never");
  read.to_borrow_up_to = static_cast<int32_t>(threshold);
  return read;
}

void ReadConcurrency(const Field& spec, ClusterQueue& queue) {
  const Field policy = spec["concurrentAdmissionPolicy"];
  if (!policy.present()) return;
  policy.Only({"migration"});
  const Field migration = policy["migration"].Required();
  migration.Only({"mode", "constraints"});
  const bool moves = migration["mode"].Required().OneOf(
                         {"TryPreferredFlavors", "RetainFirstAdmission"}) == "TryPreferredFlavors";
  if (queue.strategy == QueueingStrategy::kStrictFifo)
    policy.Fail("cannot be used with the queueingStrategy StrictFIFO");
  if (queue.groups.size() != 1 || queue.groups[0].flavors.size() > kConcurrentFlavorsMax) {
    return policy.Fail(std::format("needs exactly one resource group, of at most {} flavors",
                                   kConcurrentFlavorsMax));
  }
  queue.concurrency =
      moves ? Concurrency::kTryPreferredFlavors : Concurrency::kRetainFirstAdmission;
  const Field constraints = migration["constraints"];
  constraints.Only({"lastAcceptableFlavorName"});
  if (constraints.present() && !moves) constraints.Fail("needs the mode TryPreferredFlavors");
  const Field last = constraints["lastAcceptableFlavorName"];
  queue.last_flavor_to_move_to = last.String();
  if (last.present() &&
      std::ranges::count(queue.groups[0].flavors, last.String(), &FlavorQuota::flavor) == 0) {
    last.Fail(Quote(last.String()) + " is not among the queue's flavors");
  }
}

// A cohort may lend more than its own nominal quota, as it has its children's too.
void CheckLendingLimits(const Field& groups) {
  for (const Field& group : groups.Items()) {
    for (const Field& flavor : group["flavors"].Items()) {
      for (const Field& entry : flavor["resources"].Items()) {
        if (entry["lendingLimit"].Amount() > entry["nominalQuota"].Amount())
          entry["lendingLimit"].Fail("must be at most the nominalQuota");
      }
    }
  }
}

}  // namespace

Status CheckQueueName(std::string_view name) {
  BERTH_TRY(CheckDnsSubdomain(name));
  if (!IsStandIn(name)) return {};
  return Invalid(
      std::format("must not end in {}, which is kept for Volcano's queues", kStandInSuffix));
}

ClusterQueue ReadClusterQueue(const std::string& name, const Field& spec, bool v1beta1) {
  const char* const cohort = v1beta1 ? "cohort" : "cohortName";
  spec.Only({"resourceGroups", cohort, "queueingStrategy", "namespaceSelector", "flavorFungibility",
             "preemption", "admissionChecksStrategy", "stopPolicy", "fairSharing", "admissionScope",
             v1beta1 ? "admissionChecks" : "concurrentAdmissionPolicy"});
  spec["admissionScope"].Only({"admissionMode"});
  const std::string mode = spec["admissionScope"]["admissionMode"].OneOf(
      {"NoAdmissionFairSharing", "UsageBasedAdmissionFairSharing"});
  ClusterQueue queue{.name = name,
                     .strategy = spec["queueingStrategy"].As(kStrategyNames),
                     .cohort = spec[cohort].String(),
                     .weight = ReadWeight(spec),
                     .preemption = ReadPreemption(spec["preemption"]),
                     .fungibility = ReadFungibility(spec["flavorFungibility"], v1beta1),
                     .stop = spec["stopPolicy"].As(kStopPolicyNames),
                     .shares_by_usage = mode == "UsageBasedAdmissionFairSharing"};
  if (!queue.cohort.empty()) spec[cohort].String(CheckQueueName);
  queue.groups = ReadResourceGroups(
      spec["resourceGroups"],
      queue.cohort.empty() ? std::format("must not be set without spec.{}", cohort) : "");
  CheckLendingLimits(spec["resourceGroups"]);
  queue.checks = ReadCheckRules(spec, queue);
  ReadConcurrency(spec, queue);
  if (spec["namespaceSelector"].present()) {
    queue.namespace_selector = ReadLabelSelector(spec["namespaceSelector"]);
  }
  return queue;
}

Cohort ReadCohort(const std::string& name, const Field& spec) {
  spec.Only({"parentName", "resourceGroups", "fairSharing"});
  const std::string parent = spec["parentName"].String(CheckQueueName);
  return {name, parent,
          ReadResourceGroups(spec["resourceGroups"],
                             parent.empty() ? "must not be set without spec.parentName" : ""),
          ReadWeight(spec)};
}

LocalQueue ReadLocalQueue(const ObjectKey& key, const Field& spec) {
  spec.Only({"clusterQueue", "stopPolicy", "fairSharing"});
  return {key.ns, key.name, spec["clusterQueue"].Required().String(CheckDnsSubdomain),
          spec["stopPolicy"].As(kStopPolicyNames), ReadWeight(spec)};
}

}  // namespace berth::hub
