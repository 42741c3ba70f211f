// In place of the product's clock, event loop, random bytes and log. The linker takes these, and so
// leaves the libraries' own out.

#include <cstdlib>

#include "common/crypto/bytes.h"
#include "common/net/event_loop.h"
#include "common/system/clock.h"
#include "common/system/log.h"
#include "integration/simulation/scheduler.h"

namespace berth {

using sim::Sim;

Instant Now() {
  return Sim().now() + (Sim().running() ? Sim().running()->skew_at_start : Duration());
}

Instant WallClock() {
  return Sim().now() + (Sim().running() ? Sim().running()->machine->skew : Duration());
}

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(sim::Roll().Next());
  return bytes;
}

void log::Write(Level /*level*/, std::string_view message, const Fields& /*fields*/) {
  sim::Note("log: {}", message);
}

struct EventLoop::State {
  sim::ProcessPtr process = Sim().running();
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::Post(std::move_only_function<void()> task) {
  Sim().After({}, state_->process, std::move(task));
}

// Only code that blocks, or has a socket or a signal, needs these, and none such runs here.
// NOLINTBEGIN(performance-unnecessary-value-param)
void EventLoop::OnTermination(std::move_only_function<void()> /*handler*/) { std::abort(); }
void EventLoop::OnDumpRequest(std::move_only_function<void()> /*handler*/) { std::abort(); }
void EventLoop::Run() { std::abort(); }
void EventLoop::Stop() { std::abort(); }
boost::asio::io_context& EventLoop::context() { std::abort(); }
// NOLINTEND(performance-unnecessary-value-param)

struct Timer::State {
  sim::ProcessPtr process = Sim().running();
  std::move_only_function<void()> callback;
  uint64_t round = 0;
};

Timer::Timer(EventLoop& /*loop*/) : state_(std::make_shared<State>()) {}
Timer::~Timer() { Cancel(); }

void Timer::Start(Duration delay, std::move_only_function<void()> callback) {
  state_->callback = std::move(callback);
  Sim().After(delay, state_->process, [state = state_, round = ++state_->round] {
    if (state->round == round) std::exchange(state->callback, nullptr)();
  });
}

void Timer::Cancel() {
  ++state_->round;
  state_->callback = nullptr;
}

bool Timer::running() const { return state_->callback != nullptr; }

}  // namespace berth
