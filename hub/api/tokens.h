#pragma once

#include "hub/api/services.h"

namespace berth::hub {

// The routes for the hub's own tokens, which a hub with a management cluster does not have.
class Tokens {
 public:
  static constexpr size_t kTokensMax = 10'000;

  explicit Tokens(const Services& services) : services_(services) {}

  Status Create(const Call& call);
  Status List(const Call& call);
  Status Revoke(const Call& call);

 private:
  Status CheckInUse() const;
  bool Has(const std::string& name) const;
  Result<Json> Issue(const Call& call, UserToken token);

  const Services& services_;
};

}  // namespace berth::hub
