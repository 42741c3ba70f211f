#include "hub/management/agenda.h"

#include "common/system/clock.h"
#include "common/system/log.h"

namespace berth::hub {
namespace {

struct Pace {
  size_t calls_while_dispatching;
  size_t calls;
  Duration delay;  // Before the first call, so that what follows at once shares it.
  Duration rest;   // Between two calls for one task.
};

// In the order of Lane.
constexpr Pace kPaces[] = {{16, 16, 0ms, 0ms}, {8, 8, 0ms, 0ms},    {4, 4, 0ms, 0ms},
                           {4, 8, 10ms, 0ms},  {2, 4, 10ms, 400ms}, {1, 8, 40ms, 0ms},
                           {1, 1, 100ms, 0ms}};
constexpr Duration kDispatchEcho = 100ms;
constexpr Duration kBetweenComplaints = 5s;
// Tasks that turn out to need nothing still take time, and the network must have its turn.
constexpr int kPlansAtOnce = 20;

const Pace& PaceOf(const Task& task) { return kPaces[static_cast<size_t>(task.lane)]; }

}  // namespace

Agenda::Agenda(KubeClient& client, Engine& engine, Planner planner, std::function<void()> wake)
    : client_(client),
      engine_(engine),
      planner_(std::move(planner)),
      wake_(std::move(wake)),
      timer_(client.loop()) {}

void Agenda::Add(const Task& task, Duration extra_delay) {
  const auto [place, is_new] = entries_.try_emplace(task);
  Entry& entry = place->second;
  if (!is_new && !entry.turn) {
    entry.added_meanwhile = true;
  } else if (is_new || std::exchange(entry.awaits_newer_version, false)) {
    Schedule(task, Now() + PaceOf(task).delay + extra_delay);
  }
}

void Agenda::AddAt(const Task& task, Instant when) {
  Add(task);
  if (entries_.at(task).turn) Schedule(task, when);
}

void Agenda::Schedule(const Task& task, Instant when) {
  auto& [key, entry] = *entries_.find(task);
  if (entry.turn) StateOf(task).line.erase(*entry.turn);
  entry.turn = {when, ++turns_given_};
  StateOf(task).line.emplace(*entry.turn, &key);
  wake_();
}

void Agenda::Run() {
  const Instant now = Now();
  Instant next = Instant::max();
  for (size_t i = 0; i < lanes_.size(); ++i) {
    LaneState& lane = lanes_[i];
    const bool dispatching = lanes_[0].calls > 0 || now < dispatching_until_;
    const size_t calls_max = dispatching ? kPaces[i].calls_while_dispatching : kPaces[i].calls;
    for (int plans = 0; !lane.line.empty() && lane.calls < calls_max; ++plans) {
      const auto [turn, task] = *lane.line.begin();
      if (turn.first > now) {
        next = std::min(next, turn.first);
        break;
      }
      // After a start every job is in every lane, and the one that can be sent may be the last.
      if (plans == kPlansAtOnce && i == 0) return timer_.Start(0ms, wake_);
      if (plans == kPlansAtOnce) {
        next = now;
        break;
      }
      lane.line.erase(lane.line.begin());
      Start(Task(*task));
    }
  }
  if (next != Instant::max()) timer_.Start(next - now, wake_);
}

void Agenda::Start(const Task& task) {
  Entry& entry = entries_.at(task);
  entry.turn.reset();
  entry.added_meanwhile = false;
  std::optional<Step> step = planner_(task);
  if (!step) return static_cast<void>(entries_.erase(task));
  ++StateOf(task).calls;
  const size_t digest = std::hash<std::string>()(step->request.target + step->request.body);
  if (std::exchange(entry.last_request, digest) == digest) {
    return Finish(task, Unavailable(step->request.target + " took a change without keeping it"));
  }
  engine_.AfterCommit(lifetime_.Guard([this, task, step = *std::move(step)]() mutable {
    client_.Call(
        std::move(step.request),
        lifetime_.Guard([this, task, then = std::move(step.then)](Result<ApiResponse> answer) {
          Finish(task, then(SuccessOf(std::move(answer))));
        }));
  }));
}

void Agenda::Finish(const Task& task, const Status& outcome) {
  const Instant now = Now();
  --StateOf(task).calls;
  if (task.lane == Lane::kDispatch) dispatching_until_ = now + kDispatchEcho;
  Entry& entry = entries_.at(task);
  const bool outdated = !outcome && (outcome.error().code == Code::kConflict ||
                                     outcome.error().code == Code::kNotFound);
  if (!outcome) entry.last_request = 0;
  if (outcome || (outdated && entry.added_meanwhile)) {
    entry.awaits_newer_version = false;
    return Schedule(task, now + (outcome ? PaceOf(task).rest : 0ms));
  }
  if (!outdated && outcome.error().code != Code::kBusy && now >= quiet_until_) {
    quiet_until_ = now + kBetweenComplaints;
    log::Warn(log::About("ClusterCallFailed"),
              "a call to the management cluster failed, and is tried again: {}",
              outcome.error().Text());
  }
  entry.awaits_newer_version = outdated;
  if (!entry.backoff) entry.backoff.emplace(200ms, 5s, turns_given_);
  Schedule(task, now + entry.backoff->Next());
}

}  // namespace berth::hub
