#pragma once

#include <optional>
#include <string>

#include "worker-agent/vault.h"

namespace berth::agent {

// All that an agent keeps, beside its key.
struct Identity {
  std::string hub_url;
  std::string hub_id;
  std::string worker;
  std::string authority;  // Two of them, while the hub rotates its own.
  std::string certificate;
  std::string token_digest;  // Of the token that it joined with, which a restart may give again.
  std::string cluster_uid;   // Empty until the cluster has first answered.

  // Nothing if the agent has not joined.
  static Result<std::optional<Identity>> Load(const Vault& vault);
  void Save(Vault& vault, Vault::Done done) const;
};

}  // namespace berth::agent
