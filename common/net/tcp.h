#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "common/net/event_loop.h"
#include "common/net/stream.h"

namespace berth {

// The stream is usable once `done` has been given success. Closing it gives up.
StreamPtr ConnectTcp(EventLoop& loop, const std::string& host, uint16_t port, Stream::Done done);

// Accepts connections until it is destroyed.
class TcpListener {
 public:
  // Port 0 takes any free port.
  static Result<std::unique_ptr<TcpListener>> Open(EventLoop& loop, const std::string& host,
                                                   uint16_t port);
  virtual ~TcpListener() = default;

  virtual void Start(std::move_only_function<void(StreamPtr)> on_connection) = 0;
  virtual uint16_t port() const = 0;
};

}  // namespace berth
