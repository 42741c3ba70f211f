#pragma once

#include "worker-agent/identity.h"

// How an agent comes by its identity. Each of these runs the loop, waits for a hub that is out of
// reach, and gives an error if someone else stops the loop.
namespace berth::agent {

// The agent's private key. It is in the vault before it is first used.
Result<std::string> LoadOrCreateKey(EventLoop& loop, Vault& vault);

// Either may be empty.
struct JoinFlags {
  std::string token;
  std::string hub_url;
};

// Trades the token for a certificate for `key`, unless the vault shows that it has done so.
Result<Identity> Establish(EventLoop& loop, Vault& vault, const JoinFlags& flags,
                           const std::string& key);

}  // namespace berth::agent
