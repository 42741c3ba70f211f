#include "hub/engine/roster.h"

#include <deque>

#include "common/base/text.h"
#include "common/testing/results.h"

namespace berth::hub {
namespace {

class Rostered : public ::testing::Test {
 protected:
  Workload& Add(const std::string& name, const std::string& ns = "ml") {
    Workload& job = jobs_.emplace_back();
    job.spec = {.id = std::ssize(jobs_), .object = {"batch/v1", "Job", ns, name}, .queue = "main"};
    roster_.Update(job);
    return job;
  }

  // Its pages, with a bar between each two.
  std::string Pages(const Roster::Filter& filter, size_t limit) const {
    std::vector<std::string> pages;
    for (std::optional<ObjectId> before = INT64_MAX; before;) {
      const Roster::Page page = roster_.Find(filter, *before, limit);
      std::string& names = pages.emplace_back();
      for (const Roster::Found& found : page.jobs) names += found.job->spec.object.name;
      before = page.more_before;
    }
    return Join(pages, "|");
  }

  std::deque<Workload> jobs_;
  Roster roster_;
  const std::set<Kind> jobs_only_ = {Kind::kJob};
};

TEST_F(Rostered, PagesFromTheNewestAndCountsWhateverTheState) {
  for (const char* name : {"a", "b", "c", "d"}) Add(name);
  Add("e", "other");
  jobs_[1].spec.active = false;
  roster_.Update(jobs_[1]);
  const auto in_ml = [](const Roster::Queue& queue, Kind /*kind*/) { return queue.ns == "ml"; };
  EXPECT_EQ(Pages({jobs_only_}, 2), "ed|cb|a");
  EXPECT_EQ(Pages({jobs_only_, in_ml}, 2), "dc|ba");
  EXPECT_EQ(Pages({.kinds = {Kind::kWorkload}}, 2), "");
  EXPECT_EQ(Pages({.kinds = jobs_only_, .worker = "east"}, 2), "");
  const Roster::Filter suspended{jobs_only_, in_ml, {JobState::kSuspended}};
  EXPECT_EQ(Pages(suspended, 2), "b");
  EXPECT_EQ(roster_.Find(suspended, INT64_MAX, 0).counts, (Roster::Counts{3, 1}));
}

TEST_F(Rostered, ForgetsDeletedJobsAndTheirQueues) {
  Add("a", "gone");
  Add("b", "gone");
  Add("c");
  for (const size_t i : {0, 1}) {
    jobs_[i].progress = Progress{.deleting_since = Instant(), .deleted_at = Instant()};
    roster_.Update(jobs_[i]);
    EXPECT_EQ(Pages({jobs_only_}, 9), i == 0 ? "cb" : "c");
  }
  ASSERT_EQ(roster_.CountByQueue().size(), 1);
  EXPECT_EQ(roster_.CountByQueue()[0].first.ns, "ml");
}

TEST_F(Rostered, ALongSearchGoesOnFromWhereItStopped) {
  Add("x1");
  Add("x2");
  for (size_t i = 1; i < Roster::kNamesSearchedMax; ++i) Add("-");
  EXPECT_EQ(Pages({.kinds = jobs_only_, .part_of_name = "x"}, 9), "x2|x1");
}

}  // namespace
}  // namespace berth::hub
