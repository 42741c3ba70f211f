#pragma once

#include <string>
#include <string_view>

#include "common/base/result.h"

namespace berth {

// All that an agent needs to find its hub, trust it, and be trusted once.
struct JoinToken {
  std::string hub_url;
  std::string authority_fingerprint;
  std::string worker;
  std::string secret;

  // One word that is safe in a shell.
  std::string Encode() const;
  // Errors never quote the text.
  static Result<JoinToken> Decode(std::string_view text);
};

}  // namespace berth
