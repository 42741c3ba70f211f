#pragma once

#include "common/base/text.h"
#include "hub/core/test_hub.h"

// A core whose workers have nodes with GPUs. It plays their agents and schedulers.
namespace berth::hub {

inline PodSet Gpus(int32_t count, int64_t each) {
  return {.name = "main", .count = count, .requests = {{"gpu", Quantity::Units(each)}}};
}

inline ClusterQueue GpuQueue(const std::vector<std::pair<const char*, int64_t>>& quotas) {
  ClusterQueue queue{.name = "team", .groups = {{{"gpu"}}}, .namespace_selector = Selector()};
  for (const auto& [flavor, gpus] : quotas)
    queue.groups[0].flavors.push_back({flavor, {{"gpu", Quantity::Units(gpus)}}});
  return queue;
}

struct TestNode {
  int64_t gpus = 8;
  int64_t used = 0;  // By pods that are not Berth's.
  Labels labels;
  std::vector<Taint> taints;
  bool usable = true;
};

class TestFleet : public TestHub {
 public:
  explicit TestFleet(const CoreSettings& settings = kSettings) : TestHub("1", {}, settings) {
    Set(GpuQueue({{"standard", 1000}}));
  }

  // Its nodes are named 0, 1 and so on.
  void Join(const std::string& worker, std::vector<TestNode> nodes, WorkerSettings settings = {}) {
    Set(Worker{.name = worker, .settings = std::move(settings)});
    SetNodes(worker, std::move(nodes));
    Sync(worker);
  }

  void SetNodes(const std::string& worker, std::vector<TestNode> nodes) {
    nodes_[worker] = std::move(nodes);
    ReportNodes(worker);
  }

  void Run(const std::string& name, const PodSet& pods, int32_t priority = 0) {
    now += 1ms;
    WorkloadSpec spec = Spec(name, pods);
    spec.priority = priority;
    Submit(spec);
  }

  // The worker creates the job, and binds a pod of it to each of these nodes.
  void Bind(const std::string& name, const std::vector<int>& nodes) {
    const Attempt attempt = *Job(name).charged();
    PodsReport& pods = bound_[attempt.worker][name] = {{name, attempt.number}, BoundPods(1)};
    for (const int node : nodes) ++pods.bound[0][std::to_string(node)];
    ReportNodes(attempt.worker);
    Tell(attempt.worker, name, attempt.number, Presence::kPresent);
  }

  void SayUnschedulable(const std::string& name) {
    const Attempt attempt = *Job(name).charged();
    Tell(attempt.worker, name, attempt.number, Presence::kPresent);
    Step({CapacityChanged{
        attempt.worker, {.attempts = {{{name, attempt.number}, {}, "0/2 nodes are available"}}}}});
  }

  // Its pods go: it completes, or is removed if it has been told to stop.
  void End(const std::string& name) {
    const Attempt attempt = *Job(name).charged();
    Tell(attempt.worker, IsWanted(attempt.state) ? Ended(name, attempt.number)
                                                 : About(name, attempt.number, Presence::kGone));
    bound_[attempt.worker].erase(name);
    ReportNodes(attempt.worker);
  }

  const Workload& Job(const std::string& name) const { return *core.FindJob(IdOf(name)); }
  // Empty unless it is to run.
  std::string WorkerOf(const std::string& name) const {
    const Attempt* const attempt = Job(name).wanted();
    return attempt != nullptr ? attempt->worker : "";
  }
  const PodSetAssignment& Granted(const std::string& name) const {
    return Job(name).wanted()->admission->pod_sets.at(0);
  }
  std::string GpusUsed(const char* flavor = "standard") const {
    return AmountOf(Queue().usage, FlavorResource{flavor, "gpu"}).Decimal();
  }

 private:
  void ReportNodes(const std::string& worker) {
    CapacityReport report{.afresh = true};
    for (const TestNode& node : nodes_[worker]) {
      report.nodes.push_back(
          {std::to_string(report.nodes.size()),
           false,
           NodeFacts{node.labels, node.taints, node.usable, {{"gpu", node.gpus}, {"pods", 110}}},
           {{"gpu", node.used}}});
    }
    for (const auto& [name, pods] : bound_[worker]) {
      report.attempts.push_back(pods);
      const int64_t each = ToNodeAmount("gpu", Job(name).spec.shape->at(0).requests.at("gpu"));
      for (const auto& [node, count] : pods.bound[0])
        report.nodes.at(std::stoul(node)).used["gpu"] += count * each;
    }
    Step({CapacityChanged{worker, std::move(report)}});
  }

  std::map<std::string, std::vector<TestNode>> nodes_;
  std::map<std::string, std::map<std::string, PodsReport>> bound_;  // By worker, and then by job.
};

}  // namespace berth::hub
