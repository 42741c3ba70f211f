#include "hub/manifests/kinds.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/protocol/attempt.h"

namespace berth::hub {
namespace {

// In the order of Kind.
constexpr KindInfo kKinds[] = {
    {Kind::kJob, "Job", "batch/v1", "jobs", true, {}},
    {Kind::kNamespace, "Namespace", "v1", "namespaces", false, {"ns"}},
    {Kind::kResourceFlavor,
     "ResourceFlavor",
     kKueue,
     "resourceflavors",
     false,
     {"rf", "flavor", "flavors"}},
    {Kind::kClusterQueue, "ClusterQueue", kKueue, "clusterqueues", false, {"cq"}},
    {Kind::kLocalQueue, "LocalQueue", kKueue, "localqueues", true, {"lq"}},
    {Kind::kPriorityClass,
     "WorkloadPriorityClass",
     kKueue,
     "workloadpriorityclasses",
     false,
     {"wpc"}},
    {Kind::kWorker, "Worker", "berth.dev/v1", "workers", false, {}},
    {Kind::kCohort, "Cohort", kKueue, "cohorts", false, {"co"}},
    {Kind::kAdmissionCheck, "AdmissionCheck", kKueue, "admissionchecks", false, {"ac"}},
    {Kind::kMultiKueueConfig, "MultiKueueConfig", kKueue, "multikueueconfigs", false, {"mkconf"}},
    {Kind::kMultiKueueCluster, "MultiKueueCluster", kKueue, "multikueueclusters", false, {"mkc"}},
    {Kind::kWorkload, "Workload", kKueue, "workloads", true, {"kwl"}},
    {Kind::kTopology, "Topology", kKueue, "topologies", false, {"topo"}},
    {Kind::kProvisioningConfig,
     "ProvisioningRequestConfig",
     kKueue,
     "provisioningrequestconfigs",
     false,
     {"prc"}},
    {Kind::kConfigMap, "ConfigMap", "v1", "configmaps", true, {"cm"}},
    {Kind::kClaimTemplate,
     "ResourceClaimTemplate",
     kDevicesApi,
     "resourceclaimtemplates",
     true,
     {}},
    {Kind::kVolcanoQueue, "Queue", kVolcanoQueueApi, "queues", false, {"q"}},
    {Kind::kJobTemplate, "JobTemplate", kVolcanoFlowApi, "jobtemplates", true, {"jt"}},
    {Kind::kJobFlow, "JobFlow", kVolcanoFlowApi, "jobflows", true, {"jf"}},
};

void AddNewJobKinds(std::deque<KindInfo>& all) {
  for (size_t i = all.size() - std::size(kKinds) + 1; i < JobKinds().size(); ++i) {
    const JobKind& job = JobKinds()[i];
    all.push_back(
        {static_cast<Kind>(all.size()), job.name, job.api_version, job.plural, true, {}, &job});
    if (!job.is_volcano()) continue;
    all.back().plural = "vcjobs";
    all.back().short_names = {"vcjob", "vj"};
  }
}

std::deque<KindInfo>& Table() {
  static std::deque<KindInfo> table = [] {
    std::deque<KindInfo> all(std::begin(kKinds), std::end(kKinds));
    all[0].job = &JobKinds()[0];
    AddNewJobKinds(all);
    return all;
  }();
  return table;
}

template <typename Test>
const KindInfo* FindKind(Test test) {
  const auto found = std::ranges::find_if(Table(), test);
  return found == Table().end() ? nullptr : &*found;
}

}  // namespace

std::string_view KindInfo::group() const {
  const size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? "" : api_version.substr(0, slash);
}

std::string KindInfo::QualifiedName() const {
  return group().empty() ? Lower(name) : std::format("{}.{}", Lower(written()), group());
}

std::string ClusterPathOf(const ObjectKey& key) {
  const KindInfo& info = InfoOf(key.kind);
  return std::format("/{}/{}{}{}/{}{}{}", info.group().empty() ? "api" : "apis", info.api_version,
                     key.ns.empty() ? "" : "/namespaces/", key.ns, info.cluster_plural(),
                     key.name.empty() ? "" : "/", key.name);
}

std::vector<JobKind> ReadMoreKinds(const Field& list) {
  // The agent makes these too, or the hub's API has a route of that name.
  constexpr std::string_view kTaken[] = {"pods",
                                         "services",
                                         "secrets",
                                         "podtemplates",
                                         "tokens",
                                         "kinds",
                                         "agent",
                                         "roster",
                                         "overview",
                                         "trends",
                                         "usage",
                                         "checkup",
                                         "self",
                                         "sessions",
                                         "provisioningrequests",
                                         "persistentvolumeclaims"};
  std::vector<JobKind> kinds = ReadJobKinds(list);
  for (const JobKind& kind : kinds) {
    const auto is_taken = [&](const std::string& plural) {
      return KindWithPlural(plural) != nullptr || std::ranges::count(kTaken, plural) > 0;
    };
    if (KindNamed(kind.name) != nullptr || is_taken(kind.plural) ||
        is_taken(Lower(kind.name) + "s"))
      list.Fail(std::format("another kind has the name, or the plural, of {}", Quote(kind.name)));
  }
  return kinds;
}

void AddKinds(std::vector<JobKind> kinds) {
  AddJobKinds(std::move(kinds));
  AddNewJobKinds(Table());
}

const std::deque<KindInfo>& AllKinds() { return Table(); }

const KindInfo& InfoOf(Kind kind) { return Table()[static_cast<size_t>(kind)]; }

const KindInfo* KindNamed(std::string_view name) {
  return FindKind([&](const KindInfo& info) { return info.name == name; });
}

const KindInfo* KindWithPlural(std::string_view plural) {
  return FindKind([&](const KindInfo& info) { return info.plural == plural; });
}

const KindInfo* KindTypedAs(std::string_view word) {
  const std::string lower = Lower(word);
  const std::string head = lower.substr(0, lower.find('.'));
  return FindKind([&](const KindInfo& info) {
    const bool named = head == Lower(info.name) || head == Lower(info.written()) ||
                       head == info.plural || head == info.cluster_plural() ||
                       std::ranges::find(info.short_names, head) != info.short_names.end();
    return !head.empty() && named &&
           (lower == head || lower == std::format("{}.{}", head, info.group()));
  });
}

std::string Describe(const ObjectKey& key) {
  const std::string object = std::format("{} {}", InfoOf(key.kind).name, Quote(key.name));
  return key.ns.empty() ? object : std::format("{} in namespace {}", object, Quote(key.ns));
}

Error NotFound(const ObjectKey& key) { return {Code::kNotFound, Describe(key) + " is not found"}; }

}  // namespace berth::hub
