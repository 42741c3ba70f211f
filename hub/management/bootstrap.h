#pragma once

#include <optional>

#include "common/kube/blocking_calls.h"
#include "hub/fleet/identity.h"
#include "hub/management/settings.h"

// The hub's first steps in its management cluster.
namespace berth::hub {

struct Survey {
  std::string cluster_uid;
  std::optional<std::string> identity;       // As identity.json has it.
  std::vector<std::string> kueues_webhooks;  // The paths of those that a stopped Kueue has left.
  bool has_older_storage = false;            // Some objects may be stored as v1beta1.
};

// Only reads. Refuses a cluster where Kueue runs, or has left what Berth would not honour; and,
// unless the hub will install them, one that lacks Berth's CRDs.
Result<Survey> SurveyCluster(BlockingCalls& calls, const ClusterSettings& settings,
                             bool will_install);

inline constexpr std::string_view kIdentitySecret = "berth-hub-identity";
std::string IdentityIn(const Json& secret);
ApiRequest IdentityPatch(const ClusterSettings& settings, const HubIdentity& identity);
// Stores the identity, unless another replica has just stored its own. Gives the one that stands.
Result<std::string> OfferIdentity(BlockingCalls& calls, const ClusterSettings& settings,
                                  const HubIdentity& identity);

}  // namespace berth::hub
