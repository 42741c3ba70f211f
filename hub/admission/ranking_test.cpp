#include "hub/admission/ranking.h"

#include <random>
#include <set>

#include "common/testing/results.h"

namespace berth::hub {
namespace {

TEST(Ranking, AgreesWithASetAsItGrowsAndShrinks) {
  std::mt19937 dice(testing::UnitTest::GetInstance()->random_seed());
  Ranking ranking;
  std::set<Place> set;
  for (ObjectId step = 0; step < 12'000; ++step) {
    const Place place{.priority = static_cast<int32_t>(dice() % 3),
                      .job = dice() % 2 == 0 ? step : static_cast<ObjectId>(dice() % 12'000)};
    if (const auto next = set.lower_bound(place); step > 5000 && next != set.end()) {
      ranking.Erase(*next);
      set.erase(next);
    } else if (set.insert(place).second) {
      ranking.Insert(place);
    }
    if (step % 97 != 0 || set.empty()) continue;
    const std::vector<Place> all(set.begin(), set.end());
    ASSERT_TRUE(ranking.First(SIZE_MAX) == all);
    ASSERT_EQ(ranking.First(300).size(), std::min<size_t>(300, all.size()));
    ASSERT_EQ(ranking.CountBefore(place), std::distance(set.begin(), set.lower_bound(place)));
    ASSERT_TRUE(ranking.At(all.size() * 2 / 3) == all[all.size() * 2 / 3]);
  }
}

}  // namespace
}  // namespace berth::hub
