#pragma once

#include <map>
#include <set>

#include "hub/management/keeping.h"

namespace berth::hub {

// The job is a step of a flow whose status has yet to record its end, so its TTL must wait.
bool IsAwaitedByItsFlow(const Json& job, const ClusterView& view);

// Runs the management cluster's JobFlows. Their steps are Volcano jobs there, which the flow owns,
// so all that a flow needs to go on is in the cluster.
class FlowKeeper {
 public:
  explicit FlowKeeper(const Keeping& keeping) : keeping_(keeping) {}

  // For a flow, a template or a Volcano job that has changed or gone.
  void Import(const ObjectKey& key);
  std::optional<Step> Plan(const Name& name);

 private:
  void Revisit(const Name& flow);
  Step WriteStatus(const Json& flow, ApiRequest patch);
  Step Create(const Json& flow, Json job);

  const Keeping& keeping_;
  std::map<Name, Name> flow_of_job_;
  std::set<Name> held_up_;
  std::map<Name, std::string> troubles_;
};

}  // namespace berth::hub
