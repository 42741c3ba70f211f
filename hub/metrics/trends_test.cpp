#include "hub/metrics/trends.h"

#include "common/testing/results.h"

namespace berth::hub {
namespace {

QueueReading WithBacklog(const std::string& name, int64_t pending) {
  QueueReading queue{.name = name};
  queue.jobs.pending = pending;
  return queue;
}

TEST(Trends, KeepsChangesOnlyAndForgetsAQueueThatIsGone) {
  Trends trends;
  const Instant start{100h};
  trends.Note(start, {WithBacklog("a", 1), WithBacklog("b", 2)});
  trends.Note(start + 2s, {WithBacklog("a", 1), WithBacklog("b", 5)});
  EXPECT_EQ(trends.Find("a", false)->points.size(), 1);
  EXPECT_EQ(trends.Find("", false)->points.back().pending, 6);
  trends.Note(start + 4s, {WithBacklog("a", 1)});
  EXPECT_EQ(trends.Find("b", false), nullptr);
}

TEST(Trends, CoversADayInBoundedRoomAndItsLastMinutesClosely) {
  Trends trends;
  Instant now{100h};
  for (int64_t i = 0; i < 3000; ++i) trends.Note(now += 30s, {WithBacklog("a", i)});
  const std::vector<Trends::Point>& points = trends.Find("a", false)->points;
  EXPECT_EQ(points.size(), Trends::kPointsMax);
  EXPECT_LE(points[0].at, now - Trends::kKeptFor);
  EXPECT_GT(points[1].at, now - Trends::kKeptFor);
  EXPECT_EQ(points[points.size() - 21].at, now - 10min);
}

}  // namespace
}  // namespace berth::hub
