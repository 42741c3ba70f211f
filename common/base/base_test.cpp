#include <set>

#include "common/base/backoff.h"
#include "common/base/names.h"
#include "common/base/selector.h"
#include "common/base/spelling.h"
#include "common/base/text.h"
#include "common/base/time.h"
#include "common/system/log.h"
#include "common/testing/results.h"

namespace berth {
namespace {

TEST(Selector, MatchesAsKubectlDoes) {
  const Labels labels{{"team", "ml"}, {"example.com/size", "8"}, {"blank", ""}};
  for (const char* text :
       {"", "team=ml", "team == ml", "team!=web", "other!=x", "team in (web, ml)",
        "team notin(web)", "other notin (x)", "team", "!other", "blank=", "example.com/size>7",
        "team in (a,ml),example.com/size<9"}) {
    EXPECT_TRUE(Must(Selector::Parse(text)).Matches(labels)) << text;
  }
  for (const char* text : {"team=web", "team!=ml", "other=", "other in (x)", "team notin (a,ml)",
                           "other", "!team", "example.com/size>8", "team>1", "team=ml,other"}) {
    EXPECT_FALSE(Must(Selector::Parse(text)).Matches(labels)) << text;
  }
}

TEST(Selector, RefusesWhatItCannotRead) {
  for (const char* text :
       {"=x", "a=b,", "a in x", "a in (x", "a b", "a=b=c", "a>x", "a=b c", "!a=b"}) {
    EXPECT_THAT(Verdict(Selector::Parse(text)), HasSubstr("selector \"")) << text;
  }
}

TEST(Names, FollowKubernetesRules) {
  EXPECT_TRUE(CheckDnsLabel(std::string(63, 'a')).has_value());
  EXPECT_FALSE(CheckDnsLabel(std::string(64, 'a')).has_value());
  for (const char* name : {"", "A", "-a", "a-", "a.b", "a_b", "a/b"})
    EXPECT_FALSE(CheckDnsLabel(name).has_value()) << name;
  EXPECT_TRUE(CheckDnsSubdomain("a.b-c.0").has_value());
  for (const char* name : {"..", "a..b", "a.-b", "a b"})
    EXPECT_FALSE(CheckDnsSubdomain(name).has_value()) << name;
  EXPECT_TRUE(CheckQualifiedName("nvidia.com/mig-1g.5gb").has_value());
  for (const char* name : {"/a", "a/", "a/b/c", "A.com/b"})
    EXPECT_FALSE(CheckQualifiedName(name).has_value()) << name;
}

TEST(Time, ReadsGoDurations) {
  EXPECT_EQ(Must(ParseDuration("1h30m")), 90min);
  EXPECT_EQ(Must(ParseDuration("1.5s")), 1500ms);
  EXPECT_EQ(Must(ParseDuration("250ms")), 250ms);
  EXPECT_EQ(Must(ParseDuration("0")), 0s);
  for (const char* text :
       {"", "10", "s", "1d", "-1s", "1h 30m", "1.2.3s", "9999999999h", "inf", "+1s", "."}) {
    EXPECT_FALSE(ParseDuration(text).has_value()) << text;
  }
}

TEST(Time, RoundsDurationsToMilliseconds) {
  EXPECT_EQ(Must(ParseDuration("1499us")), 1ms);
  EXPECT_EQ(Must(ParseDuration("1500µs")), 2ms);
  EXPECT_EQ(Must(ParseDuration("0.29s")), 290ms);
}

TEST(Time, FormatsDurationsInGoNotation) {
  EXPECT_EQ(FormatDuration(0s), "0s");
  EXPECT_EQ(FormatDuration(250ms), "250ms");
  EXPECT_EQ(FormatDuration(15min), "15m");
  EXPECT_EQ(FormatDuration(3661500ms), "1h1m1.5s");
}

// Released agents wrote this form to the annotation berth.dev/fence-after.
TEST(Time, ParsesSecondsFollowedByMilliseconds) {
  EXPECT_EQ(Must(ParseDuration("1h1m1s500ms")), 3661500ms);
}

TEST(Time, ReadsAndWritesRfc3339) {
  const Instant leap_day(1709210096s);
  EXPECT_EQ(FormatTime(leap_day + 999ms), "2024-02-29T12:34:56Z");
  EXPECT_EQ(ParseTime("2024-02-29T12:34:56Z"), leap_day);
  EXPECT_EQ(ParseTime("2024-02-29T12:34:56.789012Z"), leap_day);
  EXPECT_EQ(ParseTime("2024-02-29T18:04:56+05:30"), leap_day);
  EXPECT_EQ(ParseTime("2024-02-29T04:34:56-08:00"), leap_day);
  for (const char* text :
       {"", "2023-02-29T12:34:56Z", "2024-02-29 12:34:56Z", "2024-02-29T12:34:56",
        "2024-02-29T99:99:99Z", "infinite-future", "2024-2-9T1:2:3Z", "2024-02-29T12:34:56+05",
        "2024-02-29T12:34:56+0530", "2024-02-29T12:34:56Z ", "999999999999-01-01T00:00:00Z"}) {
    EXPECT_EQ(ParseTime(text), std::nullopt) << text;
  }
  EXPECT_EQ(ParseTime(std::string("2024-02-29T12:34:56Z") + '\0'), std::nullopt);
}

TEST(Time, GivesAgesInKubectlsUnits) {
  EXPECT_EQ(FormatAge(-5s), "0s");
  EXPECT_EQ(FormatAge(119s), "119s");
  EXPECT_EQ(FormatAge(190s), "3m10s");
  EXPECT_EQ(FormatAge(47h), "47h");
  EXPECT_EQ(FormatAge(49h), "2d");
}

TEST(Text, SplitsAnEmptyStringIntoOnePart) {
  EXPECT_THAT(Split(std::string_view(), ','), ElementsAre(""));
  EXPECT_THAT(Split(Trim(" "), ','), ElementsAre(""));
  EXPECT_THAT(Split(",a,", ','), ElementsAre("", "a", ""));
}

TEST(Backoff, DoublesWithJitterUpToItsLimit) {
  std::set<Duration> first_delays;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Backoff backoff(100ms, 1s, seed);
    for (const Duration span : {100ms, 200ms, 400ms, 800ms, 1000ms, 1000ms}) {
      const Duration delay = backoff.Next();
      EXPECT_TRUE(delay >= span / 2 && delay <= span) << delay.count() << " of " << span.count();
      if (span == 100ms) first_delays.insert(delay);
    }
    backoff.Reset();
    EXPECT_LE(backoff.Next(), 100ms);
  }
  EXPECT_GT(first_delays.size(), 10);
}

TEST(Text, KeepsControlCharactersOffTheTerminal) {
  EXPECT_EQ(Printable("a\x1b[31m\nb\xc2\x9b é"), "a\\x1b[31m b\\u009b é");
  EXPECT_EQ(Truncate("aéé", 4), "aé...");
}

TEST(Spelling, SuggestsOnlyWhatIsClose) {
  const std::pair<const char*, const char*> cases[] = {
      {"trian", "train"}, {"Train", "train"}, {"evl", "eval"}, {"serve", ""}, {"x", ""}, {"", ""}};
  for (const auto& [typed, meant] : cases)
    EXPECT_EQ(NearestTo(typed, {"eval", "train", "tune"}), meant) << typed;
}

TEST(Log, ALineStaysOneLineWhateverItQuotes) {
  const log::Fields fields = log::About("Lost", "far east");
  EXPECT_EQ(log::Render(log::Format::kJson, log::Level::kWarning, "a\nb", fields),
            R"("level":"warning","message":"a\nb","event":"Lost","worker":"far east")");
  EXPECT_EQ(log::Render(log::Format::kText, log::Level::kInfo, "a\nb", fields),
            R"(info: a b  event=Lost worker="far east")");
}

}  // namespace
}  // namespace berth
