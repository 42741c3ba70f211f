#pragma once

#include <optional>

#include "hub/api/api.h"
#include "hub/fleet/kubeconfig_folder.h"
#include "hub/ledger/ledger.h"
#include "hub/server/keyring.h"
#include "hub/server/settings.h"

namespace berth::hub {

// A management cluster that has been checked, and has what the hub needs.
struct ManagementCluster {
  ClusterAccess access;
  std::string uid;
  ClusterClients clients;
  std::unique_ptr<KubeClient> for_home_agent;
  std::unique_ptr<KubeClient> for_lease;  // So that no burst of writes delays its renewal.
};

// A hub that decides: its parts, and the threads and timers that join them. The loop's thread runs
// the network and the core; one more commits, two read for the API, and one decodes large
// requests.
class Hub {
 public:
  struct Parts {
    Url url;
    Ledger ledger;
    LedgerReader reader;
    LedgerReader long_reader;
    const Keyring& keyring;
    ManagementCluster* cluster = nullptr;
    const Election* election = nullptr;  // It must have been won.
    std::string kubeconfig_dir;          // Empty if there is none.
    Rotation::Ports rotation;
    std::function<void()> on_read;  // It has all that its management cluster holds, if it has one.
  };

  // All that it is given by reference must outlive it.
  Hub(EventLoop& loop, const Settings& settings, const DataFolder& folder, Parts parts);

  // Restores what the ledger holds. No request may come before this.
  Status Start(Snapshot snapshot);
  const Api& api() const { return api_; }
  void OnStandingChanged();
  void OnAuthoritiesChanged() { fleet_.SpreadAuthorities(); }
  void AfterCommit(std::move_only_function<void()> done) { engine_.AfterCommit(std::move(done)); }
  void DumpToLog() const;
  // After the loop has stopped: an error if the hub stopped it because it could not write.
  const Status& outcome() const { return outcome_; }

 private:
  Engine::Ports Ports();
  void OnCommitted(Engine::Committed committed);
  void OnRead();
  void NoteWhenRecovered();
  void WatchHomeNodesIfNeeded();
  void Fail(const Error& error);

  EventLoop& loop_;
  const DataFolder& folder_;
  Ledger ledger_;
  const Keyring& keyring_;
  ManagementCluster* management_cluster_;
  std::function<void()> on_read_;
  Timer wake_timer_;
  std::optional<Instant> wake_at_;
  Engine engine_;
  Monitor monitor_;
  Enrollment enrollment_;
  Fleet fleet_;
  KubeconfigWorkers kubeconfig_workers_;
  std::optional<KubeconfigFolder> kubeconfig_folder_;
  std::unique_ptr<InnerAgent> home_agent_;
  std::unique_ptr<ClusterSide> cluster_;
  Sessions sessions_;
  Access access_;
  AuditLog audit_;
  AuditLog refusals_;
  Reads reads_;
  Services services_;
  Writes writes_;
  Joining joining_;
  Tokens tokens_;
  Pods pods_;
  Backups backups_;
  Rotation rotation_;
  Api api_;
  Timer recovery_timer_;
  Status outcome_;
  TaskThread committer_;
};

}  // namespace berth::hub
