#pragma once

#include <memory>
#include <tuple>
#include <vector>

#include "common/base/time.h"
#include "hub/model/objects.h"

namespace berth::hub {

// Higher priority first, then older first.
struct Place {
  int32_t priority = 0;
  int32_t variant = 0;  // A job's better flavor goes before its worse.
  Instant since;
  ObjectId job = 0;

  bool IsOlderThan(const Place& other) const {
    return std::tie(since, job, variant) < std::tie(other.since, other.job, other.variant);
  }
  bool operator<(const Place& other) const {
    return priority != other.priority ? priority > other.priority : IsOlderThan(other);
  }
  bool operator==(const Place&) const = default;
};

// A set of places that counts those before any one in logarithmic time.
class Ranking {
 public:
  Ranking();
  ~Ranking();
  Ranking(const Ranking&) = delete;
  Ranking& operator=(const Ranking&) = delete;

  void Insert(const Place& place) { Note({place, true}); }
  void Erase(const Place& place) { Note({place, false}); }
  size_t size() const;
  size_t CountBefore(const Place& place) const;
  std::vector<Place> First(size_t most) const;
  const Place& At(size_t index) const;

 private:
  // Changes are made in batches, so that the tree is fetched from memory once for many.
  static constexpr size_t kChangesMax = 128;

  struct Places;
  struct Change {
    Place place;
    bool inserted = false;
  };

  void Note(const Change& change);
  const Places& CatchUp() const;

  std::unique_ptr<Places> places_;
  mutable std::vector<Change> changes_;
};

}  // namespace berth::hub
