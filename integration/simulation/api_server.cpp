#include "integration/simulation/api_server.h"

#include <format>

#include "common/base/text.h"
#include "common/jobs/job_kind.h"
#include "common/json/merge.h"
#include "common/kube/object.h"

namespace berth::sim {
namespace {

Json StatusOf(int code, const char* reason) {
  return Json::Object(
      {{"kind", "Status"}, {"code", code}, {"reason", reason}, {"message", reason}});
}

HttpResponse Refusal(int code, const char* reason) {
  return {code, {}, StatusOf(code, reason).Dump()};
}

std::string EventLine(const char* type, const Json& object) {
  return std::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object.Dump());
}

bool MatchesField(const Json& object, const std::string& term) {
  const bool differs = term.contains("!=");
  const Json* value = &object;
  for (const std::string& key : Split(term.substr(0, term.find_first_of("!=")), '.'))
    value = &(*value)[key];
  return (value->string() == term.substr(term.find('=') + 1)) != differs;
}

// False if a test fails. Its paths lead through objects only.
bool ApplyJsonPatch(const Json& patch, Json& object) {
  for (const Json& operation : patch.items()) {
    Json* value = &object;
    for (std::string key : Split(operation["path"].string().substr(1), '/')) {
      if (const size_t at = key.find("~1"); at != std::string::npos) key.replace(at, 2, "/");
      value = &value->At(key);
    }
    if (operation["op"].string() != "test") *value = operation["value"];
    if (*value != operation["value"]) return false;
  }
  return true;
}

}  // namespace

bool ApiServer::Subject::Matches(const Json& object) const {
  return (ns.empty() || object["metadata"]["namespace"].string() == ns) &&
         (labels.requirements.empty() || labels.Matches(object["metadata"]["labels"].strings())) &&
         std::ranges::all_of(fields, std::bind_front(MatchesField, std::cref(object)));
}

ApiServer::ApiServer(const std::string& host, Store& store, std::set<std::string> absent)
    : store_(store), absent_(std::move(absent)) {
  Net().Listen(host, [this](const ExchangePtr& exchange) { Serve(exchange); });
  store.OnChange([this](const Change& change) {
    history_.push_back(change);
    for (const Watch& watch : watches_) Tell(watch, change);
  });
}

void ApiServer::GoDownFor(Duration time) {
  down_until_ = Sim().now() + time;
  for (const Watch& watch : std::exchange(watches_, {}))
    watch.exchange->End(Unavailable("connection reset"));
}

void ApiServer::ExpireWatches() {
  history_.clear();
  forgotten_up_to_ = store_.version();
  for (const Watch& watch : std::exchange(watches_, {}))
    watch.exchange->Write(EventLine("ERROR", StatusOf(410, "Expired")));
}

void ApiServer::StallAWatch(Duration time) {
  std::vector<const Watch*> busy;
  for (const Watch& watch : watches_) {
    const std::string& resource = watch.subject.resource;
    if (resource == kJobs || resource == kPods || resource == "configmaps." ||
        resource.starts_with("workloads."))
      busy.push_back(&watch);
  }
  if (!busy.empty()) Roll().Pick(busy)->exchange->back->Stall(time);
}

void ApiServer::Serve(const ExchangePtr& exchange) {
  if (Sim().now() < down_until_) return exchange->End(Unavailable("connection refused"));
  auto [path, query] = *Target::Parse(exchange->request.target);
  if (path.size() == 1) return exchange->End(Discover());
  const std::string group = path[0] == "api" ? "" : path[1];
  if (absent_.contains(group)) return exchange->End(Refusal(404, "NotFound"));
  path.erase(path.begin(), path.begin() + (group.empty() ? 2 : 3));
  Subject subject{.labels = *Selector::Parse(query["labelSelector"])};
  if (!query["fieldSelector"].empty()) subject.fields = Split(query["fieldSelector"], ',');
  if (path.size() > 2 && path[0] == "namespaces") {
    subject.ns = path[1];
    path.erase(path.begin(), path.begin() + 2);
  }
  subject.resource = path[0] + "." + group;
  if (path.size() > 1) subject.name = path[1];
  subject.is_status = path.size() > 2;
  if (query.contains("watch")) return OpenWatch(std::move(subject), std::move(query), exchange);
  exchange->End(Answer(subject, *exchange));
}

HttpResponse ApiServer::Discover() const {
  Json versions = Json::Array({Json::Object({{"groupVersion", "autoscaling.x-k8s.io/v1"}})});
  for (const JobKind& kind : JobKinds()) {
    if (!absent_.contains(std::string(kind.group())))
      versions.Push(Json::Object({{"groupVersion", kind.api_version}}));
  }
  Json all;
  all.At("groups").Push(Json::Object({{"versions", versions}}));
  return {.body = all.Dump()};
}

