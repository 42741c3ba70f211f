#include "worker-agent/capacity_tracker.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "common/kube/object.h"
#include "common/kube/pod_spec.h"
#include "common/protocol/messages.h"
#include "worker-agent/pod_report.h"

namespace berth::agent {
namespace {

NodeFacts FactsOf(const Json& node) {
  NodeFacts facts{
      .labels = node["metadata"]["labels"].strings(),
      .usable = IsTrue(node["status"], "Ready") && !node["spec"]["unschedulable"].boolean()};
  for (const Json& item : node["spec"]["taints"].items()) {
    Taint taint{item["key"].string(), item["value"].string(), item["effect"].string()};
    if (taint.keeps_pods_off()) facts.taints.push_back(std::move(taint));
  }
  Status unreadable_is_zero;
  facts.allocatable["pods"] = INT32_MAX;
  for (const auto& [resource, amount] :
       Field(node, unreadable_is_zero)["status"]["allocatable"].Members())
    facts.allocatable[resource] = ToNodeAmount(resource, amount.Amount());
  return facts;
}

NodeAmounts RequestOf(const Json& pod) {
  NodeAmounts request{{"pods", 1}};
  Status unreadable_is_zero;
  for (const auto& [resource, amount] : RequestsOfPod(Field(pod["spec"], unreadable_is_zero)))
    request.try_emplace(resource, ToNodeAmount(resource, amount));
  return request;
}

}  // namespace

void CapacityTracker::BeginNodeList() {
  for (auto& [name, node] : nodes_) node.listed = false;
}

void CapacityTracker::ObserveNode(const Json& node, bool deleted) {
  const auto entry = nodes_.try_emplace(node["metadata"]["name"].string()).first;
  entry->second.listed = true;
  SetFacts(entry, deleted ? std::nullopt : std::optional(FactsOf(node)));
  if (deleted) changed_nodes_.insert(entry->first);
  FollowDevices(entry);
}

void CapacityTracker::EndNodeList() {
  for (auto node = nodes_.begin(); node != nodes_.end(); ++node) {
    if (!node->second.listed) SetFacts(node, std::nullopt);
  }
}

void CapacityTracker::SetFacts(Nodes::iterator node, std::optional<NodeFacts> facts) {
  if (node->second.facts == facts) return;
  if (node->second.facts) --nodes_with_facts_;
  if (facts) ++nodes_with_facts_;
  node->second.facts = std::move(facts);
  node->second.facts_are_new = true;
  changed_nodes_.insert(node->first);
}

void CapacityTracker::FollowDevices(Nodes::iterator node) {
  const DeviceTracker::Stock before =
      std::exchange(node->second.devices, devices_.StockOf(node->first));
  if (before == node->second.devices) return;
  if (before.all != node->second.devices.all && node->second.facts)
    node->second.facts_are_new = true;
  changed_nodes_.insert(node->first);
}

void CapacityTracker::BeginPodList() {
  for (auto& [uid, pod] : pods_) pod.listed = false;
}

void CapacityTracker::ObservePod(const Json& pod, bool deleted) {
  const std::string& uid = pod["metadata"]["uid"].string();
  const std::string& node = pod["spec"]["nodeName"].string();
  const std::string& phase = pod["status"]["phase"].string();
  const std::optional<AttemptId> attempt = owner_.AttemptOf(pod["metadata"]["labels"]);
  const Json& scheduled = FindCondition(pod["status"], "PodScheduled");
  const bool stuck = attempt && node.empty() && scheduled["reason"].string() == "Unschedulable";
  if (attempt && !deleted && !stuck) LookForFault(pod);
  const auto known = pods_.find(uid);
  if (deleted || IsFinalPhase(phase) || (node.empty() && !stuck)) {
    if (known == pods_.end()) return;
    Forget(known->second);
    pods_.erase(known);
    return;
  }

  Pod now{.request = requests_.try_emplace(RequestOf(pod)).first};
  if (!node.empty()) now.node = nodes_.try_emplace(node).first;
  if (attempt) now.attempt = attempts_.try_emplace(*attempt).first;
  now.pod_set = static_cast<uint8_t>(std::clamp<int64_t>(
      ParseInt(pod["metadata"]["labels"][kPodSetLabel].string()).value_or(0), 0, kPodSetsMax - 1));
  if (stuck) {
    const std::string& words = scheduled["message"].string();
    now.attempt.value()->second.why =
        words.empty() ? "Unschedulable" : Truncate(words, protocol::kReportMessageBytesMax);
  }
  if (known != pods_.end()) {
    known->second.listed = true;
    if (known->second == now) return;
  }
  Count(now, 1);
  if (known != pods_.end()) Forget(known->second);
  pods_[uid] = now;
}

void CapacityTracker::LookForFault(const Json& pod) {
  constexpr size_t kRememberedMax = 4096;
  const std::optional<AttemptId> attempt = owner_.AttemptOf(pod["metadata"]["labels"]);
  const std::optional<PodFault> fault = attempt ? FaultOf(pod) : std::nullopt;
  if (!fault || warnings_.size() == kRememberedMax) return;
  if (warned_of_.size() == kRememberedMax) warned_of_.clear();
  if (!warned_of_.emplace(*attempt, fault->reason).second) return;
  warnings_.push_back(
      {*attempt, fault->reason,
       std::format("pod {}: {}", pod["metadata"]["name"].string(), fault->message)});
}

void CapacityTracker::EndPodList() {
  std::erase_if(pods_, [this](const auto& entry) {
    if (!entry.second.listed) Forget(entry.second);
    return !entry.second.listed;
  });
}

void CapacityTracker::Count(const Pod& pod, int32_t change) {
  pod.request->second += change;
  if (pod.node) {
    auto& [name, node] = **pod.node;
    for (const auto& [resource, amount] : pod.request->first)
      node.used[resource] += change * amount;
    std::erase_if(node.used, [](const auto& entry) { return entry.second == 0; });
    changed_nodes_.insert(name);
  }
  if (!pod.attempt) return;
  auto& [id, attempt] = **pod.attempt;
  changed_attempts_.insert(id);
  if (!pod.node) {
    attempt.unschedulable += change;
    return;
  }
  if (attempt.bound.size() <= pod.pod_set) attempt.bound.resize(pod.pod_set + 1);
  auto& by_node = attempt.bound[pod.pod_set];
  const std::string& node = (*pod.node)->first;
  by_node[node] += change;
  if (by_node[node] == 0) by_node.erase(node);
  while (!attempt.bound.empty() && attempt.bound.back().empty()) attempt.bound.pop_back();
}

void CapacityTracker::Forget(const Pod& pod) {
  Count(pod, -1);
  if (pod.request->second == 0) requests_.erase(pod.request);
}

// A virtual cluster shows no node until it has a pod, and a test's may never have one.
std::string CapacityTracker::WhyBlind() const {
  const bool has_none =
      cannot_see_.empty() && nodes_with_facts_ == 0 && owner_.nodes.requirements.empty();
  return has_none ? "the cluster shows no nodes" : cannot_see_;
}

NodeReport CapacityTracker::ReportOf(const std::string& name, const Node& node, bool with_facts) {
  NodeReport report{name, !node.facts, with_facts ? node.facts : std::nullopt, node.used};
  report.used.insert(node.devices.used.begin(), node.devices.used.end());
  if (report.facts)
    report.facts->allocatable.insert(node.devices.all.begin(), node.devices.all.end());
  return report;
}

std::vector<CapacityReport> CapacityTracker::TakeChanges() {
  if (devices_.Recount()) {
    for (auto node = nodes_.begin(); node != nodes_.end(); ++node) FollowDevices(node);
  }
  const std::string blind = WhyBlind();
  std::vector<CapacityReport> reports;
  const auto latest = [&]() -> CapacityReport& {
    if (reports.empty() || reports.back().nodes.size() == kNodesInAReport)
      reports.push_back({.blind = blind});
    return reports.back();
  };
  if (std::exchange(told_blind_, blind) != blind) latest();
  if (told_kinds_ != kinds_) latest().kinds = told_kinds_ = kinds_;
  for (const std::string& name : std::exchange(changed_nodes_, {})) {
    Node& node = nodes_.at(name);
    const bool is_new = std::exchange(node.facts_are_new, false);
    if (node.facts || is_new) latest().nodes.push_back(ReportOf(name, node, is_new));
    if (!node.facts && node.used.empty()) nodes_.erase(name);
  }
  for (const AttemptId& id : std::exchange(changed_attempts_, {})) {
    const Attempt& attempt = attempts_.at(id);
    latest().attempts.push_back({id, attempt.bound, attempt.unschedulable > 0 ? attempt.why : ""});
    if (attempt.bound.empty() && attempt.unschedulable == 0) attempts_.erase(id);
  }
  if (!warnings_.empty()) latest().warnings = std::exchange(warnings_, {});
  return reports;
}

std::vector<CapacityReport> CapacityTracker::TakeAll() {
  for (auto& [name, node] : nodes_) {
    node.facts_are_new = node.facts.has_value();
    changed_nodes_.insert(name);
  }
  for (const auto& [id, attempt] : attempts_) changed_attempts_.insert(id);
  std::vector<CapacityReport> reports = TakeChanges();
  if (reports.empty()) reports.push_back({.blind = WhyBlind()});
  reports.front().afresh = true;
  if (!kinds_.empty()) reports.front().kinds = kinds_;
  return reports;
}

}  // namespace berth::agent
