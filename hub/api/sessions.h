#pragma once

#include <vector>

#include "common/json/json.h"
#include "hub/fleet/identity.h"

namespace berth::hub {

// The dashboard's credentials. A session is its user's own credential in a sealed box, so it
// outlives a restart of the hub, and ends when that credential does, or sooner.
class Sessions {
 public:
  static constexpr std::string_view kPrefix = "berth-session-";
  static constexpr Duration kLifetime = 12h;
  static constexpr Duration kCodeLifetime = 5min;
  static constexpr size_t kCodesMax = 20;  // Of one user. A further one voids the oldest.

  // One of the two.
  struct Credential {
    std::string token;
    std::string admin;  // The name in the admin's certificate.
  };

  explicit Sessions(const HubIdentity& hub);

  std::string Open(const Credential& credential, Instant now) const;
  Result<Credential> Read(std::string_view session, Instant now) const;

  // A code can be traded for the session once. So it is safe in a browser's history, and in the
  // arguments of the program that opens the browser.
  std::string CodeFor(const std::string& user, std::string session, Instant now);
  Result<std::string> Claim(const std::string& code, Instant now);

 private:
  struct Handover {
    std::string user;
    std::string code_digest;
    std::string session;
    Instant until;
  };

  std::string key_;
  std::vector<Handover> handovers_;  // Oldest first.
};

}  // namespace berth::hub
