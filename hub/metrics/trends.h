#pragma once

#include <map>

#include "hub/admission/readings.h"

namespace berth::hub {

// The recent history of each queue and cohort, and of the whole hub, for the dashboard's charts.
// Only changes are kept, and older ones ever more thinly.
class Trends {
 public:
  static constexpr Duration kKeptFor = 24h;
  static constexpr size_t kPointsMax = 360;

  struct Amounts {
    float reserved = 0;
    float nominal = 0;

    bool operator==(const Amounts&) const = default;
  };

  // It holds until the next.
  struct Point {
    Instant at;
    int64_t pending = 0;
    int64_t reserving = 0;
    std::vector<Amounts> amounts;  // For the first of its series' quotas. The rest are zero.
  };

  struct Series {
    std::vector<FlavorResource> quotas;
    std::vector<Point> points;
  };

  // A queue that is not among them is forgotten.
  void Note(Instant now, const std::vector<QueueReading>& queues);

  // Null if there is none. A queue with an empty name is the whole hub, and has no quotas.
  const Series* Find(const std::string& name, bool is_cohort) const;

 private:
  std::map<std::pair<std::string, bool>, Series> series_;
};

}  // namespace berth::hub
