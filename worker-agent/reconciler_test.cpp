#include "worker-agent/reconciler.h"

#include "common/testing/results.h"
#include "worker-agent/session.h"

namespace berth::agent {
namespace {

using Kind = Operation::Kind;
using Answer = OperationResult::Verdict;
using enum Order::Action;

AttemptId Id(int number = 1) { return {"uid", number}; }
ObjectRef Train() { return {"batch/v1", "Job", "ml", "train"}; }
Order To(Order::Action action, int number = 1) { return {action, Id(number), Train()}; }
RemoteJob Seen() { return {.id = Id(), .object = Train(), .remote_uid = "remote", .status = "{}"}; }

class Reconciling : public ::testing::Test {
 protected:
  // Takes the operations that are due after `wait`.
  std::vector<Kind> Due(Duration wait = 0s) {
    std::vector<Kind> kinds;
    for (const Operation& operation : reconciler_.TakeOperations(now_ += wait))
      kinds.push_back(operation.kind);
    return kinds;
  }

  void Complete(const OperationResult& result = {}, int number = 1) {
    reconciler_.Complete(now_, Id(number), result);
  }

  std::vector<Presence> Reported() {
    std::vector<Presence> presences;
    for (const Report& report : reconciler_.TakeReports()) presences.push_back(report.presence);
    return presences;
  }

