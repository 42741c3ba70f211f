#pragma once

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "hub/fleet/kubeconfig_workers.h"
#include "hub/ledger/ledger.h"
#include "hub/management/management.h"
#include "integration/simulation/network.h"
#include "integration/simulation/observer.h"

namespace berth::sim {

// With that host's simulated API server.
std::unique_ptr<KubeClient> ClientOf(EventLoop& loop, const std::string& host);
// In place of the key that an agent would have joined with.
inline std::string KeyDigestOf(const std::string& worker) { return Hex(Sha256(worker)); }

// A machine that runs a hub: its real engine, ledger, fleet, election and management, put together
// as hub/server does, but with no HTTPS, certificates or webhooks.
class HubNode {
 public:
  struct Shared {
    hub::Settings settings;
    hub::HubIdentity identity;
    std::vector<std::string> workers_by_kubeconfig;
    Observer& observer;
    std::function<void(HubNode&)> on_serving;
  };

  HubNode(const std::string& name, const Shared& shared, const Path& folder);
  HubNode(const HubNode&) = delete;
  HubNode& operator=(const HubNode&) = delete;
  ~HubNode();

  // Does nothing while it runs.
  void Start();
  // A commit that was under way is lost, or has just been written.
  void Kill();

  void BackUp();
  // These two are for a hub that is down. The first is false if there is no backup.
  bool Restore();
  void LoseLedger();
  void SlowDiskFor(Duration time) { slow_until_ = Sim().now() + time; }

  // Runs `task` as the hub, unless it has stopped leading by then.
  void Do(std::function<void(hub::Engine&)> task);
  // As it takes an agent's WebSocket. A hub that will not have the agent closes the wire.
  void Accept(const std::string& worker, const std::shared_ptr<Wire>& wire);

  Machine& machine() { return machine_; }
  // Null while it is down.
  const ProcessPtr& process() const { return process_; }
  // Null unless it leads, or believes that it does.
  const hub::Engine* engine() const;
  // It must lead, and have a management cluster.
  hub::Management& management();

 private:
  struct Life;

  void Live();
  void Lead();
  void OnRead();
  hub::Engine::Ports Ports();
  void Commit(hub::Batch batch, hub::Engine::CommitCallback done);
  void OnCommitted(hub::Engine::Committed committed);
  void NoteWhenRecovered();

  Machine machine_;
  const Shared& shared_;
  Path ledger_file_;
  Path backup_file_;
  bool is_recovering_ = false;
  std::optional<int64_t> deposed_from_;
  Instant slow_until_;
  ProcessPtr process_;
  std::unique_ptr<Life> life_;
};

}  // namespace berth::sim
