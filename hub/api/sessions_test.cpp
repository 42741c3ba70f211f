#include "hub/api/sessions.h"

#include "common/testing/results.h"

namespace berth::hub {
namespace {

constexpr Instant kMorning{1000h};

TEST(Sessions, OneIsGoodOnItsOwnHubAsItWasMadeUntilItExpires) {
  const Sessions sessions({.receipt_key = "ours"});
  const std::string session = sessions.Open({.token = "secret"}, kMorning);
  EXPECT_EQ(Must(sessions.Read(session, kMorning + Sessions::kLifetime - 1s)).token, "secret");
  EXPECT_THAT(Verdict(sessions.Read(session, kMorning + Sessions::kLifetime)),
              HasSubstr("expired"));
  EXPECT_FALSE(Sessions({.receipt_key = "theirs"}).Read(session, kMorning).has_value());
  for (size_t i = Sessions::kPrefix.size(); i + 1 < session.size(); ++i) {
    std::string changed = session;
    changed[i] = changed[i] == 'A' ? 'B' : 'A';
    EXPECT_FALSE(sessions.Read(changed, kMorning).has_value()) << i;
    EXPECT_FALSE(sessions.Read(session.substr(0, i), kMorning).has_value()) << i;
  }
}

TEST(Sessions, ACodeIsGoodOnceAndOneUserCannotPushOutAnothers) {
  Sessions sessions({.receipt_key = "ours"});
  const std::string code = sessions.CodeFor("a", "session", kMorning);
  const std::string oldest = sessions.CodeFor("b", "", kMorning);
  std::string newest;
  for (size_t i = 0; i < Sessions::kCodesMax; ++i) newest = sessions.CodeFor("b", "", kMorning);
  EXPECT_FALSE(sessions.Claim(oldest, kMorning).has_value());
  EXPECT_FALSE(sessions.Claim(newest, kMorning + Sessions::kCodeLifetime).has_value());
  EXPECT_EQ(Must(sessions.Claim(code, kMorning)), "session");
  EXPECT_FALSE(sessions.Claim(code, kMorning).has_value());
}

}  // namespace
}  // namespace berth::hub
