#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "hub/admission/needs.h"
#include "hub/admission/ranking.h"
#include "hub/model/workload.h"

namespace berth::hub {

// What decides whether a waiting job can start now.
struct Demand {
  ShapePtr shape;                    // From a ShapePool, so that equal ones are the same.
  std::set<std::string> refused_by;  // Workers.
  Venue venue = Venue::kWorker;
  Door door = Door::kDirect;
  int32_t priority = 0;
  std::string flavor;  // The only one that it may have; empty for any.
  bool may_preempt = true;
  std::vector<std::string> avoids;  // Workers.

  bool operator==(const Demand&) const = default;
};

// Waiting jobs, grouped by demand. When one job cannot start, its whole group is parked, so that
// the cost of a look follows the number of groups, not of jobs. Parking and reopening the whole
// line take constant time.
class WaitingLine {
 public:
  struct Group {
    const Demand* demand = nullptr;
    Place first;
    absl::btree_set<Place> rest;
    Needs needs;
  };
  using WorkOut = std::function<Needs(const Demand&)>;

  // A group whose first job changes is open again.
  Group& Add(const Demand& demand, const Place& place, const WorkOut& work_out);
  void Remove(Group& group, const Place& place);
  // After the queue's layout has changed.
  void WorkOutAgain(const WorkOut& work_out);

  // These two are null if there is none.
  const Group* First() const { return order_.empty() ? nullptr : order_.begin()->second; }
  const Group* FirstOpen() const;
  void ParkFirstOpen();
  void ParkAll();
  void Reopen();

  size_t groups() const { return groups_.size(); }
  // True if every job here has this demand's door and venue.
  bool AllGoTheWayOf(const Demand& demand) const;
  // The least that any job here needs of a resource in one flavor.
  Quantity LeastOf(size_t group, size_t resource) const;

 private:
  // Of one resource.
  struct Amounts {
    size_t group = 0;
    size_t resource = 0;
    int64_t groups = 0;  // Those that ask for it.
    Quantity least;
    absl::btree_map<Quantity, int64_t> groups_by_least;
  };

  struct Entry {
    Group group;
    Demand demand;
  };

  // What tells most demands apart, so that finding one seldom reads any other.
  using Key = std::pair<const Shape*, int32_t>;
  using Groups = absl::btree_multimap<Key, std::unique_ptr<Entry>>;

  Groups::iterator Find(const Demand& demand);
  // An index in amounts_, or its size.
  size_t ColumnOf(size_t group, size_t resource) const;
  void Tally(const Needs& needs, int64_t change);
  void Unlist(const Group& group);
  void List(Group& group);

  Groups groups_;  // No decision follows its order, which depends on addresses.
  absl::btree_map<Place, Group*> order_;  // Each group, under its first place.
  // The groups up to here are parked, but for those in late_.
  std::optional<Place> parked_through_;
  absl::btree_map<Place, Group*> late_;
  Few<Amounts, 2> amounts_;
  std::array<size_t, kVenueNames.names.size() * kDoorNames.names.size()> groups_by_way_{};
};

}  // namespace berth::hub
