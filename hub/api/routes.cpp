// Api: the table of routes.

#include "common/json/yaml.h"
#include "hub/api/api.h"
#include "hub/api/checks.h"
#include "hub/api/checkup.h"
#include "hub/api/dashboard.h"
#include "hub/api/edits.h"
#include "hub/api/explanation.h"
#include "hub/api/job_list.h"
#include "hub/api/operations.h"
#include "hub/api/overview.h"
#include "hub/api/reviews.h"
#include "hub/api/usage_report.h"
#include "hub/api/visibility.h"
#include "hub/management/install.h"
#include "schema/embedded.h"

namespace berth::hub {
namespace {

using std::bind_front;

constexpr size_t kJoinBytesMax = size_t{16} << 10;

Status ServeOpenApi(const Call& call) {
  call.Reply(ParseDocument(schema::OpenApiYaml()));
  return {};
}

Status ServeKinds(const Call& call) {
  Json answer;
  for (const JobKind& kind : JobKinds()) answer.At("items").Push(kind.description);
  call.Reply(answer);
  return {};
}

// A handler that checks the caller's permission first.
auto Reading(const Services& services, Status (Reads::*read)(const Call&)) {
  return [&services, read](const Call& call) -> Status {
    BERTH_ASSIGN(const Permission permission, Reads::PermissionFor(call));
    services.IfMayRead(call, {permission},
                       [&services, call, read] { return (services.reads.*read)(call); });
    return {};
  };
}

}  // namespace

void Api::Add(std::string_view method, std::string path, Handler handle,
              std::vector<std::string_view> parameters, size_t body_bytes_max) {
  routes_.push_back({method, std::move(path), Audience::kUsers, std::move(handle),
                     std::move(parameters), body_bytes_max});
}

void Api::AddObjects(const Parts& parts) {
  const auto services = std::cref(services_);
  Add("GET", "/openapi.json", ServeOpenApi);
  Add("GET", "/v1/kinds", ServeKinds);
  Add("POST", "/v1/apply", bind_front(&Writes::Apply, &parts.writes), {"namespace", "dryRun"},
      Writes::kBodyBytesMax);
  Add("GET", "/v1/{resource}", Reading(services, &Reads::ListOrWatch),
      {"namespace", "labelSelector", "fieldSelector", "limit", "continue", "watch",
       "resourceVersion", "timeoutSeconds", "allowWatchBookmarks"});
  Add("GET", "/v1/{resource}/{name}", Reading(services, &Reads::Get), {"namespace"});
  Add("DELETE", "/v1/{resource}/{name}", bind_front(&Writes::Delete, &parts.writes),
      {"namespace", "force"});
  Add("POST", "/v1/{resource}/{name}/stop", bind_front(SetStopPolicy, services),
      {"namespace", "policy"});
  Add("PATCH", "/v1/workers/{name}", bind_front(PatchWorker, services), {}, kWorkerPatchBytesMax);
}

void Api::AddJobs(const Parts& parts) {
  const auto services = std::cref(services_);
  const auto of_any = [](const char* route) { return std::string("/v1/{queued}/{name}/") + route; };
  const auto of_job = [](const char* route) { return std::string("/v1/{jobs}/{name}/") + route; };
  Add("GET", of_any("history"), Reading(services, &Reads::History), {"namespace"});
  Add("GET", of_any("explanation"), bind_front(Explain, services), {"namespace"});
  Add("GET", of_job("pods"), bind_front(&Pods::List, &parts.pods), {"namespace"});
  Add("GET", of_job("log"), bind_front(&Pods::Log, &parts.pods),
      {"namespace", "pod", "container", "follow", "tailLines", "sinceSeconds", "sinceTime",
       "timestamps", "previous"});
  Add("POST", of_any("suspend"), bind_front(SetActive, services, false), {"namespace"});
  Add("POST", of_any("resume"), bind_front(SetActive, services, true), {"namespace"});
  Add("POST", of_job("priority"), bind_front(SetPriority, services), {"namespace", "class"});
  Add("POST", of_job("checks"), bind_front(AnswerCheck, services), {"namespace"}, kAnswerBytesMax);
  Add("POST", of_job("release"), bind_front(ReleaseJob, services), {"namespace"});
}

void Api::AddSummaries() {
  const auto services = std::cref(services_);
  Add("GET", "/v1/roster", bind_front(ListRoster, services),
      {"namespace", "kind", "queue", "state", "worker", "search", "name", "limit", "continue"});
  Add("GET", "/v1/overview", bind_front(ShowOverview, services),
      {"namespace", "part", "kind", "name"});
  Add("GET", "/v1/trends", bind_front(ShowTrends, services), {"kind", "name"});
  Add("GET", "/v1/usage", bind_front(ShowUsage, services), {"namespace", "from", "to"});
  Add("GET", "/v1/checkup", bind_front(RunCheckup, services), {"namespace"});
  Add("GET", "/v1/self", bind_front(ShowSelf, services));
  Add("GET", "/metrics", bind_front(ShowMetrics, services));
}

void Api::AddVisibility() {
  // kubectl adds a timeout by itself.
  const auto add = [this](const std::string& path, Handler handle) {
    routes_.push_back({"GET",
                       "/apis/" + std::string(kVisibilityGroup) + path,
                       Audience::kUsersAndCluster,
                       std::move(handle),
                       {"limit", "offset", "timeout"}});
  };
  add("", DescribeVisibilityGroup);
  for (const std::string_view version : kVisibilityVersions) {
    const std::string root = "/" + std::string(version);
    add(root, bind_front(DescribeVisibility, version));
    for (const char* queue : {"/clusterqueues", "/namespaces/{namespace}/localqueues"}) {
      add(root + queue + "/{name}/pendingworkloads",
          bind_front(ListPendingWorkloads, std::cref(services_), version));
    }
  }
}

void Api::AddAccess(const Parts& parts) {
  Add("POST", "/v1/workers/{name}/token", bind_front(&Joining::IssueToken, &parts.joining),
      {"ttl", "rejoin"});
  Add("GET", "/v1/tokens", bind_front(&Tokens::List, &parts.tokens));
  Add("POST", "/v1/tokens/{name}", bind_front(&Tokens::Create, &parts.tokens),
      {"role", "namespaces", "ttl"});
  Add("DELETE", "/v1/tokens/{name}", bind_front(&Tokens::Revoke, &parts.tokens));
  Add("POST", "/v1/sessions", bind_front(OpenSession, std::ref(parts.sessions)), {"code"});
  using enum Audience;
  routes_.insert(routes_.end(), {{"POST", "/v1/sessions/claim", kAnyone,
                                  bind_front(ClaimSession, std::ref(parts.sessions))},
                                 {"GET", "/", kAnyoneAtAnyTime, ServeDashboardFile},
                                 {"GET", "/ui/{name}", kAnyoneAtAnyTime, ServeDashboardFile},
                                 {"POST",
                                  std::string(protocol::kJoinPath),
                                  kAnyone,
                                  bind_front(&Joining::Join, &parts.joining),
                                  {},
                                  kJoinBytesMax},
                                 {"GET", std::string(protocol::kAgentPath), kAgents,
                                  bind_front(&Joining::Connect, &parts.joining)}});
}

void Api::AddUpkeep(const Parts& parts) {
  Add("POST", "/v1/backup", bind_front(&Backups::Take, &parts.backups));
  Add("GET", "/v1/ca", bind_front(&Rotation::Show, &parts.rotation));
  Add("POST", "/v1/ca/rotate", bind_front(&Rotation::Begin, &parts.rotation), {},
      Rotation::kBodyBytesMax);
  Add("POST", "/v1/ca/finish", bind_front(&Rotation::Finish, &parts.rotation), {"force"});
}

void Api::AddWebhooks() {
  const auto add = [this](std::string_view path, Audience audience, Handler handle) {
    routes_.push_back(
        {"POST", std::string(path), audience, std::move(handle), {"timeout"}, kReviewBytesMax});
  };
  const auto webhooks = std::ref(services_.cluster->webhooks);
  add(kMutatePath, Audience::kAnyone, bind_front(ServeMutation, webhooks));
  add(kValidatePath, Audience::kAnyone, bind_front(ServeValidation, webhooks));
  add(kConvertPath, Audience::kAnyoneAtAnyTime, ServeConversion);
}

}  // namespace berth::hub
