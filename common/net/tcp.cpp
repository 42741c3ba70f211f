#include "common/net/tcp.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <deque>
#include <format>

namespace berth {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// For one of a name's addresses, while others are left to try.
constexpr Duration kAddressTimeout = 2s;

class TcpStream : public Stream, public std::enable_shared_from_this<TcpStream> {
 public:
  TcpStream(EventLoop& loop, tcp::socket socket)
      : loop_(loop), socket_(std::move(socket)), connect_timer_(loop) {
    Tune();
  }

  void Connect(const std::string& host, uint16_t port, Done done) {
    auto resolver = std::make_shared<tcp::resolver>(socket_.get_executor());
    resolver->async_resolve(
        host, std::to_string(port), tcp::resolver::numeric_service,
        [self = shared_from_this(), resolver, done = std::move(done)](
            error_code error, const tcp::resolver::results_type& addresses) mutable {
          if (error) return done(Unavailable(error.message()));
          self->TryEach({addresses.begin(), addresses.end()}, std::move(done));
        });
  }

  void Read(std::span<char> into, ReadDone done) override {
    socket_.async_read_some(asio::buffer(into.data(), into.size()),
                            [self = shared_from_this(), done = std::move(done)](
                                error_code error, size_t count) mutable {
                              if (error && error != asio::error::eof)
                                return done(Unavailable(error.message()));
                              done(count);
                            });
  }

  void Write(std::string bytes, Done done) override {
    if (!loop_.MayWrite()) Close();
    writing_ = std::move(bytes);
    asio::async_write(socket_, asio::buffer(writing_),
                      [self = shared_from_this(), done = std::move(done)](
                          error_code error, size_t /*count*/) mutable {
                        std::string().swap(self->writing_);
                        done(error ? Unavailable(error.message()) : Status());
                      });
  }

  void Close() override {
    closed_ = true;
    CloseSocket();
  }

  std::string PeerAddress() const override {
    error_code error;
    const tcp::endpoint peer = socket_.remote_endpoint(error);
    return error ? "" : peer.address().to_string();
  }

 private:
  void TryEach(std::deque<tcp::endpoint> addresses, Done done) {
    if (closed_ || addresses.empty()) return done(Unavailable("the connection was closed"));
    const tcp::endpoint first = addresses.front();
    addresses.pop_front();
    CloseSocket();
    if (!addresses.empty()) connect_timer_.Start(kAddressTimeout, [this] { CloseSocket(); });
    socket_.async_connect(first, [self = shared_from_this(), rest = std::move(addresses),
                                  done = std::move(done)](error_code error) mutable {
      self->connect_timer_.Cancel();
      if (error && !rest.empty()) return self->TryEach(std::move(rest), std::move(done));
      self->Tune();
      done(error ? Unavailable(error.message()) : Status());
    });
  }

  void CloseSocket() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
  }

  void Tune() {
    error_code ignored;
    std::ignore = socket_.set_option(tcp::no_delay(true), ignored);
    std::ignore = socket_.set_option(tcp::socket::keep_alive(true), ignored);
  }

  EventLoop& loop_;
  tcp::socket socket_;
  Timer connect_timer_;
  std::string writing_;
  bool closed_ = false;
};

class Listener : public TcpListener {
 public:
  Listener(EventLoop& loop, const tcp::endpoint& address)
      : loop_(loop), acceptor_(loop.context(), address), pause_(loop) {}

  void Start(std::move_only_function<void(StreamPtr)> on_connection) override {
    on_connection_ = std::move(on_connection);
    Accept();
  }

  uint16_t port() const override { return acceptor_.local_endpoint().port(); }

 private:
  void Accept() {
    acceptor_.async_accept(lifetime_.Guard([this](error_code error, tcp::socket socket) {
      // Out of descriptors, most likely: accepting again at once would spin.
      if (error) return pause_.Start(100ms, [this] { Accept(); });
      Accept();
      on_connection_(std::make_shared<TcpStream>(loop_, std::move(socket)));
    }));
  }

  EventLoop& loop_;
  tcp::acceptor acceptor_;
  Timer pause_;
  std::move_only_function<void(StreamPtr)> on_connection_;
  Lifetime lifetime_;
};

}  // namespace

StreamPtr ConnectTcp(EventLoop& loop, const std::string& host, uint16_t port, Stream::Done done) {
  auto stream = std::make_shared<TcpStream>(loop, tcp::socket(loop.context()));
  stream->Connect(host, port, std::move(done));
  return stream;
}

Result<std::unique_ptr<TcpListener>> TcpListener::Open(EventLoop& loop, const std::string& host,
                                                       uint16_t port) {
  try {
    const auto addresses = tcp::resolver(loop.context())
                               .resolve(host, std::to_string(port), tcp::resolver::numeric_service);
    return std::unique_ptr<TcpListener>(std::make_unique<Listener>(loop, *addresses.begin()));
  } catch (const boost::system::system_error& error) {
    return Unavailable(
        std::format("cannot listen on {}:{}: {}", host, port, error.code().message()));
  }
}

}  // namespace berth
