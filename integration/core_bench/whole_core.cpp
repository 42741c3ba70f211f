#include <deque>
#include <format>

#include "hub/core/core.h"
#include "integration/core_bench/scenario.h"

namespace berth::hub::bench {
namespace {

constexpr int kWorkers = 100;

// Plays the users and the workers. A worker answers each order in the next step.
class Fleet {
 public:
  explicit Fleet(const Scenario& scenario)
      : scenario_(scenario), core_({.policy = scenario.Policy()}) {
    events_.emplace_back(ConfigSet{ResourceFlavor{"standard"}});
    for (int i = 0; i < kWorkers; ++i) {
      events_.emplace_back(ConfigSet{Worker{std::format("worker-{}", i)}});
      events_.emplace_back(WorkerSynced{std::format("worker-{}", i), 1});
    }
    for (int i = 0; i < kQueues; ++i) {
      events_.emplace_back(ConfigSet{scenario.Queue(i)});
      events_.emplace_back(
          ConfigSet{LocalQueue{"ml", Scenario::NameOfQueue(i), Scenario::NameOfQueue(i)}});
    }
    for (int i = 0; i < scenario.waiting + kRunningInAQueue * kQueues; ++i) {
      Submit(Scenario::NameOfQueue(i % kQueues));
      if (events_.size() >= 10'000) Step();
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
          core_.StatusOfQueue({Kind::kClusterQueue, "", Scenario::NameOfQueue(i)}).pending;
    }
    return figures_;
  }

 private:
  void Submit(const std::string& queue) {
    const JobSource::Job job = source_.Next(scenario_);
    events_.emplace_back(
        JobSubmitted{{.id = job.id,
                      .uid = std::format("{:036}", job.id),
                      .object = {"batch/v1", "Job", "ml", std::format("job-{}", job.id)},
                      .queue = queue,
                      .priority = job.priority,
                      .shape = job.shape,
                      .created_at = now_}});
  }

  void Tell(const std::string& worker, Report report) {
    events_.emplace_back(WorkerReported{worker, {{std::move(report)}}});
  }

  void EndSome() {
    for (int ended = 0; ended < scenario_.ends_in_step && !running_.empty(); running_.pop_front()) {
      const auto [id, number] = running_.front();
      const Workload& job = *core_.FindJob(id);
      if (job.wanted() == nullptr || job.wanted()->number != number) continue;
      Tell(job.wanted()->worker, {.id = {job.spec.uid, number},
                                  .presence = Presence::kPresent,
                                  .outcome = Outcome::kSucceeded,
                                  .pods_ended = true});
      Submit(job.spec.queue);
      ++ended;
    }
  }

  void Step() {
    now_ += 1ms;
    const auto start = std::chrono::steady_clock::now();
    const std::vector<Dispatch> sent = core_.Step(now_, std::exchange(events_, {})).dispatches;
    figures_.spent += std::chrono::steady_clock::now() - start;
    for (const Dispatch& one : sent) {
      const bool runs = one.order.action == Order::Action::kRun;
      ++(runs ? figures_.admissions : figures_.evictions);
      if (runs) running_.emplace_back(one.job, one.order.id.number);
      Tell(one.worker, {.id = one.order.id,
                        .presence = runs ? Presence::kPresent : Presence::kGone,
                        .pods = {.ready = runs}});
    }
  }

  Scenario scenario_;
  Core core_;
  JobSource source_;
  Instant now_;
  Figures figures_;
  std::vector<Event> events_;
  std::deque<std::pair<ObjectId, int32_t>> running_;
};

}  // namespace

Figures RunWholeCore(const Scenario& scenario) { return Fleet(scenario).Run(); }

}  // namespace berth::hub::bench
