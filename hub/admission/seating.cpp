// QueueSet: putting waiting jobs in line.

#include <format>

#include "common/base/text.h"
#include "hub/admission/prefetch.h"
#include "hub/admission/queue_set.h"

namespace berth::hub {

std::vector<std::string> QueueSet::FlavorsToPursue(const ClusterQueue& queue,
                                                   const Admission* running) {
  std::vector<std::string> names;
  if (queue.concurrency == Concurrency::kNone) return names;
  for (const FlavorQuota& quota : queue.groups.at(0).flavors) names.push_back(quota.flavor);
  if (running == nullptr) return names;
  if (queue.concurrency == Concurrency::kRetainFirstAdmission || running->variant.empty() ||
      running->cluster_queue != queue.name)
    return {};
  const auto last = std::ranges::find(names, queue.last_flavor_to_move_to);
  names.erase(
      std::min(std::ranges::find(names, running->variant), last == names.end() ? last : last + 1),
      names.end());
  return names;
}

bool QueueSet::IsWaiting(ObjectId job) const {
  const auto found = waiters_.find(job);
  return found != waiters_.end() && !found->second.ticket().holds_quota;
}

bool QueueSet::HasClaim(ObjectId job) const {
  const auto found = waiters_.find(job);
  return found != waiters_.end() && found->second.claim != nullptr;
}

void QueueSet::Enqueue(Ticket ticket) {
  const ObjectId job = std::exchange(ticket.job, 0);
  const Instant since = std::exchange(ticket.since, {});
  const auto known = waiters_.find(job);
  if (known != waiters_.end()) {
    Waiter& waiter = known->second;
    const Ticket& old = waiter.ticket();
    if (waiter.place.since == since && old == ticket) return;
    // These keep its claim, if that is still of use.
    if (old.queue == ticket.queue && old.priority_class == ticket.priority_class &&
        old.demand.venue == ticket.demand.venue) {
      Unseat(waiter);
      TakeTicket(waiter);
      GiveTicket(waiter, std::move(ticket), since);
      return TakeSeats(waiter);
    }
    Dequeue(job);
  }
  ++waiting_by_venue_[static_cast<size_t>(ticket.demand.venue)];
  if (!ticket.priority_class.empty()) waiters_by_priority_class_[ticket.priority_class].insert(job);
  Local& local = LocalNamed(ticket.queue);
  Prefetch(&local);
  if (local.queue != nullptr) Prefetch(local.queue);
  Waiter& waiter = waiters_[job];
  waiter.place.job = job;
  GiveTicket(waiter, std::move(ticket), since);
  waiter.local = &local;
  TakeSeats(waiter);
}

void QueueSet::Dequeue(ObjectId job) {
  const auto found = waiters_.find(job);
  if (found == waiters_.end()) return;
  Waiter& waiter = found->second;
  const Ticket& ticket = waiter.ticket();
  if (waiter.claim != nullptr) EndClaim(*waiter.claim);
  Unseat(waiter);
  --waiting_by_venue_[static_cast<size_t>(ticket.demand.venue)];
  if (!ticket.priority_class.empty()) {
    std::set<ObjectId>& peers = waiters_by_priority_class_.at(ticket.priority_class);
    peers.erase(job);
    if (peers.empty()) waiters_by_priority_class_.erase(ticket.priority_class);
  }
  TakeTicket(waiter);
  waiters_.erase(found);
}

void QueueSet::GiveTicket(Waiter& waiter, Ticket ticket, Instant since) {
  waiter.shared = &*tickets_.try_emplace(std::move(ticket)).first;
  ++waiter.shared->second;
  waiter.place.since = since;
}

void QueueSet::TakeTicket(Waiter& waiter) {
  if (--waiter.shared->second == 0) tickets_.erase(tickets_.find(waiter.ticket()));
  waiter.shared = nullptr;
}

Wait QueueSet::WhyOutOfLine(const Waiter& waiter) const {
  const auto misconfigured = [](std::string message) {
    return Wait{Wait::Cause::kMisconfigured, std::move(message)};
  };
  const Ticket& ticket = waiter.ticket();
  const auto& [ns, name] = ticket.queue;
  if (!ticket.obstacle.message.empty()) return ticket.obstacle;
  if (name.empty()) return misconfigured("it names no LocalQueue");
  const Queue* const queue = waiter.local->queue;
  if (queue == nullptr && ns.empty())
    return misconfigured(DescribeQueue(StandInFor(name)) + " does not exist");
  if (queue == nullptr)
    return misconfigured(
        std::format("LocalQueue {} does not exist in namespace {}", Quote(name), Quote(ns)));
  if (waiter.local->stop != StopPolicy::kNone) {
    return {Wait::Cause::kSuspended,
            std::format("LocalQueue {} is stopped by its stopPolicy", Quote(name))};
  }
  if (!queue->spec) return misconfigured(DescribeQueue(queue->name) + " does not exist");
  const std::optional<Selector>& selector = queue->spec->namespace_selector;
  if (!selector) {
    return misconfigured(std::format(
        "ClusterQueue {} has no namespaceSelector, so it admits no namespace; {{}} admits all",
        Quote(queue->name)));
  }
  if (!selector->requirements.empty()) {
    Labels labels = namespaces_.contains(ns) ? namespaces_.at(ns) : Labels();
    labels["kubernetes.io/metadata.name"] = ns;
    if (!selector->Matches(labels)) {
      return misconfigured(
          std::format("the namespaceSelector of ClusterQueue {} does not match namespace {}",
                      Quote(queue->name), Quote(ns)));
    }
  }
  if (ticket.priority_class.empty() || priorities_.contains(ticket.priority_class)) return {};
  return misconfigured(
      std::format("WorkloadPriorityClass {} does not exist", Quote(ticket.priority_class)));
}

WaitingLine::WorkOut QueueSet::WorkOutFor(const Queue& queue) const {
  return [this, &queue](const Demand& demand) {
    return NeedsOf(*demand.shape, queue.layout, policy_.resources, demand.flavor);
  };
}

void QueueSet::Unseat(Waiter& waiter) {
  Local& local = *waiter.local;
  const Ticket& ticket = waiter.ticket();
  for (const Seat& seat : waiter.seats) {
    if (seat.group->first == seat.place) Wake(*waiter.queue);
    seat.line->Remove(*seat.group, seat.place);
  }
  waiter.seats.clear();
  if (waiter.queue != nullptr && !ticket.holds_quota) {
    local.ranking.Erase(waiter.place);
  } else {
    local.unranked.erase(waiter.place.job);
  }
  waiter.queue = nullptr;
  if (!ticket.holds_quota) --local.pending;
  NoteChanged(local);
}

void QueueSet::TakeSeats(Waiter& waiter) {
  Local& local = *waiter.local;
  const Ticket& ticket = waiter.ticket();
  Demand demand = ticket.demand;
  if (!ticket.priority_class.empty())
    demand.priority = FindPriority(ticket.priority_class).value_or(0);
  waiter.place.priority = demand.priority;
  waiter.queue = WhyOutOfLine(waiter).message.empty() ? local.queue : nullptr;
  if (waiter.queue != nullptr && !ticket.holds_quota) {
    local.ranking.Insert(waiter.place);
  } else {
    local.unranked.insert(waiter.place.job);
  }
  if (!ticket.holds_quota) ++local.pending;
  NoteChanged(local);

  std::vector<std::string> flavors;
  if (waiter.queue != nullptr && !ticket.not_flavors.contains("")) {
    const ClusterQueue& spec = waiter.queue->spec.value();
    flavors = FlavorsToPursue(spec, ticket.running.get());
    std::erase_if(flavors,
                  [&](const std::string& flavor) { return ticket.not_flavors.contains(flavor); });
    if (spec.concurrency == Concurrency::kNone && !ticket.holds_quota) flavors.emplace_back();
  }
  if (waiter.claim != nullptr) {
    const Demand& claimed = waiter.claim->claim->demand;
    const bool of_use =
        waiter.claim->queue == waiter.queue && claimed.priority == demand.priority &&
        StillCovers(*claimed.shape, *demand.shape) && std::erase(flavors, claimed.flavor) > 0;
    of_use ? static_cast<void>(demand.may_preempt = false) : EndClaim(*waiter.claim);
  }
  Place place = waiter.place;
  for (std::string& flavor : flavors) {
    Queue& queue = *waiter.queue;
    WaitingLine& line = queue.by_usage ? local.line : queue.line;
    demand.flavor = std::move(flavor);
    WaitingLine::Group& group = line.Add(demand, place, WorkOutFor(queue));
    waiter.seats.push_back({&line, &group, place});
    if (group.first == place) Wake(queue);
    ++place.variant;
  }
}

void QueueSet::Reseat(Waiter& waiter) {
  Unseat(waiter);
  TakeSeats(waiter);
}

// All leave before any returns, so that no group outlives the queue that it was worked out for.
void QueueSet::ReseatAllOf(Local& local) {
  std::vector<ObjectId> jobs(local.unranked.begin(), local.unranked.end());
  for (const Place& place : local.ranking.First(local.ranking.size())) jobs.push_back(place.job);
  for (const ObjectId job : jobs) Unseat(waiters_.at(job));
  for (const ObjectId job : jobs) TakeSeats(waiters_.at(job));
}

void QueueSet::ReseatNamespace(const std::string& ns) {
  for (auto at = locals_in_order_.lower_bound({ns, ""});
       at != locals_in_order_.end() && at->first.first == ns; ++at)
    ReseatAllOf(*at->second);
}

void QueueSet::ReseatPriorityClass(const std::string& name) {
  const auto waiting = waiters_by_priority_class_.find(name);
  if (waiting == waiters_by_priority_class_.end()) return;
  for (const ObjectId job : waiting->second) Reseat(waiters_.at(job));
}

}  // namespace berth::hub
