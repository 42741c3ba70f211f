#include "common/base/spelling.h"

#include <algorithm>
#include <format>
#include <numeric>

#include "common/base/text.h"

namespace berth {
namespace {

// Insertions, deletions, substitutions and swaps of neighbours.
size_t EditsBetween(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> last(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + size_t{a[i - 1] != b[j - 1]}});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string NearestTo(std::string_view typed, const std::vector<std::string>& candidates) {
  const std::string word = Lower(typed);
  const size_t edits_max = std::min<size_t>(word.size() / 3, 3);
  std::string nearest;
  size_t fewest = SIZE_MAX;
  for (const std::string& candidate : candidates) {
    if (candidate == typed) continue;
    const std::string other = Lower(candidate);
    size_t edits = SIZE_MAX;
    if (other.size() <= word.size() + edits_max && word.size() <= other.size() + edits_max)
      edits = EditsBetween(word, other);
    // A word that was cut short counts only if nothing is closer.
    if (edits > edits_max) edits = word.size() > 2 && other.starts_with(word) ? 4 : SIZE_MAX;
    if (edits >= fewest) continue;
    fewest = edits;
    nearest = candidate;
  }
  return nearest;
}

std::string DidYouMean(std::string_view typed, const std::vector<std::string>& candidates) {
  const std::string nearest = NearestTo(typed, candidates);
  return nearest.empty() ? "" : std::format("; did you mean {}?", Quote(nearest));
}

}  // namespace berth
