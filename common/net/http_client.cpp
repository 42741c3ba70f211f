#include "common/net/http_client.h"

#include <array>
#include <format>

#include "common/base/text.h"

namespace berth {
namespace {

constexpr size_t kResponseBytesMax = size_t{256} << 20;
// Shorter than the idle timeouts of API servers and of common load balancers.
constexpr Duration kIdleTimeout = 45s;

}  // namespace

// Unless it is paused, a read is always pending on a connection, so that one closed while idle
// leaves the pool at once, and an answer that comes before the request is fully sent is still
// heard.
struct HttpClient::Connection {
  Connection(EventLoop& loop, StreamPtr opened, TlsContextPtr made_with)
      : stream(std::move(opened)), tls(std::move(made_with)), idle_timer(loop) {}

  StreamPtr stream;
  TlsContextPtr tls;
  Timer idle_timer;
  std::array<char, 16384> block{};
  std::string input;
  std::unique_ptr<HttpParser> parser;
  CallId call = 0;  // 0 while idle.
  int calls_served = 0;
  bool reading = false;
  bool paused = false;
  bool writing = false;
  bool retired = false;
};

struct HttpClient::Pending {
  Pending(EventLoop& loop, CallId number, Call given)
      : id(number), call(std::move(given)), deadline(loop) {}

