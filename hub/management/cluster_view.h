#pragma once

#include <map>
#include <memory>

#include "hub/management/collection.h"
#include "hub/management/settings.h"

namespace berth::hub {

// A job's priority, and the class that it is from.
struct Priority {
  int32_t value = 0;
  Json reference;  // As a Workload's priorityClassRef; null if there is no class.
};

// Where to list the signs of Volcano: the Deployments of its controller and scheduler, and the
// configuration of its webhook.
std::string VolcanoDeploymentsPath();
std::string VolcanoWebhooksPath();
// Empty unless one of those Deployments has pods, or is to have. Any user can give one their label,
// so it counts only in Volcano's own namespace, or beside that webhook.
std::string WhyVolcanoIsLive(const Json::Items& deployments, bool has_webhook);

// All that the hub watches in the management cluster.
class ClusterView {
 public:
  ClusterView(KubeClient& client, const ClusterSettings& settings, bool with_jobs,
              const std::function<void()>& on_news);

  Collection& Of(Kind kind) { return by_kind_.at(kind); }
  const Collection& Of(Kind kind) const { return by_kind_.at(kind); }
  Json Get(const ObjectKey& key) const { return Of(key.kind).Get(Name::Of(key)); }
  // The first fault; else whether anything is still being read.
  Status health() const;

  // Empty unless Volcano's own controllers have come to the cluster.
  std::string WhyVolcanoIsLive() const;
  // Are the Jobs of this namespace the hub's business?
  bool InScope(const std::string& ns) const;
  // Gives a PodSpec what the cluster will give its pods: its namespace's defaults, and its
  // runtime's overhead. An error says why the cluster would not take them.
  Status CompletePod(const std::string& ns, Json& pod_spec) const;
  // The same for each of a job's pod templates.
  Status CompletePods(const std::string& ns, Json& job) const;

  // From the WorkloadPriorityClass if one is named, and otherwise the pods' own PriorityClass. A
  // class that does not exist gives kNotFound.
  Result<Priority> PriorityOf(const std::string& workload_class, const Json& pod_spec) const;
  // The PriorityClass is the one that the job itself names, or else the first that its pods do.
  Result<Priority> PriorityOfJob(const std::string& workload_class, const Json& job) const;

  Collection pods;  // The plain ones that the webhook has gated, or Kueue's had.
  Collection limit_ranges;
  Collection runtime_classes;
  Collection priority_classes;
  Collection secrets;  // Those of the hub's namespace that hold a kubeconfig.
  std::optional<Collection> secrets_to_propagate;  // If the operator has allowed that.
  Collection volcano_deployments;
  Collection volcano_webhooks;

 private:
  Selector scope_;
  Discovery discovery_;
  std::map<Kind, Collection> by_kind_;
};

}  // namespace berth::hub
