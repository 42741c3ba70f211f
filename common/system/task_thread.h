#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace berth {

// A thread that runs tasks in the order given. Destroying it waits for the running task, and drops
// the rest.
class TaskThread {
 public:
  TaskThread();

  void Post(std::move_only_function<void()> task);

 private:
  void Run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::move_only_function<void()>> tasks_;
  std::jthread thread_;  // Last, so that it ends before what it uses.
};

}  // namespace berth
