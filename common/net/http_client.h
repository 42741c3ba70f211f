#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "common/net/dial.h"
#include "common/net/http.h"

namespace berth {

// HTTP/1.1 to one server, over a pool of connections. Callbacks never run inside the call that was
// given them. Destroying the client drops its calls without a word.
class HttpClient {
 public:
  using CallId = uint64_t;

  struct Call {
    HttpRequest request;  // Its target is added to the path of the server's URL.
    // Covers waiting for a connection too. For a stream it ends when the response starts.
    Duration deadline = 30s;
    // Runs once, last of all, with any response whatever its status.
    std::move_only_function<void(Result<HttpResponse>)> on_end;
    // If set, the call is a stream: a successful response's body comes here as it arrives, after
    // one call with no bytes. A stream does not count against the pool's size.
    std::function<void(std::string_view)> on_data;
  };

  HttpClient(EventLoop& loop, Route route, size_t connections_max);
  ~HttpClient();

  CallId Send(Call call);
  // No callback of that call runs afterwards. A call that has ended is ignored.
  void Cancel(CallId id);
  // While a stream is paused its connection is not read, which holds the server back. One block
  // that was already being read may still come.
  void SetPaused(CallId id, bool paused);

  // Later calls use new connections, made with `tls`.
  void ReplaceTls(TlsContextPtr tls);

 private:
  struct Pending;
  struct Connection;
  using ConnectionPtr = std::shared_ptr<Connection>;

  void StartWaiting();
  void Start(Pending& call);
  void Transmit(Pending& call, const ConnectionPtr& connection);
  void Listen(const ConnectionPtr& connection);
  void ListenUnlessPaused(const ConnectionPtr& connection);
  void OnInput(const ConnectionPtr& connection, bool ended);
  void OnBroken(const ConnectionPtr& connection, const Error& error);
  void Finish(CallId id, Result<HttpResponse> outcome);
  void Retire(const ConnectionPtr& connection);
  void RetireIdle();

  EventLoop& loop_;
  Route route_;
  size_t connections_max_;
  CallId last_id_ = 0;
  std::map<CallId, std::unique_ptr<Pending>> calls_;
  std::deque<CallId> waiting_;
  size_t pooled_calls_ = 0;
  std::vector<ConnectionPtr> idle_;
  Lifetime lifetime_;
};

}  // namespace berth