  CallId id;
  Call call;
  Timer deadline;
  ConnectionPtr connection;
  bool holds_slot = false;
  bool answered = false;
  bool streaming = false;
};

HttpClient::HttpClient(EventLoop& loop, Route route, size_t connections_max)
    : loop_(loop), route_(std::move(route)), connections_max_(connections_max) {}

HttpClient::~HttpClient() {
  for (const auto& [id, pending] : calls_) {
    if (pending->connection) pending->connection->stream->Close();
  }
  RetireIdle();
}

HttpClient::CallId HttpClient::Send(Call call) {
  HttpRequest& request = call.request;
  request.target.insert(0, route_.server.path);
  request.headers.Add("Host", route_.server.HostHeader());
  if (request.method != "GET") {
    request.headers.Add("Content-Length", std::to_string(request.body.size()));
  }
  const CallId id = ++last_id_;
  Pending& pending = *(calls_[id] = std::make_unique<Pending>(loop_, id, std::move(call)));
  pending.deadline.Start(pending.call.deadline, [this, id, limit = pending.call.deadline] {
    // If the path has gone dead, the idle connections are dead too.
    RetireIdle();
    Finish(id, Unavailable(std::format("no answer from {} in {}", route_.server.HostAndPort(),
                                       FormatDuration(limit))));
  });
  if (pending.call.on_data) {
    Start(pending);
  } else {
    waiting_.push_back(id);
    StartWaiting();
  }
  return id;
}

void HttpClient::Cancel(CallId id) {
  const auto entry = calls_.extract(id);
  if (!entry) return;
  if (entry.mapped()->connection) Retire(entry.mapped()->connection);
  if (entry.mapped()->holds_slot) --pooled_calls_;
  StartWaiting();
}

void HttpClient::SetPaused(CallId id, bool paused) {
  const auto found = calls_.find(id);
  if (found == calls_.end() || !found->second->connection) return;
  found->second->connection->paused = paused;
  ListenUnlessPaused(found->second->connection);
}

void HttpClient::ReplaceTls(TlsContextPtr tls) {
  route_.tls = std::move(tls);
  RetireIdle();
}

void HttpClient::StartWaiting() {
  while (pooled_calls_ < connections_max_ && !waiting_.empty()) {
    const auto next = calls_.find(waiting_.front());
    waiting_.pop_front();
    if (next == calls_.end()) continue;
    ++pooled_calls_;
    next->second->holds_slot = true;
    Start(*next->second);
  }
}

void HttpClient::Start(Pending& call) {
  if (!idle_.empty()) {
    const ConnectionPtr connection = std::move(idle_.back());
    idle_.pop_back();
    return Transmit(call, connection);
  }
  Dial(loop_, route_,
       lifetime_.Guard([this, id = call.id, tls = route_.tls](Result<StreamPtr> stream) {
         if (!stream) return Finish(id, stream.error());
         const auto dialled = calls_.find(id);
         if (dialled == calls_.end()) return;
         const auto connection = std::make_shared<Connection>(loop_, *std::move(stream), tls);
         Listen(connection);
         Transmit(*dialled->second, connection);
       }));
}

void HttpClient::Transmit(Pending& call, const ConnectionPtr& connection) {
  call.connection = connection;
  connection->idle_timer.Cancel();
  connection->call = call.id;
  connection->parser = HttpParser::ForResponse();
  connection->writing = true;
  // A failed write also fails the pending read, which may first deliver the server's refusal.
  connection->stream->Write(call.call.request.HeadText() + call.call.request.body,
                            [connection](const Status& status) { connection->writing = !status; });
}

void HttpClient::ListenUnlessPaused(const ConnectionPtr& connection) {
  if (!connection->paused && !connection->reading) Listen(connection);
}

void HttpClient::Listen(const ConnectionPtr& connection) {
  connection->reading = true;
  connection->stream->Read(connection->block,
                           lifetime_.Guard([this, connection](const Result<size_t>& count) {
                             connection->reading = false;
                             if (connection->retired) return;
                             if (connection->call == 0) return Retire(connection);
                             if (!count) return OnBroken(connection, count.error());
                             connection->input.append(connection->block.data(), *count);
                             if (*count > 0) ListenUnlessPaused(connection);
                             OnInput(connection, *count == 0);
                           }));
}

void HttpClient::OnInput(const ConnectionPtr& connection, bool ended) {
  const CallId id = connection->call;
  Pending& pending = *calls_.at(id);
  HttpParser& parser = *connection->parser;
  HttpParser::Message& message = parser.message;
  pending.answered = pending.answered || !ended;

  Status status = parser.Feed(connection->input);
  if (status) status = parser.Feed(connection->input);  // It paused after the head.
  if (status && ended && !parser.complete()) status = parser.FeedEnd();
  if (message.body.size() > kResponseBytesMax) status = Unavailable("the answer is too large");
  if (!status) return OnBroken(connection, status.error());

  // Each callback may cancel the call or destroy this client, so each is a step of its own.
  std::vector<std::move_only_function<void()>> steps;
  if (pending.call.on_data && parser.has_head() && message.status / 100 == 2) {
    const auto deliver = [&](std::string bytes) {
      steps.emplace_back(lifetime_.Guard([this, id, bytes = std::move(bytes)] {
        if (calls_.contains(id)) std::function(calls_.at(id)->call.on_data)(bytes);
      }));
    };
    if (!std::exchange(pending.streaming, true)) deliver("");
    if (!message.body.empty()) deliver(std::exchange(message.body, {}));
    pending.deadline.Cancel();
  }
  if (parser.complete()) {
    pending.connection = nullptr;
    connection->call = 0;
    ++connection->calls_served;
    if (ended || !parser.keeps_alive() || connection->writing || !connection->input.empty() ||
        connection->tls != route_.tls) {
      Retire(connection);
    } else {
      connection->paused = false;
      ListenUnlessPaused(connection);
      idle_.push_back(connection);
      connection->idle_timer.Start(
          kIdleTimeout, [this, weak = std::weak_ptr(connection)] { Retire(weak.lock()); });
    }
    HttpResponse response{message.status, std::move(message.headers), std::move(message.body)};
    steps.emplace_back(lifetime_.Guard(
        [this, id, response = std::move(response)]() mutable { Finish(id, std::move(response)); }));
  }
  for (auto& step : steps) step();
}

void HttpClient::OnBroken(const ConnectionPtr& connection, const Error& error) {
  Pending& pending = *calls_.at(connection->call);
  Retire(connection);
  pending.connection = nullptr;
  // The server may have closed a pooled connection just as we used it. Only a read is safe to
  // repeat.
  if (connection->calls_served > 0 && !pending.answered && pending.call.request.method == "GET") {
    return Start(pending);
  }
  Finish(pending.id, Unavailable(std::format("lost the connection to {}: {}",
                                             route_.server.HostAndPort(), error.message)));
}

void HttpClient::Finish(CallId id, Result<HttpResponse> outcome) {
  const auto found = calls_.find(id);
  if (found == calls_.end()) return;
  auto on_end = std::move(found->second->call.on_end);
  Cancel(id);
  on_end(std::move(outcome));
}

void HttpClient::Retire(const ConnectionPtr& connection) {
  connection->retired = true;
  connection->idle_timer.Cancel();
  connection->stream->Close();
  std::erase(idle_, connection);
}

void HttpClient::RetireIdle() {
  for (const ConnectionPtr& connection : std::exchange(idle_, {})) Retire(connection);
}

}  // namespace berth
