#pragma once

#include "common/kube/blocking_calls.h"
#include "common/system/task_thread.h"
#include "hub/management/bootstrap.h"
#include "hub/management/install.h"

namespace berth::hub {

// Changes nothing that is already as it should be. What Kueue has left is replaced.
Status Install(BlockingCalls& calls, const ClusterSettings& settings, const WebhookEndpoint& hub,
               const Survey& survey);

// Installs again while the hub serves, on a thread of its own, and keeps trying until it has. It
// also has every object that is stored as v1beta1 rewritten, which takes the hub's own webhook.
class BackgroundInstaller {
 public:
  // `installed` is what this process has installed already, if anything.
  BackgroundInstaller(EventLoop& loop, ClusterAccess access, const ClusterSettings& settings,
                      Survey survey, std::optional<WebhookEndpoint> installed);
  BackgroundInstaller(const BackgroundInstaller&) = delete;
  BackgroundInstaller& operator=(const BackgroundInstaller&) = delete;
  ~BackgroundInstaller();

  void Ensure(WebhookEndpoint hub);
  bool is_current() const { return installed_ == wanted_; }

 private:
  struct Run;

  void StartIfNeeded();

  EventLoop& loop_;
  ClusterAccess access_;
  const ClusterSettings& settings_;
  Survey survey_;
  WebhookEndpoint wanted_;
  std::optional<WebhookEndpoint> installed_;
  std::unique_ptr<Run> run_;
  Timer retry_timer_;
  Lifetime lifetime_;
};

}  // namespace berth::hub
