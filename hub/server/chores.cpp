#include "hub/server/chores.h"

#include <format>
#include <print>

#include "common/base/text.h"
#include "common/base/version.h"
#include "common/json/yaml.h"
#include "hub/management/election.h"
#include "hub/management/kueue_install.h"
#include "hub/management/preflight.h"
#include "hub/management/uninstall.h"
#include "hub/manifests/kinds.h"
#include "hub/server/data_folder.h"

namespace berth::hub {
namespace {

using Findings = std::vector<PreflightFinding>;
using enum PreflightFinding::Verdict;

Result<std::unique_ptr<KubeClient>> ConnectFor(std::string_view chore, EventLoop& loop,
                                               const Flags& flags, Settings& settings) {
  if (!flags.has_cluster())
    return Invalid(std::format("{} needs --kubeconfig or --in-cluster", chore));
  BERTH_ASSIGN(ClusterAccess access, FindManagementCluster(flags, settings));
  return KubeClient::Create(loop, std::move(access), std::format("berth-hub/{}", Version()));
}

// As Kueue's config names them.
bool IsQueuedByBerth(const std::string& framework) {
  const KindInfo* const kind = KindTypedAs(framework.substr(framework.find('/') + 1));
  return framework == "pod" || framework == "deployment" || (kind != nullptr && IsJob(kind->kind));
}

// With no --config, the hub is taken to be given Kueue's own.
Status ExamineKueuesConfig(BlockingCalls& calls, const Flags& flags, const std::string& ns,
                           Settings& settings, Findings& findings) {
  BERTH_ASSIGN(const KueueConfig config, FindKueueConfig(calls, ns));
  if (config.text.empty()) return {};
  const std::string& about = config.about;
  const Result<Settings> theirs = ParseSettings(config.text);
  if (!theirs) {
    findings.push_back({flags.config.empty() ? kFailed : kWarning, about, theirs.error().Text()});
    return {};
  }
  if (flags.config.empty()) settings = *theirs;
  if (!settings.names_namespace) settings.cluster.ns = ns;
  findings.push_back({kOk, about, "give it to the hub, as --config or under the chart's `config`"});
  if (!theirs->ignored.empty())
    findings.push_back(
        {kWarning, about, "these mean nothing to Berth: " + Join(theirs->ignored, ", ")});
  std::vector<std::string> others;
  const Json document = *ParseDocument(config.text);
  for (const Json& framework : document["integrations"]["frameworks"].items()) {
    if (!IsQueuedByBerth(framework.string())) others.push_back(framework.string());
  }
  if (!others.empty())
    findings.push_back(
        {kWarning, about, "Berth does not queue these as Kueue does: " + Join(others, ", ")});
  return {};
}

bool PrintFindings(const Findings& findings) {
  constexpr auto kWords = NamesOf<PreflightFinding::Verdict>("OK", "WARNING", "FAILED");
  for (const auto& [verdict, about, message] : findings)
    std::println("{:<9}{}: {}", kWords[verdict], Printable(about), Printable(message));
  const auto count = [&](auto verdict) {
    return std::ranges::count(findings, verdict, &PreflightFinding::verdict);
  };
  std::println("\n{} and {}. {}", Count(count(kFailed), "failure"),
               Count(count(kWarning), "warning"),
               count(kFailed) > 0 ? "Mend what failed while Kueue still runs."
                                  : "Berth can take over once Kueue is stopped.");
  return count(kFailed) == 0;
}

// By taking the Lease, which a hub that has been stopped gives up within its duration.
Status AwaitLastHub(KubeClient& client, BlockingCalls& calls, const ClusterSettings& settings) {
  BERTH_ASSIGN(const Json lease,
               calls.Find(std::format("{}/{}", LeasesPathIn(settings.ns), kLeaseName)));
  if (lease.is_null()) return {};
  EventLoop& loop = client.loop();
  std::optional<Election> election;
  Timer deadline(loop);
  deadline.Start(std::max<Duration>(settings.election.lease,
                                    lease["spec"]["leaseDurationSeconds"].integer() * 1s) *
                     3,
                 [&loop] { loop.Stop(); });
  election.emplace(client, settings, Election::Candidate{"uninstall"},
                   Election::Handlers{[&loop, &election] {
                                        if (election->has_won()) loop.Stop();
                                      },
                                      [&loop](const Error& /*cause*/) { loop.Stop(); }});
  loop.Run();
  return election->has_won() ? Status()
                             : Unavailable("a hub still runs, and would undo this; stop it first");
}

}  // namespace

Result<bool> RunPreflight(const Flags& flags) {
  BERTH_ASSIGN(Settings settings, LoadSettings(flags.config));
  AddKinds(settings.job_kinds);
  EventLoop loop;
  BERTH_ASSIGN(const auto client, ConnectFor("--preflight", loop, flags, settings));
  BlockingCalls calls(*client, "the cluster", /*waits=*/false);
  BERTH_ASSIGN(
      const Json definition,
      calls.Find(
          "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/clusterqueues.kueue.x-k8s.io"));
  if (definition.is_null() || IsPartOfBerth(definition)) {
    std::println("{}", definition.is_null()
                           ? "This cluster has no Kueue, so there is nothing to take over."
                           : "This cluster is Berth's already.");
    return true;
  }
  BERTH_ASSIGN(const Json::Items webhooks, ListWebhookConfigurations(calls));
  const KueueInstall kueue = KueueInstall::FindIn(webhooks);
  Findings findings;
  BERTH_ASSIGN(const std::string live, WhyKueueIsLive(calls, kueue));
  findings.push_back(live.empty()
                         ? PreflightFinding{kOk, "Kueue", "it is stopped"}
                         : PreflightFinding{kWarning, "Kueue", live + " before you install Berth"});
  findings.push_back({kWarning, "Kueue",
                      "never remove it with `helm uninstall` or `kubectl delete -f`: that deletes "
                      "its CRDs, and with them every queue and Workload"});
  const std::string ns = kueue.ns.empty() ? settings.cluster.ns : kueue.ns;
  findings.push_back(
      {kWarning, "Kueue",
       std::format("from its stop until the hub is up, its webhooks refuse new jobs, "
                   "and pods too if it queues those; so install the hub in {}, which "
                   "they leave alone",
                   ns)});
  BERTH_TRY(ExamineKueuesConfig(calls, flags, ns, settings, findings));
  BERTH_ASSIGN(const Findings of_objects, ExamineKueuesObjects(calls, settings.cluster, kueue));
  findings.insert(findings.end(), of_objects.begin(), of_objects.end());
  return PrintFindings(findings);
}

Status RunUninstall(const Flags& flags) {
  BERTH_ASSIGN(Settings settings, LoadSettings(flags.config));
  EventLoop loop;
  BERTH_ASSIGN(const auto client, ConnectFor("--uninstall", loop, flags, settings));
  BlockingCalls calls(*client, "the management cluster");
  BERTH_TRY(AwaitLastHub(*client, calls, settings.cluster));
  BERTH_TRY(Uninstall(calls, settings.cluster));
  std::print(
      "The hub's webhooks, APIServices, finalizers and Lease are gone. Its CRDs, their objects "
      "and the Secret {}/berth-hub-identity stay.\n",
      settings.cluster.ns);
  return {};
}

Status RunRestore(const Flags& flags, const std::string& backup) {
  BERTH_ASSIGN(const Instant taken_at,
               DataFolder::StageRestore(flags.data_dir, backup == "-" ? "/dev/stdin" : backup));
  std::println("The backup of {} is sound. It replaces the ledger in {} when the hub next starts.",
               FormatTime(taken_at), flags.data_dir);
  return {};
}

}  // namespace berth::hub
