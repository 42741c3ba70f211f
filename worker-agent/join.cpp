#include "worker-agent/join.h"

#include <format>

#include "common/base/backoff.h"
#include "common/base/version.h"
#include "common/crypto/bytes.h"
#include "common/crypto/certificates.h"
#include "common/json/field.h"
#include "common/kube/client.h"
#include "common/net/proxy.h"
#include "common/protocol/join_token.h"
#include "common/protocol/messages.h"
#include "common/system/log.h"

namespace berth::agent {
namespace {

constexpr const char* kKeyFile = "key.pem";

Error Stopped() { return Unavailable("the agent was stopped as it joined"); }

Status AwaitWrite(EventLoop& loop, const std::function<void(Vault::Done)>& write) {
  std::optional<Status> outcome;
  bool waiting = false;
  const Lifetime lifetime;
  write(lifetime.Guard([&](const Status& written) {
    outcome = written;
    if (waiting) loop.Stop();
  }));
  waiting = !outcome;
  if (waiting) loop.Run();
  return outcome.value_or(Stopped());
}

Result<Identity> JoinHub(EventLoop& loop, const JoinToken& token, const std::string& key) {
  ClusterAccess access{
      .tls = {.authority_fingerprint = token.authority_fingerprint, .wants_own_certificate = true}};
  BERTH_ASSIGN(access.server, Url::Parse(token.hub_url));
  if (access.server.scheme != "https") return Invalid("the hub's URL must start with https");
  BERTH_ASSIGN(access.proxy, ProxyFromEnvironment(access.server));
  BERTH_ASSIGN(const auto hub, KubeClient::Create(loop, std::move(access),
                                                  std::format("berth-agent/{}", Version())));
  BERTH_ASSIGN(const std::string signing_request, NewSigningRequest(key));
  const Json request =
      Json::Object({{"worker", token.worker}, {"secret", token.secret}, {"csr", signing_request}});

  std::optional<Result<Json>> answer;
  Timer pause(loop);
  Backoff backoff(500ms, 15s, RandomSeed());
  // Asking again is safe: the hub honours a spent token for the key that spent it.
  const std::function<void()> ask = [&] {
    hub->Call(
        {"POST", std::string(protocol::kJoinPath), request.Dump()}, [&](Result<ApiResponse> a) {
          Result<Json> outcome = SuccessOf(std::move(a));
          if (!outcome &&
              (outcome.error().code == Code::kUnavailable || outcome.error().code == Code::kBusy)) {
            log::Warn(log::About("JoinFailed"), "cannot join yet: {}", outcome.error().Text());
            return pause.Start(backoff.Next(), ask);
          }
          answer = std::move(outcome);
          loop.Stop();
        });
  };
  ask();
  loop.Run();
  if (!answer) return Stopped();
  if (!answer->has_value()) return answer->error().In("cannot join the hub at " + token.hub_url);

  Status status;
  const Field granted(**answer, status);
  Identity identity{.hub_url = token.hub_url,
                    .hub_id = granted["hubId"].Required().String(),
                    .worker = token.worker,
                    .authority = granted["authority"].Required().String(),
                    .certificate = granted["certificate"].Required().String()};
  if (!status) return status.error().In("the hub's answer to joining");
  return identity;
}

}  // namespace

Result<std::string> LoadOrCreateKey(EventLoop& loop, Vault& vault) {
  Result<std::string> key = vault.Read(kKeyFile);
  if (!key && key.error().code == Code::kNotFound) {
    key = NewPrivateKey();
    BERTH_TRY(
        AwaitWrite(loop, [&](Vault::Done done) { vault.Write(kKeyFile, *key, std::move(done)); }));
  }
  BERTH_TRY(key);
  const Result<std::string> usable = PublicKeyOf(*key);
  return usable ? key : usable.error().In(vault.Place() + "/" + kKeyFile);
}

Result<Identity> Establish(EventLoop& loop, Vault& vault, const JoinFlags& flags,
                           const std::string& key) {
  BERTH_ASSIGN(std::optional<Identity> identity, Identity::Load(vault));
  if (!flags.token.empty()) {
    BERTH_ASSIGN(JoinToken token, JoinToken::Decode(flags.token));
    if (!flags.hub_url.empty()) token.hub_url = flags.hub_url;
    const std::string digest = Hex(Sha256(token.secret));
    if (!identity || identity->token_digest != digest) {
      Result<Identity> joined = JoinHub(loop, token, key);
      // As after a rollback, which brings back an earlier token.
      if (!joined && joined.error().code == Code::kUnauthorized && identity &&
          identity->worker == token.worker) {
        log::Warn(log::About("JoinFailed"), "going on with the identity that it has: {}",
                  joined.error().Text());
      } else {
        BERTH_ASSIGN(identity, std::move(joined));
        identity->token_digest = digest;
        BERTH_TRY(
            AwaitWrite(loop, [&](Vault::Done done) { identity->Save(vault, std::move(done)); }));
        log::Info(log::About("Joined", token.worker), "joined as worker {}; its identity is in {}",
                  token.worker, vault.Place());
      }
    }
  }
  if (!identity) {
    return Invalid(
        std::format("{} has not joined a hub: give --join TOKEN, from `berthctl worker add NAME`",
                    vault.Place()));
  }
  if (!flags.hub_url.empty()) identity->hub_url = flags.hub_url;
  return *std::move(identity);
}

}  // namespace berth::agent
