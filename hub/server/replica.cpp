#include "hub/server/replica.h"

#include <format>

#include "common/base/text.h"
#include "common/base/version.h"
#include "common/system/clock.h"
#include "common/system/log.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

constexpr Duration kStopGrace = 10s;
// Longer than any request that it had begun to take.
constexpr Duration kStandbyKeptFor = 2min;

void WarnOfLostLedger(const DataFolder& folder, bool has_cluster) {
  log::Warn(log::About("LedgerLost"), "{} is gone, so {}", folder.ledger_file().string(),
            has_cluster ? "the hub rebuilds from its management cluster and its workers; direct "
                          "jobs that run are left alone and charged, and those that waited are lost"
                        : "the hub starts with no queues, jobs or workers; what runs on a worker "
                          "is left alone, and is charged once that worker joins again");
}

// They would be taken for deleted, and stopped.
Status CheckNoVolcanoJobs(Ledger& ledger) {
  BERTH_ASSIGN(const std::optional<ObjectKey> job, ledger.FindAny(Kind::kVolcanoJob));
  return job ? Invalid(Describe(*job) + " needs berth.volcano; delete such jobs first") : Status();
}

Result<int64_t> CountUnfinishedDirectJobs(Snapshot& snapshot) {
  for (int64_t count = 0;;) {
    BERTH_ASSIGN(const std::vector<Snapshot::Job> jobs, snapshot.next_jobs());
    if (jobs.empty()) return count;
    count += std::ranges::count_if(jobs, [](const Snapshot::Job& job) {
      return job.workload.spec.door == Door::kDirect && !job.workload.progress->finished();
    });
  }
}

Result<HubIdentity> DecodeShared(const std::string& text) {
  Result<HubIdentity> identity = HubIdentity::Decode(text);
  if (identity) return identity;
  return identity.error().In(std::format("the management cluster's Secret {}", kIdentitySecret));
}

}  // namespace

Replica::Replica(const Flags& flags, const Settings& settings, std::optional<ClusterAccess> access,
                 std::optional<int64_t> last_term)
    : flags_(flags), settings_(settings), last_term_(last_term) {
  if (access) cluster_ = ManagementCluster{*std::move(access)};
  loop_.OnTermination([this] { OnTermination(); });
}

Result<std::optional<int64_t>> Replica::Run() {
  const Status outcome = Live();
  const bool has_led = election_ && election_->has_won();
  if (hub_) BERTH_TRY(hub_->outcome());
  if (is_told_to_stop_) return std::optional<int64_t>();
  if (lost_election_) return outcome.error();
  if (!has_led) return lost_election_.error();
  log::Warn(log::About("Deposed"), "this replica leads no more: {}", lost_election_.error().Text());
  return std::optional(election_->leader().term);
}

// An end that comes from outside gives an error too. But for a new identity, nothing is written to
// the management cluster until all else has been found in order.
Status Replica::Live() {
  if (cluster_) BERTH_TRY(Connect());
  BERTH_TRY(OpenFolder());
  BERTH_TRY(OpenPort());
  BERTH_TRY(OpenLedger());
  if (cluster_) BERTH_TRY(ShareIdentity());
  if (cluster_ && settings_.cluster.election.is_on) BERTH_TRY(Campaign());
  if (election_ && !election_->has_won()) BERTH_TRY(StandBy());
  BERTH_TRY(Lead());
  const Status stopped = RunUntil([this] { return !hub_->outcome(); });
  if (election_ && lost_election_) Resign();
  return stopped;
}