HttpResponse ApiServer::Answer(const Subject& subject, const Exchange& exchange) {
  const HttpRequest& request = exchange.request;
  const Writer writer{exchange.caller, /*is_berth=*/true, !exchange.back->is_open()};
  if (request.method == "POST") {
    Json object = *Json::Parse(request.body);
    if (subject.resource == "events.") return {201, {}, request.body};
    if (!subject.ns.empty()) object.At("metadata").At("namespace") = subject.ns;
    const ObjectPtr made = store_.Create(subject.resource, std::move(object), writer);
    return made ? HttpResponse{201, {}, made->Dump()} : Refusal(409, "AlreadyExists");
  }
  if (subject.name.empty())
    return List(subject, Target::Parse(request.target)->query["resourceVersion"]);
  const ObjectPtr stored = store_.Find(subject.resource, subject.ns, subject.name);
  if (!stored) return Refusal(404, "NotFound");
  if (request.method == "GET") return {.body = stored->Dump()};
  if (request.method != "DELETE") return Update(subject, *stored, request, writer);
  const Json options = request.body.empty() ? Json() : *Json::Parse(request.body);
  for (const auto& [key, value] : options["preconditions"].members()) {
    if ((*stored)["metadata"][key] != value) return Refusal(409, "Conflict");
  }
  store_.Delete(subject.resource, *stored, options["propagationPolicy"].string(), writer);
  return {.body = stored->Dump()};
}

// One that may come from a cache is as old as it is allowed to be.
HttpResponse ApiServer::List(const Subject& subject, const std::string& least_version) const {
  const int64_t version =
      std::max(ParseInt(least_version).value_or(store_.version()), forgotten_up_to_);
  const auto key_of = [](const Json& one) {
    return one["metadata"]["namespace"].string() + "/" + NameOf(one);
  };
  Store::Objects objects;
  for (const ObjectPtr& object : store_.List(subject.resource)) objects[key_of(*object)] = object;
  for (int64_t undone = store_.version(); undone > version; --undone) {
    const Change& change = history_.at(undone - forgotten_up_to_ - 1);
    if (change.resource == subject.resource) objects[key_of(*change.after)] = change.before;
  }
  std::vector<std::string> items;
  for (const auto& [key, object] : objects) {
    if (object && subject.Matches(*object)) items.push_back(object->Dump());
  }
  return {.body = std::format(R"({{"metadata":{{"resourceVersion":"{}"}},"items":[{}]}})", version,
                              Join(items, ","))};
}

HttpResponse ApiServer::Update(const Subject& subject, const Json& stored,
                               const HttpRequest& request, const Writer& writer) {
  const Json body = *Json::Parse(request.body);
  Json changed = request.method == "PUT" ? body : stored;
  if (body.is_array() && !ApplyJsonPatch(body, changed)) return Refusal(422, "Invalid");
  if (body.is_object()) MergeInto(changed, body);
  for (const char* key : {"uid", "resourceVersion"}) {
    const Json& given = changed["metadata"][key];
    if (!given.is_null() && given != stored["metadata"][key]) return Refusal(409, "Conflict");
  }
  const Json status = (subject.is_status ? changed : stored)["status"];
  if (subject.is_status) changed = stored;
  status.is_null() ? changed.Erase("status") : static_cast<void>(changed.At("status") = status);
  if (!subject.ns.empty()) changed.At("metadata").At("namespace") = subject.ns;
  return {.body = store_.Put(subject.resource, std::move(changed), writer)->Dump()};
}

void ApiServer::OpenWatch(Subject subject, Query query, const ExchangePtr& exchange) {
  std::erase_if(watches_, [](const Watch& one) { return !one.exchange->back->is_open(); });
  const int64_t since = ParseInt(query["resourceVersion"]).value();
  exchange->Write("");
  if (since < forgotten_up_to_)
    return exchange->Write(EventLine("ERROR", StatusOf(410, "Expired")));
  const Watch& watch = watches_.emplace_back(Watch{std::move(subject), exchange});
  for (const Change& change : std::span(history_).subspan(since - forgotten_up_to_))
    Tell(watch, change);
  Sim().After(ParseInt(query["timeoutSeconds"]).value() * 1s, [this, exchange] {
    if (std::erase_if(watches_, [&](const Watch& one) { return one.exchange == exchange; }) == 0)
      return;
    Json bookmark;
    bookmark.At("metadata").At("resourceVersion") = std::to_string(store_.version());
    exchange->Write(EventLine("BOOKMARK", bookmark));
    exchange->End(HttpResponse());
  });
}

void ApiServer::Tell(const Watch& watch, const Change& change) {
  if (watch.subject.resource != change.resource || !watch.exchange->back->is_open()) return;
  const bool was = change.before && watch.subject.Matches(*change.before);
  const bool is = !change.is_deletion && watch.subject.Matches(*change.after);
  if (is) return watch.exchange->Write(EventLine(was ? "MODIFIED" : "ADDED", *change.after));
  if (!was) return;
  // Kubernetes shows such an object as it last matched, with the newer version.
  Json last = *change.before;
  last.At("metadata").At("resourceVersion") = (*change.after)["metadata"]["resourceVersion"];
  watch.exchange->Write(EventLine("DELETED", last));
}

}  // namespace berth::sim
