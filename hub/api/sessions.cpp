#include "hub/api/sessions.h"

#include <algorithm>
#include <utility>

#include "common/crypto/bytes.h"
#include "common/crypto/sealed_box.h"

namespace berth::hub {

Sessions::Sessions(const HubIdentity& hub) : key_(HmacSha256(hub.receipt_key, "sessions")) {}

std::string Sessions::Open(const Credential& credential, Instant now) const {
  const Json content = Json::Object({{"token", credential.token},
                                     {"admin", credential.admin},
                                     {"until", FormatTime(now + kLifetime)}});
  return std::string(kPrefix) + Base64Url(SealBox(key_, content.Dump()));
}

Result<Sessions::Credential> Sessions::Read(std::string_view session, Instant now) const {
  const std::optional<std::string> text =
      OpenBox(key_, DecodeBase64(session.substr(kPrefix.size())).value_or(""));
  if (!text) return Error{Code::kUnauthorized, "this hub did not open the session"};
  BERTH_ASSIGN(const Json content, Json::Parse(*text));
  if (now >= ParseTime(content["until"].string()).value_or(now))
    return Error{Code::kUnauthorized, "the session has expired"};
  return Credential{content["token"].string(), content["admin"].string()};
}

std::string Sessions::CodeFor(const std::string& user, std::string session, Instant now) {
  std::erase_if(handovers_, [&](const Handover& one) { return one.until <= now; });
  if (std::cmp_equal(std::ranges::count(handovers_, user, &Handover::user), kCodesMax))
    handovers_.erase(std::ranges::find(handovers_, user, &Handover::user));
  std::string code = Base64Url(RandomBytes(24));
  handovers_.push_back({user, Sha256(code), std::move(session), now + kCodeLifetime});
  return code;
}

Result<std::string> Sessions::Claim(const std::string& code, Instant now) {
  const auto found = std::ranges::find(handovers_, Sha256(code), &Handover::code_digest);
  if (found == handovers_.end() || found->until <= now)
    return Error{Code::kUnauthorized, "the sign-in link has been used, or has expired"};
  std::string session = std::move(found->session);
  handovers_.erase(found);
  return session;
}

}  // namespace berth::hub