  Instant now_{1000s};
  Reconciler reconciler_{1};
};

TEST_F(Reconciling, CreatesOnceHoweverOftenItIsTold) {
  reconciler_.Obey(To(kRun));
  EXPECT_THAT(Due(), ElementsAre(Kind::kCreate));
  reconciler_.Obey(To(kRun));
  EXPECT_THAT(Due(), IsEmpty());
  Complete();
  reconciler_.Obey(To(kRun));
  reconciler_.Observe(Seen());
  reconciler_.Obey(To(kRun));
  EXPECT_THAT(Due(1h), IsEmpty());
  EXPECT_THAT(Reported(), ElementsAre(Presence::kPresent));
}

TEST_F(Reconciling, ReportsOnlyWhatChangedAndOnlyItsLatestState) {
  RemoteJob job = Seen();
  reconciler_.Observe(job);
  job.status = R"({"active":1})";
  reconciler_.Observe(job);
  EXPECT_EQ(reconciler_.TakeReports().at(0).status, job.status);
  reconciler_.Observe(job);
  EXPECT_THAT(Reported(), IsEmpty());
}

TEST_F(Reconciling, BacksOffAfterAPassingFailureAndStopsAtARefusal) {
  reconciler_.Obey(To(kRun));
  Due();
  Complete({Answer::kNotYet, "etcd is slow"});
  EXPECT_EQ(reconciler_.TakeReports().at(0).message, "etcd is slow");
  EXPECT_THAT(Due(), IsEmpty());
  EXPECT_THAT(Due(1s), ElementsAre(Kind::kCreate));
  Complete({Answer::kRefused, "invalid"});
  EXPECT_THAT(Reported(), ElementsAre(Presence::kRefused));
  EXPECT_THAT(Due(1h), IsEmpty());
}

TEST_F(Reconciling, FencesAJobOnlyOnceTheHubHasMissedTheWorkerThatLong) {
  RemoteJob job = Seen();
  job.fence_after = 15min;
  reconciler_.SetKnownToHubAt(now_ - 5min);
  reconciler_.Observe(job);
  EXPECT_EQ(reconciler_.NextOperationAt(), now_ + 10min);
  EXPECT_THAT(Due(10min - 1ms), IsEmpty());
  EXPECT_THAT(Due(1ms), ElementsAre(Kind::kRemove));
  reconciler_.ObserveDeleted(job);
  Complete();
  EXPECT_THAT(Due(1h), IsEmpty());
  EXPECT_THAT(Reported(), ElementsAre(Presence::kFenced));
  reconciler_.Obey(To(kRemove));
  EXPECT_THAT(Due(), ElementsAre(Kind::kRemove));
  Complete();
  EXPECT_THAT(Reported(), ElementsAre(Presence::kGone));
}

TEST_F(Reconciling, ANewAgentFencesSoonButNeverAFinishedJob) {
  RemoteJob job = Seen();
  job.fence_after = 15min;
  reconciler_.Observe(job);
  EXPECT_THAT(Due(), IsEmpty());
  EXPECT_EQ(reconciler_.NextOperationAt(), now_ + Reconciler::kFenceAfterStart);
  job.outcome = Outcome::kSucceeded;
  reconciler_.Observe(job);
  EXPECT_THAT(Due(1h), IsEmpty());
}

TEST_F(Reconciling, CollectsACopyWithItsLastUserAndMakesItAgainOnlyAfterThat) {
  const auto obey = [&](Order::Action action, int number) {
    Order order = To(action, number);
    order.companions = {{{Reference::Kind::kConfigMap, "shared"}}};
    reconciler_.Obey(order);
  };
  obey(kRun, 1);
  obey(kRun, 2);
  Due();
  Complete({}, 1);
  Complete({}, 2);
  obey(kRemove, 1);
  EXPECT_THAT(reconciler_.TakeOperations(now_).at(0).order.companions, IsEmpty());
  obey(kRemove, 2);
  EXPECT_EQ(reconciler_.TakeOperations(now_).at(0).order.companions.size(), 1U);
  obey(kRun, 3);
  EXPECT_THAT(Due(1s), IsEmpty());
  Complete({}, 2);
  EXPECT_THAT(Due(1s), ElementsAre(Kind::kCreate));
}

TEST_F(Reconciling, DoesNotSayGoneWhileACreateIsUnderWay) {
  reconciler_.Obey(To(kRun));
  Due();
  reconciler_.Obey(To(kRemove));
  EXPECT_THAT(Due(), IsEmpty());
  Complete();
  EXPECT_THAT(Due(), ElementsAre(Kind::kRemove));
  Complete({Answer::kNotYet});
  EXPECT_THAT(Reported(), IsEmpty());
  EXPECT_THAT(Due(1s), ElementsAre(Kind::kRemove));
  Complete();
  EXPECT_THAT(Reported(), ElementsAre(Presence::kGone));
  EXPECT_THAT(reconciler_.TakeInventory(), IsEmpty());
}

TEST_F(Reconciling, RemovesNothingWithoutAnOrder) {
  reconciler_.Observe(Seen());
  reconciler_.DropUnstartedRuns();
  EXPECT_THAT(Due(1h), IsEmpty());
  EXPECT_EQ(reconciler_.TakeInventory().size(), 1);
}

TEST_F(Reconciling, NeverRecreatesAJobThatSomeoneDeleted) {
  reconciler_.Observe(Seen());
  reconciler_.BeginList("Job");
  reconciler_.EndList("Job");
  reconciler_.Obey(To(kRun));
  EXPECT_THAT(Due(1h), IsEmpty());
  EXPECT_THAT(Reported(), ElementsAre(Presence::kVanished));
}

TEST_F(Reconciling, AsksAfterAJobThatTheWatchNeverShows) {
  reconciler_.Obey(To(kRun));
  Due();
  Complete();
  reconciler_.BeginList("Job");
  reconciler_.EndList("Job");
  EXPECT_THAT(Reported(), IsEmpty());
  EXPECT_THAT(Due(10s), ElementsAre(Kind::kConfirm));
  Complete();
  EXPECT_THAT(Reported(), ElementsAre(Presence::kVanished));
}

TEST_F(Reconciling, KeepsTheOutcomeOfAJobThatIsThenDeleted) {
  RemoteJob job = Seen();
  job.outcome = Outcome::kSucceeded;
  reconciler_.Observe(job);
  reconciler_.ObserveDeleted(job);
  EXPECT_EQ(reconciler_.TakeInventory().at(0).outcome, Outcome::kSucceeded);
}

TEST_F(Reconciling, LooksAtAFailedJobsPodsBeforeSayingThatTheyHaveEnded) {
  RemoteJob job = Seen();
  job.outcome = Outcome::kFailed;
  reconciler_.Observe(job);
  EXPECT_THAT(Due(), ElementsAre(Kind::kAwaitPods));
  Complete({Answer::kNotYet});
  EXPECT_FALSE(reconciler_.TakeReports().at(0).pods_ended);
  Due(1s);
  Complete();
  EXPECT_TRUE(reconciler_.TakeReports().at(0).pods_ended);
}

TEST_F(Reconciling, WaitsForANameOnlyWhileItsHolderIsBeingRemoved) {
  const OperationResult taken{Answer::kRefusedForNow, "taken", Id(1)};
  reconciler_.Obey(To(kRemove, 1));
  reconciler_.Obey(To(kRun, 2));
  Due();
  for (int i = 0; i < 10; ++i) {
    Complete(taken, 2);
    EXPECT_THAT(Due(10s), ElementsAre(Kind::kCreate));
  }
  Complete({}, 1);
  do {
    Complete(taken, 2);
  } while (!Due(10s).empty() && now_ < Instant(2000s));
  EXPECT_THAT(Reported(), ElementsAre(Presence::kGone, Presence::kRefused));
}

TEST_F(Reconciling, TakesRefusedPodsAsARefusalOnlyWhenTheJobIsStuck) {
  const struct {
    const char* name;
    bool has_pods, had_pods, lasting, fresh;
    Presence want;
  } cases[] = {
      {"never had a pod", false, false, true, false, Presence::kRefused},
      {"a full ResourceQuota", false, false, false, true, Presence::kPresent},
      {"an old Event, and pods since", false, true, true, false, Presence::kPresent},
      {"stuck between pods", false, true, true, true, Presence::kRefused},
      {"other pods still run", true, true, true, true, Presence::kPresent},
  };
  for (const auto& c : cases) {
    Reconciler reconciler(1);
    RemoteJob job = Seen();
    job.has_pods = c.has_pods;
    job.had_pods = c.had_pods;
    reconciler.Observe(job);
    reconciler.Observe(PodTrouble{"remote", "no", c.lasting, c.fresh});
    reconciler.Observe(PodTrouble{"another job", "no", true, true});
    EXPECT_EQ(reconciler.TakeInventory().at(0).presence, c.want) << c.name;
  }
}

TEST_F(Reconciling, TakesARefusalBackOnceTheJobMovesOn) {
  RemoteJob job = Seen();
  reconciler_.Observe(job);
  reconciler_.Observe(PodTrouble{"remote", "no", true, true});
  reconciler_.Observe(job);
  EXPECT_THAT(Reported(), ElementsAre(Presence::kRefused));
  job.outcome = Outcome::kFailed;
  reconciler_.Observe(job);
  EXPECT_THAT(Reported(), ElementsAre(Presence::kPresent));
  EXPECT_THAT(Due(), ElementsAre(Kind::kAwaitPods));
}

TEST_F(Reconciling, BoundsTheOperationsUnderWay) {
  for (int number = 1; number <= 20; ++number) reconciler_.Obey(To(kRun, number));
  EXPECT_EQ(Due().size(), Reconciler::kOperationsAtOnce);
  EXPECT_EQ(reconciler_.NextOperationAt(), std::nullopt);
  Complete();
  EXPECT_EQ(Due().size(), 1);
}

class Linked : public Reconciling {
 protected:
  Linked() {
    EXPECT_TRUE(std::holds_alternative<protocol::Hello>(session_->TakeOutbox(now_).at(0)));
    Must(session_->Receive(now_, protocol::Welcome{.heartbeat = 1s}));
    EXPECT_EQ(NextSync(), 1);
  }

