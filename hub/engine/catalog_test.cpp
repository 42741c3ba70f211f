#include "hub/engine/catalog.h"

#include "common/testing/results.h"

namespace berth::hub {
namespace {

TEST(Catalog, GivesBackAnyUidAsItWas) {
  Catalog catalog;
  const ObjectKey key{Kind::kJob, "ml", "train"};
  for (const char* uid :
       {"006dfa93-be75-4d82-ba7b-1f572bca0bff", "", "sixteen-bytes-xy",
        "006DFA93-BE75-4D82-BA7B-1F572BCA0BFF", "006dfa930be75-4d82-ba7b-1f572bca0bff",
        "006dfa9--be75-4d82-ba7b-1f572bca0bff"}) {
    catalog.Put(key, {.uid = uid});
    EXPECT_EQ(catalog.At(key).uid(), uid);
  }
  EXPECT_EQ(catalog.CountJobsIn("ml"), 1);
}

TEST(Catalog, TellsNamesFromNamespacesAndKeepsKindsApart) {
  Catalog catalog;
  const std::vector<ObjectKey> jobs = {{Kind::kJob, "a", "bc"}, {Kind::kJob, "ab", "c"}};
  catalog.Put(jobs[1], {.id = 1});
  catalog.Put(jobs[0], {.id = 2});
  catalog.Put({Kind::kLocalQueue, "a", "bc"}, {.id = 3});
  EXPECT_TRUE(catalog.KeysOf(Kind::kJob) == jobs);
  catalog.Erase(jobs[0]);
  EXPECT_EQ(catalog.At(jobs[1]).id, 1);
  EXPECT_EQ(catalog.CountJobsIn("a"), 0);
  EXPECT_TRUE(catalog.HasAny(Kind::kLocalQueue));
}

}  // namespace
}  // namespace berth::hub
