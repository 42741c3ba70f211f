#include "common/net/http_server.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>

#include "common/base/text.h"
#include "common/system/clock.h"

namespace berth {
namespace {

constexpr Duration kHandshakeTimeout = 10s;
constexpr Duration kKeptIdleFor = 90s;
constexpr Duration kTransferTimeout = 60s;  // For a whole request to arrive, or a write to leave.
constexpr Duration kLingerTimeout = 5s;

Error TooLarge(size_t limit) {
  const bool small = limit < (size_t{1} << 20);
  return {Code::kTooLarge, std::format("the request body is larger than the limit of {} {}",
                                       limit >> (small ? 10 : 20), small ? "KiB" : "MiB")};
}

}  // namespace

class HttpServer::Connection : public Exchange, public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(HttpServer& server) : server_(&server), timer_(server.loop_) {}

  void Start(StreamPtr socket) {
    address_ = socket->PeerAddress();
    CloseAfter(kHandshakeTimeout);
    stream_ = StartTls(server_->loop_, std::move(socket), server_->tls_, "",
                       [self = shared_from_this()](const Status& status) {
                         if (!status || !self->open()) return self->Close();
                         const auto facts = InspectCertificate(self->stream_->PeerCertificate());
                         if (facts) self->peer_ = *facts;
                         const auto guest = InspectCertificate(self->stream_->GuestCertificate());
                         if (guest) self->guest_ = *guest;
                         self->AwaitRequest();
                       });
  }

  void Close() {
    if (!open()) return;
    const auto self = shared_from_this();
    stream_->Close();
    Leave();
    if (on_gone_) std::exchange(on_gone_, nullptr)();
  }

  void Drain() {
    keep_alive_ = false;
    if (!answering_) Close();
  }

  // Null unless the next move is its client's.
  std::optional<Instant> dawdles_since() const {
    return timer_.running() ? std::optional(timer_started_at_) : std::nullopt;
  }
  size_t bytes_in_transit() const { return bytes_in_transit_; }

  const std::string& address() const override { return address_; }
  HttpRequest& request() override { return request_; }
  const std::optional<CertificateFacts>& peer() const override { return peer_; }
  const std::optional<CertificateFacts>& guest() const override { return guest_; }

  void ActFor(std::optional<CertificateFacts> peer, std::optional<CertificateFacts> guest,
              std::string address) override {
    address_ = std::move(address);
    peer_ = std::move(peer);
    guest_ = std::move(guest);
  }

  void Reply(HttpResponse response) override {
    response.headers.Add("Content-Length", std::to_string(response.body.size()));
    if (!keep_alive_) response.headers.Add("Connection", "close");
    if (request_.method == "HEAD") response.body.clear();
    response.body.insert(0, response.HeadText());
    Write(std::move(response.body), [this] {
      if (keep_alive_) return AwaitRequest();
      if (parser_->complete()) return Close();
      // Closing with the request unread would reset the connection, and could lose the reply.
      answering_ = false;
      CloseAfter(kLingerTimeout);
      DiscardInput();
    });
  }

  void StartStream(HttpResponse head, std::move_only_function<void()> on_gone) override {
    if (!open()) return on_gone();
    on_gone_ = std::move(on_gone);
    answering_ = false;
    head.headers.Add("Transfer-Encoding", "chunked");
    head.headers.Add("Connection", "close");
    unsent_head_ = head.HeadText();
    DiscardInput();
  }

  void SetPatience(Duration patience) override { patience_ = patience; }

  void SendChunk(std::string_view bytes, std::move_only_function<void()> then) override {
    std::string text = std::exchange(unsent_head_, {});
    if (!bytes.empty()) text += std::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
    Write(std::move(text), std::move(then));
  }

  void EndStream() override {
    on_gone_ = nullptr;
    Write(std::exchange(unsent_head_, {}) + "0\r\n\r\n", [this] { Close(); });
  }

  StreamPtr Detach() override {
    if (open()) Leave();
    return stream_;
  }

  std::string TakeUnread() override { return std::exchange(input_, {}); }

 private:
  bool open() const { return server_ != nullptr; }

  void Leave() {
    timer_.Cancel();
    server_->bytes_in_transit_ -= std::exchange(bytes_in_transit_, 0);
    std::exchange(server_, nullptr)->Forget(shared_from_this());
  }

  void CloseAfter(Duration delay) {
    timer_started_at_ = Now();
    timer_.Start(delay, [this] { Close(); });
  }

  // Later, as closing a connection calls its handlers.
  void SetBytesInTransit(size_t bytes) {
    server_->bytes_in_transit_ += bytes - std::exchange(bytes_in_transit_, bytes);
    if (server_->bytes_in_transit_ <= kBytesInTransitMax) return;
    server_->loop_.Post(
        server_->lifetime_.Guard([server = server_] { server->MakeRoomForBytes(); }));
  }

  void Write(std::string bytes, std::move_only_function<void()> then) {
    if (!open()) return;
    CloseAfter(patience_);
    SetBytesInTransit(bytes.size());
    stream_->Write(std::move(bytes), [self = shared_from_this(),
                                      then = std::move(then)](const Status& status) mutable {
      if (!status || !self->open()) return self->Close();
      self->timer_.Cancel();
      self->SetBytesInTransit(0);
      // Assigning to it would keep its memory.
      std::string().swap(self->request_.body);
      then();
    });
  }

  void Read(std::move_only_function<void(std::string_view)> then) {
    stream_->Read(
        block_, [self = shared_from_this(), then = std::move(then)](Result<size_t> count) mutable {
          if (!count || *count == 0 || !self->open()) return self->Close();
          then({self->block_.data(), *count});
        });
  }

