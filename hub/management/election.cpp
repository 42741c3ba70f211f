#include "hub/management/election.h"

#include <format>

#include "common/base/text.h"
#include "common/system/clock.h"
#include "common/system/log.h"
#include "hub/management/objects.h"

namespace berth::hub {
namespace {

constexpr std::string_view kTermAnnotation = "berth.dev/term";
constexpr const char* kTermPointer = "/metadata/annotations/berth.dev~1term";
constexpr std::string_view kUrlAnnotation = "berth.dev/url";
// Each replica that stands by keeps its id fresh under this, so that the leader knows of it.
constexpr std::string_view kStandbyPrefix = "standby.berth.dev/";
constexpr int kLeasesAStandbyCountsFor = 4;

std::string MicroTimeNow() {
  const Instant now = WallClock();
  std::string text = FormatTime(now);
  return text.insert(text.size() - 1,
                     std::format(".{:03}000", now.time_since_epoch().count() % 1000));
}

Election::Leader LeaderIn(const Json& lease) {
  const Json& annotations = lease["metadata"]["annotations"];
  return {lease["spec"]["holderIdentity"].string(), annotations[kUrlAnnotation].string(),
          std::clamp<int64_t>(ParseInt(annotations[kTermAnnotation].string()).value_or(0), 0,
                              INT64_MAX / 2)};
}

}  // namespace

std::string LeasesPathIn(const std::string& ns) {
  return std::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases", ns);
}

Election::Election(KubeClient& client, const ClusterSettings& settings, Candidate self,
                   Handlers handlers)
    : client_(client),
      settings_(settings.election),
      path_(LeasesPathIn(settings.ns)),
      self_(std::move(self)),
      handlers_(std::move(handlers)),
      deadline_timer_(client.loop()),
      timer_(client.loop()) {
  Look();
}

void Election::Call(ApiRequest request, Answered then) {
  request.deadline = settings_.renew_deadline / 2;
  client_.Call(std::move(request), lifetime_.Guard([this, then](Result<ApiResponse> answer) {
    (this->*then)(SuccessOf(std::move(answer)));
  }));
}

void Election::Complain(const Error& error) {
  if (std::exchange(last_complaint_, error.Text()) == error.Text()) return;
  log::Warn(log::About("LeaseOutOfReach"), "cannot use the Lease {}: {}", kLeaseName, error.Text());
}

void Election::End(const Error& cause) {
  if (std::exchange(has_ended_, true)) return;
  lifetime_.Renew();
  timer_.Cancel();
  deadline_timer_.Cancel();
  handlers_.on_end(cause);
}

void Election::Look() { Call({.target = Path()}, &Election::OnLook); }

void Election::LookLater() {
  timer_.Start(settings_.retry / 4, [this] { Look(); });
}

void Election::OnLook(const Result<Json>& lease) {
  const bool is_absent = !lease && lease.error().code == Code::kNotFound;
  if (!lease && !is_absent) return OnTaken(lease);
  const Instant now = Now();
  // If it has been deleted, its holder has as long as ever to make it again.
  const Leader shown = is_absent ? leader_ : LeaderIn(*lease);
  if (!is_absent) {
    const Json& spec = (*lease)["spec"];
    if (const std::string record = spec.Dump(); std::exchange(seen_record_, record) != record)
      free_at_ = now + spec["leaseDurationSeconds"].integer() * 1s;
  }
  const bool is_own = shown.id == self_.id && self_.own_term.value_or(shown.term) == shown.term;
  if (is_own || shown.id.empty() || now >= free_at_) {
    previous_term_ = is_absent ? -1 : shown.term;
    // By the clock too, so that it rises even if the Lease and every ledger have been lost.
    const int64_t term =
        std::max({shown.term, self_.least_term, WallClock().time_since_epoch() / 1s}) + 1;
    self_.own_term = term;
    return Take(is_absent ? Json() : *lease, term);
  }
  if (std::exchange(leader_, shown) != shown) {
    self_.own_term = -1;
    announce_at_ = {};
    handlers_.on_change();
  }
  if (!is_absent && now >= announce_at_) Announce();
  LookLater();
}

void Election::Announce() {
  Json patch;
  patch.At("metadata").At("annotations").At(std::string(kStandbyPrefix) + self_.id) =
      MicroTimeNow();
  announce_at_ = Now() + settings_.lease;
  client_.Call(MergePatch(Path(), patch), lifetime_.Guard([this](Result<ApiResponse> answer) {
    if (!SuccessOf(std::move(answer))) announce_at_ = {};
  }));
}

// On condition of the version that was read.
void Election::Take(Json lease, int64_t term) {
  const bool is_new = lease.is_null();
  const bool changes_hands = !is_new && LeaderIn(lease).id != self_.id;
  Json& metadata = lease.At("metadata");
  metadata.At("name") = kLeaseName;
  metadata.At("labels").At(kPartOfLabel) = kPartOfBerth;
  metadata.At("annotations") = Json::Object({{std::string(kTermAnnotation), std::to_string(term)},
                                             {std::string(kUrlAnnotation), self_.url}});
  const std::string now = MicroTimeNow();
  const int64_t transitions = lease["spec"]["leaseTransitions"].integer() + int64_t{changes_hands};
  lease.At("spec") = Json::Object(
      {{"holderIdentity", self_.id},
       {"leaseDurationSeconds", std::chrono::ceil<std::chrono::seconds>(settings_.lease).count()},
       {"acquireTime", now},
       {"renewTime", now},
       {"leaseTransitions", transitions}});
  asked_at_ = {Now(), WallClock()};
  Call({is_new ? "POST" : "PUT", is_new ? path_ : Path(), lease.Dump()},
       has_won_ ? &Election::OnRenewal : &Election::OnTaken);
}

void Election::OnTaken(const Result<Json>& lease) {
  if (lease) {
    has_won_ = true;
    leader_ = LeaderIn(*lease);
    NoteHeld(*lease);
    return handlers_.on_change();
  }
  if (lease.error().code == Code::kForbidden && leader_.term == 0)
    return End(
        lease.error().In("the hub needs a Lease, unless leaderElection.leaderElect is false"));
  if (lease.error().code != Code::kConflict) Complain(lease.error());
  LookLater();
}

// On condition of its term alone, as the others write to the Lease too.
void Election::Renew() {
  if (!MayAct()) return;
  asked_at_ = {Now(), WallClock()};
  Call(JsonPatch(Path(), {{"test", kTermPointer, std::to_string(leader_.term)},
                          {"test", "/spec/holderIdentity", self_.id},
                          {"replace", "/spec/renewTime", MicroTimeNow()}}),
       &Election::OnRenewal);
}

void Election::OnRenewal(const Result<Json>& lease) {
  if (lease) {
    const bool was_overdue = !standing();
    NoteHeld(*lease);
    if (was_overdue) handlers_.on_change();
    return;
  }
  const Code code = lease.error().code;
  if (code == Code::kInvalid || code == Code::kNotFound || code == Code::kConflict)
    return Call({.target = Path()}, &Election::OnRefusedRenewal);
  Complain(lease.error());
  timer_.Start(settings_.retry / 4, [this] { Renew(); });
}

void Election::OnRefusedRenewal(const Result<Json>& lease) {
  if (!lease && lease.error().code == Code::kNotFound) {
    // While it was overdue, another may have led.
    if (!standing()) return End(Unavailable("its Lease is gone"));
    return timer_.Start(settings_.retry / 4, [this] { Take(Json(), leader_.term); });
  }
  if (lease && LeaderIn(*lease) != leader_)
    return End(Unavailable(Quote(LeaderIn(*lease).id) + " has taken the Lease"));
  timer_.Start(settings_.retry / 4, [this] { Renew(); });
}

void Election::NoteHeld(const Json& lease) {
  last_complaint_.clear();
  held_until_ = {asked_at_.steady + settings_.renew_deadline,
                 asked_at_.wall + settings_.renew_deadline};
  CountStandbys(lease);
  timer_.Start(asked_at_.steady + settings_.retry - Now(), [this] { Renew(); });
  deadline_timer_.Start(held_until_.steady - Now(), [this] {
    if (MayAct()) handlers_.on_change();
  });
}

void Election::CountStandbys(const Json& lease) {
  const Instant now = Now();
  standbys_ = 0;
  for (const auto& [key, value] : lease["metadata"]["annotations"].members()) {
    if (!key.starts_with(kStandbyPrefix) || key.ends_with("/" + self_.id)) continue;
    auto& [last, since] = announcements_[key];
    if (std::exchange(last, value.string()) != value.string()) since = now;
    if (now - since < settings_.lease * kLeasesAStandbyCountsFor) ++standbys_;
  }
}

Status Election::standing() const {
  if (has_won_ && Now() < held_until_.steady && WallClock() < held_until_.wall) return {};
  return Unavailable("the hub has not renewed its Lease for " +
                     FormatDuration(settings_.renew_deadline));
}

bool Election::MayAct() {
  if (has_won_ && !has_ended_ && has_peers()) {
    if (const Status held = standing(); !held) End(held.error());
  }
  return !has_ended_;
}

// Not for no time at all: what it has already sent to the API server should land first.
ApiRequest Election::Resign() {
  lifetime_.Renew();
  timer_.Cancel();
  deadline_timer_.Cancel();
  return JsonPatch(Path(), {{"test", kTermPointer, std::to_string(leader_.term)},
                            {"replace", "/spec/leaseDurationSeconds", 1}});
}

}  // namespace berth::hub