Status Replica::Connect() {
  const std::string user_agent = std::format("berth-hub/{}", Version());
  constexpr size_t kConnectionsMax = 64;
  ManagementCluster& cluster = cluster_.value();
  BERTH_ASSIGN(cluster.clients.own,
               KubeClient::Create(loop_, cluster.access, user_agent, kConnectionsMax));
  BERTH_ASSIGN(cluster.clients.for_users,
               KubeClient::Create(loop_, cluster.access.WithoutCredential(), user_agent));
  for (auto* client : {&cluster.clients.for_look_ups, &cluster.clients.for_reviews,
                       &cluster.for_home_agent, &cluster.for_lease}) {
    BERTH_ASSIGN(*client, KubeClient::Create(loop_, cluster.access, user_agent));
  }
  calls_.emplace(*cluster.clients.own, "the management cluster");
  BERTH_ASSIGN(survey_, SurveyCluster(*calls_, settings_.cluster, flags_.install));
  cluster.uid = survey_.cluster_uid;
  return {};
}

// Replicas that start together must end up with one identity, so the cluster picks.
Status Replica::OpenFolder() {
  const HubIdentity fresh = HubIdentity::Create(WallClock(), settings_.authority_lifetime);
  if (cluster_ && !survey_.identity && DataFolder::IsBlank(flags_.data_dir)) {
    BERTH_ASSIGN(survey_.identity, OfferIdentity(*calls_, settings_.cluster, fresh));
  }
  std::optional<HubIdentity> shared;
  if (survey_.identity) {
    BERTH_ASSIGN(shared, DecodeShared(*survey_.identity));
  }
  BERTH_ASSIGN(folder_, DataFolder::Open(flags_.data_dir, shared, fresh));
  return {};
}

Status Replica::OpenPort() {
  Result<Url> listening = Url::ParseListenAddress(flags_.listen);
  if (!listening) return Invalid("--listen " + listening.error().message);
  BERTH_ASSIGN(listener_, TcpListener::Open(loop_, listening->host, listening->port));
  listening->port = listener_->port();
  BERTH_ASSIGN(addresses_, AddressesOf(flags_, *listening, settings_.cluster));
  keyring_.emplace(
      loop_, *folder_,
      Keyring::Options{addresses_.advertised, addresses_.local, addresses_.hosts,
                       settings_.certificate_lifetime, flags_.tls_dir,
                       [this](bool has_retired) { OnAuthoritiesChange(has_retired); }});
  return keyring_->Start();
}

Status Replica::OpenLedger() {
  BERTH_ASSIGN(ledger_, Ledger::Open(folder_->ledger_file(), folder_->identity().id));
  if (folder_->was_restored()) log::Info(log::About("Restored"), "the ledger is now the backup's");
  if (folder_->is_recovering()) BERTH_TRY(ledger_->MarkOutdated(WallClock()));
  BERTH_ASSIGN(snapshot_, ledger_->Load());
  BERTH_TRY(Engine::CheckBinding(*snapshot_, survey_.cluster_uid));
  return cluster_ && !settings_.cluster.manages_volcano ? CheckNoVolcanoJobs(*ledger_) : Status();
}

// The later of the folder's and the cluster's stands. From then on the leader changes the
// cluster's.
Status Replica::ShareIdentity() {
  const HubIdentity& own = folder_->identity();
  if (!survey_.identity) {
    BERTH_ASSIGN(survey_.identity, OfferIdentity(*calls_, settings_.cluster, own));
  }
  BERTH_ASSIGN(const HubIdentity shared, DecodeShared(*survey_.identity));
  if (shared.id != own.id) return Invalid("another hub has just taken this management cluster");
  if (shared.revision < own.revision)
    BERTH_TRY(SuccessOf(calls_->Call(IdentityPatch(settings_.cluster, own))));
  const auto follow = [this](Watcher::Change change, const Json& secret) {
    if (change == Watcher::Change::kDeleted) return;
    const Result<HubIdentity> later = DecodeShared(IdentityIn(secret));
    if (const Status adopted = later ? keyring_->Adopt(*later) : later.error(); !adopted)
      log::Warn(log::About("RotationFailed"), "{}", adopted.error().Text());
  };
  identity_watch_.emplace(
      *cluster_->for_lease,
      Watcher::Options{
          WithQuery("/api/v1/namespaces/" + settings_.cluster.ns + "/secrets",
                    {{"fieldSelector", std::format("metadata.name={}", kIdentitySecret)}})},
      Watcher::Handlers{.on_object = follow});
  return {};
}

