// QueueSet: telling users how things stand. Nothing here is stored; it is worked out when asked.

#include <format>

#include "common/base/text.h"
#include "hub/admission/explain.h"
#include "hub/admission/queue_set.h"

namespace berth::hub {
namespace {

using enum Wait::Cause;

constexpr size_t kJobsDumpedMax = 20;  // Of each sort, in each queue.
constexpr const char* kWhenceVolcanosQuota =
    "; within its capability, it may have what the workers' nodes report, less the ClusterQueues' "
    "quota and the other Queues' guarantees";

void Fill(QueueStatus& status, const Accounts& accounts) {
  status.admitted = accounts.admitted.holds;
  status.reserving = accounts.holds();
  status.usage = status.admitted_usage = accounts.admitted.usage();
  for (const auto& [what, amount] : accounts.reserved.usage()) status.usage[what] += amount;
}

// The job that is next in a queue where none is parked; 0 if there is none.
ObjectId FirstOf(const Queue& queue) {
  if (!queue.by_usage) return queue.line.First() != nullptr ? queue.line.First()->first.job : 0;
  return queue.turn.place.job;
}

std::string Describe(const Cell& cell) {
  const auto say = [&](Quantity amount) { return FormatAmount(cell.key->resource, amount); };
  return std::format("{} of flavor {}: nominal {}, held {}, planned {}, free {}",
                     cell.key->resource, cell.key->flavor, say(cell.nominal), say(cell.used[kHeld]),
                     say(cell.used[kPlanned]), say(cell.Room()));
}

}  // namespace

Wait QueueSet::WhyWaiting(ObjectId job, const std::function<std::string(ObjectId)>& name_of) const {
  const Waiter& waiter = waiters_.at(job);
  if (waiter.queue == nullptr) return WhyOutOfLine(waiter);
  const Queue& queue = *waiter.queue;
  if (queue.inactive) return {kSuspended, queue.inactive->message};
  if (waiter.claim != nullptr &&
      (!waiter.claim->claim->victims.empty() || !AllFit(kHeld, waiter.claim->charges))) {
    return {kWaitingForVictims,
            "room is kept for it, and it starts once the preempted jobs have stopped"};
  }
  if (waiter.claim == nullptr && waiter.seats.empty()) {
    return {kBackingOff,
            "on each flavor, an AdmissionCheck has rejected it, or has it try again later"};
  }
  if (waiter.claim == nullptr) {
    Needs needs = waiter.seats[0].group->needs;
    for (size_t i = 0; i < needs.parts.size(); ++i) {
      for (const Seat& seat : waiter.seats)
        needs.parts[i].suitable |= seat.group->needs.parts[i].suitable;
    }
    const Wait misfit = ExplainMisfit(*waiter.ticket().demand.shape, needs, queue.layout,
                                      waiter.ticket().not_flavors);
    const bool may_puzzle = queue.stands_in && misfit.cause != kWaitingForQuota;
    if (!misfit.message.empty()) {
      return {misfit.cause, std::format("no room in {}: {}{}", DescribeQueue(queue.name),
                                        misfit.message, may_puzzle ? kWhenceVolcanosQuota : "")};
    }
  }
  if (admission_is_blocked()) {
    return {kWaitingForPodsReady,
            std::format("jobs start one at a time, and the pods of {} are not all ready yet",
                        name_of(not_ready_.begin()->second))};
  }
  if (waiter.claim == nullptr && IsHeldUp(queue, waiter.place)) {
    return {kWaitingForQuota,
            std::format("{} is first in line, and waits for those that it has preempted",
                        name_of(queue.claims[0]->terms.job))};
  }
  if (queue.strict() && waiter.claim == nullptr && FirstOf(queue) != job) {
    return {kWaitingForQuota, std::format("its ClusterQueue is StrictFIFO, and {} is first in line",
                                          name_of(FirstOf(queue)))};
  }
  if (queue.outrun_by == 0) return {};
  return {kWaitingForQuota, std::format("{}the free quota is set aside for {}, which is first "
                                        "in line in another queue of the cohort",
                                        queue.turn.place.job == job ? "" : "its queue waits, as ",
                                        name_of(queue.outrun_by))};
}

std::optional<Position> QueueSet::PositionOf(ObjectId job) const {
  const auto found = waiters_.find(job);
  if (found == waiters_.end()) return std::nullopt;
  const Waiter& waiter = found->second;
  if (waiter.queue == nullptr || waiter.ticket().holds_quota) return std::nullopt;
  Position position{waiter.local->ranking.CountBefore(waiter.place)};
  for (const auto& [key, local] : waiter.queue->locals) {
    if (!waiter.queue->by_usage || local->share() == waiter.local->share()) {
      position.in_cluster_queue += local->ranking.CountBefore(waiter.place);
    } else if (local->share() < waiter.local->share()) {
      position.in_cluster_queue += local->ranking.size();
    }
  }
  return position;
}

std::optional<QueueSet::Recall> QueueSet::WhyRecalled(const Admission& admission,
                                                      bool admitted) const {
  if (admitted && !any_ever_stopped_) return std::nullopt;
  const StopPolicy least = admitted ? StopPolicy::kHoldAndDrain : StopPolicy::kHold;
  const Local& local = locals_.at({admission.ns, admission.local_queue});
  if (local.stop >= least || (!admitted && local.queue == nullptr)) {
    return Recall{"LocalQueueStopped",
                  std::format("LocalQueue {} is {}", Quote(admission.local_queue),
                              local.queue != nullptr ? "stopped" : "gone")};
  }
  const Queue& queue = queues_.at(admission.cluster_queue);
  const bool stopped = queue.spec && queue.spec->stop >= least;
  if (!stopped && (admitted || (queue.spec && !queue.terminating))) return std::nullopt;
  return Recall{"ClusterQueueStopped", std::format("ClusterQueue {} is {}", Quote(queue.name),
                                                   stopped ? "stopped" : "being deleted")};
}

const ClusterQueue* QueueSet::ClusterQueueOf(const std::string& ns,
                                             const std::string& local_queue) const {
  const auto local = locals_.find({ns, local_queue});
  if (local == locals_.end() || local->second.queue == nullptr) return nullptr;
  const std::optional<ClusterQueue>& spec = local->second.queue->spec;
  return spec ? &*spec : nullptr;
}

const ClusterQueue* QueueSet::FindQueue(const std::string& name) const {
  const auto found = queues_.find(name);
  if (found == queues_.end()) return nullptr;
  const std::optional<ClusterQueue>& spec = found->second.spec;
  return spec ? &*spec : nullptr;
}

const ResourceFlavor* QueueSet::FindFlavor(const std::string& name) const {
  const auto found = flavors_.find(name);
  return found == flavors_.end() ? nullptr : &found->second;
}

std::optional<int32_t> QueueSet::FindPriority(const std::string& name) const {
  const auto found = priorities_.find(name);
  return found == priorities_.end() ? std::nullopt : std::optional(found->second);
}

QueueStatus QueueSet::StatusOf(const ObjectKey& key) const {
  QueueStatus status;
  if (key.kind == Kind::kCohort) {
    const QuotaNode* const cohort = cohorts_.Find(key.name);
    if (cohort != nullptr && policy_.fair_sharing)
      status.share = ShareOf(*cohort, kHeld).weighted();
    return status;
  }
  const auto found_local = locals_.find({key.ns, key.name});
  const Local* const local = key.kind == Kind::kLocalQueue && found_local != locals_.end()
                                 ? &found_local->second
                                 : nullptr;
  const Queue* queue = local != nullptr ? local->queue : nullptr;
  if (key.kind == Kind::kClusterQueue && queues_.contains(key.name)) queue = &queues_.at(key.name);
  if (queue == nullptr) return {"Terminating", "it has been deleted"};

  if (queue->inactive) status = {queue->inactive->reason, queue->inactive->message};
  if (local == nullptr) {
    Fill(status, queue->accounts);
    for (const auto& [name, member] : queue->locals) status.pending += member->pending;
    if (policy_.fair_sharing) status.share = ShareOf(*queue, kHeld).weighted();
  } else {
    if (queue->inactive && queue->spec) status.inactive_reason = "ClusterQueueIsInactive";
    if (local->stop != StopPolicy::kNone) status = {"Stopped", "it is stopped by its stopPolicy"};
    Fill(status, local->accounts);
    status.pending = local->pending;
    if (queue->by_usage) status.consumption = local->recent.consumption();
  }
  if (!queue->spec) return status;
  for (const ResourceGroup& group : queue->spec->groups) {
    for (const FlavorQuota& quota : group.flavors) {
      for (const auto& [resource, nominal] : quota.nominal) {
        status.usage.try_emplace({quota.flavor, resource});
        status.admitted_usage.try_emplace({quota.flavor, resource});
        if (local == nullptr && queue->parent != nullptr)
          status.nominal[{quota.flavor, resource}] = nominal;
      }
    }
  }
  return status;
}

std::vector<std::string> QueueSet::Dump(const std::function<std::string(ObjectId)>& name_of) const {
  std::vector<std::string> lines;
  for (const auto& [name, queue] : queues_) {
    const QueueStatus status = StatusOf({Kind::kClusterQueue, "", name});
    std::string path = name;
    for (const QuotaNode* at = &queue; !at->rootless && at->parent != nullptr; at = at->parent)
      path.insert(0, at->parent->name + "/");
    lines.push_back(std::format("ClusterQueue {}: {}; {} pending, {} with quota, {} admitted", path,
                                queue.inactive ? queue.inactive->reason : "Active", status.pending,
                                status.reserving, status.admitted));
    for (const Cell* cell : queue.by_resource) lines.push_back("  " + Describe(*cell));
    std::vector<const Holder*> oldest(std::min(kJobsDumpedMax, queue.holders.all().size()));
    const auto age = [](const Holder* holder) { return std::pair(holder->terms.job, holder->id); };
    std::ranges::partial_sort_copy(queue.holders.all(), oldest, {}, age, age);
    for (const Holder* holder : oldest) {
      lines.push_back(std::format("  {} {}, priority {}", holder->claim ? "kept for" : "held by",
                                  name_of(holder->terms.job), holder->terms.priority));
    }
    if (!queue.victims.empty())
      lines.push_back(std::format("  {} preempted, and stopping", queue.victims.size()));
    for (const auto& [key, local] : queue.locals) {
      lines.push_back(
          std::format("  LocalQueue {}/{}: {} pending", key.first, key.second, local->pending));
      for (const Place& place : local->ranking.First(kJobsDumpedMax)) {
        const std::string why = WhyWaiting(place.job, name_of).message;
        lines.push_back(std::format("    {}, priority {}: {}", name_of(place.job), place.priority,
                                    why.empty() ? "the queues have room for it" : why));
      }
    }
  }
  return lines;
}

}  // namespace berth::hub
