#include <CLI/CLI.hpp>
#include <csignal>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/jobs/job_kind.h"
#include "common/json/yaml.h"
#include "common/system/log_flag.h"
#include "worker-agent/join.h"
#include "worker-agent/joined_agent.h"
#include "worker-agent/probes.h"

namespace berth::agent {
namespace {

struct Flags {
  std::string data_dir = DefaultDataFolder("agent");
  std::string identity_secret;
  std::string token;
  std::string hub_url;
  std::string kubeconfig;
  std::string context;
  bool in_cluster = false;
  std::vector<std::string> namespaces;
  std::string node_selector;
  std::string kinds;
  std::string probes;
};

Result<ClusterAccess> FindCluster(const Flags& flags) {
  if (flags.in_cluster) return LoadInCluster();
  if (!flags.kubeconfig.empty()) return LoadKubeconfig({flags.kubeconfig}, flags.context);
  const std::vector<Path> files = DefaultKubeconfigFiles();
  if (!files.empty()) return LoadKubeconfig(files, flags.context);
  if (Environment("KUBERNETES_SERVICE_HOST")) return LoadInCluster();
  return Invalid(
      "no cluster to work on: give --kubeconfig FILE or --in-cluster, or set KUBECONFIG");
}

// The file is a list of descriptions, or the hub's config.
Status AddKindsFrom(const std::string& file) {
  BERTH_ASSIGN(const std::string text, ReadFile(file));
  const Result<Json> document = ParseDocument(text);
  if (!document) return document.error().In(file);
  Status status;
  const Field root(*document, status);
  std::vector<JobKind> kinds =
      ReadJobKinds(document->is_array() ? root : root["berth"]["jobKinds"].Required());
  if (!status) return Locate(*document, status.error()).In(file);
  AddJobKinds(std::move(kinds));
  return {};
}

Result<std::unique_ptr<Vault>> OpenVault(const Flags& flags, KubeClient& cluster,
                                         BlockingCalls& calls) {
  if (flags.identity_secret.empty()) return Vault::InFolder(flags.data_dir);
  const std::vector<std::string> parts = Split(flags.identity_secret, '/');
  if (parts.size() != 2 || !CheckDnsLabel(parts[0]) || !CheckDnsSubdomain(parts[1]))
    return Invalid("--identity-secret must be NAMESPACE/NAME, not " + Quote(flags.identity_secret));
  return Vault::InSecret(cluster, calls, parts[0], parts[1]);
}

Status Serve(const Flags& flags, const Selector& nodes, KubeClient& cluster, BlockingCalls& calls) {
  EventLoop& loop = cluster.loop();
  std::unique_ptr<Vault> vault;
  std::optional<JoinedAgent> agent;
  std::unique_ptr<HttpServer> probes;
  if (!flags.probes.empty()) {
    const Result<Url> address = Url::ParseListenAddress(flags.probes);
    if (!address) return Invalid("--probes " + address.error().message);
    BERTH_ASSIGN(probes, ServeProbes(loop, *address, [&agent] {
                   return agent ? agent->readiness() : Unavailable("it has yet to join");
                 }));
  }
  BERTH_ASSIGN(vault, OpenVault(flags, cluster, calls));
  BERTH_ASSIGN(const std::string key, LoadOrCreateKey(loop, *vault));
  BERTH_ASSIGN(Identity identity, Establish(loop, *vault, {flags.token, flags.hub_url}, key));
  Status outcome;
  agent.emplace(cluster, JoinedAgent::Options{
                             .vault = *vault,
                             .identity = std::move(identity),
                             .key = key,
                             .namespaces = {flags.namespaces.begin(), flags.namespaces.end()},
                             .nodes = nodes,
                             .on_dismissed = [&](const Error& cause) {
                               outcome = cause;
                               loop.Stop();
                             }});
  loop.Run();
  return outcome;
}

Status Run(const Flags& flags) {
  if (!flags.kinds.empty()) BERTH_TRY(AddKindsFrom(flags.kinds));
  for (const std::string& ns : flags.namespaces) {
    if (const Status valid = CheckDnsLabel(ns); !valid) return valid.error().In("--namespaces");
  }
  const Result<Selector> nodes = Selector::Parse(flags.node_selector);
  if (!nodes) return nodes.error().In("--node-selector");
  // Before joining, so that a wrong kubeconfig does not spend the token.
  BERTH_ASSIGN(ClusterAccess access, FindCluster(flags));
  EventLoop loop;
  BERTH_ASSIGN(const auto cluster, KubeClient::Create(loop, std::move(access),
                                                      std::format("berth-agent/{}", Version())));
  BlockingCalls calls(*cluster, "the cluster");
  bool terminated = false;
  loop.OnTermination([&] {
    terminated = true;
    calls.Interrupt();
  });
  const Status outcome = Serve(flags, *nodes, *cluster, calls);
  return terminated ? Status() : outcome;
}

}  // namespace
}  // namespace berth::agent

int main(int argc, char** argv) {
  berth::agent::Flags flags;
  CLI::App app("Runs a Berth hub's jobs on one Kubernetes cluster.", "berth-agent");
  app.set_version_flag("--version", std::string(berth::Version()));
  auto* folder =
      app.add_option("--data-dir", flags.data_dir, "Where the agent keeps its key and certificate")
          ->capture_default_str();
  app.add_option("--identity-secret", flags.identity_secret,
                 "Keep them in this Secret of the cluster instead: NAMESPACE/NAME")
      ->excludes(folder);
  app.add_option("--join", flags.token, "A token from `berthctl worker add`; needed once")
      ->envname("BERTH_JOIN_TOKEN");
  app.add_option("--hub-url", flags.hub_url, "Reach the hub here, not at the token's address");
  auto* kubeconfig =
      app.add_option("--kubeconfig", flags.kubeconfig, "Default: KUBECONFIG, or ~/.kube/config");
  auto* context = app.add_option("--context", flags.context, "The kubeconfig's context to use");
  app.add_flag("--in-cluster", flags.in_cluster, "Use this pod's service account")
      ->excludes(kubeconfig, context);
  app.add_option("--namespaces", flags.namespaces, "Existing namespaces that jobs may use: a,b")
      ->delimiter(',');
  app.add_option("--node-selector", flags.node_selector,
                 "Use only the nodes with these labels: a=b,c!=d");
  app.add_option("--kinds", flags.kinds,
                 "A file that describes more kinds of job that it may make");
  app.add_option("--probes", flags.probes, "Serve /healthz and /readyz at this HOST:PORT");
  berth::log::AddFormatFlag(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 1;
  }

  std::signal(SIGPIPE, SIG_IGN);  // A closed log must not stop the agent.
  const berth::Status status = berth::agent::Run(flags);
  if (!status)
    berth::log::Write(berth::log::Level::kError, status.error().Text(),
                      berth::log::About("Failed"));
  return status ? 0 : 1;
}
