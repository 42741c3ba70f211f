#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/base/time.h"

// Keys, certificates and a small certificate authority. Everything goes in and out as PEM text.
namespace berth {

std::string NewPrivateKey();  // ECDSA on P-256.
Result<std::string> PublicKeyOf(std::string_view private_key);
// The key alone, from text that may hold certificates too.
Result<std::string> PrivateKeyIn(std::string_view pem);

// A certificate signing request, which proves that its sender holds the key.
Result<std::string> NewSigningRequest(std::string_view private_key);
// The public key of a request whose signature holds.
Result<std::string> VerifySigningRequest(std::string_view request);

struct CertificateFacts {
  std::string common_name;
  std::string organization;
  std::string public_key;
  std::string fingerprint;
  Instant issued_at;
  Instant expires_at;
  std::string pem;
  bool is_authority = false;

  // When so many tenths of its life will have passed.
  Instant AtTenths(int tenths) const { return issued_at + (expires_at - issued_at) * tenths / 10; }
};

// About the first certificate in `pem`. Verifies nothing.
Result<CertificateFacts> InspectCertificate(std::string_view pem);

struct Subject {
  std::string common_name;
  std::string organization;
  // Names and addresses. With any, the certificate is for a server; with none, for a client.
  std::vector<std::string> hosts;
};

struct Authority {
  std::string certificate;
  std::string private_key;

  static Authority Create(const std::string& name, Instant now, Duration lifetime);

  // Would one who trusts this authority take the first certificate in `pem` now, for all `hosts`?
  Status Verify(std::string_view pem, const std::vector<std::string>& hosts = {}) const;

  // The certificate is valid from an hour before `now`, for peers whose clocks are behind.
  Result<std::string> Issue(const Subject& subject, std::string_view public_key, Instant now,
                            Duration lifetime) const;
};

}  // namespace berth
