#pragma once

#include "common/kube/client.h"
#include "worker-agent/reconciler.h"

namespace berth::agent {

// Finds the copies of ConfigMaps and the PodTemplates that no attempt uses. They are made before
// their attempt's object, so they are left if that never comes, and no one remembers the attempt.
class CopySweeper {
 public:
  static constexpr Duration kEvery = 5min;

  // `knows_users_of` says whether every attempt that could use such an object is known.
  CopySweeper(KubeClient& cluster, const Owner& owner, Reconciler& reconciler,
              std::function<bool(Reference::Kind)> knows_users_of, std::function<void()> on_orders);

 private:
  void Sweep();
  void OrderRemovals(Reference::Kind kind, const Json& list);

  KubeClient& cluster_;
  std::string selector_;
  Reconciler& reconciler_;
  std::function<bool(Reference::Kind)> knows_users_of_;
  std::function<void()> on_orders_;
  int32_t orders_given_ = 0;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace berth::agent
