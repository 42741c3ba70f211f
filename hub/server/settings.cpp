#include "hub/server/settings.h"

#include <algorithm>

#include "common/base/names.h"
#include "common/json/field.h"
#include "common/json/yaml.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/scheduling.h"
#include "hub/server/policy_settings.h"

namespace berth::hub {
namespace {

// They concern Kueue's own process, or what Berth has no choice in.
constexpr std::string_view kMeaningless[] = {"webhook",
                                             "metrics",
                                             "health",
                                             "pprofBindAddress",
                                             "controller",
                                             "tls",
                                             "internalCertManagement",
                                             "clientConnection",
                                             "integrations",
                                             "objectRetentionPolicies",
                                             "visibilityServer"};

Duration AtLeastASecond(const Field& field, Duration absent) {
  const Duration value = field.Period(absent);
  if (value < 1s) field.Fail("must be at least 1s");
  return value;
}

void ReadMultiKueue(const Field& section, Settings& settings) {
  section.Only({"workerLostTimeout", "gcInterval", "origin", "dispatcherName", "externalFrameworks",
                "clusterProfile", "incrementalDispatcherConfig"});
  for (const auto& [key, value] : section.Members()) {
    if (key != "workerLostTimeout") settings.ignored.push_back("multiKueue." + key);
  }
  Duration& timeout = settings.core.worker_lost_timeout;
  timeout = AtLeastASecond(section["workerLostTimeout"], timeout);
}

void ReadElection(const Field& section, Settings& settings) {
  for (const auto& [key, value] : section.Members()) {
    if (key.starts_with("resource")) settings.ignored.push_back("leaderElection." + key);
  }
  section.Only({"leaderElect", "leaseDuration", "renewDeadline", "retryPeriod", "resourceLock",
                "resourceName", "resourceNamespace"});
  ElectionSettings& election = settings.cluster.election;
  election.is_on = !section["leaderElect"].present() || section["leaderElect"].Bool();
  // Kueue takes a zero for its default.
  const auto period = [&](const char* key, Duration absent) {
    const Duration given = section[key].Period(absent);
    return given == Duration() ? absent : given;
  };
  election.lease = period("leaseDuration", election.lease);
  election.renew_deadline = period("renewDeadline", election.renew_deadline);
  election.retry = period("retryPeriod", election.retry);
  if (election.renew_deadline + 1s > election.lease)
    section["renewDeadline"].Fail("must be at least 1s less than leaseDuration");
  if (election.retry < 100ms || election.retry >= election.renew_deadline)
    section["retryPeriod"].Fail("must be at least 100ms, and less than renewDeadline");
}

void ReadKubeconfigs(const Field& section, ClusterSettings& settings) {
  section.Only({"allowExec", "allowFiles", "folders"});
  settings.kubeconfig_trust = {section["allowExec"].Bool(), section["allowFiles"].Bool()};
  if (section["folders"].present()) settings.kubeconfig_folders.clear();
  for (const Field& folder : section["folders"].Items()) {
    if (settings.kubeconfig_folders.emplace_back(folder.String()).is_relative())
      folder.Fail("must be an absolute path");
  }
}

// False for a key that is not about the management cluster.
bool ReadClusterSetting(const std::string& key, const Field& value, Settings& settings) {
  if (key == "namespace") {
    settings.names_namespace = value.present();
    if (value.present()) settings.cluster.ns = value.Required().String(CheckDnsLabel);
  } else if (key == "manageJobsWithoutQueueName") {
    settings.cluster.manage_jobs_without_queue = value.Bool();
  } else if (key == "managedJobsNamespaceSelector") {
    settings.cluster.managed_namespaces = ReadLabelSelector(value);
  } else {
    return false;
  }
  return true;
}

void ReadBerth(const Field& section, Settings& settings) {
  section.Only({"keepFinishedFor", "retainFinishedFor", "agentCertificateLifetime", "kubeconfigs",
                "placement", "unschedulableTimeout", "keepNodesAfter", "fenceMargin",
                "propagateSecrets", "jobKinds", "volcano", "replicas", "certificateLifetime",
                "caLifetime", "agentInstall", "jobsPerNamespace"});
  settings.cluster.election.replicas = section["replicas"].Int(1, 100, 1);
  const Field agent = section["agentInstall"];
  agent.Only({"chart", "set"});
  settings.agent_install =
      Json::Object({{"chart", agent["chart"].String()}, {"set", agent["set"].StringMap()}});
  settings.certificate_lifetime =
      AtLeastASecond(section["certificateLifetime"], settings.certificate_lifetime);
  settings.authority_lifetime = AtLeastASecond(section["caLifetime"], settings.authority_lifetime);
  settings.job_kinds = ReadMoreKinds(section["jobKinds"]);
  ReadKubeconfigs(section["kubeconfigs"], settings.cluster);
  settings.cluster.propagates_secrets = section["propagateSecrets"].Bool();
  settings.cluster.manages_volcano = section["volcano"].Bool();
  CoreSettings& core = settings.core;
  core.jobs_per_namespace = section["jobsPerNamespace"].Int(1, INT32_MAX, core.jobs_per_namespace);
  PlacementPolicy& placement = core.placement;
  placement.packs = section["placement"].OneOf({"Spread", "Pack"}) == "Pack";
  placement.unschedulable_timeout =
      AtLeastASecond(section["unschedulableTimeout"], placement.unschedulable_timeout);
  placement.keep_nodes_after = section["keepNodesAfter"].Period(placement.keep_nodes_after);
  core.fence_margin = AtLeastASecond(section["fenceMargin"], core.fence_margin);
  core.keep_finished_for = section["keepFinishedFor"].Period(core.keep_finished_for);
  core.retain_finished_for = section["retainFinishedFor"].Period(core.retain_finished_for);
  settings.agent_certificate_lifetime =
      AtLeastASecond(section["agentCertificateLifetime"], settings.agent_certificate_lifetime);
}

}  // namespace

Duration Settings::heartbeat() const {
  const Duration for_failover = cluster.election.replicas > 1 ? cluster.election.lease / 5 : 5s;
  return std::clamp<Duration>(std::min(core.worker_lost_timeout / 4, for_failover), 1s, 5s);
}

Result<Settings> ParseSettings(std::string_view text) {
  BERTH_ASSIGN(const Json document, ParseDocument(text));
  Status status;
  const Field root(document, status);
  root["kind"].OneOf({"Configuration"});
  root["apiVersion"].OneOf({"config.kueue.x-k8s.io/v1beta2", "config.kueue.x-k8s.io/v1beta1"});
  Settings settings;
  for (const auto& [key, section] : root.Members()) {
    settings.cluster.named.insert(key);
    if (ReadClusterSetting(key, section, settings)) continue;
    if (key == "multiKueue") {
      ReadMultiKueue(section, settings);
    } else if (key == "leaderElection") {
      ReadElection(section, settings);
    } else if (key == "berth") {
      ReadBerth(section, settings);
    } else if (std::ranges::count(kMeaningless, key) > 0) {
      settings.ignored.push_back(key);
    } else if (key != "kind" && key != "apiVersion" && !IsPolicySetting(key)) {
      section.Fail(
          "unknown setting; Berth reads namespace, manageJobsWithoutQueueName, "
          "managedJobsNamespaceSelector, waitForPodsReady, fairSharing, admissionFairSharing, "
          "resources, featureGates, leaderElection, multiKueue.workerLostTimeout, and those under "
          "berth");
    }
  }
  if (settings.cluster.election.replicas > 1 && !settings.cluster.election.is_on)
    root["berth"]["replicas"].Fail("needs leaderElection.leaderElect, or they would all admit");
  const auto is_on = [&](const char* gate) {
    return document["featureGates"][gate] != Json(false);
  };
  settings.local_queue_metrics = is_on("LocalQueueMetrics");
  settings.cluster.installs_visibility = is_on("VisibilityOnDemand");
  settings.core.policy = ReadPolicy(root, settings.ignored);
  if (!status) return Locate(document, status.error());
  return settings;
}

Result<Settings> LoadSettings(const std::string& file) {
  if (file.empty()) return Settings();
  BERTH_ASSIGN(const std::string text, ReadFile(file));
  Result<Settings> settings = ParseSettings(text);
  return settings ? settings : settings.error().In(file);
}

}  // namespace berth::hub