Status Replica::Campaign() {
  BERTH_ASSIGN(const int64_t least_term, ledger_->ReadTerm());
  election_.emplace(
      *cluster_->for_lease, settings_.cluster,
      Election::Candidate{folder_->replica_id(), addresses_.peer.Text(), last_term_, least_term},
      Election::Handlers{[this] { OnElectionChange(); },
                         [this](const Error& cause) {
                           lost_election_ = cause;
                           End();
                         }});
  loop_.GuardWrites([this] { return !election_ || election_->MayAct(); });
  return RunUntil([this] { return !election_->leader().id.empty(); });
}

Status Replica::StandBy() {
  BERTH_ASSIGN(const int64_t direct, CountUnfinishedDirectJobs(*snapshot_));
  if (direct > 0) {
    log::Warn(log::About("DirectJobsLeft"), "this replica's ledger has {}, which no other knows",
              Count(direct, "unfinished direct job"));
  }
  snapshot_.reset();
  standby_.emplace(loop_, settings_,
                   Standby::Parts{folder_->identity(), *keyring_, cluster_->clients, *election_,
                                  flags_.kubeconfig_dir});
  BERTH_TRY(standby_->Start(cluster_->uid));
  OpenGateway();
  gateway_->StandBy(std::bind_front(&Standby::Screen, &*standby_));
  OnElectionChange();
  return RunUntil([this] { return election_->has_won(); });
}

// If another has led since this ledger did, it is as good as a backup.
Status Replica::CatchUpWithTerm() {
  BERTH_ASSIGN(const int64_t last_led, ledger_->ReadTerm());
  if (election_->HasLedSince(last_led)) {
    BERTH_TRY(folder_->NoteRecovering());
    BERTH_TRY(ledger_->MarkOutdated(WallClock()));
    snapshot_.reset();
  }
  log::Info(log::About("Elected"), "this replica, {}, leads in term {}", folder_->replica_id(),
            election_->leader().term);
  return ledger_->SetTerm(election_->leader().term);
}

Status Replica::Lead() {
  if (folder_->lost_its_ledger() && !standby_) WarnOfLostLedger(*folder_, cluster_.has_value());
  if (election_) BERTH_TRY(CatchUpWithTerm());
  if (!snapshot_) {
    BERTH_ASSIGN(snapshot_, ledger_->Load());
  }
  snapshot_->outdated = folder_->is_recovering();
  // After a failover all is there already, and jobs need not wait while that is checked.
  if (flags_.install && !standby_)
    BERTH_TRY(Install(*calls_, settings_.cluster, Endpoint(), survey_));
  if (flags_.install) {
    installer_.emplace(loop_, cluster_->access, settings_.cluster, survey_,
                       standby_ ? std::nullopt : std::optional(Endpoint()));
  }
  BERTH_ASSIGN(LedgerReader reader, LedgerReader::Open(folder_->ledger_file()));
  BERTH_ASSIGN(LedgerReader long_reader, LedgerReader::Open(folder_->ledger_file()));
  const auto why_cluster_is_behind = [this]() -> std::string {
    if (!cluster_ || (installer_ && installer_->is_current())) return "";
    return installer_
               ? "its webhooks have yet to be given it"
               : "the hub runs without --install, so put its ca.crt in every caBundle yourself";
  };
  hub_.emplace(loop_, settings_, *folder_,
               Hub::Parts{addresses_.advertised,
                          *std::move(ledger_),
                          std::move(reader),
                          std::move(long_reader),
                          *keyring_,
                          cluster_ ? &*cluster_ : nullptr,
                          election_ ? &*election_ : nullptr,
                          flags_.kubeconfig_dir,
                          {std::bind_front(&Replica::StoreIdentity, this), why_cluster_is_behind},
                          [this] { OnRead(); }});
  BERTH_TRY(hub_->Start(*std::exchange(snapshot_, std::nullopt)));
  loop_.OnDumpRequest([this] { hub_->DumpToLog(); });
  if (installer_) installer_->Ensure(Endpoint());
  if (standby_) return {};
  OpenGateway();
  gateway_->Lead(std::bind_front(&Api::Screen, &hub_->api()));
  return {};
}

