#include <deque>

#include "hub/admission/queue_set.h"
#include "integration/core_bench/scenario.h"

namespace berth::hub::bench {
namespace {

// Plays the core's part around the queues. Victims stop in the step after they are told to.
class Queues : public Host {
 public:
  explicit Queues(const Scenario& scenario)
      : scenario_(scenario), queues_(scenario.Policy(), /*has_cluster=*/false) {
    queues_.Set(ResourceFlavor{"standard"});
    for (int i = 0; i < kQueues; ++i) {
      queues_.Set(scenario.Queue(i));
      queues_.Set(LocalQueue{"ml", Scenario::NameOfQueue(i), Scenario::NameOfQueue(i)});
    }
    for (int i = 0; i < scenario.waiting + kRunningInAQueue * kQueues; ++i) {
      Submit(Scenario::NameOfQueue(i % kQueues));
      if (arrivals_.size() >= 10'000) Step();
    }
    Step();
    figures_ = {};
  }

  Figures Run() {
    while (figures_.admissions < scenario_.admissions) {
      EndSome();
      Step();
    }
    for (int i = 0; i < kQueues; ++i) {
      figures_.waiting +=
          queues_.StatusOf({Kind::kClusterQueue, "", Scenario::NameOfQueue(i)}).pending;
    }
    return figures_;
  }

 private:
  void Submit(const std::string& queue) {
    const JobSource::Job job = source_.Next(scenario_);
    arrivals_.push_back(tickets_.emplace_back(
        Ticket{.job = job.id,
               .queue = {"ml", queue},
               .since = BirthOf(job.id),
               .demand = {.shape = shapes_.Share(job.shape), .priority = job.priority}}));
  }

  void EndSome() {
    for (int ended = 0; ended < scenario_.ends_in_step && !running_.empty(); running_.pop_front()) {
      const auto [job, hold] = running_.front();
      if (evicted_.erase(hold) > 0) continue;
      releases_.push_back(hold);
      ended_.push_back(job);
      Submit(TicketOf(job).queue.second);
      ++ended;
    }
  }

  static Instant BirthOf(ObjectId job) { return Instant(job * 1ms); }
  const Ticket& TicketOf(ObjectId job) const { return tickets_[job - 1]; }

  Room LookForRoom(const Request& /*request*/) override { return Room::kFound; }
  bool CanEvict(ObjectId /*job*/) override { return true; }

  void Give(Grant grant) override {
    const HoldTerms terms{grant.job, grant.admission->priority, BirthOf(grant.job), now_};
    running_.emplace_back(grant.job, queues_.Hold(std::move(grant.admission), terms));
    queues_.Dequeue(grant.job);
    ++figures_.admissions;
  }

  void Step() {
    now_ += 1ms;
    const auto start = std::chrono::steady_clock::now();
    queues_.PassTime(now_);
    for (const HoldId hold : std::exchange(releases_, {})) queues_.Release(hold);
    for (const ObjectId job : std::exchange(ended_, {})) queues_.Forget(job);
    for (Ticket& ticket : std::exchange(arrivals_, {})) queues_.Enqueue(std::move(ticket));
    while (queues_.HasRoundDue()) {
      for (const QueueSet::Eviction& eviction : queues_.PlayRound(*this)) {
        if (!evicted_.insert(eviction.hold).second) continue;
        releases_.push_back(eviction.hold);
        arrivals_.push_back(TicketOf(eviction.job));
        ++figures_.evictions;
      }
    }
    queues_.TakeChanges();
    figures_.spent += std::chrono::steady_clock::now() - start;
  }

  Scenario scenario_;
  QueueSet queues_;
  JobSource source_;
  ShapePool shapes_;
  Instant now_;
  Figures figures_;
  std::deque<Ticket> tickets_;  // Of every job, in order of id.
  std::deque<std::pair<ObjectId, HoldId>> running_;
  std::set<HoldId> evicted_;  // Of those in running_.
  // For the next step.
  std::vector<HoldId> releases_;
  std::vector<ObjectId> ended_;
  std::vector<Ticket> arrivals_;
};

}  // namespace

Figures RunAdmission(const Scenario& scenario) { return Queues(scenario).Run(); }

}  // namespace berth::hub::bench
