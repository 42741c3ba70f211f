#pragma once

#include <functional>
#include <memory>

#include "common/base/time.h"

namespace boost::asio {
class io_context;
}

namespace berth {

// Runs callbacks, one at a time, on the thread that calls Run. Everything else in net/ belongs to
// that thread, and must be destroyed before its loop.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Returns after Stop, and may then be called again.
  void Run();
  void Stop();

  // The one call that is safe from any thread.
  void Post(std::move_only_function<void()> task);

  // Calls `handler` on the first SIGTERM or SIGINT.
  void OnTermination(std::move_only_function<void()> handler);
  // Calls `handler` on each SIGUSR2.
  void OnDumpRequest(std::move_only_function<void()> handler);

  // From now on `may_write` is asked just before each write to a socket, and a no fails the write.
  // So a process that was paused can find out that it must keep silent before it has said anything.
  void GuardWrites(std::move_only_function<bool() const> may_write) {
    may_write_ = std::move(may_write);
  }
  bool MayWrite() const { return !may_write_ || may_write_(); }

  boost::asio::io_context& context();

 private:
  struct State;
  std::move_only_function<bool() const> may_write_;
  std::unique_ptr<State> state_;
};

// After Cancel, another Start or its destruction, a timer's pending callback never runs. The
// callback may destroy the timer.
class Timer {
 public:
  explicit Timer(EventLoop& loop);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  void Start(Duration delay, std::move_only_function<void()> callback);
  void Cancel();
  bool running() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// A member that lets an object hand out callbacks which do nothing once the object is gone.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  template <typename Callback>
  auto Guard(Callback callback) const {
    return [alive = std::weak_ptr(token_), callback = std::move(callback)](auto&&... args) mutable {
      if (!alive.expired()) callback(std::forward<decltype(args)>(args)...);
    };
  }

  // Disarms the callbacks handed out so far.
  void Renew() { token_ = std::make_shared<bool>(); }

 private:
  std::shared_ptr<bool> token_ = std::make_shared<bool>();
};

}  // namespace berth
