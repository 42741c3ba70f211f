#include "common/net/tls.h"

#include <openssl/x509v3.h>

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>

#include <format>

#include "common/base/text.h"
#include "common/crypto/openssl.h"
#include "common/net/asio_stream.h"

namespace berth {

namespace asio = boost::asio;
using boost::system::error_code;

class TlsContext {
 public:
  struct Credential {
    std::vector<openssl::Certificate> chain;
    openssl::Key key;
  };

  asio::ssl::context context{asio::ssl::context::tls};
  bool is_server = false;
  bool verifies = true;
  std::string authority_fingerprint;
  openssl::Owned<X509_STORE, X509_STORE_free> guests;
  Credential for_others;
  std::string address;
};

namespace {

// A client lists this among its protocols, by ALPN, to be shown the server's own certificate.
constexpr std::string_view kOwnMark = "\5berth";

// Verifies as usual, trusting only the certificate in the peer's chain that has the fingerprint.
int VerifyPinned(X509_STORE_CTX* verification, void* fingerprint) {
  STACK_OF(X509)* const offered = X509_STORE_CTX_get0_untrusted(verification);
  STACK_OF(X509)* const trusted = sk_X509_new_null();
  for (int i = 0; i < sk_X509_num(offered); ++i) {
    X509* const candidate = sk_X509_value(offered, i);
    if (openssl::Fingerprint(candidate) == *static_cast<const std::string*>(fingerprint)) {
      sk_X509_push(trusted, candidate);
    }
  }
  X509_STORE_CTX_set0_trusted_stack(verification, trusted);
  const int verdict = X509_verify_cert(verification);
  sk_X509_free(trusted);
  return verdict;
}

// A guest passes with the error of the first check left in place, which is how it is told apart.
int VerifyOwnOrGuest(X509_STORE_CTX* verification, void* server) {
  if (X509_verify_cert(verification) == 1) return 1;
  X509_STORE* const guests = static_cast<TlsContext*>(server)->guests.get();
  const openssl::Owned<X509_STORE_CTX, X509_STORE_CTX_free> again(X509_STORE_CTX_new());
  const bool is_guest =
      guests != nullptr && X509_STORE_CTX_get_error(verification) != X509_V_OK &&
      X509_STORE_CTX_init(again.get(), guests, X509_STORE_CTX_get0_cert(verification),
                          X509_STORE_CTX_get0_untrusted(verification)) == 1 &&
      X509_STORE_CTX_set_default(again.get(), "ssl_client") == 1 &&
      X509_verify_cert(again.get()) == 1;
  ERR_clear_error();
  return is_guest ? 1 : 0;
}

std::string_view ExtensionOf(SSL* ssl, unsigned int type) {
  const unsigned char* bytes = nullptr;
  size_t size = 0;
  if (SSL_client_hello_get0_ext(ssl, type, &bytes, &size) != 1) return {};
  return {reinterpret_cast<const char*>(bytes), size};
}

int ChooseCertificate(SSL* ssl, int* /*alert*/, void* server) {
  const TlsContext& tls = *static_cast<TlsContext*>(server);
  const auto& [chain, key] = tls.for_others;
  if (chain.empty() ||
      ExtensionOf(ssl, TLSEXT_TYPE_application_layer_protocol_negotiation).contains(kOwnMark))
    return SSL_CLIENT_HELLO_SUCCESS;
  constexpr size_t kBeforeName = 5;  // Two lengths and a type.
  const std::string_view name = ExtensionOf(ssl, TLSEXT_TYPE_server_name);
  const int match = name.size() > kBeforeName
                        ? X509_check_host(chain[0].get(), &name[kBeforeName],
                                          name.size() - kBeforeName, 0, nullptr)
                        : X509_check_ip_asc(chain[0].get(), tls.address.c_str(), 0);
  if (match != 1) return SSL_CLIENT_HELLO_SUCCESS;
  SSL_certs_clear(ssl);
  SSL_use_cert_and_key(ssl, chain[0].get(), key.get(), nullptr, 1);
  for (size_t i = 1; i < chain.size(); ++i) SSL_add1_chain_cert(ssl, chain[i].get());
  return SSL_CLIENT_HELLO_SUCCESS;
}

Status Trust(const TlsOptions& options, SSL_CTX* native, TlsContext& tls) {
  // As in Go, any listed certificate is an anchor, a root or not.
  X509_STORE_set_flags(SSL_CTX_get_cert_store(native), X509_V_FLAG_PARTIAL_CHAIN);
  if (!options.authority_fingerprint.empty()) {
    SSL_CTX_set_cert_verify_callback(native, VerifyPinned, &tls.authority_fingerprint);
  } else if (!options.authorities.empty()) {
    const auto authorities = openssl::ReadCertificates(options.authorities);
    if (!authorities) return authorities.error().In("the certificate authority");
    for (const auto& one : *authorities) {
      X509_STORE_add_cert(SSL_CTX_get_cert_store(native), one.get());
      // Or a browser would ask its user to choose among certificates that are of no use here.
      if (tls.is_server) SSL_CTX_add_client_CA(native, one.get());
    }
    if (tls.is_server) SSL_CTX_set_cert_verify_callback(native, VerifyOwnOrGuest, &tls);
  } else if (!tls.is_server && !options.skip_verification) {
    SSL_CTX_set_default_verify_paths(native);
  }
  SSL_CTX_set_verify(native, options.skip_verification ? SSL_VERIFY_NONE : SSL_VERIFY_PEER,
                     nullptr);
  return {};
}

Result<TlsContext::Credential> Present(const std::string& certificate,
                                       const std::string& private_key, SSL_CTX* native) {
  auto chain = openssl::ReadCertificates(certificate);
  if (!chain) return chain.error().In("the certificate");
  auto key = openssl::ReadPrivateKey(private_key);
  if (!key) return key.error().In("the key");
  const bool usable = SSL_CTX_use_certificate(native, chain->front().get()) == 1 &&
                      SSL_CTX_use_PrivateKey(native, key->get()) == 1 &&
                      SSL_CTX_check_private_key(native) == 1;
  ERR_clear_error();
  if (!usable)
    return Invalid("the certificate and the key do not belong together, or are too weak");
  for (size_t i = 1; i < chain->size(); ++i) SSL_CTX_add1_chain_cert(native, (*chain)[i].get());
  return TlsContext::Credential{*std::move(chain), *std::move(key)};
}

Result<TlsContextPtr> NewContext(const TlsOptions& options, bool is_server) {
  auto tls = std::make_shared<TlsContext>();
  tls->is_server = is_server;
  BERTH_TRY(Reconfigure(options, *tls));
  return tls;
}

class Tls : public TlsStream, public std::enable_shared_from_this<Tls> {
 public:
  Tls(EventLoop& loop, StreamPtr lower, TlsContextPtr context)
      : context_(std::move(context)),
        stream_(AsioStream(loop, std::move(lower)), context_->context) {}

