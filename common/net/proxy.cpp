#include "common/net/proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/net/http.h"
#include "common/system/files.h"

namespace berth {
namespace {

// The 4 or 16 bytes of an address; nothing for a host name.
std::optional<std::string> AddressBytes(const std::string& host) {
  std::array<char, 16> bytes{};
  if (inet_pton(AF_INET, host.c_str(), bytes.data()) == 1) return std::string(bytes.data(), 4);
  if (inet_pton(AF_INET6, host.c_str(), bytes.data()) == 1) return std::string(bytes.data(), 16);
  return std::nullopt;
}

bool IsInRange(const std::string& host, const std::string& range) {
  const std::vector<std::string> parts = Split(range, '/');
  const auto address = AddressBytes(host);
  const auto network = AddressBytes(parts[0]);
  if (!address || !network || address->size() != network->size()) return false;
  const int64_t all = std::ssize(*address) * 8;
  const int64_t bits = parts.size() > 1 ? std::min(all, ParseInt(parts[1]).value_or(all)) : all;
  for (int64_t bit = 0; bit < bits; ++bit) {
    if ((((*address)[bit / 8] ^ (*network)[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

bool Exempts(const std::string& entry, const Url& server) {
  if (entry == "*" || IsInRange(server.host, entry)) return true;
  const Result<Url> pattern = Url::Parse(entry.starts_with("*.") ? entry.substr(1) : entry);
  if (!pattern || entry.contains("/")) return false;
  if (entry.ends_with(std::format(":{}", pattern->port)) && pattern->port != server.port)
    return false;
  const std::string host = Lower(server.host);
  if (pattern->host.starts_with('.')) return host.ends_with(pattern->host);
  return host == pattern->host || host.ends_with("." + pattern->host);
}

std::string EitherCase(const char* upper) {
  return Environment(upper).value_or(Environment(Lower(upper).c_str()).value_or(""));
}

// A conversation with a proxy. It reads no byte beyond the proxy's own.
class Negotiation : public std::enable_shared_from_this<Negotiation> {
 public:
  Negotiation(StreamPtr stream, Url proxy, Url server, Stream::Done done)
      : stream_(std::move(stream)),
        proxy_(std::move(proxy)),
        server_(std::move(server)),
        done_(std::move(done)) {}

  void Start() {
    if (proxy_.scheme == "socks5") {
      const char method = proxy_.user.empty() ? kSocksOpen : kSocksPassword;
      return Ask({kSocksVersion, 2, kSocksOpen, method}, 2, &Negotiation::OnSocksMethod);
    }
    HttpRequest request{"CONNECT", server_.HostAndPort(), {{"Host", server_.HostAndPort()}}};
    if (!proxy_.user.empty()) {
      request.headers.Add("Proxy-Authorization",
                          "Basic " + Base64(proxy_.user + ":" + proxy_.password));
    }
    Ask(request.HeadText(), 1, &Negotiation::OnConnectByte);
  }

 private:
  using Step = void (Negotiation::*)();

  // RFC 1928 and RFC 1929.
  static constexpr char kSocksVersion = 5;
  static constexpr char kSocksOpen = 0;
  static constexpr char kSocksPassword = 2;
  static constexpr char kSocksIpv4 = 1;
  static constexpr char kSocksName = 3;
  static constexpr char kSocksIpv6 = 4;

  static std::string Counted(const std::string& text) {
    return static_cast<char>(std::min<size_t>(text.size(), 255)) + text.substr(0, 255);
  }

  void Ask(std::string question, size_t answer_bytes, Step next) {
    answer_.clear();
    stream_->Write(std::move(question),
                   [self = shared_from_this(), answer_bytes, next](const Status& status) {
                     if (!status) return self->done_(status);
                     self->ReadMore(answer_bytes, next);
                   });
  }

  void ReadMore(size_t wanted, Step next) {
    stream_->Read({block_.data(), wanted},
                  [self = shared_from_this(), wanted, next](const Result<size_t>& count) {
                    if (!count) return self->done_(count.error());
                    if (*count == 0) return self->done_(Unavailable("it closed the connection"));
                    self->answer_.append(self->block_.data(), *count);
                    if (*count < wanted) return self->ReadMore(wanted - *count, next);
                    ((*self).*next)();
                  });
  }

  void OnConnectByte() {
    if (!answer_.ends_with("\r\n\r\n") && answer_.size() < 16384) {
      return ReadMore(1, &Negotiation::OnConnectByte);
    }
    const std::string first_line = answer_.substr(0, answer_.find('\r'));
    const auto parser = HttpParser::ForResponse();
    if (parser->Feed(answer_) && parser->message.status / 100 == 2) return Finish();
    done_(Unavailable("it answered " + Quote(first_line)));
  }

  void OnSocksMethod() {
    if (answer_ == std::string{kSocksVersion, kSocksOpen}) return AskSocksConnect();
    if (answer_ != std::string{kSocksVersion, kSocksPassword}) {
      return done_(Unavailable("it wants a password, or does not speak SOCKS5"));
    }
    Ask("\x01" + Counted(proxy_.user) + Counted(proxy_.password), 2, &Negotiation::OnSocksLogin);
  }

  void OnSocksLogin() {
    if (answer_[1] != 0) return done_(Unavailable("it refused the user name or password"));
    AskSocksConnect();
  }

  void AskSocksConnect() {
    std::string request{kSocksVersion, 1, 0};
    if (const auto address = AddressBytes(server_.host)) {
      request += (address->size() == 4 ? kSocksIpv4 : kSocksIpv6) + *address;
    } else {
      request += kSocksName + Counted(server_.host);
    }
    request += {static_cast<char>(server_.port >> 8), static_cast<char>(server_.port)};
    Ask(std::move(request), 5, &Negotiation::OnSocksVerdict);
  }

  // Five bytes in, the answer has shown how long the rest of its address is.
  void OnSocksVerdict() {
    if (answer_[1] != 0) {
      return done_(Unavailable(std::format("it answered with SOCKS5 error {}", int{answer_[1]})));
    }
    size_t address_left = static_cast<unsigned char>(answer_[4]);
    if (answer_[3] != kSocksName) address_left = answer_[3] == kSocksIpv4 ? 3 : 15;
    ReadMore(address_left + 2, &Negotiation::Finish);
  }

  void Finish() { done_({}); }

  StreamPtr stream_;
  Url proxy_;
  Url server_;
  Stream::Done done_;
  std::array<char, 260> block_{};
  std::string answer_;
};

}  // namespace

bool IsExemptFromProxy(const Url& server, std::string_view no_proxy) {
  return std::ranges::any_of(Split(Lower(no_proxy), ','), [&](const std::string& entry) {
    return Exempts(std::string(Trim(entry)), server);
  });
}

Result<std::optional<Url>> ProxyFromEnvironment(const Url& server) {
  const char* const variable = server.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const std::string proxy = EitherCase(variable);
  if (proxy.empty() ||
      IsExemptFromProxy(server, "localhost,127.0.0.0/8,::1," + EitherCase("NO_PROXY"))) {
    return std::optional<Url>();
  }
  const Result<Url> url = Url::Parse(proxy, "http");
  if (!url) return url.error().In(variable);
  return std::optional(*url);
}

void OpenTunnel(const StreamPtr& stream, const Url& proxy, const Url& server, Stream::Done done) {
  std::make_shared<Negotiation>(stream, proxy, server, std::move(done))->Start();
}

}  // namespace berth
