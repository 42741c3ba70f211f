#pragma once

#include <array>
#include <functional>
#include <set>

#include "hub/model/workload.h"

namespace berth::hub {

// Every job in the order of its creation, in a few bytes each, so that a million can be filtered
// and counted in one pass.
class Roster {
 public:
  // Names are elsewhere in memory, so a search reads at most this many at a time.
  static constexpr size_t kNamesSearchedMax = 100'000;

  struct Queue {
    std::string ns;  // Of its jobs.
    std::string name;
    bool is_volcanos = false;

    auto operator<=>(const Queue&) const = default;
  };
  using Counts = std::array<int64_t, kJobStateNames.names.size()>;

  // Beyond `kinds`, what is empty matches any.
  struct Filter {
    std::set<Kind> kinds;
    std::function<bool(const Queue&, Kind)> takes;
    std::set<JobState> states;
    std::string worker;
    std::string part_of_name;
    bool is_whole_name = false;
  };

  struct Found {
    const Workload* job = nullptr;
    std::string_view worker;  // Empty if it is on none, and has finished on none.
  };

  // Good until the core's next step.
  struct Page {
    std::vector<Found> jobs;
    std::optional<ObjectId> more_before;
    std::optional<Counts> counts;  // Of all that match but for their state. None for a search.
  };

  // After any change to the job, which must stay where it is until it has been deleted.
  void Update(const Workload& job, std::string_view finished_on = "");

  // The newest first.
  Page Find(const Filter& filter, ObjectId before, size_t limit) const;
  std::vector<std::pair<Queue, Counts>> CountByQueue() const;

 private:
  struct Entry {
    ObjectId id = 0;
    const Workload* job = nullptr;  // Null once it is deleted.
    uint32_t queue = 0;
    uint32_t worker = 0;
    uint16_t kind = 0;
    uint8_t state = 0;
  };

  // Values by number.
  template <typename Value>
  struct Table {
    std::vector<Value> values;
    std::map<Value, uint32_t, std::less<>> numbers;

    uint32_t NumberOf(const Value& value) {
      const auto [entry, is_new] = numbers.try_emplace(value, values.size());
      if (is_new) values.push_back(value);
      return entry->second;
    }
  };

  void Compact();

  std::vector<Entry> entries_;
  size_t deleted_ = 0;
  Table<Queue> queues_;
  Table<std::string> workers_;
};

}  // namespace berth::hub
