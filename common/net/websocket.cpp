#include "common/net/websocket.h"

#include <boost/asio/post.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <deque>

#include "common/net/asio_stream.h"

namespace berth {

namespace beast = boost::beast;
using beast::error_code;

// Beast finds these two by argument-dependent lookup.
void beast_close_socket(AsioStream& stream) { stream.close(); }

template <typename Handler>
void async_teardown(beast::role_type /*role*/, AsioStream& stream, Handler&& handler) {
  stream.close();
  boost::asio::post(stream.get_executor(),
                    beast::bind_front_handler(std::forward<Handler>(handler), error_code()));
}

class WebSocket::Link : public std::enable_shared_from_this<Link> {
 public:
  Link(EventLoop& loop, StreamPtr stream, Handlers handlers)
      : socket_(loop, std::move(stream)), handlers_(std::move(handlers)) {
    socket_.read_message_max(kMessageBytesMax);
    socket_.auto_fragment(false);
    socket_.write_buffer_bytes(16384);
  }

  void Connect(const Url& server, const std::string& target) {
    auto answer = std::make_shared<beast::websocket::response_type>();
    socket_.async_handshake(*answer, server.HostHeader(), server.path + target,
                            [self = shared_from_this(), answer](error_code error) {
                              if (error != beast::websocket::error::upgrade_declined) {
                                return self->OnHandshake(error);
                              }
                              const HttpResponse refusal{
                                  static_cast<int>(answer->result_int()), {}, answer->body()};
                              self->Fail(error, &refusal);
                            });
  }

  void Accept(const HttpRequest& upgrade) {
    auto head = std::make_shared<std::string>(upgrade.HeadText());
    socket_.async_accept(
        boost::asio::const_buffer(head->data(), head->size()),
        [self = shared_from_this(), head](error_code error) { self->OnHandshake(error); });
  }

  void Send(std::string message) {
    if (closed_) return;
    queued_bytes_ += message.size();
    // The pending read fails in its turn, and tells the owner.
    if (queued_bytes_ > kQueuedBytesMax) return socket_.next_layer().close();
    queue_.push_back(std::move(message));
    if (!open_ || queue_.size() > 1) return;
    // Those that are sent in one turn of the loop then share a TLS record and a system call.
    boost::asio::post(socket_.get_executor(), [self = shared_from_this()] { self->WriteFirst(); });
  }

  void Close() {
    closed_ = true;
    socket_.next_layer().close();
  }

 private:
  void OnHandshake(error_code error) {
    if (error || closed_) return Fail(error);
    open_ = true;
    if (!queue_.empty()) WriteFirst();
    ReadNext();
  }

  void ReadNext() {
    socket_.async_read(input_, [self = shared_from_this()](error_code error, size_t size) {
      if (error || self->closed_) return self->Fail(error);
      self->handlers_.on_message({static_cast<const char*>(self->input_.cdata().data()), size});
      self->input_.clear();
      if (self->input_.capacity() > 65536) self->input_.shrink_to_fit();
      self->ReadNext();
    });
  }

  void WriteFirst() {
    socket_.next_layer().set_more_follows(queue_.size() > 1);
    socket_.async_write(boost::asio::const_buffer(queue_.front().data(), queue_.front().size()),
                        [self = shared_from_this()](error_code error, size_t /*size*/) {
                          if (error || self->closed_) return self->Fail(error);
                          self->queued_bytes_ -= self->queue_.front().size();
                          self->queue_.pop_front();
                          if (!self->queue_.empty()) self->WriteFirst();
                        });
  }

  void Fail(error_code error, const HttpResponse* refusal = nullptr) {
    if (closed_) return;
    Close();
    const bool hung_up =
        error == boost::asio::error::eof || error == beast::websocket::error::closed;
    handlers_.on_closed(
        hung_up ? Unavailable("the connection was closed") : socket_.next_layer().Explain(error),
        refusal);
  }

  beast::websocket::stream<AsioStream, /*deflateSupported=*/false> socket_;
  Handlers handlers_;
  beast::flat_buffer input_;
  std::deque<std::string> queue_;  // The first is being written.
  size_t queued_bytes_ = 0;
  bool open_ = false;
  bool closed_ = false;
};

std::unique_ptr<WebSocket> WebSocket::Connect(EventLoop& loop, StreamPtr stream, const Url& server,
                                              const std::string& target, Handlers handlers) {
  auto link = std::make_shared<Link>(loop, std::move(stream), std::move(handlers));
  link->Connect(server, target);
  return std::unique_ptr<WebSocket>(new WebSocket(std::move(link)));
}

std::unique_ptr<WebSocket> WebSocket::Accept(EventLoop& loop, StreamPtr stream,
                                             const HttpRequest& upgrade, Handlers handlers) {
  auto link = std::make_shared<Link>(loop, std::move(stream), std::move(handlers));
  link->Accept(upgrade);
  return std::unique_ptr<WebSocket>(new WebSocket(std::move(link)));
}

WebSocket::~WebSocket() { link_->Close(); }

void WebSocket::Send(std::string message) { link_->Send(std::move(message)); }

}  // namespace berth
