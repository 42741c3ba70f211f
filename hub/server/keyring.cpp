#include "hub/server/keyring.h"

#include "common/crypto/bytes.h"
#include "common/kube/kubeconfig.h"
#include "common/system/clock.h"
#include "common/system/log.h"

namespace berth::hub {
namespace {

constexpr int kRenewedAtTenths = 6;
// Its copies are not renewed, and end with the CA in any case.
constexpr Duration kAdminLifetime = 10 * 365 * 24h;
constexpr Duration kPublicReadEvery = 2s;

Status WriteIfChanged(const Path& file, const std::string& text) {
  const Result<std::string> present = ReadFile(file);
  return present && *present == text ? Status() : WritePrivateFile(file, text);
}

}  // namespace

Keyring::Keyring(EventLoop& loop, DataFolder& folder, Options options)
    : folder_(folder), options_(std::move(options)), timer_(loop) {
  options_.hosts.emplace_back(kPeerName);
}

Status Keyring::Start() {
  BERTH_TRY(ReadPublic());
  BERTH_TRY(Refresh());
  timer_.Start(0ms, [this] { Tick(); });
  return {};
}

Status Keyring::Adopt(const HubIdentity& identity) {
  BERTH_TRY(folder_.Adopt(identity));
  return Refresh();
}

void Keyring::Tick() {
  const Status read = ReadPublic();
  const Status refreshed = Refresh();
  const std::string complaint = !read        ? read.error().Text()
                                : !refreshed ? refreshed.error().Text()
                                             : "";
  if (std::exchange(last_complaint_, complaint) != complaint && !complaint.empty())
    log::Warn(log::About("RenewalFailed"), "the hub keeps the certificates that it has: {}",
              complaint);
  const Duration longest = options_.public_folder.empty() ? 10min : kPublicReadEvery;
  timer_.Start(std::clamp<Duration>(options_.lifetime / 20, 100ms, longest), [this] { Tick(); });
}

Status Keyring::ReadPublic() {
  const Path& folder = options_.public_folder;
  if (folder.empty()) return {};
  TlsOptions::Public read{.address = options_.url.host};
  BERTH_ASSIGN(read.certificate, ReadFile(folder / "tls.crt"));
  BERTH_ASSIGN(read.private_key, ReadFile(folder / "tls.key"));
  std::string authority = read.certificate;
  if (const Result<std::string> given = ReadFile(folder / "ca.crt"); given && !given->empty())
    authority = *given;
  if (!authority.ends_with('\n')) authority += '\n';
  if (public_ && public_->certificate == read.certificate && authority == public_authority_)
    return {};
  const Result<TlsContextPtr> usable = NewTlsServer({.authorities = authority, .for_others = read});
  if (!usable) return usable.error().In("--tls-dir " + folder.string());
  public_ = std::move(read);
  if (authority != public_authority_)
    former_public_authority_ = std::exchange(public_authority_, std::move(authority));
  return {};
}

Result<Keyring::Pair> Keyring::Keep(const char* file, const Authority& issuer,
                                    const Subject& subject, Duration lifetime) const {
  if (const Result<std::string> kept = ReadFile(folder_ / file); kept) {
    const Result<CertificateFacts> facts = InspectCertificate(*kept);
    const Result<std::string> key = PrivateKeyIn(*kept);
    if (facts && key && WallClock() < facts->AtTenths(kRenewedAtTenths) &&
        issuer.Verify(*kept, subject.hosts))
      return Pair{facts->pem, *key};
  }
  Pair minted{.key = NewPrivateKey()};
  BERTH_ASSIGN(minted.certificate,
               issuer.Issue(subject, *PublicKeyOf(minted.key), WallClock(), lifetime));
  BERTH_TRY(WritePrivateFile(folder_ / file, minted.certificate + minted.key));
  return minted;
}

Status Keyring::Refresh() {
  const HubIdentity& identity = folder_.identity();
  BERTH_ASSIGN(const Pair serving, Keep("server.pem", identity.authority,
                                        {"berth-hub", "", options_.hosts}, options_.lifetime));
  CertificatesInUse now{{"ca", *InspectCertificate(identity.authority.certificate)},
                        {"serving", *InspectCertificate(serving.certificate)}};
  if (public_) now["public"] = *InspectCertificate(public_->certificate);
  const std::string authorities = identity.Trusted() + public_authority_ + former_public_authority_;
  const auto differs = [&](const char* which) {
    return now.contains(which) &&
           (!certificates_.contains(which) || now.at(which).pem != certificates_.at(which).pem);
  };
  const bool is_first = certificates_.empty();
  const bool has_retired = differs("ca");
  if (differs("serving") || differs("public") || authorities != authorities_) {
    BERTH_TRY(ConfigureTls(serving));
    if (!is_first) log::Info(log::About("Renewed"), "the hub has new certificates");
  }
  certificates_ = std::move(now);
  const bool changed = std::exchange(authorities_, authorities) != authorities;
  const Status written = WriteConfigs();
  if (changed && !is_first) options_.on_change(has_retired);
  return written;
}

Status Keyring::ConfigureTls(const Pair& serving) {
  const HubIdentity& identity = folder_.identity();
  const std::string peer_key = NewPrivateKey();
  BERTH_ASSIGN(std::string peer_certificate,
               identity.authority.Issue({folder_.replica_id(), std::string(kReplicaGroup)},
                                        *PublicKeyOf(peer_key), WallClock(), options_.lifetime));
  // A joining agent knows an authority only by its fingerprint, so the chain includes it.
  const TlsOptions server{.authorities = identity.Trusted(),
                          .certificate = serving.certificate + identity.authority.certificate,
                          .private_key = serving.key,
                          .for_others = public_};
  const TlsOptions peer{.authorities = identity.Trusted(),
                        .certificate = std::move(peer_certificate),
                        .private_key = peer_key,
                        .wants_own_certificate = true};
  if (server_tls_) {
    BERTH_TRY(Reconfigure(server, *server_tls_));
    return Reconfigure(peer, *peer_tls_);
  }
  BERTH_ASSIGN(server_tls_, NewTlsServer(server));
  BERTH_ASSIGN(peer_tls_, NewTlsClient(peer));
  return {};
}

Status Keyring::WriteConfigs() const {
  const HubIdentity& identity = folder_.identity();
  BERTH_ASSIGN(const Pair admin, Keep("admin.pem", identity.issuer(),
                                      {"admin", std::string(kAdminGroup)}, kAdminLifetime));
  const Json user = Json::Object({{"client-certificate-data", Base64(admin.certificate)},
                                  {"client-key-data", Base64(admin.key)}});
  const std::string trusted = identity.Trusted();
  BERTH_TRY(WriteIfChanged(folder_ / "ca.crt", authorities_));
  BERTH_TRY(
      WriteIfChanged(folder_ / "user.conf", KubeconfigText(options_.url, trusted, Json::Object())));
  BERTH_TRY(
      WriteIfChanged(folder_ / "local.conf", KubeconfigText(options_.local_url, trusted, user)));
  return WriteIfChanged(folder_.admin_conf(), KubeconfigText(options_.url, trusted, user));
}

}  // namespace berth::hub
