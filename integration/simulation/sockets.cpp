// In place of the product's HTTP client and WebSocket, as platform.cpp is of its clock.

#include "common/net/http_client.h"
#include "common/net/websocket.h"
#include "integration/simulation/network.h"

namespace berth {

struct HttpClient::Pending {
  Pending(EventLoop& loop, sim::PipePtr pipe) : deadline(loop), back(std::move(pipe)) {}
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;
  ~Pending() { back->Cut(); }

  Timer deadline;
  sim::PipePtr back;
  std::move_only_function<void(Result<HttpResponse>)> on_end;
};

HttpClient::HttpClient(EventLoop& loop, Route route, size_t connections_max)
    : loop_(loop), route_(std::move(route)), connections_max_(connections_max) {}

HttpClient::~HttpClient() = default;

HttpClient::CallId HttpClient::Send(Call call) {
  const CallId id = ++last_id_;
  const sim::ProcessPtr& self = sim::Sim().running();
  const std::string& host = route_.server.host;
  Pending& pending =
      *(calls_[id] = std::make_unique<Pending>(loop_, std::make_shared<sim::Pipe>(host, self)));
  pending.on_end = std::move(call.on_end);
  pending.deadline.Start(call.deadline, [this, id] { Finish(id, Unavailable("timed out")); });
  if (!loop_.MayWrite()) return id;
  const auto on_data = [&pending, take = std::move(call.on_data)](std::string_view bytes) {
    pending.deadline.Cancel();
    take(bytes);
  };
  const auto on_end = [this, id](Result<HttpResponse> outcome) { Finish(id, std::move(outcome)); };
  sim::Net().Call(
      host, std::make_shared<const sim::Exchange>(sim::Exchange{
                std::move(call.request), self->machine->name, pending.back, on_data, on_end}));
  return id;
}

void HttpClient::Finish(CallId id, Result<HttpResponse> outcome) {
  auto on_end = std::move(calls_.at(id)->on_end);
  Cancel(id);
  on_end(std::move(outcome));
}

void HttpClient::Cancel(CallId id) { calls_.erase(id); }

// No one reads a log here, and no credential rotates.
// NOLINTBEGIN(performance-unnecessary-value-param)
void HttpClient::SetPaused(CallId /*id*/, bool /*paused*/) { std::abort(); }
void HttpClient::ReplaceTls(TlsContextPtr /*tls*/) { std::abort(); }
// NOLINTEND(performance-unnecessary-value-param)

class WebSocket::Link {
 public:
  Link(EventLoop& loop, StreamPtr stream) : loop_(loop), stream_(std::move(stream)) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { stream_->Close(); }

  void Send(std::string message) {
    if (loop_.MayWrite()) stream_->Write(std::move(message), nullptr);
  }

 private:
  EventLoop& loop_;
  StreamPtr stream_;
};

std::unique_ptr<WebSocket> WebSocket::Accept(EventLoop& loop, StreamPtr stream,
                                             const HttpRequest& /*upgrade*/, Handlers handlers) {
  auto& wire = dynamic_cast<sim::Wire&>(*stream);
  wire.on_message = std::move(handlers.on_message);
  wire.on_closed = [tell = std::move(handlers.on_closed)] {
    tell(Unavailable("the connection was closed"), nullptr);
  };
  return std::unique_ptr<WebSocket>(new WebSocket(std::make_shared<Link>(loop, std::move(stream))));
}

std::unique_ptr<WebSocket> WebSocket::Connect(EventLoop& loop, StreamPtr stream,
                                              const Url& /*server*/, const std::string& /*target*/,
                                              Handlers handlers) {
  return Accept(loop, std::move(stream), {}, std::move(handlers));
}

WebSocket::~WebSocket() = default;

void WebSocket::Send(std::string message) { link_->Send(std::move(message)); }

}  // namespace berth