  // Reads until the client hangs up, and so notices when it does.
  void DiscardInput() {
    Read([this](std::string_view /*bytes*/) { DiscardInput(); });
  }

  void AwaitRequest() {
    parser_ = HttpParser::ForRequest();
    request_ = {};
    body_limit_.reset();
    answering_ = false;
    receiving_ = false;
    CloseAfter(kKeptIdleFor);
    Receive();
  }

  void Receive() {
    if (!input_.empty() && !std::exchange(receiving_, true)) CloseAfter(kTransferTimeout);
    if (const Status status = parser_->Feed(input_); !status) return Refuse(status.error());
    if (parser_->has_head() && !body_limit_) return Screen();
    if (body_limit_ && parser_->message.body.size() > *body_limit_) {
      return Refuse(TooLarge(*body_limit_));
    }
    SetBytesInTransit(parser_->complete() ? 0 : parser_->message.body.size());
    if (!parser_->complete()) {
      return Read([this](std::string_view bytes) {
        input_ += bytes;
        Receive();
      });
    }
    timer_.Cancel();
    answering_ = true;
    keep_alive_ = parser_->keeps_alive() && !is_last_;
    request_.body = std::move(parser_->message.body);
    std::exchange(handle_, nullptr)(shared_from_this());
  }

  void Screen() {
    HttpParser::Message& head = parser_->message;
    request_ = {std::move(head.method), std::move(head.target), std::move(head.headers)};
    server_->handlers_.screen(shared_from_this(), [self = shared_from_this()](Result<Reception> r) {
      if (self->open()) self->OnScreened(std::move(r));
    });
  }

  void OnScreened(Result<Reception> reception) {
    if (!reception) return Refuse(reception.error());
    body_limit_ = reception->body_bytes_max;
    if (parser_->declared_length() > *body_limit_) return Refuse(TooLarge(*body_limit_));
    handle_ = std::move(reception->handle);
    is_last_ = reception->is_last;
    if (Lower(request_.headers.Get("Expect")) != "100-continue") return Receive();
    Write(HttpResponse{.status = 100}.HeadText(), [this] {
      CloseAfter(kTransferTimeout);
      Receive();
    });
  }

  void Refuse(const Error& error) {
    answering_ = true;
    keep_alive_ = false;
    std::string().swap(parser_->message.body);
    Reply(server_->handlers_.refusal(error));
  }

  HttpServer* server_;  // Null once closed or detached.
  Timer timer_;
  Instant timer_started_at_;
  size_t bytes_in_transit_ = 0;
  std::string address_;
  std::shared_ptr<TlsStream> stream_;
  std::optional<CertificateFacts> peer_;
  std::optional<CertificateFacts> guest_;
  std::array<char, 16384> block_{};
  std::string input_;
  std::unique_ptr<HttpParser> parser_;
  HttpRequest request_;
  std::optional<size_t> body_limit_;  // Set once the head has been screened.
  std::function<void(const ExchangePtr&)> handle_;
  bool receiving_ = false;
  bool answering_ = false;
  bool keep_alive_ = true;
  bool is_last_ = false;
  Duration patience_ = kTransferTimeout;
  std::string unsent_head_;
  std::move_only_function<void()> on_gone_;
};

HttpServer::HttpServer(EventLoop& loop, std::unique_ptr<TcpListener> listener, TlsContextPtr tls,
                       Handlers handlers)
    : loop_(loop),
      listener_(std::move(listener)),
      tls_(std::move(tls)),
      handlers_(std::move(handlers)) {
  listener_->Start([this](StreamPtr socket) {
    if (connections_.size() >= kConnectionsMax) MakeRoomForAConnection();
    if (connections_.size() >= kConnectionsMax) return socket->Close();
    const auto connection = std::make_shared<Connection>(*this);
    connections_.insert(connection);
    connection->Start(std::move(socket));
  });
}

HttpServer::~HttpServer() {
  on_drained_ = nullptr;
  for (const auto& connection : std::set(connections_)) connection->Close();
}

void HttpServer::Drain(std::move_only_function<void()> done) {
  listener_ = nullptr;
  EndConnections();
  if (connections_.empty()) return done();
  on_drained_ = std::move(done);
}

void HttpServer::EndConnections() {
  for (const auto& connection : std::set(connections_)) connection->Drain();
}

// A tenth at a time, so that a flood does not cost a search for each of its connections.
void HttpServer::MakeRoomForAConnection() {
  std::multimap<Instant, std::shared_ptr<Connection>> dawdlers;
  for (const auto& connection : connections_) {
    if (const std::optional<Instant> since = connection->dawdles_since())
      dawdlers.emplace(*since, connection);
  }
  for (const auto& [since, connection] : dawdlers) {
    if (connections_.size() > kConnectionsMax - kConnectionsMax / 10) connection->Close();
  }
}

void HttpServer::MakeRoomForBytes() {
  const auto cost = [now = Now()](const std::shared_ptr<Connection>& one) {
    return one->bytes_in_transit() * ((now - one->dawdles_since().value_or(now)).count() + 1);
  };
  while (bytes_in_transit_ > kBytesInTransitMax) std::ranges::max(connections_, {}, cost)->Close();
}

void HttpServer::Forget(const std::shared_ptr<Connection>& connection) {
  connections_.erase(connection);
  if (connections_.empty() && on_drained_) std::exchange(on_drained_, nullptr)();
}

}  // namespace berth
