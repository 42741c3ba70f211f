#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "common/base/result.h"

namespace berth {

// Bytes in both directions: TCP, or TLS over another Stream. Being an interface, it lets a proxy
// tunnel be stacked at run time, and keeps Asio's templates in the files that implement it.
//
// One read and one write may be pending at a time. Callbacks never run inside the call that was
// given them, and a pending operation keeps the stream alive.
class Stream {
 public:
  using ReadDone = std::move_only_function<void(Result<size_t>)>;
  using Done = std::move_only_function<void(Status)>;

  virtual ~Stream() = default;

  // Gives 0 at the end of the stream. `into` must stay valid until `done` runs.
  virtual void Read(std::span<char> into, ReadDone done) = 0;
  // Writes all of `bytes`.
  virtual void Write(std::string bytes, Done done) = 0;
  // Pending and later operations fail.
  virtual void Close() = 0;
  // The IP address of the other end. Empty unless this is TCP itself.
  virtual std::string PeerAddress() const { return ""; }
};

using StreamPtr = std::shared_ptr<Stream>;

}  // namespace berth
