#include "hub/api/writes.h"

#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/json/field.h"
#include "common/kube/api.h"
#include "hub/api/explanation.h"
#include "hub/manifests/documents.h"

namespace berth::hub {
namespace {

constexpr size_t kDecodedOnLoopBytesMax = size_t{16} << 10;
constexpr size_t kBodiesDecodingMax = 32;
constexpr auto kChangeNames = NamesOf<Applied::Change>("created", "configured", "unchanged");

// The details let berthctl, which has merged several files into one body, name the right one.
HttpResponse RejectionResponse(const Rejection& rejection, const std::string& which, int line,
                               size_t applied = 0) {
  const Error& error = rejection.error;
  Json status = StatusObjectOf(error.In(std::format("line {}: {}", line, which)));
  status.At("details") =
      Json::Object({{"index", rejection.index}, {"field", error.field}, {"cause", error.message}});
  if (applied > 0) status.At("details").At("applied") = applied;
  return JsonResponse(status, HttpStatusOf(error.code));
}

Json ResultsOf(const std::vector<Applied>& results) {
  Json list = Json::Array();
  for (const Applied& applied : results) {
    Json item = Json::Object({{"kind", InfoOf(applied.key.kind).name},
                              {"name", applied.key.name},
                              {"result", kChangeNames[applied.change]}});
    if (!applied.key.ns.empty()) item.At("namespace") = applied.key.ns;
    if (!applied.uid.empty()) item.At("uid") = applied.uid;
    for (const std::string& warning : applied.warnings) item.At("warnings").Push(warning);
    list.Push(std::move(item));
  }
  Json answer;
  answer.At("results") = std::move(list);
  return answer;
}

}  // namespace

struct Writes::Decoded {
  std::optional<HttpResponse> refusal;
  std::vector<Manifest> manifests;
  std::vector<std::pair<std::string, int>> origins;  // Of each: what it is, and its first line.
};

Writes::Decoded Writes::Decode(const std::string& body, const std::string& ns) {
  Result<Json::Items> objects = ReadObjects(body);
  if (!objects) return {ErrorResponse(objects.error())};
  if (objects->empty()) return {ErrorResponse(Invalid("there are no objects to apply"))};
  if (objects->size() > kObjectsMax) {
    return {ErrorResponse(
        {Code::kTooLarge, std::format("there are {} objects; apply at most {} at once",
                                      objects->size(), kObjectsMax)})};
  }
  Decoded decoded;
  decoded.manifests.reserve(objects->size());
  for (Json& object : *objects) {
    decoded.origins.emplace_back(DescribeManifest(object), object.line());
    Result<Manifest> manifest = DecodeManifest(std::move(object), ns);
    if (!manifest) {
      // Reading it again now saves copying every object that is sound.
      const size_t index = decoded.manifests.size();
      return {RejectionResponse({index, manifest.error()}, decoded.origins.back().first,
                                LineOf(ReadObjects(body)->at(index), manifest.error().field))};
    }
    decoded.manifests.push_back(*std::move(manifest));
  }
  return decoded;
}

Status Writes::Apply(const Call& call) {
  BERTH_ASSIGN(const bool dry_run, call.Flag("dryRun"));
  const std::string ns = call.Namespace();
  if (const Status valid = CheckDnsLabel(ns); !valid) return valid.error().In("namespace");
  BERTH_TRY(engine_.CheckKeepingUp());

  std::string body = std::move(call.exchange->request().body);
  if (body.size() <= kDecodedOnLoopBytesMax) {
    Authorize(call, Decode(body, ns), dry_run);
    return {};
  }
  if (bodies_decoding_ == kBodiesDecodingMax) {
    return Error{Code::kBusy, "the hub is reading too many large requests; try again shortly"};
  }
  ++bodies_decoding_;
  // The call is moved through, so that its connection is released on the loop's thread.
  decoder_.Post([this, call = call, dry_run, ns, body = std::move(body)]() mutable {
    loop_.Post([this, call = std::move(call), dry_run, decoded = Decode(body, ns)]() mutable {
      --bodies_decoding_;
      Authorize(call, std::move(decoded), dry_run);
    });
  });
  return {};
}

void Writes::Authorize(const Call& call, Decoded decoded, bool dry_run) {
  if (decoded.refusal) return call.exchange->Reply(*decoded.refusal);
  std::set<Permission> needed;
  for (const Manifest& manifest : decoded.manifests) {
    if (call.caller.kind == Caller::Kind::kAdmin) break;
    const ObjectKey& key = manifest.key;
    const bool exists = engine_.Find(key) != nullptr;
    if (IsJob(key.kind)) {
      needed.insert(PermissionOnDirectJobs(exists ? "update" : "create", key.ns));
    } else {
      needed.insert(exists ? PermissionTo("patch", key)
                           : PermissionTo("create", {key.kind, key.ns}));
    }
  }
  const ObjectKey first = decoded.manifests.at(0).key;
  services_.IfAllowed(call, std::move(needed),
                      {"apply", InfoOf(first.kind).name, first.ns, first.name},
                      [this, call, held = std::make_shared<Decoded>(std::move(decoded)), dry_run] {
                        Store(call, held, dry_run);
                      });
}

void Writes::Store(const Call& call, const std::shared_ptr<Decoded>& decoded, bool dry_run) {
  const auto answer = [this, call, decoded, dry_run](const ApplyOutcome& outcome) {
    Answer(call, *decoded, outcome, dry_run);
  };
  std::vector<Manifest>& manifests = decoded->manifests;
  const bool has_peers = services_.election != nullptr && services_.election->has_peers();
  for (size_t i = 0; has_peers && i < manifests.size(); ++i) {
    if (!IsJob(manifests[i].key.kind) || engine_.Find(manifests[i].key) != nullptr) continue;
    return answer({.rejection = Rejection{
                       i, Error{Code::kConflict,
                                "this hub has several replicas, and a direct job would be in only "
                                "one's ledger, which a failover leaves behind; create it with "
                                "kubectl, or run one replica"}}});
  }
  if (services_.cluster != nullptr) {
    for (const Manifest& manifest : manifests) {
      if (!dry_run && !IsJob(manifest.key.kind)) services_.AuditIntent(call, "apply", manifest.key);
    }
    return services_.cluster->door.Apply(std::move(manifests), dry_run, call.caller.authorization,
                                         answer);
  }
  for (size_t i = 0; i < manifests.size(); ++i) {
    if (manifests[i].key.kind != Kind::kMultiKueueCluster) continue;
    return answer(
        {.rejection = Rejection{i, Invalid("it needs a management cluster; without one, put the "
                                           "kubeconfig in the hub's --kubeconfig-dir")}});
  }
  auto outcome = engine_.Apply(std::move(manifests), dry_run);
  if (const auto* const rejection = std::get_if<Rejection>(&outcome))
    return answer({.rejection = *rejection});
  answer({std::get<std::vector<Applied>>(std::move(outcome))});
}

void Writes::Answer(const Call& call, const Decoded& decoded, const ApplyOutcome& outcome,
                    bool dry_run) {
  if (dry_run && !outcome.rejection) return AnswerDryRun(call, outcome.applied);
  std::vector<AuditLog::Entry> changes;
  for (const Applied& one : outcome.applied) {
    if (dry_run || one.change == Applied::Change::kUnchanged) continue;
    changes.push_back({"apply", InfoOf(one.key.kind).name, one.key.ns, one.key.name,
                       std::string(kChangeNames[one.change])});
  }
  services_.audit.Record(call.caller, changes);
  HttpResponse response;
  if (outcome.rejection) {
    const auto& [which, line] = decoded.origins.at(outcome.rejection->index);
    response = RejectionResponse(*outcome.rejection, which, line, outcome.applied.size());
  } else {
    response = JsonResponse(ResultsOf(outcome.applied));
  }
  engine_.AfterCommit([exchange = call.exchange, response = std::move(response)]() mutable {
    exchange->Reply(std::move(response));
  });
}

// A forecast is for the queues as they are, so there is none if the request would change those.
void Writes::AnswerDryRun(const Call& call, const std::vector<Applied>& results) {
  Json answer = ResultsOf(results);
  std::vector<size_t> indexes;
  std::vector<WorkloadSpec> jobs;
  const Applied* config = nullptr;
  for (size_t i = 0; i < results.size(); ++i) {
    const Applied& one = results[i];
    const bool decides_nothing = IsJob(one.key.kind) || one.key.kind == Kind::kConfigMap ||
                                 one.key.kind == Kind::kJobTemplate ||
                                 one.key.kind == Kind::kJobFlow;
    if (!decides_nothing && one.change != Applied::Change::kUnchanged) config = &one;
    if (!one.new_job) continue;
    indexes.push_back(i);
    jobs.push_back(*one.new_job);
  }
  if (!jobs.empty() && config != nullptr) {
    answer.At("noForecast") = "the request also changes " + Describe(config->key);
  } else if (jobs.size() > kForecastsMax) {
    answer.At("noForecast") = std::format("the request has more than {} new jobs", kForecastsMax);
  }
  if (jobs.empty() || !answer["noForecast"].is_null())
    return services_.ReplyWhenDurable(call, answer);

  Sight::Find(services_, call, "", jobs[0].object.ns,
              [this, call, answer, indexes, jobs](const Sight& sight) mutable {
                const std::vector<Forecast> forecasts = engine_.Foresee(std::move(jobs));
                for (size_t i = 0; i < indexes.size(); ++i) {
                  answer.At("results").MutableItems().at(indexes[i]).At("forecast") =
                      PresentForecast(forecasts[i], engine_.core(), sight);
                }
                services_.ReplyWhenDurable(call, std::move(answer));
                return Status();
              });
}

bool Writes::IsDirectJob(const ObjectKey& key) const {
  const Workload* const job = engine_.FindJob(key);
  return IsJob(key.kind) && (job == nullptr || job->spec.door == Door::kDirect);
}

Status Writes::Delete(const Call& call) {
  BERTH_ASSIGN(const bool force, call.Flag("force"));
  BERTH_TRY(engine_.CheckKeepingUp());
  const ObjectKey key = call.Key();
  const bool direct = IsDirectJob(key);
  services_.IfAllowed(
      call, {direct ? PermissionOnDirectJobs("delete", key.ns) : PermissionTo("delete", key)},
      {"delete", call.kind->name, key.ns, key.name}, [this, call, force, direct] {
        if (IsDirectJob(call.Key()) == direct) return Remove(call, force);
        call.Reply(Error{Code::kConflict, "it has just been replaced; try again"});
      });
  return {};
}

void Writes::Remove(const Call& call, bool force) {
  const ObjectKey key = call.Key();
  const std::string uid = engine_.Find(key) != nullptr ? engine_.Find(key)->uid() : "";
  const auto answer = [this, call, key, uid, force](const Status& deleted) {
    if (!deleted) return services_.ReplyWhenDurable(call, deleted.error());
    services_.audit.Record(call.caller, {{"delete", call.kind->name, key.ns, key.name,
                                          force ? "deleted, by force" : "deleted"}});
    services_.ReplyWhenDurable(
        call, Json::Object({{"uid", uid}, {"gone", engine_.Find(key) == nullptr}}));
  };
  const WorkerState* const worker =
      key.kind == Kind::kWorker ? engine_.core().FindWorker(key.name) : nullptr;
  const bool by_kubeconfig = worker != nullptr && worker->source != WorkerSource::kAgent;
  if (by_kubeconfig && !worker->retiring) {
    return answer(
        Error{Code::kConflict,
              std::format("worker {} would only come back; first delete its {}", Quote(key.name),
                          worker->source == WorkerSource::kFile ? "file from --kubeconfig-dir"
                                                                : "MultiKueueCluster")});
  }
  if (services_.cluster == nullptr || by_kubeconfig || IsDirectJob(key))
    return answer(engine_.Delete(key, force));
  services_.AuditIntent(call, "delete", key);
  services_.cluster->door.Delete(key, force, call.caller.authorization, answer);
}

}  // namespace berth::hub
