#pragma once

#include "hub/management/installer.h"
#include "hub/server/flags.h"
#include "hub/server/gateway.h"
#include "hub/server/hub.h"
#include "hub/server/standby.h"

namespace berth::hub {

// One life of a hub's process: it starts, stands by until it is elected, and leads until it is
// stopped or deposed. A deposed one is destroyed whole, so that nothing of its term is left to act.
class Replica {
 public:
  // `access` is to the management cluster, if there is one. `last_term` is that of this process's
  // last life, if it has had one.
  Replica(const Flags& flags, const Settings& settings, std::optional<ClusterAccess> access,
          std::optional<int64_t> last_term);

  // Gives the term that it was deposed from; nothing if it was told to stop.
  Result<std::optional<int64_t>> Run();

 private:
  Status Live();
  Status Connect();
  Status OpenFolder();
  Status OpenPort();
  Status OpenLedger();
  Status ShareIdentity();
  Status Campaign();
  Status StandBy();
  Status Lead();
  Status CatchUpWithTerm();
  void Resign();

  Status RunUntil(const std::function<bool()>& done);
  void End();
  void OnTermination();
  void OnElectionChange();
  void OnAuthoritiesChange(bool has_retired);
  void OnRead();
  void StoreIdentity(const HubIdentity& identity, const Rotation::Done& done);
  WebhookEndpoint Endpoint() const;
  void OpenGateway();

  const Flags& flags_;
  const Settings& settings_;
  std::optional<int64_t> last_term_;
  EventLoop loop_;
  bool has_ended_ = false;
  bool is_told_to_stop_ = false;
  Status lost_election_;

  // In the order in which they are made.
  std::optional<ManagementCluster> cluster_;
  std::optional<BlockingCalls> calls_;
  Survey survey_;
  std::optional<DataFolder> folder_;
  std::unique_ptr<TcpListener> listener_;
  Addresses addresses_;
  std::optional<Keyring> keyring_;
  std::optional<Ledger> ledger_;
  std::optional<Snapshot> snapshot_;
  std::optional<Watcher> identity_watch_;
  std::optional<Election> election_;
  std::optional<Standby> standby_;
  std::optional<Hub> hub_;
  std::optional<BackgroundInstaller> installer_;
  std::optional<Gateway> gateway_;
  Timer standby_timer_{loop_};
  Timer stop_timer_{loop_};
};

}  // namespace berth::hub
