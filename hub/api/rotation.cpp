#include "hub/api/rotation.h"

#include <format>

#include "common/base/text.h"
#include "common/system/clock.h"
#include "common/system/log.h"

namespace berth::hub {
namespace {

Json Described(const Authority& authority) {
  const CertificateFacts facts = *InspectCertificate(authority.certificate);
  return Json::Object({{"name", facts.common_name},
                       {"fingerprint", facts.fingerprint},
                       {"expiresAt", FormatTime(facts.expires_at)}});
}

}  // namespace

Rotation::Rotation(EventLoop& loop, const Services& services, const Fleet& fleet,
                   const HubIdentity& identity, Duration lifetime, Ports ports)
    : services_(services),
      fleet_(fleet),
      identity_(identity),
      lifetime_(lifetime),
      ports_(std::move(ports)),
      timer_(loop) {}

// The time between the two steps is for people to fetch their new config files.
void Rotation::KeepFromExpiring() {
  const CertificateFacts facts = *InspectCertificate(identity_.authority.certificate);
  const Duration hundredth = (facts.expires_at - facts.issued_at) / 100;
  const Instant now = WallClock();
  timer_.Start(std::clamp<Duration>(hundredth / 2, 100ms, 10min), [this] { KeepFromExpiring(); });
  const auto complain = [](const Status& stored) {
    if (!stored)
      log::Warn(log::About("RotationFailed"), "cannot rotate the CA: {}", stored.error().Text());
  };
  if (storing_) return;
  if (!identity_.next && !identity_.is_supplied && now >= facts.AtTenths(8))
    return Store(identity_.WithNext(std::nullopt, now, lifetime_), complain);
  if (!identity_.next) return;
  const Instant begun_at = InspectCertificate(identity_.next->certificate)->issued_at;
  const bool is_due = !identity_.is_supplied && now >= facts.AtTenths(9) &&
                      now - begun_at >= facts.expires_at - now;
  if ((is_due && Laggards().empty()) || now >= facts.expires_at - hundredth)
    Store(identity_.WithRotationFinished(), complain);
}

std::vector<std::string> Rotation::Laggards() const {
  std::vector<std::string> laggards;
  if (!identity_.next) return laggards;
  if (const std::string why = ports_.why_cluster_is_behind(); !why.empty())
    laggards.push_back("the management cluster: " + why);
  for (const ObjectKey& worker : services_.engine.KeysOf(Kind::kWorker)) {
    const WorkerCredential* const credential = services_.engine.CredentialOf(worker.name);
    if (credential == nullptr) continue;
    if (!credential->token_spent && credential->token_expires_at > Now()) {
      laggards.push_back(std::format("worker {}: its join token is unused, and good until {}",
                                     worker.name, FormatTime(credential->token_expires_at)));
    }
    if (credential->key_digest.empty()) continue;
    if (const std::string why = fleet_.WhyBehindAuthorities(worker.name); !why.empty())
      laggards.push_back(std::format("worker {}: {}", worker.name, why));
  }
  return laggards;
}

Json Rotation::Shown() const {
  const std::vector<std::string> laggards = Laggards();
  Json shown = Json::Object({{"current", Described(identity_.authority)},
                             {"waitingFor", Json::Items(laggards.begin(), laggards.end())}});
  if (identity_.next) shown.At("next") = Described(*identity_.next);
  return shown;
}

Status Rotation::Show(const Call& call) const {
  services_.IfMayRead(call, {PermissionTo("list", {Kind::kWorker})}, [this, call] {
    call.Reply(Shown());
    return Status();
  });
  return {};
}

Status Rotation::Begin(const Call& call) {
  BERTH_TRY(services_.CheckIsTheAdmin(call, "rotate", "CA"));
  if (identity_.next)
    return Error{Code::kConflict, "a rotation is under way; end it with `berthctl ca finish`"};
  std::optional<Authority> supplied;
  if (const std::string& pem = call.exchange->request().body; !pem.empty()) {
    BERTH_ASSIGN(supplied, ReadSuppliedAuthority(pem, WallClock()));
  }
  StoreFor(call, "rotate", identity_.WithNext(std::move(supplied), WallClock(), lifetime_));
  return {};
}

Status Rotation::Finish(const Call& call) {
  BERTH_TRY(services_.CheckIsTheAdmin(call, "finish-rotation", "CA"));
  BERTH_ASSIGN(const bool force, call.Flag("force"));
  if (!identity_.next)
    return Error{Code::kConflict, "no rotation is under way; `berthctl ca rotate` begins one"};
  std::vector<std::string> laggards = Laggards();
  if (!identity_.next->Verify(call.exchange->peer().value().pem))
    laggards.emplace_back("you: fetch the new admin.conf from the hub's data folder");
  if (!force && !laggards.empty()) {
    return Error{Code::kConflict, "these would be cut off; --force does that\n  " +
                                      Truncate(Join(laggards, "\n  "), 4096)};
  }
  StoreFor(call, "finish-rotation", identity_.WithRotationFinished());
  return {};
}

void Rotation::StoreFor(const Call& call, const char* verb, const HubIdentity& changed) {
  if (storing_) return call.Reply(Error{Code::kBusy, "the CA is being changed; try again shortly"});
  services_.audit.Record(call.caller, {{verb, "CA", "", "", "requested"}});
  Store(changed, [this, call](const Status& stored) {
    call.Reply(stored ? Result<Json>(Shown()) : stored.error());
  });
}

void Rotation::Store(const HubIdentity& changed, const Done& done) {
  storing_ = true;
  ports_.store(changed, callbacks_.Guard([this, done](const Status& stored) {
    storing_ = false;
    done(stored);
  }));
}

}  // namespace berth::hub
