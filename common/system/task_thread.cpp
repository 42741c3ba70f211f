#include "common/system/task_thread.h"

namespace berth {

TaskThread::TaskThread() : thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void TaskThread::Post(std::move_only_function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  posted_.notify_one();
}

void TaskThread::Run(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, stop, [this] { return !tasks_.empty(); });
    if (stop.stop_requested()) return;
    std::move_only_function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace berth
