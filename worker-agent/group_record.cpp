#include "worker-agent/group_record.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/jobs/job_object.h"
#include "common/kube/object.h"
#include "worker-agent/plain_job_set.h"
#include "worker-agent/plain_volcano_job.h"
#include "worker-agent/remote_job.h"

namespace berth::agent {
namespace {

constexpr const Dialect* kDialects[] = {&kJobSetDialect, &kVolcanoDialect};

// The manifest has the namespace, which ReadRecord checks.
std::string SealOf(const Json& record, const std::string& key) {
  const Json& metadata = record["metadata"];
  const Json sealed = Json::Array(
      {metadata["name"], metadata["labels"][kJobUidLabel], metadata["labels"][kAttemptLabel],
       metadata["annotations"][kReceiptAnnotation], record["data"]["manifest"]});
  return Base64Url(HmacSha256(key, sealed.Dump()));
}

int32_t NumberIn(const Json& text) {
  return static_cast<int32_t>(
      std::clamp<int64_t>(ParseInt(text.string()).value_or(0), 0, INT32_MAX));
}

GroupState::Seats ReadSeats(const Field& by_part) {
  GroupState::Seats seats;
  for (const auto& [part, indexes] : by_part.Members()) {
    for (const Field& index : indexes.Items()) seats.emplace(part, index.Int(0, INT32_MAX));
  }
  return seats;
}

Json SeatsToJson(const GroupState::Seats& seats) {
  Json by_part = Json::Object();
  for (const auto& [part, index] : seats) by_part.At(part).Push(index);
  return by_part;
}

}  // namespace

const Dialect* DialectOf(std::string_view kind) {
  const auto* const found = std::ranges::find(kDialects, kind, &Dialect::kind);
  return found == std::end(kDialects) ? nullptr : *found;
}

const Dialect* DialectOfRecord(std::string_view name) {
  for (const Dialect* dialect : kDialects) {
    if (name.starts_with(dialect->record_prefix)) return dialect;
  }
  return nullptr;
}

std::string RecordNameOf(const ObjectRef& object) {
  return std::string(DialectOf(object.kind)->record_prefix) + object.name;
}

Json RecordOf(const Json& job, const std::string& key) {
  const Json& metadata = job["metadata"];
  Json record = Json::Object({{"apiVersion", "v1"}, {"kind", "ConfigMap"}});
  record.At("metadata").At("name") =
      RecordNameOf({.kind = JobKindOf(job).name, .name = metadata["name"].string()});
  // A user's labels could make something else take this for a ConfigMap of its own.
  for (const char* map : {"labels", "annotations"}) {
    for (const auto& [name, value] : metadata[map].members()) {
      if (name.starts_with("berth.dev/")) record.At("metadata").At(map).At(name) = value;
    }
  }
  record.At("data").At("manifest") = job.Dump();
  const std::string seal = SealOf(record, key);
  record.At("data").At("seal") = seal;
  return record;
}

bool IsSealed(const Json& record, const std::string& key) {
  return record["data"]["seal"].string() == SealOf(record, key);
}

std::optional<Recorded> ReadRecord(const Json& record) {
  const Json& metadata = record["metadata"];
  const Dialect* const dialect = DialectOfRecord(metadata["name"].string());
  Result<Json> job = Json::Parse(record["data"]["manifest"].string());
  const std::string& text = record["data"]["state"].string();
  const Result<Json> kept = Json::Parse(text.empty() ? "{}" : text);
  if (dialect == nullptr || !job || !kept || KindNameOf(*job) != dialect->kind ||
      (*job)["metadata"]["namespace"] != metadata["namespace"] || !dialect->check(*job))
    return std::nullopt;
  Status sound;
  const Field state(*kept, sound);
  const std::vector<std::string> discarded = state["discarded"].Strings();
  const Json& since = state["since"].present() ? (*kept)["since"] : metadata["creationTimestamp"];
  Recorded recorded{*std::move(job),
                    {static_cast<int32_t>(state["restarts"].Int(0, INT32_MAX - 1)),
                     static_cast<int32_t>(state["countedRestarts"].Int(0, INT32_MAX - 1)),
                     state["outcome"].As(kOutcomeNames),
                     state["cause"].As(kGroupCauseNames),
                     state["rule"].String(),
                     state["failedJob"].String(),
                     ReadSeats(state["succeeded"]),
                     ReadSeats(state["failed"]),
                     {discarded.begin(), discarded.end()},
                     state["findings"].StringMap(),
                     state["hasFixtures"].Bool()},
                    ParseTime(since.string()).value_or(Instant())};
  return sound ? std::optional(std::move(recorded)) : std::nullopt;
}

void WriteState(const GroupState& state, Instant now, Json& record) {
  const std::optional<Recorded> before = ReadRecord(record);
  const auto stage = [](const GroupState& one) {
    return std::tuple(one.restarts, one.counted_restarts, one.outcome);
  };
  const bool same_stage = before && stage(before->state) == stage(state);
  record.At("data").At("state") =
      Json::Object({{"restarts", state.restarts},
                    {"countedRestarts", state.counted_restarts},
                    {"outcome", kOutcomeNames[state.outcome]},
                    {"cause", kGroupCauseNames[state.cause]},
                    {"rule", state.rule},
                    {"failedJob", state.failed_job},
                    {"succeeded", SeatsToJson(state.succeeded)},
                    {"failed", SeatsToJson(state.failed)},
                    {"discarded", Json::Items(state.discarded.begin(), state.discarded.end())},
                    {"findings", state.findings},
                    {"hasFixtures", state.has_fixtures},
                    {"since", FormatTime(same_stage ? before->since : now)}})
          .Dump();
}

Json JobFor(const GroupStep::Seat& seat, const Recorded& recorded, const Json& record) {
  return DialectOf(KindNameOf(recorded.job))->job_for(seat, recorded, record);
}

std::optional<Member> ReadMember(const Json& job) {
  for (const Dialect* dialect : kDialects) {
    if (std::optional<Member> member = dialect->read_member(job)) return member;
  }
  return std::nullopt;
}

Json OwnedBy(const Json& record, std::string_view api_version, std::string_view kind,
             const std::string& name) {
  const Json owner = Json::Object({{"apiVersion", "v1"},
                                   {"kind", "ConfigMap"},
                                   {"name", record["metadata"]["name"]},
                                   {"uid", UidOf(record)},
                                   {"controller", true},
                                   {"blockOwnerDeletion", true}});
  const Json metadata = Json::Object({{"name", name},
                                      {"labels", record["metadata"]["labels"]},
                                      {"ownerReferences", Json::Array({owner})}});
  return Json::Object({{"apiVersion", api_version}, {"kind", kind}, {"metadata", metadata}});
}

Json HeadlessService(const Json& record, const std::string& name, const Labels& selector,
                     bool publishes_not_ready) {
  Json service = OwnedBy(record, "v1", "Service", name);
  service.At("spec") = Json::Object({{"clusterIP", "None"},
                                     {"selector", selector},
                                     {"publishNotReadyAddresses", publishes_not_ready}});
  return service;
}

Member MemberOf(const Json& job, const Json& part, const Json& index, const Json& restart) {
  const Json& status = job["status"];
  const Json& failure = FindCondition(status, "Failed");
  return {.uid = UidOf(job),
          .part = part.string(),
          .index = NumberIn(index),
          .restart = NumberIn(restart),
          .deleting = IsDeleting(job),
          .ready = TallyPodsOfJob(job).ready,
          .has_pods = status["active"].integer() > 0,
          .had_pods = HasHadPods(status),
          .outcome = OutcomeOfRemoteJob(job),
          .failed_at = failure["lastTransitionTime"].string(),
          .reason = failure["reason"].string(),
          .message = failure["message"].string()};
}

}  // namespace berth::agent
