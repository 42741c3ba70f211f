// QueueSet: every queue at a glance, and who waits in one.

#include <queue>

#include "hub/admission/queue_set.h"

namespace berth::hub {
namespace {

void Add(const Headcount& part, Headcount& sum) {
  sum.pending += part.pending;
  sum.in_line += part.in_line;
  sum.reserving += part.reserving;
  sum.admitted += part.admitted;
}

Headcount HeadcountOf(const Local& local) {
  return {local.pending, static_cast<int64_t>(local.ranking.size()), local.accounts.holds(),
          local.accounts.admitted.holds};
}

LocalReading ReadingOf(const Local& local) {
  LocalReading reading{local.key.first, local.key.second, local.stop != StopPolicy::kNone,
                       HeadcountOf(local)};
  reading.reserved = reading.admitted = local.accounts.admitted.usage();
  for (const auto& [what, amount] : local.accounts.reserved.usage())
    reading.reserved[what] += amount;
  return reading;
}

void ReadQueue(const Queue& queue, bool with_locals, QueueReading& reading) {
  if (queue.inactive) {
    reading.inactive_reason = queue.inactive->reason;
    reading.inactive_message = queue.inactive->message;
  }
  reading.strict = queue.strict();
  for (const auto& [key, local] : queue.locals) {
    Add(HeadcountOf(*local), reading.jobs);
    if (with_locals) reading.locals.push_back(ReadingOf(*local));
  }
  // A job keeps its quota if its LocalQueue is deleted.
  reading.jobs.reserving = queue.accounts.holds();
  reading.jobs.admitted = queue.accounts.admitted.holds;
  for (const auto& [what, amount] : queue.accounts.admitted.usage())
    reading.quotas[what].admitted = amount;
  std::set<FlavorResource> declared;
  for (const ResourceGroup& group : queue.spec->groups) {
    for (const FlavorQuota& quota : group.flavors) {
      for (const auto& [resource, amount] : quota.nominal)
        declared.insert({quota.flavor, resource});
    }
  }
  for (const auto& [what, cell] : queue.cells) {
    reading.quotas[what].reserved = cell.used[kHeld];
    if (cell.used[kHeld].is_zero() && !declared.contains(what)) reading.quotas.erase(what);
  }
}

// Lines that take turns by their jobs' places, read as one.
class Merged {
 public:
  explicit Merged(std::vector<const Ranking*> lines) : lines_(std::move(lines)) {}

  size_t size() const {
    size_t sum = 0;
    for (const Ranking* line : lines_) sum += line->size();
    return sum;
  }

  // `before` is the number of jobs that go before all of these.
  void Read(size_t offset, size_t limit, size_t before, std::vector<PendingEntry>& entries) const {
    std::vector<size_t> next = SplitAt(offset);
    using Head = std::pair<Place, size_t>;
    const auto later = [](const Head& a, const Head& b) { return b.first < a.first; };
    std::priority_queue<Head, std::vector<Head>, decltype(later)> heads;
    const auto offer = [&](size_t i) {
      if (next[i] < lines_[i]->size()) heads.emplace(lines_[i]->At(next[i]), i);
    };
    for (size_t i = 0; i < lines_.size(); ++i) offer(i);
    for (size_t position = before + offset; entries.size() < limit && !heads.empty(); ++position) {
      const auto [place, i] = heads.top();
      heads.pop();
      entries.push_back({place.job, place.priority, {next[i]++, position}});
      offer(i);
    }
  }

 private:
  // How many of each line are among the first `count` of all. It halves the widest range each time,
  // so a large offset costs no more than a small one.
  std::vector<size_t> SplitAt(size_t count) const {
    std::vector<size_t> least(lines_.size());
    std::vector<size_t> most;
    most.reserve(lines_.size());
    for (const Ranking* line : lines_) most.push_back(std::min(line->size(), count));
    while (true) {
      size_t widest = 0;
      for (size_t i = 0; i < lines_.size(); ++i) {
        if (most[i] - least[i] > most[widest] - least[widest]) widest = i;
      }
      if (least[widest] == most[widest]) return least;
      const Place& pivot = lines_[widest]->At((least[widest] + most[widest]) / 2);
      std::vector<size_t> ahead;
      size_t rank = 0;
      ahead.reserve(lines_.size());
      for (const Ranking* line : lines_) rank += ahead.emplace_back(line->CountBefore(pivot));
      if (rank < count) ++ahead[widest];
      for (size_t i = 0; i < lines_.size(); ++i)
        (rank < count ? least : most)[i] = std::clamp(ahead[i], least[i], most[i]);
    }
  }

