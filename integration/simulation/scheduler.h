#pragma once

#include <algorithm>
#include <format>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <string>

#include "common/base/time.h"

namespace berth::sim {

// Not the standard's distributions, whose results differ from one library to the next.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t Next() { return engine_(); }
  int Between(int least, int most) {
    return least + static_cast<int>(Next() % static_cast<uint64_t>(most - least + 1));
  }
  Duration Between(Duration least, Duration most) {
    return Duration(Between(static_cast<int>(least.count()), static_cast<int>(most.count())));
  }
  bool OneIn(int count) { return Between(1, count) == 1; }
  auto& Pick(auto& items) { return *std::next(std::begin(items), Next() % std::size(items)); }

 private:
  std::mt19937_64 engine_;
};

struct Machine {
  std::string name;
  Duration skew{};  // Of its wall clock.
};

// One life of a program. Its tasks are dropped once it is dead, and held back while it is paused.
struct Process {
  const Machine* machine = nullptr;
  Duration skew_at_start{};
  bool is_alive = true;
  Instant paused_until;
};
using ProcessPtr = std::shared_ptr<Process>;

// The one source of time and chance. All that happens is one of its tasks.
class Scheduler {
 public:
  Scheduler(uint64_t seed, bool traces);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  // With no process it is the world's own doing.
  void After(Duration delay, ProcessPtr process, std::move_only_function<void()> task);
  void After(Duration delay, std::move_only_function<void()> task) {
    After(delay, nullptr, std::move(task));
  }
  void Step();

  Instant now() const { return now_; }
  Duration elapsed() const { return now_ - kStart; }
  const ProcessPtr& running() const { return running_; }
  Dice& dice() { return dice_; }
  int64_t steps() const { return steps_; }
  // Of all that has been noted, and when.
  size_t digest() const { return digest_; }

  bool traces() const { return traces_; }
  void Note(const std::string& line);

 private:
  static constexpr Instant kStart{500'000h};

  struct Task {
    ProcessPtr process;
    std::move_only_function<void()> run;
  };

  Dice dice_;
  bool traces_;
  Instant now_ = kStart;
  std::multimap<Instant, Task> tasks_;
  ProcessPtr running_;
  int64_t steps_ = 0;
  size_t digest_ = 0;
};

// The one that exists.
Scheduler& Sim();
inline Dice& Roll() { return Sim().dice(); }

template <typename... Args>
void Note(std::format_string<Args...> format, Args&&... args) {
  Sim().Note(std::format(format, std::forward<Args>(args)...));
}

inline ProcessPtr StartProcess(const Machine& machine) {
  return std::make_shared<Process>(Process{&machine, machine.skew});
}

}  // namespace berth::sim