  void Handshake(const std::string& server_name, Done done) {
    SSL* const ssl = stream_.native_handle();
    if (!context_->is_server &&
        X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), server_name.c_str()) != 1) {
      SSL_set1_host(ssl, server_name.c_str());
      SSL_set_tlsext_host_name(ssl, server_name.c_str());
    }
    stream_.async_handshake(
        context_->is_server ? asio::ssl::stream_base::server : asio::ssl::stream_base::client,
        [self = shared_from_this(), done = std::move(done)](error_code error) mutable {
          done(error ? self->ExplainHandshake(error) : Status());
        });
  }

  void Read(std::span<char> into, ReadDone done) override {
    stream_.async_read_some(
        asio::buffer(into.data(), into.size()), [self = shared_from_this(), done = std::move(done)](
                                                    error_code error, size_t count) mutable {
          // HTTP and WebSocket mark their own ends, so a missing close_notify hides nothing.
          const bool ended =
              error == asio::error::eof || error == asio::ssl::error::stream_truncated;
          if (error && !ended) return done(self->stream_.next_layer().Explain(error));
          done(count);
        });
  }

  void Write(std::string bytes, Done done) override {
    writing_ = std::move(bytes);
    asio::async_write(stream_, asio::buffer(writing_),
                      [self = shared_from_this(), done = std::move(done)](
                          error_code error, size_t /*count*/) mutable {
                        std::string().swap(self->writing_);
                        done(error ? self->stream_.next_layer().Explain(error) : Status());
                      });
  }

