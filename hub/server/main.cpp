#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <format>

#include "common/base/text.h"
#include "common/base/version.h"
#include "common/system/log_flag.h"
#include "hub/manifests/kinds.h"
#include "hub/server/chores.h"
#include "hub/server/replica.h"

namespace berth::hub {
namespace {

// At most one is given.
struct Chores {
  bool preflight = false;
  bool uninstall = false;
  std::string restore;
};

// The usual soft limit of 1,024 is below the number of connections that the hub allows.
void RaiseFileLimit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

Status CheckNeedsNoCluster(const Flags& flags, const Settings& settings) {
  if (flags.install || !flags.service.empty()) {
    return Invalid(std::format("{} needs a management cluster: give --kubeconfig or --in-cluster",
                               flags.install ? "--install" : "--service"));
  }
  if (settings.cluster.propagates_secrets)
    return Invalid(
        "berth.propagateSecrets needs a management cluster, as the ledger keeps no Secret");
  if (settings.cluster.election.replicas > 1)
    return Invalid("berth.replicas needs a management cluster, to elect a leader in");
  return {};
}

Status Serve(const Flags& flags) {
  BERTH_ASSIGN(Settings settings, LoadSettings(flags.config));
  if (!settings.ignored.empty()) {
    log::Warn(log::About("SettingsIgnored"),
              "{}: these settings mean nothing here, and are ignored: {}", flags.config,
              Join(settings.ignored, ", "));
  }
  AddKinds(settings.job_kinds);
  settings.core.has_cluster = flags.has_cluster();
  std::optional<ClusterAccess> access;
  if (flags.has_cluster()) {
    BERTH_ASSIGN(access, FindManagementCluster(flags, settings));
  } else {
    BERTH_TRY(CheckNeedsNoCluster(flags, settings));
  }
  // This outlasts each life, so that a signal which comes as one ends is not lost.
  EventLoop between_lives;
  bool is_told_to_stop = false;
  between_lives.OnTermination([&is_told_to_stop] { is_told_to_stop = true; });
  Timer pause(between_lives);
  std::optional<int64_t> deposed_from;
  do {
    std::signal(SIGUSR2, SIG_IGN);  // Until there is something to dump.
    BERTH_ASSIGN(deposed_from, Replica(flags, settings, access, deposed_from).Run());
    pause.Start(10ms, [&between_lives] { between_lives.Stop(); });
    between_lives.Run();
  } while (deposed_from && !is_told_to_stop);
  return {};
}

Result<bool> Run(const Flags& flags, const Chores& chores) {
  if (chores.preflight) return RunPreflight(flags);
  BERTH_TRY(chores.uninstall          ? RunUninstall(flags)
            : !chores.restore.empty() ? RunRestore(flags, chores.restore)
                                      : Serve(flags));
  return true;
}

void Declare(CLI::App& app, Flags& flags, Chores& chores) {
  app.set_version_flag("--version", std::string(Version()));
  app.add_option("--data-dir", flags.data_dir, "Where the hub keeps its ledger, CA and admin.conf")
      ->capture_default_str();
  app.add_option("--listen", flags.listen, "HOST:PORT, for users and agents alike")
      ->capture_default_str();
  app.add_option("--advertise-url", flags.advertise_url,
                 "Where agents and berthctl reach the hub, if not at --listen");
  app.add_option("--peer-url", flags.peer_url,
                 "Where the other replicas reach this one, if not at --listen");
  app.add_option("--service", flags.service,
                 "NAME:PORT of the Service by which the API server reaches the hub, if not at "
                 "--advertise-url");
  app.add_option("--tls-dir", flags.tls_dir,
                 "A folder with your own tls.crt and tls.key, and ca.crt");
  app.add_option("--config", flags.config, "Settings, in Kueue's Configuration format");
  auto* kubeconfig = app.add_option("--kubeconfig", flags.kubeconfig,
                                    "The management cluster, if there is to be one");
  app.add_flag("--in-cluster", flags.in_cluster,
               "The management cluster is the one that this pod runs in")
      ->excludes(kubeconfig);
  app.add_flag("--install", flags.install,
               "Create or update the CRDs and webhooks there, in place of a stopped Kueue's");
  app.add_option("--kubeconfig-dir", flags.kubeconfig_dir,
                 "A folder of kubeconfigs, each of which is a worker");
  log::AddFormatFlag(app);

  CLI::App& instead = *app.add_option_group("Instead of serving")->require_option(0, 1);
  instead.add_flag("--preflight", chores.preflight,
                   "List what Berth would not honour in a Kueue cluster");
  instead.add_flag("--uninstall", chores.uninstall,
                   "Remove a stopped hub's webhooks and finalizers");
  instead
      .add_option("--restore", chores.restore,
                  "Have the next start use this file from `berthctl backup`; - is standard input")
      ->check([](const std::string& file) { return file.empty() ? "must not be empty" : ""; });
}

}  // namespace
}  // namespace berth::hub

int main(int argc, char** argv) {
  berth::hub::Flags flags;
  berth::hub::Chores chores;
  CLI::App app("Holds the queues and quotas of a fleet of Kubernetes clusters.", "berth-hub");
  berth::hub::Declare(app, flags, chores);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 1;
  }

  berth::hub::RaiseFileLimit();
  std::signal(SIGPIPE, SIG_IGN);  // A closed log must not stop the hub.
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then shows as a failed commit.
  const berth::Result<bool> succeeded = berth::hub::Run(flags, chores);
  if (!succeeded)
    berth::log::Write(berth::log::Level::kError, succeeded.error().Text(),
                      berth::log::About("Failed"));
  return succeeded && *succeeded ? 0 : 1;
}
