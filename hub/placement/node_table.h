#pragma once

#include <map>
#include <string>
#include <vector>

#include "hub/placement/gang.h"
#include "hub/placement/node_set.h"

namespace berth::hub {

// One worker's nodes: a row for each, a column for each resource, and an index of their labels and
// taints. A count of places reads only the columns that a pod asks for.
class NodeTable {
 public:
  // What is past either is left out, so a worker that has more only seems smaller.
  static constexpr size_t kNodesMax = 20'000;
  static constexpr size_t kResourcesMax = 256;

  enum class Basis {
    kFree,
    kWithoutOurs,  // As it would be with none of Berth's pods.
    kEmpty,
  };

  // The nodes by domain, at the last of some levels. Domains are in order, so siblings are
  // together.
  struct Division {
    static constexpr uint32_t kNone = UINT32_MAX;

    std::vector<Domain> domains;
    std::vector<size_t> shared;  // For each, how many levels it has in common with the one before.
    std::vector<uint32_t> by_row;
  };

  // A pod's request against the columns. It is good until the table changes.
  class Gauge {
   public:
    Gauge(const NodeTable& table, const PodNeed& need, Basis basis);

    // How many such pods the row has room for, with `freed` added to it.
    int64_t Places(size_t row, const NodeAmounts* freed = nullptr) const;
    // It stops counting at `enough`.
    int64_t Places(const NodeSet& rows, int64_t enough) const;
    // For each domain.
    std::vector<int64_t> Places(const NodeSet& rows, const Division& division) const;
    // How much of a pod the row has room for, in the resource that it is shortest of.
    double Share(size_t row) const;

   private:
    struct Ask {
      const std::string* resource;
      const int64_t* room;
      const int64_t* more;  // Null for none.
      int64_t each;

      int64_t RoomOf(size_t row) const { return room[row] + (more != nullptr ? more[row] : 0); }
    };

    std::vector<Ask> asks_;  // The likeliest to be short first. Empty if no node has one of them.
  };

  // True if a pod might fit now that did not before.
  bool Apply(const NodeReport& report);
  void ForgetAllFacts();
  // Notes what Berth's own pods take of a node. It is in the node's report too.
  void AddOurs(const std::string& node, const NodeAmounts& each, int64_t count);

  // The usable nodes whose labels and taints let such a pod on. With `even_unusable`, all that do.
  NodeSet Suiting(const PodNeed& need, bool even_unusable = false) const;

  // It is good until the table changes.
  const Division& DividedBy(const Levels& levels) const;
  // In each of those domains. A like request that follows reads few rows again.
  std::vector<int64_t> FreePlaces(const PodNeed& need, const NodeSet& rows,
                                  const Division& division) const;

  std::optional<size_t> RowOf(const std::string& name) const;
  const std::string& NameOf(size_t row) const { return rows_[row].name; }
  size_t usable() const { return usable_.size(); }
  // Over the usable nodes.
  Resources Total(Basis basis) const;

 private:
  struct Column {
    std::vector<int64_t> free;
    std::vector<int64_t> allocatable;
    std::vector<int64_t> ours;
  };

  using Values = std::map<std::string, NodeSet, std::less<>>;

  struct Key {
    NodeSet rows;  // With any value.
    Values values;
  };

  using LabelIndex = std::map<std::string, Key, std::less<>>;
  using TaintIndex = std::map<Taint, NodeSet>;

  struct Row {
    std::string name;
    std::vector<std::pair<LabelIndex::iterator, Values::iterator>> labels;
    std::vector<TaintIndex::iterator> taints;
    int64_t our_pods = 0;
  };

  // A count of places, for pods that ask for just so much of one resource and at most so much of
  // the others. On most nodes the one alone decides.
  struct Survey {
    const Division* division = nullptr;
    NodeSet rows;
    std::string deciding;
    NodeAmounts most;
    NodeSet undecided;            // The rows where it may not.
    std::vector<int64_t> places;  // On the rest, by domain.
    size_t rows_changed = 0;      // Since it was made.

    bool Covers(const NodeAmounts& asks) const;
  };

  Survey SurveyFor(const PodNeed& need, const NodeSet& rows, const Division& division) const;
  // Before what is free there changes.
  void LeaveOutOfSurveys(size_t row);
  std::optional<size_t> RowFor(const std::string& name);
  Column* ColumnFor(const std::string& resource);
  void SetFacts(size_t row, const NodeFacts& facts);
  void ClearFacts(size_t row);
  void FreeIfUnused(size_t row);
  NodeSet Matching(const Requirement& requirement) const;

  std::vector<Row> rows_;
  std::vector<size_t> spare_rows_;
  std::map<std::string, size_t> by_name_;
  std::map<std::string, Column, std::less<>> columns_;
  NodeSet known_;  // A row may be there only for our pods, before or after its node is.
  NodeSet usable_;
  LabelIndex labels_;
  TaintIndex taints_;
  mutable std::map<Levels, Division> divisions_;  // Those asked for since any facts changed.
  mutable std::vector<Survey> surveys_;           // The latest of those.
};

}  // namespace berth::hub
