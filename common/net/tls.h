#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/net/event_loop.h"
#include "common/net/stream.h"

namespace berth {

// Certificates and keys are PEM text.
struct TlsOptions {
  // The authorities to trust. A client with neither of these trusts the system's.
  std::string authorities;
  // For a client that knows only the SHA-256 of the authority, which the server must send along.
  std::string authority_fingerprint;
  bool skip_verification = false;

  // This side's own chain and key; optional for a client.
  std::string certificate;
  std::string private_key;

  // A server shows this one instead to a client that asks for one of its names, unless that client
  // `wants_own_certificate`.
  struct Public {
    std::string certificate;
    std::string private_key;
    std::string address;  // What a client that names no host is taken to ask for.
  };
  std::optional<Public> for_others;
  bool wants_own_certificate = false;
};

class TlsContext;
using TlsContextPtr = std::shared_ptr<TlsContext>;

Result<TlsContextPtr> NewTlsClient(const TlsOptions& options);
// Its clients may come without a certificate. One that they do present must verify.
Result<TlsContextPtr> NewTlsServer(const TlsOptions& options);
// For later handshakes. After an error nothing has changed.
Status Reconfigure(const TlsOptions& options, TlsContext& tls);
// From now on a server also takes clients whose certificates these authorities have signed, as
// guests. With empty text it takes none.
Status AdmitGuestsOf(const std::string& authorities, TlsContext& server);

class TlsStream : public Stream {
 public:
  // The verified certificate of the other side, or empty.
  virtual std::string PeerCertificate() = 0;
  // A guest's has been verified too, and comes only from here.
  virtual std::string GuestCertificate() = 0;
};

// Starts a handshake over `lower`. The stream is usable once `done` has been given success.
// A client checks the server's certificate against `server_name`, a host name or an address.
std::shared_ptr<TlsStream> StartTls(EventLoop& loop, StreamPtr lower, TlsContextPtr context,
                                    const std::string& server_name, Stream::Done done);

}  // namespace berth