// Until now the standby has gone on answering the webhooks, and other callers have waited.
void Replica::OnRead() {
  if (!standby_) return;
  gateway_->Lead(std::bind_front(&Api::Screen, &hub_->api()));
  standby_timer_.Start(kStandbyKeptFor, [this] { standby_.reset(); });
}

void Replica::OpenGateway() {
  gateway_.emplace(loop_, std::move(listener_), keyring_->server_tls(),
                   settings_.cluster.election.replicas > 1);
  log::Info(log::About("Serving"), "serving at {}; the admin's credential is in {}",
            addresses_.advertised.Text(), folder_->admin_conf().string());
}

// On a loop of its own, as the hub's would go on deciding.
void Replica::Resign() {
  ApiRequest resignation = election_->Resign();
  resignation.deadline = 2s;
  EventLoop loop;
  const auto client =
      KubeClient::Create(loop, cluster_->access, std::format("berth-hub/{}", Version()));
  if (client) std::ignore = BlockingCalls(**client, "").Try(resignation);
}

Status Replica::RunUntil(const std::function<bool()>& done) {
  while (!has_ended_ && !done()) loop_.Run();
  return has_ended_ ? Unavailable("the hub was stopped") : Status();
}

void Replica::End() {
  has_ended_ = true;
  calls_ ? calls_->Interrupt() : loop_.Stop();
}

// It answers the requests under way, and commits.
void Replica::OnTermination() {
  log::Info(log::About("Stopping"), "stopping; running jobs go on");
  is_told_to_stop_ = true;
  if (!gateway_) return End();
  stop_timer_.Start(kStopGrace, [this] { End(); });
  gateway_->server().Drain([this] { hub_ ? hub_->AfterCommit([this] { End(); }) : End(); });
}

void Replica::OnElectionChange() {
  if (hub_) return hub_->OnStandingChanged();
  loop_.Stop();
  if (!gateway_) return;
  const Election::Leader& leader = election_->leader();
  const Result<Url> url = Url::Parse(leader.url);
  if (election_->has_won() || !url) return gateway_->Follow(std::nullopt);
  log::Info(log::About("StandingBy"), "standing by for {} at {}", leader.id, leader.url);
  gateway_->Follow(
      Route{.server = *url, .tls = keyring_->peer_tls(), .server_name = Keyring::kPeerName});
}

void Replica::OnAuthoritiesChange(bool has_retired) {
  if (hub_) hub_->OnAuthoritiesChanged();
  if (hub_ && installer_) installer_->Ensure(Endpoint());
  if (has_retired && gateway_) gateway_->server().EndConnections();
}

// In the cluster first, so that no replica is left without a CA that has signed anything.
void Replica::StoreIdentity(const HubIdentity& identity, const Rotation::Done& done) {
  if (!cluster_) return done(keyring_->Adopt(identity));
  cluster_->clients.own->Call(
      IdentityPatch(settings_.cluster, identity),
      [this, identity, done](Result<ApiResponse> answer) {
        const Result<Json> stored = SuccessOf(std::move(answer));
        done(stored ? keyring_->Adopt(identity)
                    : Unavailable(stored.error().In("cannot store the hub's identity").message));
      });
}

WebhookEndpoint Replica::Endpoint() const {
  return {addresses_.advertised.Text(), keyring_->authorities(), addresses_.service,
          addresses_.service_port, settings_.cluster.ns};
}

}  // namespace berth::hub
