#include "common/net/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>

namespace berth {

namespace asio = boost::asio;
using boost::system::error_code;

struct EventLoop::State {
  asio::io_context context{1};
  asio::signal_set signals{context};
  asio::signal_set dump_signal{context};
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::Run() {
  const auto keep_running = asio::make_work_guard(state_->context);
  state_->context.run();
  state_->context.restart();
}

void EventLoop::Stop() { state_->context.stop(); }

void EventLoop::Post(std::move_only_function<void()> task) {
  asio::post(state_->context, std::move(task));
}

void EventLoop::OnTermination(std::move_only_function<void()> handler) {
  state_->signals.add(SIGTERM);
  state_->signals.add(SIGINT);
  state_->signals.async_wait(
      [handler = std::move(handler)](error_code error, int /*signal*/) mutable {
        if (!error) handler();
      });
}

void EventLoop::OnDumpRequest(std::move_only_function<void()> handler) {
  state_->dump_signal.add(SIGUSR2);
  state_->dump_signal.async_wait(
      [this, handler = std::move(handler)](error_code error, int /*signal*/) mutable {
        if (error) return;
        handler();
        OnDumpRequest(std::move(handler));
      });
}

asio::io_context& EventLoop::context() { return state_->context; }

struct Timer::State {
  explicit State(asio::io_context& context) : timer(context) {}

  asio::steady_timer timer;
  std::move_only_function<void()> callback;
  uint64_t round = 0;  // Tells a wait that had already expired when it was replaced.
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.context())) {}
Timer::~Timer() = default;

void Timer::Start(Duration delay, std::move_only_function<void()> callback) {
  state_->callback = std::move(callback);
  state_->timer.expires_after(std::min<Duration>(delay, 24h * 365 * 100));
  state_->timer.async_wait([weak = std::weak_ptr(state_), round = ++state_->round](error_code) {
    const std::shared_ptr<State> state = weak.lock();
    if (state && state->round == round) std::exchange(state->callback, nullptr)();
  });
}

void Timer::Cancel() {
  ++state_->round;
  state_->timer.cancel();
  state_->callback = nullptr;
}

bool Timer::running() const { return state_->callback != nullptr; }

}  // namespace berth
