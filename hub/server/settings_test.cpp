#include "hub/server/settings.h"

#include "common/system/files.h"
#include "common/testing/results.h"

namespace berth::hub {
namespace {

TEST(Settings, TheExampleFileStatesTheDefaults) {
  const Settings example = Must(ParseSettings(Must(ReadFile("docs/hub-config.yaml"))));
  const Settings defaults = Must(ParseSettings(""));
  EXPECT_EQ(example.core.worker_lost_timeout, defaults.core.worker_lost_timeout);
  EXPECT_EQ(example.core.keep_finished_for, defaults.core.keep_finished_for);
  EXPECT_EQ(example.core.retain_finished_for, defaults.core.retain_finished_for);
  const auto on_workers = [](const Settings& settings) {
    const PlacementPolicy& placement = settings.core.placement;
    return std::tuple(placement.packs, placement.unschedulable_timeout, placement.keep_nodes_after,
                      settings.core.fence_margin, settings.cluster.propagates_secrets);
  };
  EXPECT_EQ(on_workers(example), on_workers(defaults));
  const auto on_upkeep = [](const Settings& settings) {
    const ElectionSettings& election = settings.cluster.election;
    return std::tuple(settings.agent_certificate_lifetime, settings.certificate_lifetime,
                      settings.authority_lifetime, election.is_on, election.lease,
                      election.renew_deadline, election.retry, election.replicas);
  };
  EXPECT_EQ(on_upkeep(example), on_upkeep(defaults));
  EXPECT_EQ(example.cluster.NamespaceScope(), defaults.cluster.NamespaceScope());
  EXPECT_EQ(example.cluster.manage_jobs_without_queue, defaults.cluster.manage_jobs_without_queue);
  EXPECT_EQ(example.cluster.kubeconfig_folders, defaults.cluster.kubeconfig_folders);
  for (const Settings* settings : {&example, &defaults}) {
    EXPECT_FALSE(settings->cluster.kubeconfig_trust.run_programs ||
                 settings->cluster.kubeconfig_trust.read_files);
  }
}

TEST(Settings, TakesKueuesFileAndNamesWhatMeansNothingHere) {
  const Settings settings =
      Must(ParseSettings("webhook: {port: 9443}\nmultiKueue: {workerLostTimeout: 10s, gcInterval: "
                         "2s}\nberth: {keepFinishedFor: 0}"));
  EXPECT_EQ(settings.core.worker_lost_timeout, 10s);
  EXPECT_EQ(settings.core.keep_finished_for, 0s);
  EXPECT_THAT(settings.ignored, ElementsAre("multiKueue.gcInterval", "webhook"));
}

TEST(Settings, RefusesAnElectionThatCouldHaveTwoLeaders) {
  const auto verdict = [](const char* text) { return Verdict(ParseSettings(text)); };
  EXPECT_EQ(verdict("leaderElection: {leaseDuration: 11s, resourceName: kueue}"), "ok");
  EXPECT_THAT(verdict("leaderElection: {leaseDuration: 10s}"),
              HasSubstr("less than leaseDuration"));
  EXPECT_THAT(verdict("leaderElection: {retryPeriod: 10s}"), HasSubstr("less than renewDeadline"));
  EXPECT_THAT(verdict("{leaderElection: {leaderElect: false}, berth: {replicas: 2}}"),
              HasSubstr("would all admit"));
}

AdmissionPolicy PolicyOf(const std::string& text) { return Must(ParseSettings(text)).core.policy; }

TEST(Settings, WaitForPodsReadyHasTheDefaultsOfEachVersion) {
  const std::string older = "apiVersion: config.kueue.x-k8s.io/v1beta1\n";
  const auto brief = [](const std::string& text) {
    const WaitForPodsReady rules = PolicyOf(text).pods_ready.value_or(WaitForPodsReady{0s, {}});
    return std::tuple(rules.timeout, rules.recovery_timeout.value_or(0s), rules.blocks_admission);
  };
  using Brief = std::tuple<Duration, Duration, bool>;
  EXPECT_EQ(brief(""), Brief(30min, 30min, false));
  EXPECT_EQ(brief(Must(ReadFile("docs/hub-config.yaml"))), brief(""));
  EXPECT_EQ(brief("waitForPodsReady: {timeout: 1m}"), Brief(1min, 1min, false));
  EXPECT_EQ(brief("waitForPodsReady: {recoveryTimeout: 0s}"), Brief(30min, 0s, false));
  EXPECT_EQ(brief("featureGates: {DisableWaitForPodsReady: true}"), Brief());
  EXPECT_EQ(brief(older + "waitForPodsReady: {timeout: 1m}"), Brief());
  EXPECT_EQ(brief(older + "waitForPodsReady: {enable: true}"), Brief(5min, 5min, true));
}

TEST(Settings, EachSectionOnAdmissionIsRead) {
  const AdmissionPolicy policy = PolicyOf(R"(
fairSharing: {preemptionStrategies: [LessThanInitialShare]}
admissionFairSharing: {usageHalfLifeTime: 1h, resourceWeights: {cpu: 0.5}}
featureGates: {PrioritySortingWithinCohort: false}
waitForPodsReady: {requeuingStrategy: {timestamp: Creation, backoffLimitCount: 0}}
resources:
  excludeResourcePrefixes: [example.com]
  transformations: [{input: a.test/mig, strategy: Replace, outputs: {credits: 2}}])");
  EXPECT_FALSE(policy.fair_sharing.value().at_most_final_share);
  EXPECT_EQ(policy.sharing_by_usage.value().weights.at("cpu"), 0.5);
  EXPECT_FALSE(policy.cohorts_sort_by_priority);
  EXPECT_FALSE(policy.pods_ready.value().loses_place);
  EXPECT_EQ(policy.pods_ready.value().requeues_max, 0);
  EXPECT_THAT(policy.resources.excluded_prefixes, ElementsAre("example.com"));
  EXPECT_TRUE(policy.resources.transformations.at("a.test/mig").replaces);
}

TEST(Settings, RefusesAMistakeAndWhatWouldChangeDecisions) {
  const std::pair<const char*, const char*> cases[] = {
      {"berth:\n  keepFinishedFor: 7d", "line 2: berth.keepFinishedFor: \"7d\" is not a duration"},
      {"berth: {keepFinished: 1h}", "berth.keepFinished: unknown field"},
      {"multiKueue: {workerLostTimeout: 900}", "must be a duration"},
      {"multiKueue: {workerLostTimeout: 0s}", "must be at least 1s"},
      {"berth: {placement: Random}", "must be one of Spread, Pack"},
      {"multikueue: {}", "multikueue: unknown setting"},
      {"resources: {deviceClassMappings: [{name: a}]}", "[0].deviceClassNames: is required"},
      {"featureGates: {PartialAdmission: false}", "PartialAdmission: only true is supported"},
      {"fairSharing: {enable: true}", "enable: is only in config.kueue.x-k8s.io/v1beta1"},
      {"fairSharing: {preemptionStrategies: [Fair]}", "must be LessThanOrEqualToFinalShare"},
      {"resources: {transformations: [{input: a}, {input: a}]}", "\"a\" is given twice"},
      {"waitForPodsReady: {requeuingStrategy: {backoffLimitCount: -1}}", "backoffLimitCount: "},
      {"berth: {kubeconfigs: {folders: [here]}}", "must be an absolute path"},
      {"managedJobsNamespaceSelector: {team: ml}",
       "managedJobsNamespaceSelector.team: unknown field"},
      {"kind: ConfigMap", "kind: must be one of Configuration"},
  };
  for (const auto& [text, error] : cases)
    EXPECT_THAT(Verdict(ParseSettings(text)), HasSubstr(error));
}

}  // namespace
}  // namespace berth::hub