  std::vector<const Ranking*> lines_;
};

// Another LocalQueue is counted again only once this one has passed its next job.
std::vector<PendingEntry> ReadLine(const Local& own, size_t offset, size_t limit) {
  struct Other {
    Place next;
    const Ranking* line = nullptr;
    size_t counted = 0;
  };
  const auto later = [](const Other& a, const Other& b) { return b.next < a.next; };
  std::priority_queue<Other, std::vector<Other>, decltype(later)> others;
  size_t ahead = 0;
  for (const auto& [key, local] : own.queue->locals) {
    if (local == &own || local->ranking.size() == 0) continue;
    if (!own.queue->by_usage || local->share() == own.share()) {
      others.push({local->ranking.At(0), &local->ranking});
    } else if (local->share() < own.share()) {
      ahead += local->ranking.size();
    }
  }
  std::vector<PendingEntry> entries;
  for (size_t i = offset; i < own.ranking.size() && entries.size() < limit; ++i) {
    const Place& place = own.ranking.At(i);
    while (!others.empty() && others.top().next < place) {
      const Ranking& line = *others.top().line;
      const size_t counted = line.CountBefore(place);
      ahead += counted - others.top().counted;
      others.pop();
      if (counted < line.size()) others.push({line.At(counted), &line, counted});
    }
    entries.push_back({place.job, place.priority, {i, i + ahead}});
  }
  return entries;
}

}  // namespace

std::vector<QueueReading> QueueSet::Survey(bool with_locals) const {
  std::map<std::pair<bool, std::string_view>, const QuotaNode*> roots;
  const auto note_root_of = [&](const QuotaNode* node) {
    while (!node->rootless && node->parent != nullptr) node = node->parent;
    roots[{node->is_queue, node->name}] = node;
  };
  for (const auto& [name, queue] : queues_) {
    if (queue.spec) note_root_of(&queue);
  }
  cohorts_.ForEachWithQuota(
      [&](const std::string& name, const auto& /*groups*/) { note_root_of(cohorts_.Find(name)); });
  std::vector<QueueReading> readings;
  for (const auto& [name, root] : roots) Read(*root, with_locals, readings, nullptr);
  return readings;
}

// Gives the index of the node's own reading.
size_t QueueSet::Read(const QuotaNode& node, bool with_locals, std::vector<QueueReading>& readings,
                      const QueueReading* above) const {
  QueueReading reading{node.name, !node.is_queue};
  reading.root = above != nullptr ? above->root : node.is_queue ? "" : node.name;
  if (above != nullptr) {
    reading.parent = above->name;
    reading.depth = above->depth + 1;
  }
  if (policy_.fair_sharing && !node.rootless) reading.share = ShareOf(node, kHeld).weighted();
  for (const auto& [what, cell] : node.cells) {
    reading.quotas[what] = {.nominal = cell.nominal,
                            .reach = cell.reach,
                            .borrowing_limit = cell.borrowing_limit,
                            .lending_limit = cell.lending_limit};
  }
  if (node.is_queue) ReadQueue(static_cast<const Queue&>(node), with_locals, reading);
  const size_t index = readings.size();
  readings.emplace_back();
  for (const QuotaNode* child : node.children) {
    if (child->rootless) continue;
    const size_t childs = Read(*child, with_locals, readings, &reading);
    Add(readings[childs].jobs, reading.jobs);
    for (const auto& [what, part] : readings[childs].quotas) {
      QuotaReading& sum = reading.quotas[what];
      sum.nominal += part.nominal;
      sum.reserved += part.reserved;
      sum.admitted += part.admitted;
    }
  }
  readings[index] = std::move(reading);
  return index;
}

std::optional<std::vector<PendingEntry>> QueueSet::PendingIn(const ObjectKey& queue, size_t offset,
                                                             size_t limit) const {
  std::vector<PendingEntry> entries;
  if (queue.kind == Kind::kLocalQueue) {
    const auto local = locals_.find({queue.ns, queue.name});
    if (local == locals_.end() || local->second.queue == nullptr) return std::nullopt;
    return ReadLine(local->second, offset, limit);
  }
  if (FindQueue(queue.name) == nullptr) return std::nullopt;
  const Queue& found = queues_.at(queue.name);
  // Where it is shared by usage, a LocalQueue that has used less goes first with all its jobs.
  std::map<double, std::vector<const Ranking*>> tiers;
  for (const auto& [key, local] : found.locals) {
    if (local->ranking.size() > 0)
      tiers[found.by_usage ? local->share() : 0].push_back(&local->ranking);
  }
  size_t before = 0;
  for (auto& [share, lines] : tiers) {
    const Merged tier(std::move(lines));
    if (offset < before + tier.size())
      tier.Read(offset - std::min(offset, before), limit, before, entries);
    before += tier.size();
  }
  return entries;
}

}  // namespace berth::hub
