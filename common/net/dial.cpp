#include "common/net/dial.h"

#include "common/net/proxy.h"
#include "common/net/tcp.h"

namespace berth {
namespace {

constexpr Duration kDialTimeout = 10s;

class Dialing : public std::enable_shared_from_this<Dialing> {
 public:
  Dialing(EventLoop& loop, Route route, std::move_only_function<void(Result<StreamPtr>)> done)
      : loop_(loop), route_(std::move(route)), done_(std::move(done)), deadline_(loop) {}

  void Start() {
    deadline_.Start(kDialTimeout, [this] {
      const auto self = shared_from_this();
      Fail(Unavailable("no answer in " + FormatDuration(kDialTimeout)));
    });
    at_proxy_ = route_.proxy.has_value();
    const Url& first = at_proxy_ ? *route_.proxy : route_.server;
    stream_ = ConnectTcp(loop_, first.host, first.port,
                         Then(at_proxy_ ? &Dialing::SecureProxy : &Dialing::SecureServer));
  }

 private:
  Stream::Done Then(void (Dialing::*next)()) {
    return [self = shared_from_this(), next](const Status& status) {
      if (!self->done_) return;
      if (!status) return self->Fail(status.error());
      ((*self).*next)();
    };
  }

  void SecureProxy() {
    if (route_.proxy->scheme != "https") return Tunnel();
    // As in client-go, the proxy is checked against the same authorities as the server.
    stream_ = StartTls(loop_, stream_, route_.tls, route_.proxy->host, Then(&Dialing::Tunnel));
  }

  void Tunnel() { OpenTunnel(stream_, *route_.proxy, route_.server, Then(&Dialing::SecureServer)); }

  void SecureServer() {
    at_proxy_ = false;
    if (route_.server.scheme != "https") return Finish();
    const std::string& name = route_.server_name.empty() ? route_.server.host : route_.server_name;
    stream_ = StartTls(loop_, stream_, route_.tls, name, Then(&Dialing::Finish));
  }

  void Finish() {
    deadline_.Cancel();
    std::exchange(done_, nullptr)(std::move(stream_));
  }

  void Fail(const Error& error) {
    deadline_.Cancel();
    stream_->Close();
    std::string what = "cannot connect to " + route_.server.HostAndPort();
    if (at_proxy_) what += " through the proxy " + route_.proxy->HostAndPort();
    std::exchange(done_, nullptr)(error.In(what));
  }

  EventLoop& loop_;
  Route route_;
  std::move_only_function<void(Result<StreamPtr>)> done_;
  Timer deadline_;
  StreamPtr stream_;
  bool at_proxy_ = false;
};

}  // namespace

void Dial(EventLoop& loop, const Route& route,
          std::move_only_function<void(Result<StreamPtr>)> done) {
  std::make_shared<Dialing>(loop, route, std::move(done))->Start();
}

}  // namespace berth
