#include "common/protocol/messages.h"

#include "common/protocol/join_token.h"
#include "common/testing/results.h"

namespace berth::protocol {
namespace {

ObjectRef Train() { return {"batch/v1", "Job", "ml", "train"}; }

// These three tests pin the wire format of version 2, which released agents and hubs send.
TEST(Protocol, EncodesAReportInVersionTwoFormat) {
  const char* const wire =
      R"({"reports":[{"apiVersion":"batch/v1","attempt":2,"kind":"Job","message":"m","name":"train",)"
      R"("namespace":"ml","outcome":"Failed","podsEnded":true,"presence":"Present","receipt":"r",)"
      R"("status":"{}","succeeded":3,"uid":"u"}],"type":"reports"})";
  const Report report{{"u", 2}, Train(), Presence::kPresent, Outcome::kFailed, true, 3, "{}",
                      "m",      "r"};
  EXPECT_EQ(EncodeAgentMessage(Reports{{report}}), wire);
  EXPECT_THAT(std::get<Reports>(Must(DecodeAgentMessage(wire))).reports, ElementsAre(report));
}

TEST(Protocol, EncodesAnOrderInVersionTwoFormat) {
  const char* const wire =
      R"({"orders":[{"action":"Run","apiVersion":"batch/v1","attempt":1,"door":"direct","kind":"Job",)"
      R"("manifest":"{}","name":"train","namespace":"ml","receipt":"r","uid":"u"}],"sync":4,"type":"orders"})";
  const Order order{Order::Action::kRun, {"u", 1}, Train(), Door::kDirect, "{}", "r"};
  EXPECT_EQ(EncodeHubMessage(Orders{4, {order}}), wire);
  EXPECT_THAT(std::get<Orders>(Must(DecodeHubMessage(wire))).orders, ElementsAre(order));
}

TEST(Protocol, EncodesAnInquiryAndItsAnswerInVersionTwoFormat) {
  const char* const asked =
      R"({"apiVersion":"batch/v1","attempt":1,"id":7,"kind":"Job","log":{"container":"","follow":true,)"
      R"("pod":"p","previous":false,"sinceTime":"","tailLines":0,"timestamps":false},"name":"train",)"
      R"("namespace":"ml","type":"inquiry","uid":"u"})";
  const Inquiry inquiry{7, {"u", 1}, Train(), "", {{.pod = "p", .follow = true, .tail_lines = 0}}};
  EXPECT_EQ(EncodeHubMessage(inquiry), asked);
  EXPECT_EQ(std::get<Inquiry>(Must(DecodeHubMessage(asked))), inquiry);
  EXPECT_EQ(EncodeHubMessage(PartNoted{7, PartNoted::How::kTaken}),
            R"({"how":"Taken","id":7,"type":"noted"})");

  const char* const answered =
      R"({"bytes":"/wo=","error":"gone","id":7,"last":true,"reason":"NotFound","type":"answer"})";
  EXPECT_EQ(EncodeAgentMessage(AnswerPart{7, "\xff\n", true, Error{Code::kNotFound, "gone"}}),
            answered);
  const auto part = std::get<AnswerPart>(Must(DecodeAgentMessage(answered)));
  EXPECT_EQ(part.bytes, "\xff\n");
  EXPECT_EQ(part.outcome.error().code, Code::kNotFound);
}

TEST(Protocol, SendsACopyOnceForTheOrdersThatShareIt) {
  const auto order_with_copy = [] {
    return Order{.id = {"u", 1},
                 .object = Train(),
                 .companions = {{{Reference::Kind::kConfigMap, "c"},
                                 std::make_shared<std::string>(3 << 20, 'x')}}};
  };
  std::vector<Order> orders(200, order_with_copy());
  orders.push_back(order_with_copy());
  const auto batches = InBatches(orders);
  ASSERT_THAT(batches, ElementsAre(testing::SizeIs(200), testing::SizeIs(1)));
  const std::string wire = EncodeHubMessage(Orders{1, batches[0]});
  EXPECT_LT(wire.size(), size_t{4} << 20);
  const std::vector<Order> read = std::get<Orders>(Must(DecodeHubMessage(wire))).orders;
  EXPECT_EQ(read.front().companions.at(0).manifest, read.back().companions.at(0).manifest);
}

TEST(Protocol, SpellsFencesCompanionsAndCapacityAsVersionOneDoes) {
  const char* const wire =
      R"({"copies":["{}"],"orders":[{"action":"Remove","apiVersion":"batch/v1","attempt":1,"companions":[{"copy":0,)"
      R"("kind":"Secret","name":"s","required":true},{"kind":"ConfigMap","name":"c","tooLarge":true}],)"
      R"("fenceAfterMillis":9000,"kind":"Job","name":"train","namespace":"ml","uid":"u"}],"sync":4,"type":"orders"})";
  const Order order{
      .action = Order::Action::kRemove,
      .id = {"u", 1},
      .object = Train(),
      .fence_after = 9s,
      .companions = {{{Reference::Kind::kSecret, "s"}, std::make_shared<std::string>("{}"), true},
                     {.object = {Reference::Kind::kConfigMap, "c"}, .too_large = true}}};
  EXPECT_EQ(EncodeHubMessage(Orders{4, {order}}), wire);
  EXPECT_EQ(EncodeHubMessage(Must(DecodeHubMessage(wire))), wire);
  EXPECT_EQ(EncodeHubMessage(Heartbeat{2s}), R"({"missedForMillis":2000,"type":"heartbeat"})");

  const char* const nodes =
      R"({"afresh":true,"attempts":[{"attempt":1,"bound":[{},{"n":2}],"uid":"u"}],"kinds":["JobSet"],"nodes":[{"facts":{"allocatable":)"
      R"({"cpu":9},"labels":{"a":"b"},"usable":true},"name":"n","used":{"cpu":1}}],"type":"capacity"})";
  const CapacityReport report{
      true,
      "",
      {{"n", false, NodeFacts{{{"a", "b"}}, {}, true, {{"cpu", 9}}}, {{"cpu", 1}}}},
      {{{"u", 1}, {{}, {{"n", 2}}}}},
      std::set<std::string>{"JobSet"}};
  EXPECT_EQ(EncodeAgentMessage(report), nodes);
  EXPECT_EQ(std::get<CapacityReport>(Must(DecodeAgentMessage(nodes))), report);
}

TEST(Protocol, IgnoresWhatALaterReleaseAdds) {
  EXPECT_TRUE(std::holds_alternative<Unknown>(Must(DecodeAgentMessage(R"({"type":"weather"})"))));
  EXPECT_TRUE(
      std::holds_alternative<Heartbeat>(Must(DecodeHubMessage(R"({"type":"heartbeat","x":1})"))));
}

TEST(Protocol, RefusesAMalformedMessageByField) {
  const std::pair<const char*, const char*> cases[] = {
      {"[]", "must be a map"},
      {"{}", "type: is required"},
      {R"({"type":"hello"})", "oldestVersion: is required"},
      {R"({"type":"reports","reports":[{"uid":"u","attempt":0}]})",
       "reports[0].attempt: must be from 1"},
      {R"({"type":"reports","reports":[{"uid":"u","attempt":1,"apiVersion":"v","kind":"K","namespace":"../x"}]})",
       "reports[0].namespace"},
  };
  for (const auto& [text, error] : cases)
    EXPECT_THAT(Verdict(DecodeAgentMessage(text)), HasSubstr(error));
}

TEST(Protocol, SplitsLongRunsInOrder) {
  std::vector<Order> orders(5, {.manifest = std::string(kBatchBytes / 2, 'x')});
  for (int i = 0; i < 5; ++i) orders[i].id.number = i;
  const auto batches = InBatches(orders);
  ASSERT_EQ(batches.size(), 3);
  EXPECT_EQ(batches[1].at(0).id.number, 2);
  EXPECT_EQ(batches[2].at(0).id.number, 4);
}

TEST(JoinToken, SurvivesCopyingButNotDamage) {
  const std::string text = JoinToken{"https://hub.test:7443", "ab12", "east", "s3cret"}.Encode();
  EXPECT_THAT(text, ::testing::MatchesRegex("[A-Za-z0-9._-]+"));
  const JoinToken token = Must(JoinToken::Decode(" " + text + "\r\n"));
  EXPECT_EQ(token.hub_url + token.authority_fingerprint + token.worker + token.secret,
            "https://hub.test:7443ab12easts3cret");
  for (const std::string& damaged :
       {text.substr(0, text.size() - 9), text.substr(3), std::string("berth1.e30")}) {
    EXPECT_THAT(Verdict(JoinToken::Decode(damaged)), HasSubstr("damaged"));
  }
}

}  // namespace
}  // namespace berth::protocol
