#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <set>

#include "common/system/task_thread.h"
#include "hub/api/access.h"
#include "hub/api/call.h"
#include "hub/engine/engine.h"
#include "hub/ledger/reader.h"

namespace berth::hub {

// The routes that change nothing: get, list, watch and history. SQLite is read on a thread of its
// own. An answer also draws on the core, so it is held until the core's present state is durable.
//
// A watch has no buffer: it reads the ledger from its cursor whenever its client has taken the last
// chunk. So a slow watcher costs no memory, and delays no other.
class Reads {
 public:
  Reads(EventLoop& loop, Engine& engine, LedgerReader reader, LedgerReader for_long_reads);
  ~Reads();

  // What the caller of one of the next three must be allowed.
  static Result<Permission> PermissionFor(const Call& call);
  Status Get(const Call& call);
  Status History(const Call& call);
  Status ListOrWatch(const Call& call);

  // Runs `read` on the reading thread, and then `then` with its result on the loop. `then` is moved
  // through, so that what it holds is released on the loop's thread.
  template <typename Read, typename Then>
  void Offload(Read read, Then then) {
    waiting_.emplace_back([this, read = std::move(read), then = std::move(then)]() mutable {
      RunOn(thread_, reader_, std::move(read),
            [this, then = std::move(then)](auto& result) mutable {
              then(result);
              --reading_;
              StartReads();
            });
    });
    StartReads();
  }
  // For a read that may take seconds, so that the others do not wait for it.
  template <typename Read, typename Then>
  void OffloadLong(Read read, Then then) {
    RunOn(long_thread_, long_reader_, std::move(read), std::move(then));
  }

  // Something has been committed.
  void WakeWatches();

 private:
  class Watch;

  template <typename Read, typename Then>
  void RunOn(TaskThread& thread, LedgerReader& reader, Read read, Then then) {
    thread.Post([this, &reader, read = std::move(read), then = std::move(then)]() mutable {
      loop_.Post([then = std::move(then), result = read(reader)]() mutable { then(result); });
    });
  }

  // None starts while too many answers wait for a disk that has stalled.
  void StartReads();
  void SendWhenDurable(size_t bytes, std::move_only_function<void()> send);
  void ReplyWhenDurable(const Call& call, const Json& answer);
  Status List(const Call& call, const Filter& filter);
  Status StartWatch(const Call& call, Filter filter);

  EventLoop& loop_;
  Engine& engine_;
  LedgerReader reader_;
  LedgerReader long_reader_;
  std::map<std::shared_ptr<Watch>, std::string> watches_;  // With their users.
  std::deque<std::move_only_function<void()>> waiting_;
  size_t reading_ = 0;
  size_t bytes_held_ = 0;
  TaskThread thread_;
  TaskThread long_thread_;
};

}  // namespace berth::hub
