#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/net/event_loop.h"
#include "common/net/http.h"
#include "common/net/stream.h"
#include "common/net/url.h"

namespace berth {

// Text messages in both directions. It has no timeouts: its users exchange heartbeats. Once it is
// destroyed no handler runs, and what was not yet sent is dropped. A handler may destroy it.
class WebSocket {
 public:
  static constexpr size_t kMessageBytesMax = size_t{16} << 20;
  static constexpr size_t kQueuedBytesMax = size_t{512} << 20;

  struct Handlers {
    std::function<void(std::string_view)> on_message;
    // Runs once. `refusal` is the server's answer if it would not upgrade, and otherwise null.
    std::function<void(const Error&, const HttpResponse* refusal)> on_closed;
  };

  static std::unique_ptr<WebSocket> Connect(EventLoop& loop, StreamPtr stream, const Url& server,
                                            const std::string& target, Handlers handlers);
  static std::unique_ptr<WebSocket> Accept(EventLoop& loop, StreamPtr stream,
                                           const HttpRequest& upgrade, Handlers handlers);
  ~WebSocket();

  // Queues the message, during the handshake too. Past kQueuedBytesMax the connection is cut.
  void Send(std::string message);

 private:
  class Link;

  explicit WebSocket(std::shared_ptr<Link> link) : link_(std::move(link)) {}

  std::shared_ptr<Link> link_;
};

}  // namespace berth
