#pragma once

#include "common/net/tls.h"
#include "common/net/url.h"
#include "hub/metrics/scrape.h"
#include "hub/server/data_folder.h"

namespace berth::hub {

// Keeps a replica's certificates, and the config files that hold them, in step with its identity,
// the calendar and the operator's own certificate. One that is still good is kept.
class Keyring {
 public:
  struct Options {
    Url url;        // As advertised.
    Url local_url;  // For a program beside the hub.
    std::vector<std::string> hosts;
    Duration lifetime;
    Path public_folder;  // Empty unless the operator has a certificate of their own.
    // What others must trust has changed. With `has_retired`, a CA is trusted no more.
    std::function<void(bool has_retired)> on_change;
  };

  // Every replica's certificate has this name.
  static constexpr const char* kPeerName = "localhost";

  Keyring(EventLoop& loop, DataFolder& folder, Options options);

  Status Start();
  // As DataFolder's.
  Status Adopt(const HubIdentity& identity);

  // These two stay the same objects.
  const TlsContextPtr& server_tls() const { return server_tls_; }
  const TlsContextPtr& peer_tls() const { return peer_tls_; }  // For calling another replica.
  // What a client that is not Berth's must trust.
  const std::string& authorities() const { return authorities_; }
  const CertificatesInUse& certificates() const { return certificates_; }

 private:
  struct Pair {
    std::string certificate;
    std::string key;
  };

  void Tick();
  Status Refresh();
  Status ReadPublic();
  Result<Pair> Keep(const char* file, const Authority& issuer, const Subject& subject,
                    Duration lifetime) const;
  Status ConfigureTls(const Pair& serving);
  Status WriteConfigs() const;

  DataFolder& folder_;
  Options options_;
  TlsContextPtr server_tls_;
  TlsContextPtr peer_tls_;
  std::optional<TlsOptions::Public> public_;
  std::string public_authority_;
  std::string former_public_authority_;  // Another replica may not have the new certificate yet.
  std::string authorities_;
  CertificatesInUse certificates_;
  std::string last_complaint_;
  Timer timer_;
};

}  // namespace berth::hub
