#include "integration/simulated_fleet/cluster.h"

#include <algorithm>
#include <format>

namespace berth::fleet {
namespace {

std::string NodeName(size_t number) { return std::format("node-{}", number); }

// These are as a Job controller writes them.
std::string RunningStatus(Instant now) {
  return std::format(R"({{"active":1,"ready":1,"startTime":"{}","terminating":0}})",
                     FormatTime(now));
}

std::string FinishedStatus(Instant now) {
  const std::string time = FormatTime(now);
  const auto condition = [&](std::string_view type) {
    return std::format(R"({{"lastProbeTime":"{0}","lastTransitionTime":"{0}",)"
                       R"("message":"Reached expected number of succeeded pods",)"
                       R"("reason":"CompletionsReached","status":"True","type":"{1}"}})",
                       time, type);
  };
  return std::format(R"({{"completionTime":"{0}","conditions":[{1},{2}],"ready":0,)"
                     R"("startTime":"{0}","succeeded":1,"terminating":0}})",
                     time, condition("SuccessCriteriaMet"), condition("Complete"));
}

}  // namespace

Cluster::Cluster(agent::Owner owner, const Options& options, agent::Reconciler& reconciler,
                 agent::CapacityTracker& capacity, Counts& counts)
    : owner_(std::move(owner)),
      run_time_(options.run_time),
      reconciler_(reconciler),
      capacity_(capacity),
      counts_(counts),
      pod_(*Json::Parse(R"({"spec":{"containers":[{"resources":{"requests":{"cpu":"1"}}}]}})")),
      pods_by_node_(options.nodes) {
  Json node;
  node.At("status").At("allocatable") =
      Json::Object({{"cpu", options.cpus_a_node}, {"memory", "1Ti"}});
  node.At("status").At("conditions").Push(Json::Object({{"type", "Ready"}, {"status", "True"}}));
  for (size_t i = 0; i < pods_by_node_.size(); ++i) {
    node.At("metadata").At("name") = NodeName(i);
    capacity_.ObserveNode(node, /*deleted=*/false);
  }
  capacity_.SetBlind("");
}

void Cluster::Advance(Instant now) {
  for (; NextEnd() <= now; ends_.pop_front()) {
    if (const auto job = jobs_.find(ends_.front().second); job != jobs_.end())
      Finish(job->second, now);
  }
  while (reconciler_.NextOperationAt().value_or(Instant::max()) <= now) {
    for (agent::Operation& operation : reconciler_.TakeOperations(now)) {
      const AttemptId id = operation.order.id;
      if (operation.kind == agent::Operation::Kind::kCreate)
        Create(std::move(operation.order), now);
      if (operation.kind == agent::Operation::Kind::kRemove) Remove(id);
      reconciler_.Complete(now, id, {});
    }
  }
}

void Cluster::Create(Order order, Instant now) {
  Job& job = jobs_[order.id];
  job.node = std::ranges::min_element(pods_by_node_) - pods_by_node_.begin();
  ++pods_by_node_[job.node];
  pod_.At("metadata").At("uid") = order.id.job_uid;
  owner_.Mark(pod_.At("metadata").At("labels"), order.id, order.door);
  pod_.At("spec").At("nodeName") = NodeName(job.node);
  capacity_.ObservePod(pod_, /*deleted=*/false);
  job.shown = {.id = order.id,
               .object = std::move(order.object),
               .remote_uid = order.id.job_uid,
               .has_pods = true,
               .had_pods = true,
               .status = RunningStatus(now),
               .receipt = std::move(order.receipt),
               .pods = {.ready = true}};
  reconciler_.Observe(job.shown);
  ends_.emplace_back(now + run_time_, std::move(order.id));
  ++counts_.created;
}

void Cluster::Finish(Job& job, Instant now) {
  EndPod(job);
  job.shown.outcome = Outcome::kSucceeded;
  job.shown.succeeded = 1;
  job.shown.has_pods = false;
  job.shown.status = FinishedStatus(now);
  reconciler_.Observe(job.shown);
  ++counts_.finished;
}

void Cluster::Remove(const AttemptId& id) {
  const auto job = jobs_.find(id);
  if (job == jobs_.end()) return;
  if (job->second.shown.has_pods) EndPod(job->second);
  jobs_.erase(job);
  ++counts_.removed;
}

void Cluster::EndPod(const Job& job) {
  pod_.At("metadata").At("uid") = job.shown.id.job_uid;
  capacity_.ObservePod(pod_, /*deleted=*/true);
  --pods_by_node_[job.node];
}

}  // namespace berth::fleet
