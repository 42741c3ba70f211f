#include "hub/fleet/identity.h"

#include "common/crypto/bytes.h"
#include "common/json/field.h"
#include "common/net/tls.h"

namespace berth::hub {
namespace {

constexpr int kIdentityFormat = 1;

// Verifiers find an issuer by its name, so no two may share one.
Authority NewAuthority(Instant now, Duration lifetime) {
  return Authority::Create("berth-ca-" + RandomUuid(), now, lifetime);
}

Status CheckIsAPair(const Authority& authority) {
  BERTH_TRY(
      NewTlsServer({.certificate = authority.certificate, .private_key = authority.private_key}));
  return {};
}

}  // namespace

HubIdentity HubIdentity::Create(Instant now, Duration authority_lifetime) {
  return {RandomUuid(), NewAuthority(now, authority_lifetime), Hex(RandomBytes(32))};
}

Result<HubIdentity> HubIdentity::Decode(const std::string& text) {
  BERTH_ASSIGN(const Json json, Json::Parse(text));
  if (json["format"].integer() > kIdentityFormat)
    return Invalid("it was written by a newer berth-hub");
  Status status;
  const Field root(json, status);
  HubIdentity identity{.id = root["id"].Required().String(),
                       .authority = {root["authorityCertificate"].Required().String(),
                                     root["authorityKey"].Required().String()},
                       .receipt_key = root["receiptKey"].Required().String(),
                       .is_supplied = root["supplied"].Bool(),
                       .revision = root["revision"].Int(1, INT32_MAX, 1)};
  if (root["nextCertificate"].present())
    identity.next = {root["nextCertificate"].String(), root["nextKey"].Required().String()};
  BERTH_TRY(status);
  BERTH_TRY(CheckIsAPair(identity.authority));
  if (identity.next) BERTH_TRY(CheckIsAPair(*identity.next));
  return identity;
}

std::string HubIdentity::Encode() const {
  Json json = Json::Object({{"format", kIdentityFormat},
                            {"id", id},
                            {"authorityCertificate", authority.certificate},
                            {"authorityKey", authority.private_key},
                            {"receiptKey", receipt_key},
                            {"supplied", is_supplied},
                            {"revision", revision}});
  if (next) {
    json.At("nextCertificate") = next->certificate;
    json.At("nextKey") = next->private_key;
  }
  return json.DumpIndented() + "\n";
}

std::string HubIdentity::Trusted() const {
  return authority.certificate + (next ? next->certificate : "");
}

HubIdentity HubIdentity::WithNext(std::optional<Authority> supplied, Instant now,
                                  Duration lifetime) const {
  HubIdentity rotating = *this;
  rotating.is_supplied = supplied.has_value();
  rotating.next = supplied ? *std::move(supplied) : NewAuthority(now, lifetime);
  ++rotating.revision;
  return rotating;
}

HubIdentity HubIdentity::WithRotationFinished() const {
  return {id, issuer(), receipt_key, std::nullopt, is_supplied, revision + 1};
}

Result<Authority> ReadSuppliedAuthority(const std::string& pem, Instant now) {
  BERTH_ASSIGN(const CertificateFacts facts, InspectCertificate(pem));
  if (!facts.is_authority) return Invalid("the certificate is not a CA's");
  if (facts.expires_at <= now)
    return Invalid("the certificate expired at " + FormatTime(facts.expires_at));
  // Only the first, or whatever its issuers have signed would be trusted too.
  BERTH_ASSIGN(std::string key, PrivateKeyIn(pem));
  Authority authority{facts.pem, std::move(key)};
  BERTH_TRY(CheckIsAPair(authority));
  BERTH_ASSIGN(const std::string trial,
               authority.Issue({"berth-hub", "", {"localhost"}}, facts.public_key, now, 1h));
  if (const Status good = authority.Verify(trial); !good)
    return good.error().In("a certificate that it signs for localhost would not be trusted");
  return authority;
}

}  // namespace berth::hub
