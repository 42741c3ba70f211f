#include <format>

#include "common/kube/watcher.h"

#include "common/base/text.h"
#include "common/testing/results.h"
#include "common/testing/scripted_server.h"

namespace berth {
namespace {

std::string Object(const char* name, int version) {
  return std::format(R"({{"metadata":{{"name":"{}","resourceVersion":"{}"}}}})", name, version);
}

std::string Event(const char* type, const std::string& object) {
  return std::format(R"({{"type":"{}","object":{}}})", type, object) + "\n";
}

class Watch : public ::testing::Test, public ScriptedServer {
 protected:
  static Answer Page(const char* item, int version, const char* token = "") {
    return Replying(
        200,
        std::format(R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})",
                    version, token, Object(item, 1)));
  }

  // Runs until the script is used up, and one more request is waiting.
  void Follow(Duration watch_time = 60s, const char* least_version = "") {
    constexpr auto kChanges = NamesOf<Watcher::Change>("listed", "added", "modified", "deleted");
    const auto client = Must(KubeClient::Create(
        loop, {.server = url, .tls = {.authorities = authority.certificate}}, "test"));
    const Watcher watcher(*client,
                          {"/things?labelSelector=a", 1, watch_time, [=] { return least_version; }},
                          {[&] { told_.emplace_back("list"); },
                           [&](Watcher::Change change, const Json& object) {
                             told_.push_back(std::format("{} {}", kChanges[change],
                                                         object["metadata"]["name"].string()));
                           },
                           [&] { told_.emplace_back("end"); },
                           [&](const Status& health) { told_.push_back(Verdict(health)); }});
    RunUntil([&] { return !held.empty(); });
  }

  std::string Parameter(size_t request, const char* key) {
    return Must(Target::Parse(seen.at(request).request.target)).query[key];
  }

  std::vector<std::string> told_;
};

TEST_F(Watch, ListsInPagesThenWatchesFromThere) {
  const std::string events = Event("ADDED", Object("c", 11)) + Event("MODIFIED", Object("c", 12)) +
                             Event("DELETED", Object("a", 13));
  Script(
      {Page("a", 10, "next"), Page("b", 10), Streaming({events.substr(0, 20), events.substr(20)})});
  Follow();
  EXPECT_THAT(told_, ElementsAre("list", "listed a", "listed b", "end", "ok", "added c",
                                 "modified c", "deleted a"));
  EXPECT_EQ(Parameter(1, "continue"), "next");
  EXPECT_EQ(Parameter(2, "resourceVersion"), "10");
  EXPECT_EQ(Parameter(2, "labelSelector"), "a");
  EXPECT_EQ(Parameter(3, "resourceVersion"), "13");
}

TEST_F(Watch, TakesOnlyItsFirstListFromACache) {
  Script(
      {Replying(504, R"({"message":"Too large resource version: 7, current: 3"})"), Page("a", 3)});
  Follow(60s, "7");
  EXPECT_THAT(told_, ElementsAre("list", "list", "listed a", "end"));
  EXPECT_EQ(Parameter(0, "resourceVersion"), "7");
  EXPECT_EQ(Parameter(0, "resourceVersionMatch"), "NotOlderThan");
  EXPECT_EQ(seen.at(1).request.target, "/things?labelSelector=a&limit=1");
}

TEST_F(Watch, ResumesFromABookmark) {
  Script({Page("a", 10), Streaming({Event("BOOKMARK", Object("", 99))})});
  Follow();
  EXPECT_THAT(told_, ElementsAre("list", "listed a", "end", "ok"));
  EXPECT_EQ(Parameter(1, "allowWatchBookmarks"), "true");
  EXPECT_EQ(Parameter(2, "resourceVersion"), "99");
}

TEST_F(Watch, ListsAgainHoweverItLearnsThatItsPlaceHasExpired) {
  const std::string gone = R"({"kind":"Status","code":410,"message":"too old"})";
  Script({Page("a", 10, "next"), Replying(410, gone), Page("b", 20), Replying(410, gone),
          Page("c", 30), Streaming({Event("ERROR", gone)}, /*stays_open=*/true), Page("d", 40)});
  Follow();
  EXPECT_THAT(told_, ElementsAre("list", "listed a", "list", "listed b", "end", "list", "listed c",
                                 "end", "ok", "list", "listed d", "end"));
  EXPECT_EQ(Parameter(2, "continue"), "");
  EXPECT_EQ(Parameter(7, "resourceVersion"), "40");
}

TEST_F(Watch, OpensASilentStreamAgain) {
  Script({Page("a", 10), Streaming({Event("ADDED", Object("b", 11))}, /*stays_open=*/true)});
  Follow(500ms);
  EXPECT_EQ(Parameter(2, "resourceVersion"), "11");
}

TEST_F(Watch, ReportsFailuresAndKeepsItsPlace) {
  Script({Replying(403, R"({"message":"no list"})"), Page("a", 10),
          Replying(403, R"({"message":"no watch"})")});
  Follow();
  EXPECT_THAT(told_, ElementsAre("list", "no list", "list", "listed a", "end", "no watch"));
  EXPECT_EQ(Parameter(3, "resourceVersion"), "10");
}

}  // namespace
}  // namespace berth
