#pragma once

#include <optional>
#include <string>

#include "common/json/json.h"
#include "hub/ledger/contents.h"

namespace berth::hub {

// Who has sent a request.
struct Caller {
  enum class Kind { kAnonymous, kAdmin, kAgent, kToken, kClusterUser };

  Kind kind = Kind::kAnonymous;
  std::string name;
  UserToken token;            // For kToken.
  Json user;                  // For kClusterUser: Kubernetes' UserInfo,
  std::string authorization;  // and the header that proved it.
  bool by_session = false;    // It comes from the dashboard, and may only read.
};

inline constexpr auto kCallerKindNames =
    NamesOf<Caller::Kind>("none", "admin.conf", "agent", "token", "cluster");

}  // namespace berth::hub
