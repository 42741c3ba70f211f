#pragma once

#include <string>

#include "hub/engine/engine.h"
#include "hub/fleet/identity.h"

namespace berth::hub {

// An agent, as its certificate shows it.
struct AgentIdentity {
  std::string worker;
  std::string public_key;
  std::string key_digest;
};

// Who may be a worker's agent. A worker is bound to the one key that last spent a token for it, so
// removing the worker, or joining it again with another key, revokes every earlier certificate.
// Results may be shown only after the engine's next commit.
class Enrollment {
 public:
  struct Token {
    std::string text;
    Instant expires_at;
  };

  Enrollment(Engine& engine, const HubIdentity& identity, std::string hub_url,
             Duration certificate_lifetime);

  // Creates the worker if it is new. Refuses one that has joined, unless `rejoin`.
  Result<Token> IssueToken(const std::string& worker, Instant now, Duration ttl, bool rejoin);

  // Gives the agent's certificate. A spent token works again only for the key that spent it, so
  // that an agent which missed the answer can ask again.
  Result<std::string> Join(const std::string& worker, const std::string& secret,
                           const std::string& signing_request, Instant now);

  // `certificate` must have been verified against the hub's authority. A worker that joined after
  // the ledger's backup is not let in, but is listed, and waited for.
  Result<AgentIdentity> Identify(const CertificateFacts& certificate);
  Status CheckNotRevoked(const AgentIdentity& agent) const;
  Result<std::string> IssueCertificate(const AgentIdentity& agent, Instant now) const;

  const HubIdentity& identity() const { return identity_; }

 private:
  Engine& engine_;
  const HubIdentity& identity_;
  std::string hub_url_;
  Duration certificate_lifetime_;
};

}  // namespace berth::hub
