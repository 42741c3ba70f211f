#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "common/net/dial.h"
#include "common/net/http_server.h"

namespace berth {

// A real HTTPS server on loopback that answers as a test tells it to: for what a healthy peer
// cannot be made to do on demand, such as throttling or falling silent.
class ScriptedServer {
 public:
  using Answer = std::function<void(const ExchangePtr&)>;

  static constexpr size_t kBodyBytesMax = size_t{1} << 20;

  struct Seen {
    HttpRequest request;
    std::string client;  // The common name in its certificate.
    const Exchange* connection = nullptr;
  };

  ScriptedServer();

  static Answer Replying(int status, std::string body = "{}", Headers headers = {});
  // Sends the pieces one by one, and then ends the stream unless `stays_open`.
  static Answer Streaming(std::vector<std::string> pieces, bool stays_open = false);
  static Answer HangingUp();

  // A request that comes when the script has run out is held, unanswered.
  void Script(std::vector<Answer> answers);

  // Throws if `done` is still false after 30 s.
  void RunUntil(const std::function<bool()>& done);

  // A certificate and key from this server's authority.
  TlsOptions ClientCalled(const std::string& name) const;
  Route route() const;

  EventLoop loop;
  Authority authority;
  Url url;
  std::vector<Seen> seen;
  std::vector<ExchangePtr> held;

 private:
  std::deque<Answer> script_;
  std::vector<ExchangePtr> kept_;  // So that no two connections have the same address.
  std::optional<HttpServer> server_;
};

}  // namespace berth
