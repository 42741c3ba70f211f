#include "hub/management/cluster_door.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "hub/manifests/job.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {

struct ClusterDoor::Application {
  std::vector<Manifest> manifests;
  bool dry_run = false;
  std::string authorization;
  std::function<void(ApplyOutcome)> done;

  std::vector<size_t> config;  // Indexes, with namespaces first and flows last.
  std::vector<size_t> jobs;
  bool trying = true;  // Whether this is the dry run.
  size_t next = 0;     // In `config`.
  std::vector<Applied> results;

  void Reject(Rejection rejection) {
    ApplyOutcome outcome{.rejection = std::move(rejection)};
    for (size_t i = 0; !trying && i < next; ++i) outcome.applied.push_back(results[config[i]]);
    done(std::move(outcome));
  }
};

void ClusterDoor::Apply(std::vector<Manifest> manifests, bool dry_run,
                        const std::string& authorization, std::function<void(ApplyOutcome)> done) {
  const auto application = std::make_shared<Application>(
      Application{std::move(manifests), dry_run, authorization, std::move(done)});
  const std::vector<Manifest>& all = application->manifests;
  application->results.resize(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    const Kind kind = all[i].key.kind;
    if (IsVolcanos(kind) && !management_.keeping().settings.manages_volcano) {
      return application->Reject({i, Error{Code::kInvalid,
                                           "a hub with a management cluster takes Volcano's kinds "
                                           "only if its config has berth.volcano: true",
                                           "kind"}});
    }
    (IsJob(kind) ? application->jobs : application->config).push_back(i);
  }
  std::ranges::sort(application->config, {}, [&](size_t i) {
    return std::tuple(all[i].key.kind != Kind::kNamespace, all[i].key.kind == Kind::kJobFlow, i);
  });
  if (application->config.empty()) application->trying = dry_run;
  Continue(application);
}

void ClusterDoor::Continue(const ApplicationPtr& application) {
  Application& at = *application;
  if (at.next < at.config.size()) {
    const Manifest& manifest = at.manifests[at.config[at.next]];
    ApiRequest request =
        ServerSideApply(ClusterPathOf(manifest.key), manifest.Object(), "berthctl");
    if (at.trying) request.target += "&dryRun=All";
    return Call(
        std::move(request), at.authorization,
        [this, application](const Result<ApiResponse>& answer) { OnApplied(application, answer); });
  }
  if (std::optional<Rejection> rejection = ApplyJobs(at, at.trying))
    return at.Reject(*std::move(rejection));
  if (!at.trying || at.dry_run) return at.done({std::move(at.results)});
  at.trying = false;
  at.next = 0;
  Continue(application);
}

void ClusterDoor::OnApplied(const ApplicationPtr& application, const Result<ApiResponse>& answer) {
  Application& at = *application;
  const size_t index = at.config[at.next];
  const Manifest& manifest = at.manifests[index];
  Applied& result = at.results[index];
  const Result<Json> object = SuccessOf(answer);
  const auto is_needed = [&](const Manifest& other) {
    return other.key == ObjectKey{Kind::kNamespace, "", manifest.key.ns} ||
           (manifest.key.kind == Kind::kJobFlow && other.key.kind == Kind::kJobTemplate &&
            object.error().message.contains("JobTemplate " + Quote(other.key.name)));
  };
  const bool lacks_what_is_to_come = !object && object.error().code == Code::kNotFound &&
                                     at.trying && std::ranges::any_of(at.manifests, is_needed);
  if (!object && !lacks_what_is_to_come) return at.Reject({index, object.error()});

  // Judged in the dry run, as the watch may show the real one before its answer comes.
  if (at.trying) {
    result = {manifest.key, "", Applied::Change::kCreated, manifest.warnings};
    const CatalogEntry* const before = management_.keeping().engine.Find(manifest.key);
    if (object && answer->status != 201) {
      const Result<Manifest> after = DecodeManifest(*object, manifest.key.ns);
      const bool same = before != nullptr && after && after->digest == before->digest;
      result.change = same ? Applied::Change::kUnchanged : Applied::Change::kConfigured;
      result.uid = UidOf(*object);
    }
  } else {
    result.uid = UidOf(*object);
    Absorb(manifest.key.kind, *object);
  }
  ++at.next;
  Continue(application);
}

std::optional<Rejection> ClusterDoor::ApplyJobs(Application& application, bool dry_run) const {
  std::vector<Manifest> jobs;
  for (const size_t index : application.jobs) {
    Manifest& job = jobs.emplace_back(dry_run ? application.manifests[index]
                                              : std::move(application.manifests[index]));
    // In the dry run, a namespace does not yet have the labels that this request gives it.
    const auto is_its_namespace = [&](size_t i) {
      return application.manifests[i].key == ObjectKey{Kind::kNamespace, "", job.key.ns};
    };
    if (dry_run && std::ranges::any_of(application.config, is_its_namespace)) continue;
    if (const Status sound = CompleteDirectJob(job); !sound) return Rejection{index, sound.error()};
  }
  auto outcome = management_.keeping().engine.Apply(std::move(jobs), dry_run);
  if (const auto* const rejection = std::get_if<Rejection>(&outcome))
    return Rejection{application.jobs[rejection->index], rejection->error};
  for (size_t i = 0; i < application.jobs.size(); ++i)
    application.results[application.jobs[i]] = std::move(std::get<0>(outcome)[i]);
  return std::nullopt;
}

