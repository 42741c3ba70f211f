#include "hub/placement/worker_pool.h"

#include <algorithm>
#include <format>
#include <utility>

#include "common/base/text.h"

namespace berth::hub {
namespace {

bool IsAbsent(Reach reach) { return reach == Reach::kDisconnected || reach == Reach::kClusterDown; }

}  // namespace

std::string_view WorkerState::WhyNotFree() const {
  if (leaving || retiring) return "is being removed";
  if (settings.cordoned) return settings.drains ? "is drained" : "is cordoned";
  constexpr auto kExcuses =
      NamesOf<Reach>("has not joined", "is disconnected", "cannot reach its cluster", "is lost",
                     "is still creating earlier jobs");
  return kExcuses[reach];
}

WorkerPool::Rank WorkerPool::RankOf(const Workers::value_type& entry) const {
  const auto& [name, worker] = entry;
  return {-int64_t{worker.settings.priority}, packs_ ? -worker.load.pods : worker.load.pods, name};
}

template <typename Change>
void WorkerPool::Edit(const std::string& name, Change change) {
  Workers::value_type& entry = *workers_.find(name);
  WorkerState& worker = entry.second;
  const bool was_free = free_.erase(RankOf(entry)) > 0;
  absent_.erase({worker.since + lost_timeout_, name});
  change(worker);
  if (IsAbsent(worker.reach) && name != kHomeWorker)
    absent_.emplace(worker.since + lost_timeout_, name);
  if (worker.is_free()) {
    free_.emplace(RankOf(entry), &entry);
    opened_ = opened_ || !was_free;
  }
}

void WorkerPool::Set(const Worker& worker, Instant now) {
  workers_.try_emplace(worker.name, WorkerState{.since = now, .message = "no agent has joined"});
  Edit(worker.name, [&](WorkerState& state) {
    opened_ = true;
    state.settings = worker.settings;
    state.source = worker.source;
    state.retiring = worker.retiring;
    state.leaving = false;
  });
}

void WorkerPool::RestartClocks(Instant now) {
  for (const auto& [name, state] : workers_) {
    Edit(name, [&](WorkerState& worker) { worker.since = now; });
  }
  awaited_until_ = now + kStartGrace;
}

void WorkerPool::Close(const std::string& name) {
  Edit(name, [](WorkerState& worker) { worker.leaving = true; });
}

void WorkerPool::Await(const std::string& name, Instant now) {
  SetOutOfReach(name, now, Reach::kDisconnected,
                "its agent has not connected since the hub started");
  Edit(name, [&](WorkerState& worker) { worker.since = now; });
  awaited_.insert(name);
  awaited_until_ = now + kStartGrace;
}

void WorkerPool::Remove(const std::string& name) {
  awaited_.erase(name);
  Edit(name, [](WorkerState& worker) { worker.reach = Reach::kNotJoined; });
  workers_.erase(name);
}

const WorkerState* WorkerPool::Find(const std::string& name) const {
  const auto found = workers_.find(name);
  return found == workers_.end() ? nullptr : &found->second;
}

void WorkerPool::SetReady(const std::string& name, Instant now, uint64_t epoch,
                          std::string agent_version) {
  awaited_.erase(name);
  Edit(name, [&](WorkerState& worker) {
    worker.reach = Reach::kReady;
    worker.since = now;
    worker.last_contact.reset();
    worker.message.clear();
    worker.agent_version = std::move(agent_version);
    worker.epoch = epoch;
  });
}

void WorkerPool::SetOutOfReach(const std::string& name, Instant now, Reach reach,
                               std::string message, std::optional<Instant> last_contact) {
  BERTH_CHECK(IsAbsent(reach));
  Edit(name, [&](WorkerState& worker) {
    worker.message = std::move(message);
    if (last_contact || reach == Reach::kClusterDown) worker.last_contact = last_contact;
    if (worker.reach == Reach::kLost) return;
    if (!IsAbsent(worker.reach)) worker.since = now;
    worker.reach = reach;
  });
}

std::vector<std::string> WorkerPool::PassTime(Instant now) {
  if (now >= awaited_until_) awaited_.clear();
  std::vector<std::string> lost;
  while (!absent_.empty() && absent_.begin()->first <= now) {
    lost.push_back(absent_.begin()->second);
    Edit(lost.back(), [](WorkerState& worker) { worker.reach = Reach::kLost; });
  }
  return lost;
}

std::optional<Instant> WorkerPool::NextDeadline() const {
  const Instant loss = absent_.empty() ? Instant::max() : absent_.begin()->first;
  const Instant next = awaited_.empty() ? loss : std::min(loss, awaited_until_);
  return next == Instant::max() ? std::nullopt : std::optional(next);
}

void WorkerPool::AddLoad(const std::string& name, const Load& change) {
  Edit(name, [&](WorkerState& worker) {
    worker.load.jobs += change.jobs;
    worker.load.pods += change.pods;
    worker.load.creating += change.creating;
  });
}

void WorkerPool::WhileFree(const Visit& visit) const {
  for (const auto& [rank, entry] : free_) {
    if (!visit(entry->first, entry->second)) return;
  }
}

void WorkerPool::WhileAny(const Visit& visit) const {
  for (const auto& [name, worker] : workers_) {
    if (!visit(name, worker)) return;
  }
}

bool WorkerPool::HasFree(Venue venue) const {
  const std::string home(kHomeWorker);
  const WorkerState* const state = Find(home);
  const size_t at_home = state != nullptr && state->is_free() ? 1 : 0;
  return venue == Venue::kHome ? at_home > 0 : free_.size() > at_home;
}

bool WorkerPool::HasAlternativeTo(const Eligible& eligible, const Names& refused_by) const {
  return HasAny([&](const std::string& name, const WorkerState& worker) {
    return !refused_by.contains(name) && eligible(name, worker) &&
           (worker.reach == Reach::kReady || IsAbsent(worker.reach));
  });
}

bool WorkerPool::HasAny(const Eligible& eligible) const {
  return std::ranges::any_of(workers_, [&](const auto& entry) {
    return !entry.second.leaving && !entry.second.retiring && eligible(entry.first, entry.second);
  });
}

WorkerPool::Names WorkerPool::NamesOfLost() const {
  Names names;
  for (const auto& [name, worker] : workers_) {
    if (worker.reach == Reach::kLost) names.insert(name);
  }
  return names;
}

std::string WorkerPool::WhyAwaiting() const {
  return std::format(
      "the hub has just started, and gives worker {} up to {} to say what runs there",
      Quote(*awaited_.begin()), FormatDuration(kStartGrace));
}

}  // namespace berth::hub