  int64_t NextSync() {
    return std::get<protocol::Inventory>(session_->TakeOutbox(now_).at(0)).sync;
  }
  Status OrderRun(int64_t sync) {
    return session_->Receive(now_, protocol::Orders{sync, {To(kRun)}});
  }

  std::optional<Session> session_{std::in_place, reconciler_, now_, Status()};
};

TEST_F(Linked, DropsOrdersToRunWhenTheLinkEnds) {
  Must(OrderRun(1));
  session_.reset();
  EXPECT_THAT(Due(), IsEmpty());
}

TEST_F(Linked, ObeysOnlyOrdersThatFollowItsLatestInventory) {
  Must(OrderRun(1));
  session_->SetClusterHealth(Unavailable("down"));
  EXPECT_EQ(std::get<protocol::ClusterDown>(session_->TakeOutbox(now_).at(0)).message, "down");
  Must(OrderRun(1));
  session_->SetClusterHealth({});
  Must(OrderRun(1));
  EXPECT_EQ(NextSync(), 2);
  Must(OrderRun(1));
  EXPECT_THAT(Due(), IsEmpty());
  Must(OrderRun(2));
  EXPECT_THAT(Due(), ElementsAre(Kind::kCreate));
}

TEST_F(Linked, RefusesAHubWhoseSuccessorItHasMet) {
  int64_t newest_term = 0;
  const auto welcomed_in = [&](int64_t term) {
    session_.emplace(reconciler_, now_, Status(), nullptr, &newest_term);
    return Verdict(session_->Receive(now_, protocol::Welcome{.heartbeat = 1s, .term = term}));
  };
  EXPECT_EQ(welcomed_in(7), "ok");
  EXPECT_EQ(welcomed_in(7), "ok");
  EXPECT_THAT(welcomed_in(6), HasSubstr("has been deposed"));
  EXPECT_FALSE(session_->welcomed());
  EXPECT_EQ(welcomed_in(0), "ok");
  EXPECT_EQ(welcomed_in(8), "ok");
  EXPECT_THAT(welcomed_in(7), HasSubstr("has been deposed"));
}

TEST_F(Linked, BeatsWhenIdleAndDistrustsALinkThatWasSilentTooLong) {
  EXPECT_EQ(session_->NextWake(), now_ + 1s);
  EXPECT_TRUE(std::holds_alternative<protocol::Heartbeat>(session_->TakeOutbox(now_ + 1s).at(0)));
  EXPECT_TRUE(session_->CheckHubIsHeard(now_ + 2999ms).has_value());
  now_ += 3s;
  EXPECT_THAT(Verdict(OrderRun(1)), HasSubstr("nothing heard for 3s"));
  EXPECT_THAT(Due(), IsEmpty());
}

}  // namespace
}  // namespace berth::agent