// So that the same manifest costs the same, and ranks the same, through either door.
Status ClusterDoor::CompleteDirectJob(Manifest& manifest) const {
  const Keeping& keeping = management_.keeping();
  const std::string& ns = manifest.key.ns;
  auto& spec = std::get<WorkloadSpec>(manifest.model);
  if (!keeping.view.InScope(ns)) {
    return Error{Code::kInvalid,
                 std::format("the hub does not manage the jobs of namespace {}", Quote(ns)),
                 "metadata.namespace"};
  }
  Json job = manifest.Object();
  Status status = keeping.view.CompletePods(ns, job);
  const WorkloadSpec terms = ReadJobTerms(manifest.key, Field(job, status));
  spec.shape = terms.shape;
  spec.priority_class = terms.priority_class;
  if (!status) return Error{Code::kInvalid, status.error().message, status.error().field};
  if (spec.priority_class.empty()) {
    const Result<Priority> priority = keeping.view.PriorityOfJob("", job);
    if (!priority) return Invalid(priority.error().message + " in the management cluster");
    spec.priority = priority->value;
    spec.priority_class = priority->reference["name"].string();
    spec.priority_is_fixed = true;
  }
  spec.venue = keeping.engine.core().Dispatches(spec) ? Venue::kWorker : Venue::kHome;
  return {};
}

void ClusterDoor::Delete(const ObjectKey& key, bool force, const std::string& authorization,
                         const Done& done) {
  Engine& engine = management_.keeping().engine;
  const CatalogEntry* const entry = engine.Find(key);
  if (entry == nullptr) return done(NotFound(key));
  const bool worker = key.kind == Kind::kWorker;
  if (const Status removable = worker && !force ? engine.CheckRemovable(key.name) : Status();
      !removable)
    return done(removable);
  Call(DeletionOf(key, entry->uid()), authorization,
       [&engine, key, forced = worker && force, done](const Result<ApiResponse>& answer) {
         const Result<Json> outcome = SuccessOf(answer);
         if (!outcome && outcome.error().code != Code::kNotFound) return done(outcome.error());
         if (forced) {
           engine.Drop(key, /*force=*/true);
           engine.Flush();
         }
         done({});
       });
}

void ClusterDoor::Patch(const ObjectKey& key, const Json& patch, const std::string& authorization,
                        const Done& done) {
  Call(MergePatch(ClusterPathOf(key) + "?fieldManager=berthctl", patch), authorization,
       [this, kind = key.kind, done](const Result<ApiResponse>& answer) {
         const Result<Json> object = SuccessOf(answer);
         if (!object) return done(object.error());
         Absorb(kind, *object);
         done({});
       });
}

void ClusterDoor::EnsureWorker(const std::string& name, const Done& done) {
  const ObjectKey key{Kind::kWorker, "", name};
  const Engine& engine = management_.keeping().engine;
  const WorkerState* const known = engine.core().FindWorker(name);
  if (known != nullptr && !(known->retiring && engine.CredentialOf(name) == nullptr))
    return done({});
  const Json worker = Json::Object({{"apiVersion", InfoOf(key.kind).api_version},
                                    {"kind", "Worker"},
                                    {"metadata", Json::Object({{"name", name}})}});
  Call(ServerSideApply(ClusterPathOf(key), worker, "berthctl"), "",
       [this, &engine, key, done](const Result<ApiResponse>& answer) {
         const Result<Json> made = SuccessOf(answer);
         if (!made) return done(made.error());
         Absorb(key.kind, *made);
         done(engine.Find(key) != nullptr
                  ? Status()
                  : Unavailable("the hub has yet to read the new Worker; try again shortly"));
       });
}

void ClusterDoor::SaveEnrollment(const std::string& name, const Done& done) {
  const ObjectKey key{Kind::kWorker, "", name};
  const CatalogEntry* const entry = management_.keeping().engine.Find(key);
  if (entry == nullptr) return done(NotFound(key));
  const Json patch =
      Json::Object({{"metadata", Json::Object({{"uid", entry->uid()}})},
                    {"status", Json::Object({{"enrollment", management_.EnrollmentOf(name)}})}});
  Call(MergePatch(ClusterPathOf(key) + "/status?fieldManager=berth", patch), "",
       [done](const Result<ApiResponse>& answer) {
         const Result<Json> saved = SuccessOf(answer);
         done(saved ? Status()
                    : Unavailable(saved.error()
                                      .In("the hub cannot record this in its management cluster")
                                      .message));
       });
}

void ClusterDoor::Call(ApiRequest request, const std::string& authorization, ApiDone done) {
  request.authorization = authorization;
  request.deadline = 20s;
  (authorization.empty() ? management_.client() : as_user_)
      .Call(std::move(request), lifetime_.Guard(std::move(done)));
}

void ClusterDoor::Absorb(Kind kind, const Json& object) {
  management_.keeping().view.Of(kind).Wrote(object);
  management_.Absorb();
}

}  // namespace berth::hub
