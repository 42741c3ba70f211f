#include "hub/admission/ranking.h"

#include <algorithm>

#include "common/base/check.h"

namespace berth::hub {

// In order, in runs of which none is empty. A tree with a node for each would take nearly three
// times the memory.
struct Ranking::Places {
  static constexpr size_t kRunMax = 256;

  // The first run whose last place is not before this one; or the end.
  template <typename Runs>
  static auto RunFor(Runs& all, const Place& place) {
    return std::ranges::partition_point(all, [&](const auto& run) { return run.back() < place; });
  }

  void Insert(const Place& place) {
    ++size;
    auto run = RunFor(runs, place);
    if (run == runs.end()) {
      if (runs.empty() || runs.back().size() == kRunMax) runs.emplace_back();
      return runs.back().push_back(place);
    }
    if (run->size() == kRunMax) {
      std::vector<Place> later(run->begin() + kRunMax / 2, run->end());
      run->resize(kRunMax / 2);
      runs.insert(run + 1, std::move(later));
      run = RunFor(runs, place);
    }
    run->insert(std::lower_bound(run->begin(), run->end(), place), place);
  }

  void Erase(const Place& place) {
    --size;
    const auto run = RunFor(runs, place);
    BERTH_CHECK(run != runs.end());
    const auto found = std::lower_bound(run->begin(), run->end(), place);
    BERTH_CHECK(*found == place);
    run->erase(found);
    if (run->size() < run->capacity() / 4) run->shrink_to_fit();
    if (run->empty()) runs.erase(run);
  }

  std::vector<std::vector<Place>> runs;
  size_t size = 0;
};

Ranking::Ranking() : places_(std::make_unique<Places>()) {}
Ranking::~Ranking() = default;

void Ranking::Note(const Change& change) {
  changes_.push_back(change);
  if (changes_.size() == kChangesMax) CatchUp();
}

const Ranking::Places& Ranking::CatchUp() const {
  for (const auto& [place, inserted] : changes_)
    inserted ? places_->Insert(place) : places_->Erase(place);
  changes_.clear();
  return *places_;
}

size_t Ranking::size() const { return CatchUp().size; }

size_t Ranking::CountBefore(const Place& place) const {
  const auto& runs = CatchUp().runs;
  const auto its = Places::RunFor(runs, place);
  if (its == runs.end()) return size();
  size_t count = std::lower_bound(its->begin(), its->end(), place) - its->begin();
  for (auto run = runs.begin(); run != its; ++run) count += run->size();
  return count;
}

std::vector<Place> Ranking::First(size_t most) const {
  std::vector<Place> first;
  for (const std::vector<Place>& run : CatchUp().runs) {
    if (first.size() == most) break;
    std::copy_n(run.begin(), std::min(run.size(), most - first.size()), std::back_inserter(first));
  }
  return first;
}

const Place& Ranking::At(size_t index) const {
  auto run = CatchUp().runs.begin();
  for (; index >= run->size(); ++run) index -= run->size();
  return (*run)[index];
}

}  // namespace berth::hub
