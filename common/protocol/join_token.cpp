#include "common/protocol/join_token.h"

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/json/field.h"

namespace berth {
namespace {

constexpr std::string_view kPrefix = "berth1.";

}  // namespace

std::string JoinToken::Encode() const {
  const Json fields = Json::Object(
      {{"hub", hub_url}, {"ca", authority_fingerprint}, {"worker", worker}, {"secret", secret}});
  return std::string(kPrefix) + Base64Url(fields.Dump());
}

Result<JoinToken> JoinToken::Decode(std::string_view text) {
  const Error damaged = Invalid(
      "the join token is damaged or cut short; copy it again from `berthctl worker add NAME`");
  text = Trim(text);
  if (!text.starts_with(kPrefix)) return damaged;
  const Result<Json> fields = Json::Parse(DecodeBase64(text.substr(kPrefix.size())).value_or(""));
  if (!fields) return damaged;
  Status status;
  const Field root(*fields, status);
  JoinToken token{root["hub"].Required().String(), root["ca"].Required().String(),
                  root["worker"].Required().String(), root["secret"].Required().String()};
  if (!status) return damaged;
  return token;
}

}  // namespace berth
