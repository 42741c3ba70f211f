#pragma once

#include <list>

#include "common/net/dial.h"
#include "common/net/http_server.h"
#include "common/net/splice.h"

namespace berth::hub {

// A replica's port. On the leader every request goes to the API. Elsewhere some are answered on the
// spot, and any other connection is passed on to the leader whole, under its caller's certificate.
// While there is no leader to pass it to, it waits.
class Gateway {
 public:
  using Screen = std::function<void(const ExchangePtr&, const HttpServer::Screened&)>;
  // Gives false for a request that is the leader's.
  using Standby = std::function<bool(const ExchangePtr&, const HttpServer::Screened&)>;

  static constexpr Duration kLeaderAwaitedFor = 12s;  // Less than an agent waits for its welcome.
  static constexpr size_t kPassedOnMax = 8192;

  Gateway(EventLoop& loop, std::unique_ptr<TcpListener> listener, TlsContextPtr tls,
          bool is_replicated);

  void StandBy(Standby standby) { standby_ = std::move(standby); }
  // Ends the connections that were passed to the one before.
  void Follow(std::optional<Route> leader);
  // For good.
  void Lead(Screen api);

  HttpServer& server() { return server_; }

 private:
  struct Waiter {
    ExchangePtr exchange;
    HttpServer::Screened done;
    Instant until;
    bool was_passed = false;  // By another replica, so it goes no further.
    bool dialling = false;
  };
  using WaiterAt = std::list<Waiter>::iterator;

  void OnRequest(const ExchangePtr& exchange, HttpServer::Screened done);
  void PassOnWaiting();
  void PassOn(WaiterAt waiter, Result<StreamPtr> leader);

  EventLoop& loop_;
  bool is_replicated_;
  Screen api_;
  Standby standby_;
  std::optional<Route> leader_;
  std::string why_not_passed_;
  std::list<Waiter> waiting_;
  std::list<std::unique_ptr<Splice>> passed_;
  Timer timer_;
  Lifetime dials_;
  HttpServer server_;
};

}  // namespace berth::hub
