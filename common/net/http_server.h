#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "common/crypto/certificates.h"
#include "common/net/http.h"
#include "common/net/tcp.h"
#include "common/net/tls.h"

namespace berth {

// One request, to be answered in exactly one of three ways: Reply, a stream, or Detach. The answer
// may come later, and is dropped if the client has gone.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual HttpRequest& request() = 0;
  // The client's verified certificate, if it showed one.
  virtual const std::optional<CertificateFacts>& peer() const = 0;
  // In place of that, for a guest of the server's TLS context.
  virtual const std::optional<CertificateFacts>& guest() const = 0;

  virtual const std::string& address() const = 0;

  // For a connection that a trusted peer has opened on another's behalf: it is that one's from now
  // on.
  virtual void ActFor(std::optional<CertificateFacts> peer, std::optional<CertificateFacts> guest,
                      std::string address) = 0;

  virtual void Reply(HttpResponse response) = 0;

  // `on_gone` runs if the stream ends in any way but EndStream.
  virtual void StartStream(HttpResponse head, std::move_only_function<void()> on_gone) = 0;
  // How long the client may leave a chunk unread before it is cut off.
  virtual void SetPatience(Duration patience) = 0;
  // Wait for `then` before sending more. It never runs if the client has gone.
  virtual void SendChunk(std::string_view bytes, std::move_only_function<void()> then) = 0;
  virtual void EndStream() = 0;

  // Takes the connection away from the server, for another protocol.
  virtual StreamPtr Detach() = 0;
  // What has arrived behind the head of a request that is still being screened.
  virtual std::string TakeUnread() = 0;
};

using ExchangePtr = std::shared_ptr<Exchange>;

// An HTTPS server. A client that is slow to send or to read is cut off, and delays no other. When
// connections or memory run short, those that have dawdled longest make room for the new.
class HttpServer {
 public:
  // What is to be done with a request, once its body has come.
  struct Reception {
    size_t body_bytes_max = 0;
    std::function<void(const ExchangePtr&)> handle;
    bool is_last = false;  // Of its connection.
  };
  using Screened = std::function<void(Result<Reception>)>;

  struct Handlers {
    // Sees a request's head, and answers once, now or later. Until then none of the body is read.
    std::function<void(const ExchangePtr&, Screened)> screen;
    std::function<HttpResponse(const Error&)> refusal;
  };

  static constexpr size_t kConnectionsMax = 4096;
  // Of requests that have yet to arrive whole, and of answers that have yet to be read.
  static constexpr size_t kBytesInTransitMax = size_t{128} << 20;

  HttpServer(EventLoop& loop, std::unique_ptr<TcpListener> listener, TlsContextPtr tls,
             Handlers handlers);
  ~HttpServer();

  // Stops accepting, cuts idle connections and streams, and calls `done` when the requests under
  // way have been answered.
  void Drain(std::move_only_function<void()> done);
  // The same, but it goes on accepting. So every client has to show its certificate again.
  void EndConnections();

 private:
  class Connection;

  void Forget(const std::shared_ptr<Connection>& connection);
  void MakeRoomForAConnection();
  void MakeRoomForBytes();

  EventLoop& loop_;
  std::unique_ptr<TcpListener> listener_;
  TlsContextPtr tls_;
  Handlers handlers_;
  std::set<std::shared_ptr<Connection>> connections_;
  size_t bytes_in_transit_ = 0;
  std::move_only_function<void()> on_drained_;
  Lifetime lifetime_;
};

}  // namespace berth
