#include "common/protocol/join_token.h"
#include "common/system/clock.h"
#include "common/testing/results.h"
#include "hub/fleet/enrollment.h"
#include "hub/fleet/receipts.h"
#include "hub/fleet/session.h"

namespace berth::hub {
namespace {

class Enrolling : public ::testing::Test {
 protected:
  std::string Secret(bool rejoin = false) {
    return Must(JoinToken::Decode(Must(enrollment_.IssueToken("east", now_, 1h, rejoin)).text))
        .secret;
  }

  Result<std::string> Join(const std::string& secret, const std::string& key,
                           const char* worker = "east") {
    return enrollment_.Join(worker, secret, Must(NewSigningRequest(key)), now_);
  }

  std::string Standing(const std::string& certificate) {
    return Verdict(enrollment_.Identify(Must(InspectCertificate(certificate))));
  }

  Instant now_ = WallClock();
  const HubIdentity identity_{"hub", Authority::Create("ca", now_, 24h), "key"};
  Engine engine_{{}, {.now = Now, .commit = [](auto&&...) {}, .wake_at = [](auto) {}}};
  Enrollment enrollment_{engine_, identity_, "https://127.0.0.1:7443", 1h};
  const std::string key_ = NewPrivateKey();
};

TEST_F(Enrolling, ATokenWorksForOneKeyOneWorkerAndOneHour) {
  const std::string secret = Secret();
  Must(enrollment_.IssueToken("west", now_, 1h, false));
  EXPECT_THAT(Verdict(Join(secret + "x", key_)), HasSubstr("is not valid"));
  EXPECT_THAT(Verdict(Join(secret, key_, "west")), HasSubstr("is not valid"));
  EXPECT_THAT(Verdict(enrollment_.Join("east", secret, "not a request", now_)),
              HasSubstr("certificate request"));

  EXPECT_EQ(Standing(Must(Join(secret, key_))), "ok");
  EXPECT_EQ(Verdict(Join(secret, key_)), "ok");
  EXPECT_THAT(Verdict(Join(secret, NewPrivateKey())), HasSubstr("has already been used"));
  now_ += 1h;
  EXPECT_THAT(Verdict(Join(secret, key_)), HasSubstr("expired at"));
}

TEST_F(Enrolling, ANewTokenVoidsTheOldOneAndItsUseRevokesTheOldAgent) {
  const std::string voided = Secret();
  const std::string old_certificate = Must(Join(Secret(), key_));
  EXPECT_THAT(Verdict(Join(voided, key_)), HasSubstr("is not valid"));
  EXPECT_THAT(Verdict(enrollment_.IssueToken("east", now_, 1h, false)), HasSubstr("use --rejoin"));

  const std::string secret = Secret(/*rejoin=*/true);
  EXPECT_EQ(Standing(old_certificate), "ok");
  const std::string new_certificate = Must(Join(secret, NewPrivateKey()));
  EXPECT_THAT(Standing(old_certificate), HasSubstr("does not know this agent"));

  Must(engine_.Delete({Kind::kWorker, "", "east"}, false));
  Secret();
  EXPECT_THAT(Standing(new_certificate), HasSubstr("does not know this agent"));
}

TEST(Receipt, HoldsOnlyForWhatItWasSignedFor) {
  Admission admission{"team",
                      "ml",
                      "main",
                      {{.name = "main",
                        .count = 1,
                        .flavors = {{"cpu", "standard"}},
                        .usage = {{"cpu", Quantity::Units(4)}}}}};
  admission.SumUsage();
  Report report{{"uid", 1}, {"batch/v1", "Job", "ml", "train"}};
  report.receipt = SignReceipt("key", "east", report.id, report.object, admission);
  ASSERT_NE(OpenReceipt("key", "east", report), nullptr);
  EXPECT_TRUE(*OpenReceipt("key", "east", report) == admission);
  EXPECT_EQ(OpenReceipt("other key", "east", report), nullptr);
  EXPECT_EQ(OpenReceipt("key", "west", report), nullptr);

  void (*const forgeries[])(Report&) = {[](Report& r) { r.id.number = 2; },
                                        [](Report& r) { r.id.job_uid = "other"; },
                                        [](Report& r) { r.object.name = "other"; },
                                        [](Report& r) { r.receipt[r.receipt.rfind('4')] = '9'; },
                                        [](Report& r) { r.receipt.clear(); }};
  for (const auto forge : forgeries) {
    Report forged = report;
    forge(forged);
    EXPECT_EQ(OpenReceipt("key", "east", forged), nullptr);
  }
}

class Talking : public ::testing::Test {
 protected:
  Result<AgentSession::Reaction> Say(protocol::AgentMessage message) {
    return session_.Receive({}, std::move(message));
  }

  uint64_t epochs_ = 0;
  AgentSession session_{
      {"east", 1s, [this] { return ++epochs_; }, [](const Report&) { return nullptr; }}, {}};
};

TEST_F(Talking, AgreesOnAVersionBeforeAnythingElse) {
  EXPECT_THAT(Verdict(Say(protocol::Heartbeat())), HasSubstr("a hello must come first"));
  EXPECT_THAT(Verdict(Say(protocol::Hello{7, 9})),
              HasSubstr("versions 7 to 9, and the hub 2 to 2"));
  EXPECT_EQ(std::get<protocol::Welcome>(Must(Say(protocol::Hello{1, 9})).reply.value()).version, 2);
  EXPECT_THAT(Verdict(Say(protocol::Reports())), HasSubstr("must follow an inventory"));
  EXPECT_TRUE(session_.CheckAgentIsHeard(Instant(2999ms)).has_value());
  EXPECT_FALSE(session_.CheckAgentIsHeard(Instant(3s)).has_value());
}

TEST_F(Talking, RejectsProtocolVersionOne) {
  EXPECT_THAT(Verdict(Say(protocol::Hello{1, 1})),
              HasSubstr("versions 1 to 1, and the hub 2 to 2"));
}

TEST_F(Talking, IsReadyOnlyFromAWholeInventoryUntilTheClusterGoesDown) {
  Must(Say(protocol::Hello()));
  Must(Say(protocol::Inventory{1, {Report()}, false}));
  EXPECT_FALSE(Must(Say(protocol::Inventory{2, {Report()}, false})).event);
  const auto synced =
      std::get<WorkerSynced>(Must(Say(protocol::Inventory{2, {Report()}, true})).event.value());
  EXPECT_EQ(synced.inventory.size(), 2);
  EXPECT_TRUE(session_.IsCurrent(synced.epoch));
  EXPECT_EQ(std::get<protocol::Orders>(session_.Address({Order()}).at(0)).sync, 2);
  Must(Say(protocol::ClusterDown()));
  EXPECT_FALSE(session_.IsCurrent(synced.epoch));
}

}  // namespace
}  // namespace berth::hub
