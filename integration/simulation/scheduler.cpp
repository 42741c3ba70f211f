#include "integration/simulation/scheduler.h"

#include <print>

#include "common/base/check.h"

namespace berth::sim {
namespace {

Scheduler*& Instance() {
  static Scheduler* instance = nullptr;
  return instance;
}

}  // namespace

Scheduler& Sim() { return *Instance(); }

Scheduler::Scheduler(uint64_t seed, bool traces) : dice_(seed), traces_(traces) {
  BERTH_CHECK(Instance() == nullptr);
  Instance() = this;
}

Scheduler::~Scheduler() {
  while (!tasks_.empty()) tasks_.extract(tasks_.begin());
  Instance() = nullptr;
}

void Scheduler::After(Duration delay, ProcessPtr process, std::move_only_function<void()> task) {
  const Instant due = now_ + std::clamp<Duration>(delay, {}, 1000h);
  tasks_.emplace(due, Task{std::move(process), std::move(task)});
}

void Scheduler::Step() {
  auto entry = tasks_.extract(tasks_.begin());
  now_ = entry.key();
  Task& task = entry.mapped();
  if (task.process && !task.process->is_alive) return;
  if (task.process && task.process->paused_until > now_) {
    entry.key() = task.process->paused_until;
    tasks_.insert(std::move(entry));
    return;
  }
  ++steps_;
  running_ = task.process;
  task.run();
  running_ = nullptr;
}

void Scheduler::Note(const std::string& line) {
  digest_ = digest_ * 31 + std::hash<std::string>()(line) + static_cast<size_t>(elapsed().count());
  if (!traces_) return;
  std::println("{:4}.{:03} {:12} {}", elapsed() / 1s, elapsed().count() % 1000,
               running_ ? running_->machine->name : "", line);
}

}  // namespace berth::sim
