#include "hub/engine/roster.h"

#include <ranges>

#include "common/base/text.h"
#include "hub/engine/status.h"

namespace berth::hub {

void Roster::Update(const Workload& job, std::string_view finished_on) {
  const WorkloadSpec& spec = job.spec;
  auto entry = entries_.empty() || entries_.back().id < spec.id
                   ? entries_.end()
                   : std::ranges::lower_bound(entries_, spec.id, {}, &Entry::id);
  const bool is_new = entry == entries_.end() || entry->id != spec.id;
  const JobState state = StateOf(job);
  if (state == JobState::kDeleted) {
    if (is_new || std::exchange(entry->job, nullptr) == nullptr) return;
    if (2 * ++deleted_ > entries_.size()) Compact();
    return;
  }
  if (is_new) {
    entry = entries_.insert(entry, {.id = spec.id,
                                    .job = &job,
                                    .worker = workers_.NumberOf(""),
                                    .kind = static_cast<uint16_t>(spec.key().kind)});
  }
  const auto is_its_queue = [&](const Queue& queue) {
    return queue.name == spec.queue && queue.is_volcanos == spec.in_volcano_queue;
  };
  if (is_new || !is_its_queue(queues_.values[entry->queue]))
    entry->queue = queues_.NumberOf({spec.object.ns, spec.queue, spec.in_volcano_queue});
  entry->state = static_cast<uint8_t>(state);

  const Attempt* const attempt = job.charged() != nullptr ? job.charged() : job.wanted();
  const bool has_ended_there = job.progress->finished() && job.progress->failure.empty();
  if (attempt == nullptr && has_ended_there && finished_on.empty()) return;
  const std::string_view worker = attempt != nullptr ? PlaceToShow(*attempt)
                                  : has_ended_there  ? finished_on
                                                     : "";
  if (workers_.values[entry->worker] != worker)
    entry->worker = workers_.NumberOf(std::string(worker));
}

// It also forgets the queues and workers that no job names any more.
void Roster::Compact() {
  std::erase_if(entries_, [](const Entry& entry) { return entry.job == nullptr; });
  deleted_ = 0;
  const auto renumber = [this](auto& table, uint32_t Entry::* field) {
    const auto before = std::exchange(table, {});
    std::vector<std::optional<uint32_t>> now(before.values.size());
    for (Entry& entry : entries_) {
      std::optional<uint32_t>& number = now[entry.*field];
      if (!number) number = table.NumberOf(before.values[entry.*field]);
      entry.*field = *number;
    }
  };
  renumber(queues_, &Entry::queue);
  renumber(workers_, &Entry::worker);
}

Roster::Page Roster::Find(const Filter& filter, ObjectId before, size_t limit) const {
  const size_t kinds = filter.kinds.empty() ? 0 : static_cast<size_t>(*filter.kinds.rbegin()) + 1;
  std::vector<uint8_t> taken(queues_.values.size() * kinds);
  for (size_t i = 0; i < queues_.values.size(); ++i) {
    for (const Kind kind : filter.kinds) {
      if (!filter.takes || filter.takes(queues_.values[i], kind))
        taken[(i * kinds) + static_cast<size_t>(kind)] = 1;
    }
  }
  std::array<bool, kJobStateNames.names.size()> state_matches{};
  state_matches.fill(filter.states.empty());
  for (const JobState state : filter.states) state_matches.at(static_cast<size_t>(state)) = true;
  const auto known = workers_.numbers.find(filter.worker);
  const uint32_t worker = known != workers_.numbers.end() ? known->second : UINT32_MAX;
  const bool searches = !filter.part_of_name.empty();
  const auto matches = [&](const std::string& name) {
    return filter.is_whole_name ? name == filter.part_of_name : name.contains(filter.part_of_name);
  };

  Page page;
  Counts counts{};
  size_t names_read = 0;
  for (const Entry& entry : std::views::reverse(entries_)) {
    if (entry.job == nullptr || entry.kind >= kinds ||
        taken[(entry.queue * kinds) + entry.kind] == 0 ||
        (!filter.worker.empty() && entry.worker != worker))
      continue;
    ++counts[entry.state];
    if (entry.id >= before || !state_matches[entry.state] || page.more_before) continue;
    const bool is_spent = searches && ++names_read > kNamesSearchedMax;
    if (!is_spent && searches && !matches(entry.job->spec.object.name)) continue;
    if (is_spent || page.jobs.size() == limit) {
      page.more_before = entry.id + 1;
      if (searches) break;
    } else {
      page.jobs.push_back({entry.job, workers_.values[entry.worker]});
    }
  }
  if (!searches) page.counts = counts;
  return page;
}

std::vector<std::pair<Roster::Queue, Roster::Counts>> Roster::CountByQueue() const {
  std::vector<std::pair<Queue, Counts>> counts;
  counts.reserve(queues_.values.size());
  for (const Queue& queue : queues_.values) counts.emplace_back(queue, Counts());
  for (const Entry& entry : entries_) {
    if (entry.job != nullptr) ++counts[entry.queue].second[entry.state];
  }
  return counts;
}

}  // namespace berth::hub
