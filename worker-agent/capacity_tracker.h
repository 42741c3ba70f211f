#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "common/protocol/capacity.h"
#include "worker-agent/device_tracker.h"
#include "worker-agent/remote_job.h"

namespace berth::agent {

// Sums up the cluster's nodes and pods for the hub, and says what has changed. Of a pod it keeps
// only its UID, its node and its request, which pods that are alike share.
class CapacityTracker {
 public:
  static constexpr size_t kNodesInAReport = 200;

  // It must be shown only the owner's nodes, and every pod.
  explicit CapacityTracker(Owner owner) : owner_(std::move(owner)) {}

  // What is not shown between the start of a list and its end is gone.
  void BeginNodeList();
  void ObserveNode(const Json& node, bool deleted);
  void EndNodeList();
  void BeginPodList();
  void ObservePod(const Json& pod, bool deleted);
  void EndPodList();
  // A pod that has failed takes no room, so it comes only here. ObservePod does this too.
  void LookForFault(const Json& pod);
  DeviceTracker& devices() { return devices_; }
  void SetKinds(std::set<std::string> kinds) { kinds_ = std::move(kinds); }

  // Empty once the agent can see both.
  void SetBlind(std::string why) { cannot_see_ = std::move(why); }

  // What has changed since either was last called; and everything, in at least one report.
  std::vector<CapacityReport> TakeChanges();
  std::vector<CapacityReport> TakeAll();

 private:
  struct Node {
    std::optional<NodeFacts> facts;  // None while only its pods are known.
    NodeAmounts used;
    DeviceTracker::Stock devices;
    bool listed = false;
    bool facts_are_new = false;
  };

  struct Attempt {
    BoundPods bound;
    int32_t unschedulable = 0;
    std::string why;
  };

  using Nodes = std::map<std::string, Node>;
  using Requests = std::map<NodeAmounts, int64_t>;  // With the number of pods that have each.
  using Attempts = std::map<AttemptId, Attempt>;

  // One that is bound, or is Berth's own and unschedulable.
  struct Pod {
    std::optional<Nodes::iterator> node;
    Requests::iterator request;
    std::optional<Attempts::iterator> attempt;
    uint8_t pod_set = 0;
    bool listed = true;

    bool operator==(const Pod&) const = default;
  };

  void SetFacts(Nodes::iterator node, std::optional<NodeFacts> facts);
  void Count(const Pod& pod, int32_t change);
  void Forget(const Pod& pod);
  std::string WhyBlind() const;
  void FollowDevices(Nodes::iterator node);
  static NodeReport ReportOf(const std::string& name, const Node& node, bool with_facts);

  Owner owner_;
  std::string cannot_see_ = "the agent does not watch the nodes";
  std::string told_blind_;
  std::set<std::string> kinds_;
  std::set<std::string> told_kinds_;
  DeviceTracker devices_;
  size_t nodes_with_facts_ = 0;
  Nodes nodes_;
  Requests requests_;
  Attempts attempts_;
  std::unordered_map<std::string, Pod> pods_;  // By UID.
  std::set<std::string> changed_nodes_;
  std::set<AttemptId> changed_attempts_;
  std::set<std::pair<AttemptId, std::string>> warned_of_;  // With the reason.
  std::vector<PodWarning> warnings_;
};

}  // namespace berth::agent