  void Close() override { stream_.next_layer().close(); }

  std::string PeerCertificate() override { return verified() ? Shown() : ""; }
  std::string GuestCertificate() override { return context_->guests && !verified() ? Shown() : ""; }

 private:
  bool verified() { return SSL_get_verify_result(stream_.native_handle()) == X509_V_OK; }

  std::string Shown() {
    X509* const peer = SSL_get0_peer_certificate(stream_.native_handle());
    return peer != nullptr ? openssl::Pem(peer) : "";
  }

  Error ExplainHandshake(error_code error) {
    const long verdict = SSL_get_verify_result(stream_.native_handle());
    if (verdict == X509_V_OK || !context_->verifies) {
      return stream_.next_layer().Explain(error).In("TLS handshake");
    }
    return {Code::kUnauthorized, std::format("its certificate is not trusted: {}",
                                             X509_verify_cert_error_string(verdict))};
  }

  TlsContextPtr context_;
  asio::ssl::stream<AsioStream> stream_;
  std::string writing_;
};

}  // namespace

Result<TlsContextPtr> NewTlsClient(const TlsOptions& options) { return NewContext(options, false); }
Result<TlsContextPtr> NewTlsServer(const TlsOptions& options) { return NewContext(options, true); }

Status Reconfigure(const TlsOptions& options, TlsContext& tls) {
  asio::ssl::context context(asio::ssl::context::tls);
  SSL_CTX* const native = context.native_handle();
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  // No resumption: every connection shows its certificate.
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(native, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_num_tickets(native, 0);
  BERTH_TRY(Trust(options, native, tls));
  if (!options.certificate.empty() || !options.private_key.empty())
    BERTH_TRY(Present(options.certificate, options.private_key, native));
  if (options.wants_own_certificate) {
    const std::string protocols = std::string(kOwnMark) + "\10http/1.1";
    SSL_CTX_set_alpn_protos(native, reinterpret_cast<const unsigned char*>(protocols.data()),
                            protocols.size());
  }
  TlsContext::Credential for_others;
  if (const std::optional<TlsOptions::Public>& other = options.for_others) {
    asio::ssl::context trial(asio::ssl::context::tls);
    BERTH_ASSIGN(for_others,
                 Present(other->certificate, other->private_key, trial.native_handle()));
    SSL_CTX_set_client_hello_cb(native, ChooseCertificate, &tls);
    tls.address = other->address;
  }
  tls.context = std::move(context);
  tls.for_others = std::move(for_others);
  tls.verifies = !options.skip_verification;
  tls.authority_fingerprint = options.authority_fingerprint;
  return {};
}

Status AdmitGuestsOf(const std::string& authorities, TlsContext& server) {
  server.guests.reset();
  if (authorities.empty()) return {};
  BERTH_ASSIGN(const auto certificates, openssl::ReadCertificates(authorities));
  server.guests.reset(X509_STORE_new());
  X509_STORE_set_flags(server.guests.get(), X509_V_FLAG_PARTIAL_CHAIN);
  for (const auto& one : certificates) X509_STORE_add_cert(server.guests.get(), one.get());
  return {};
}

std::shared_ptr<TlsStream> StartTls(EventLoop& loop, StreamPtr lower, TlsContextPtr context,
                                    const std::string& server_name, Stream::Done done) {
  auto stream = std::make_shared<Tls>(loop, std::move(lower), std::move(context));
  stream->Handshake(server_name, std::move(done));
  return stream;
}

}  // namespace berth
