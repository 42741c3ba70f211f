// Both ends of the flow of answers: the hub's, and the agent's outbox.

#include "hub/fleet/inquiries.h"

#include "common/testing/results.h"
#include "worker-agent/answer_outbox.h"

namespace berth::hub {
namespace {

using protocol::kAnswerPartBytesMax;

class Answers : public ::testing::Test {
 protected:
  struct Reading {
    Inquiries::Cancel cancel;
    std::string text;
    std::function<void()> taken;
    std::string end;
  };

  // Their ids count from 1.
  Reading& Ask() {
    Reading& reading = readings_.emplace_back();
    const auto on_part = [&reading](const std::string& bytes, std::function<void()> taken) {
      reading.text += bytes;
      reading.taken = std::move(taken);
    };
    const auto on_end = [&reading](const Status& outcome) { reading.end += Verdict(outcome); };
    reading.cancel = Must(hub_.Ask({}, {on_part, on_end}));
    return reading;
  }

  // Until nothing moves, with only this one reading. Gives the number of parts that were sent.
  size_t Flow(Reading* eager = nullptr) {
    for (size_t sent = 0;;) {
      while (eager != nullptr && eager->taken) std::exchange(eager->taken, {})();
      const std::vector<protocol::AnswerPart> parts = agent_.TakeParts();
      if (parts.empty()) return sent;
      EXPECT_LE(parts.size(), protocol::kPartsInFlightMax);
      sent += parts.size();
      for (const protocol::AnswerPart& part : parts) Must(hub_.Receive(part));
    }
  }

  std::deque<Reading> readings_;
  agent::AnswerOutbox agent_;
  Inquiries hub_{[this](const protocol::HubMessage& message) {
    if (const auto* const inquiry = std::get_if<protocol::Inquiry>(&message))
      return agent_.Open(inquiry->id);
    agent_.Note(std::get<protocol::PartNoted>(message));
  }};
};

TEST_F(Answers, ASlowReaderHoldsBackItsOwnAnswerAndNoOther) {
  Reading& slow = Ask();
  Reading& quick = Ask();
  std::string flood;
  for (int i = 0; flood.size() < 20 * kAnswerPartBytesMax; ++i) flood += std::to_string(i);
  agent_.Append(1, flood);
  EXPECT_EQ(Flow(), protocol::kPartsNotTakenMax);
  EXPECT_TRUE(agent_.IsFull(1));

  agent_.Append(2, flood);
  agent_.Finish(2, {});
  Flow(&quick);
  EXPECT_TRUE(quick.text == flood);
  EXPECT_EQ(quick.end, Verdict(Status()));
  EXPECT_EQ(slow.text.size(), kAnswerPartBytesMax);

  agent_.Finish(1, Unavailable("cut"));
  Flow(&slow);
  EXPECT_TRUE(slow.text == flood);
  EXPECT_THAT(slow.end, HasSubstr("cut"));
  EXPECT_EQ(agent_.size(), 0);
}

TEST_F(Answers, NoMoreAreSentThanTheLinkHasCarriedAndEachGetsItsTurn) {
  for (int64_t id = 1; id <= 6; ++id) {
    Ask();
    agent_.Append(id, std::string(9 * kAnswerPartBytesMax, 'x'));
  }
  const std::vector<protocol::AnswerPart> first = agent_.TakeParts();
  ASSERT_EQ(first.size(), protocol::kPartsInFlightMax);
  EXPECT_THAT(agent_.TakeParts(), IsEmpty());
  Must(hub_.Receive(first[0]));
  EXPECT_THAT(agent_.TakeParts(), ElementsAre(testing::Field(&protocol::AnswerPart::id, 5)));
}

TEST_F(Answers, OneThatIsCalledOffFreesTheLinkAndItsReaderHearsNoMore) {
  const Reading& left = Ask();
  Reading& other = Ask();
  agent_.Append(1, std::string(9 * kAnswerPartBytesMax, 'x'));
  const std::vector<protocol::AnswerPart> on_the_way = agent_.TakeParts();
  left.cancel();
  EXPECT_FALSE(agent_.IsOpen(1));
  for (const protocol::AnswerPart& part : on_the_way) Must(hub_.Receive(part));
  agent_.Append(2, "hello");
  Flow(&other);
  hub_.EndAll(Unavailable("the link ended"));
  EXPECT_EQ(left.text + left.end, "");
  EXPECT_EQ(other.text, "hello");
  EXPECT_THAT(other.end, HasSubstr("the link ended"));
}

TEST_F(Answers, AnAgentThatSendsMoreThanItMayIsFoundOut) {
  Ask();
  for (int i = 0; i < protocol::kPartsNotTakenMax; ++i) Must(hub_.Receive({1, "x"}));
  EXPECT_FALSE(hub_.Receive({1, "x"}).has_value());
}

}  // namespace
}  // namespace berth::hub
