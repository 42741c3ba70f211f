#include "hub/fleet/enrollment.h"

#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/protocol/join_token.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

std::string DigestOf(std::string_view secret) { return Hex(Sha256(secret)); }

Status CreateWorker(Engine& engine, const std::string& name) {
  const KindInfo& kind = InfoOf(Kind::kWorker);
  BERTH_ASSIGN(Manifest manifest,
               DecodeManifest(Json::Object({{"apiVersion", kind.api_version},
                                            {"kind", kind.name},
                                            {"metadata", Json::Object({{"name", name}})}}),
                              ""));
  const auto outcome = engine.Apply({std::move(manifest)}, /*dry_run=*/false);
  const auto* const rejection = std::get_if<Rejection>(&outcome);
  return rejection != nullptr ? rejection->error : Status();
}

}  // namespace

Enrollment::Enrollment(Engine& engine, const HubIdentity& identity, std::string hub_url,
                       Duration certificate_lifetime)
    : engine_(engine),
      identity_(identity),
      hub_url_(std::move(hub_url)),
      certificate_lifetime_(certificate_lifetime) {}

Result<Enrollment::Token> Enrollment::IssueToken(const std::string& worker, Instant now,
                                                 Duration ttl, bool rejoin) {
  BERTH_ASSIGN(const CertificateFacts authority,
               InspectCertificate(identity_.authority.certificate));
  const CatalogEntry* const known = engine_.Find({Kind::kWorker, "", worker});
  if (known != nullptr && known->deleting) {
    return Error{Code::kConflict, std::format("worker {0} is being removed; wait, or end that with "
                                              "`berthctl worker remove {0} --force`",
                                              worker)};
  }
  if (known != nullptr && engine_.core().FindWorker(worker)->source != WorkerSource::kAgent) {
    return Error{
        Code::kConflict,
        std::format("worker {} is reached by a kubeconfig, and needs no agent", Quote(worker))};
  }
  const WorkerCredential* const former = engine_.CredentialOf(worker);
  const std::string key_digest = former != nullptr ? former->key_digest : "";
  if (!key_digest.empty() && !rejoin) {
    return Error{Code::kConflict,
                 std::format("worker {} has already joined; use --rejoin for a token that replaces "
                             "its agent",
                             Quote(worker))};
  }
  if (known == nullptr) BERTH_TRY(CreateWorker(engine_, worker));
  const JoinToken token{hub_url_, authority.fingerprint, worker, Base64Url(RandomBytes(24))};
  engine_.SaveCredential(worker, {DigestOf(token.secret), now + ttl, false, key_digest});
  return Token{token.Encode(), now + ttl};
}

Result<std::string> Enrollment::Join(const std::string& worker, const std::string& secret,
                                     const std::string& signing_request, Instant now) {
  const auto refuse = [&](const std::string& why, bool joined = false) {
    return Error{Code::kUnauthorized,
                 std::format("the join token {}; get a new one from `berthctl worker add {}{}`",
                             why, Printable(worker), joined ? " --rejoin" : "")};
  };
  // One answer for an unknown worker and a wrong secret, so that a stranger learns no names.
  const WorkerCredential* const held = engine_.CredentialOf(worker);
  if (held == nullptr || !SecretsEqual(held->token_digest, DigestOf(secret))) {
    return refuse("is not valid: this hub did not issue it, or has since replaced it");
  }
  WorkerCredential credential = *held;
  const bool joined = !credential.key_digest.empty();
  BERTH_ASSIGN(const std::string public_key, VerifySigningRequest(signing_request));
  const AgentIdentity agent{worker, public_key, DigestOf(public_key)};
  if (credential.token_spent && credential.key_digest != agent.key_digest) {
    return refuse("has already been used", joined);
  }
  if (now >= credential.token_expires_at) {
    return refuse("expired at " + FormatTime(credential.token_expires_at), joined);
  }
  BERTH_ASSIGN(std::string certificate, IssueCertificate(agent, now));

  credential.token_spent = true;
  credential.key_digest = agent.key_digest;
  engine_.SaveCredential(worker, credential);
  if (!joined) {
    engine_.Handle(WorkerOutOfReach{worker, Reach::kDisconnected, "its agent has yet to connect"});
  }
  return certificate;
}

Result<AgentIdentity> Enrollment::Identify(const CertificateFacts& certificate) {
  AgentIdentity agent{certificate.common_name, certificate.public_key,
                      DigestOf(certificate.public_key)};
  const Status known = CheckNotRevoked(agent);
  if (known) return agent;
  const WorkerCredential* const credential = engine_.CredentialOf(agent.worker);
  if (!engine_.core().has_doubts() || engine_.has_cluster() ||
      (credential != nullptr && credential->joined()))
    return known.error();
  const std::string why = std::format(
      "it joined after the hub's ledger was backed up; join it again, with `berthctl worker add "
      "{}`",
      agent.worker);
  if (engine_.core().FindWorker(agent.worker) == nullptr)
    BERTH_TRY(CreateWorker(engine_, agent.worker));
  engine_.Handle(WorkerOutOfReach{agent.worker, Reach::kDisconnected, why});
  return Unavailable(why);
}

Status Enrollment::CheckNotRevoked(const AgentIdentity& agent) const {
  const WorkerCredential* const credential = engine_.CredentialOf(agent.worker);
  if (credential != nullptr && credential->key_digest == agent.key_digest) return {};
  return Error{
      Code::kUnauthorized,
      std::format("the hub does not know this agent: worker {} was removed, or joined again "
                  "with another key; to join, get a token from `berthctl worker add {}`",
                  Quote(agent.worker), agent.worker)};
}

Result<std::string> Enrollment::IssueCertificate(const AgentIdentity& agent, Instant now) const {
  return identity_.issuer().Issue({agent.worker, std::string(kAgentGroup)}, agent.public_key, now,
                                  certificate_lifetime_);
}

}  // namespace berth::hub
