#include "hub/management/object_store.h"

#include "common/testing/results.h"

namespace berth::hub {
namespace {

Json Object(const char* name, int version) {
  return Json::Object(
      {{"metadata", Json::Object({{"name", name}, {"resourceVersion", std::to_string(version)}})}});
}

int64_t Held(const ObjectStore& store, const char* name) {
  return VersionOf(store.Get({"", name}));
}

TEST(ObjectStore, AWatchThatLagsDoesNotUndoTheHubsOwnWrite) {
  ObjectStore store;
  EXPECT_TRUE(store.PutWritten(Object("a", 9)));
  EXPECT_FALSE(store.PutWatched(Object("a", 5)));
  EXPECT_FALSE(store.EraseWatched(Object("a", 7)));
  EXPECT_FALSE(store.PutWatched(Object("a", 9)));
  EXPECT_EQ(Held(store, "a"), 9);
}

TEST(ObjectStore, ALateAnswerDoesNotBringBackWhatWasDeleted) {
  ObjectStore store;
  store.PutWatched(Object("a", 5));
  EXPECT_TRUE(store.EraseWatched(Object("a", 7)));
  EXPECT_FALSE(store.PutWritten(Object("a", 6)));
  EXPECT_FALSE(store.Has({"", "a"}));
}

TEST(ObjectStore, AListIsTheTruthExceptForWhatWasWrittenAfterIt) {
  ObjectStore store;
  for (const char* name : {"gone", "restored"}) store.PutWatched(Object(name, 90));
  store.BeginList();
  store.PutWritten(Object("changed", 21));
  store.PutWritten(Object("made", 22));
  store.PutWritten(Object("made-and-deleted", 19));
  store.PutListed(Object("changed", 10));
  store.PutListed(Object("restored", 11));
  EXPECT_THAT(store.EndList(20), ElementsAre(Name{"", "gone"}, Name{"", "made-and-deleted"}));
  EXPECT_EQ(Held(store, "changed"), 21);
  EXPECT_EQ(Held(store, "made"), 22);
  EXPECT_EQ(Held(store, "restored"), 11);
}

TEST(ObjectStore, ItsNewestVersionCountsDeletionsAndFallsOnlyWithTheCluster) {
  ObjectStore store;
  store.PutWatched(Object("a", 5));
  store.PutWritten(Object("b", 8));
  EXPECT_EQ(store.newest_version(), 8);
  store.EraseWatched(Object("a", 9));
  EXPECT_EQ(store.newest_version(), 9);
  store.BeginList();
  store.EndList(20);
  EXPECT_EQ(store.newest_version(), 20);
  store.BeginList();
  store.PutListed(Object("a", 2));
  store.EndList(3);
  EXPECT_EQ(store.newest_version(), 3);
}

TEST(TextPacker, GivesEachTextBackAndShrinksThoseThatAreAlike) {
  std::string body;
  for (int i = 0; body.size() < 100'000; ++i) body += std::to_string(i * i);
  const std::string small = body.substr(50'000, 1000);
  const std::vector<std::string> texts = {"a" + small, "b" + small, "", "x", body, body + "y"};
  std::vector<PackedText> packed;
  packed.reserve(texts.size());
  {
    TextPacker packer;
    for (const std::string& text : texts) packed.push_back(packer.Pack(text));
  }
  for (size_t i = 0; i < texts.size(); ++i) EXPECT_EQ(packed[i].Unpack(), texts[i]);
  EXPECT_GT(packed[1].packed_size(), 0);
  EXPECT_LT(packed[1].packed_size(), 50);
}

}  // namespace
}  // namespace berth::hub
