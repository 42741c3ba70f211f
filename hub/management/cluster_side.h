#pragma once

#include "hub/management/cluster_door.h"
#include "hub/management/front_proxy.h"
#include "hub/management/user_reviews.h"
#include "hub/management/webhooks.h"

namespace berth::hub {

// The hub's clients of its management cluster.
struct ClusterClients {
  std::unique_ptr<KubeClient> own;
  // For what strangers can set off, so that no flood of theirs delays a dispatch or a webhook.
  std::unique_ptr<KubeClient> for_look_ups;
  std::unique_ptr<KubeClient> for_reviews;
  std::unique_ptr<KubeClient> for_users;  // It has no credential; each call brings a user's.
};

// All that a hub has only with a management cluster.
struct ClusterSide {
  ClusterSide(const ClusterClients& clients, const ClusterSettings& settings,
              const HubIdentity& hub, Engine& engine, KubeconfigWorkers& kubeconfig_workers,
              const Election* election, std::function<void()> on_first_read)
      : management(*clients.own, settings, hub, engine, kubeconfig_workers, election,
                   std::move(on_first_read)),
        webhooks(management, *clients.for_look_ups),
        door(management, *clients.for_users),
        reviews(*clients.for_reviews),
        front_proxy(*clients.for_reviews) {}

  // As a 429, which clients and the API server send again by themselves.
  static Error Starting() {
    return {Code::kBusy, "the hub is starting, and has yet to read its management cluster"};
  }
  Status readiness() const { return management.has_read() ? webhooks.answering() : Starting(); }

  Management management;
  Webhooks webhooks;
  ClusterDoor door;
  UserReviews reviews;
  FrontProxy front_proxy;
};

}  // namespace berth::hub
