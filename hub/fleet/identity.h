#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/crypto/certificates.h"

namespace berth::hub {

// The organizations in the client certificates that the hub issues.
inline constexpr std::string_view kAdminGroup = "berth:admins";
inline constexpr std::string_view kAgentGroup = "berth:agents";
inline constexpr std::string_view kReplicaGroup = "berth:replicas";

// Who this hub is. It outlives any ledger, and all its replicas share it.
struct HubIdentity {
  std::string id;
  Authority authority;  // It signs the hub's own certificates.
  std::string receipt_key;
  std::optional<Authority> next;  // While a rotation is under way.
  bool is_supplied = false;       // The newer of the two is the operator's own.
  int64_t revision = 1;           // It rises with each change.

  static HubIdentity Create(Instant now, Duration authority_lifetime);
  static Result<HubIdentity> Decode(const std::string& text);
  std::string Encode() const;

  // For the certificates of agents and of the admin.
  const Authority& issuer() const { return next ? *next : authority; }
  // What the hub and its clients take each other's certificates from.
  std::string Trusted() const;

  // The two steps of a rotation. With no `supplied` authority, the first makes one.
  HubIdentity WithNext(std::optional<Authority> supplied, Instant now, Duration lifetime) const;
  HubIdentity WithRotationFinished() const;
};

// From a certificate and its key, in one text. Refuses a pair that could not serve as the hub's.
Result<Authority> ReadSuppliedAuthority(const std::string& pem, Instant now);

}  // namespace berth::hub
