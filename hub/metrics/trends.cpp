#include "hub/metrics/trends.h"

#include <algorithm>

namespace berth::hub {
namespace {

void Thin(std::vector<Trends::Point>& points, Instant now) {
  const auto recent =
      std::ranges::upper_bound(points, now - Trends::kKeptFor, {}, &Trends::Point::at);
  if (recent != points.begin()) points.erase(points.begin(), recent - 1);
  if (points.size() <= Trends::kPointsMax) return;
  // The one that the next follows soonest, for its age.
  const auto weight = [&](size_t i) {
    return static_cast<double>((points[i + 1].at - points[i].at).count()) /
           static_cast<double>((now - points[i].at + 1min).count());
  };
  size_t least = 1;
  for (size_t i = 2; i + 1 < points.size(); ++i) {
    if (weight(i) < weight(least)) least = i;
  }
  points.erase(points.begin() + static_cast<int64_t>(least));
}

void Extend(Trends::Series& series, const QueueReading& queue, Instant now) {
  Trends::Point point{now, queue.jobs.pending, queue.jobs.reserving};
  for (const auto& [what, quota] : queue.quotas) {
    const size_t index = std::ranges::find(series.quotas, what) - series.quotas.begin();
    if (index == series.quotas.size()) series.quotas.push_back(what);
    point.amounts.resize(series.quotas.size());
    point.amounts[index] = {static_cast<float>(quota.reserved.Approximately()),
                            static_cast<float>(quota.nominal.Approximately())};
  }
  const auto values = [](const Trends::Point& p) {
    return std::tie(p.pending, p.reserving, p.amounts);
  };
  if (!series.points.empty() && values(series.points.back()) == values(point)) return;
  series.points.push_back(std::move(point));
  Thin(series.points, now);
}

}  // namespace

void Trends::Note(Instant now, const std::vector<QueueReading>& queues) {
  auto before = std::exchange(series_, {});
  const auto extend = [&](const QueueReading& queue) {
    const std::pair key{queue.name, queue.is_cohort};
    Extend(series_[key] = std::move(before[key]), queue, now);
  };
  QueueReading whole;
  for (const QueueReading& queue : queues) {
    extend(queue);
    if (queue.is_cohort) continue;
    whole.jobs.pending += queue.jobs.pending;
    whole.jobs.reserving += queue.jobs.reserving;
  }
  extend(whole);
}

const Trends::Series* Trends::Find(const std::string& name, bool is_cohort) const {
  const auto found = series_.find({name, is_cohort});
  return found == series_.end() ? nullptr : &found->second;
}

}  // namespace berth::hub
