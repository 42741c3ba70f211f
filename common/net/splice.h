#pragma once

#include <array>
#include <functional>

#include "common/net/event_loop.h"
#include "common/net/stream.h"

namespace berth {

// Copies bytes both ways between two streams, each way as fast as its reader takes them, until
// either ends. Destroying it closes both.
class Splice {
 public:
  // `to_second` is written first. `on_end` may destroy this object.
  Splice(StreamPtr first, StreamPtr second, std::string to_second,
         std::move_only_function<void()> on_end);
  Splice(const Splice&) = delete;
  Splice& operator=(const Splice&) = delete;
  ~Splice();

 private:
  struct Way {
    StreamPtr from;
    StreamPtr to;
    std::array<char, 16384> block{};
  };
  using WayPtr = std::shared_ptr<Way>;  // A pending read keeps its block.

  void Read(const WayPtr& way);
  void Write(const WayPtr& way, std::string bytes);
  void End();

  StreamPtr first_;
  StreamPtr second_;
  std::move_only_function<void()> on_end_;
  Lifetime lifetime_;
};

}  // namespace berth
