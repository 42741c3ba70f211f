#include "hub/cli/suggestions.h"

#include <format>

#include "common/base/spelling.h"
#include "common/base/text.h"

namespace berth::cli {
namespace {

// A search of a million jobs takes ten pages.
constexpr int kPagesMax = 20;

// Until it has `enough`.
Json::Items ItemsAt(HubClient& hub, const std::string& target, size_t enough) {
  Json::Items items;
  std::string next;
  for (int pages = 0; pages == 0 || (pages < kPagesMax && !next.empty() && items.size() < enough);
       ++pages) {
    const Result<Json> page = hub.Call(
        {.target = WithQuery(target, {{"limit", "500"}, {"continue", next}}), .deadline = 5s});
    if (!page) break;
    items.insert(items.end(), (*page)["items"].items().begin(), (*page)["items"].items().end());
    next = (*page)["continue"].string() + (*page)["metadata"]["continue"].string();
  }
  return items;
}

Json::Items JobsNamed(HubClient& hub, const std::string& ns, const std::string& name) {
  return ItemsAt(hub, WithQuery("/v1/roster", {{"namespace", ns}, {"name", name}}), 1);
}

// Of just that name, in any namespace and of any kind.
std::string WhereElse(HubClient& hub, const Target& job) {
  const Json::Items others = JobsNamed(hub, "", job.name);
  if (others.empty()) return "";
  const std::string& ns = others[0]["namespace"].string();
  return std::format("; did you mean `{}{}/{}`?", ns == job.ns ? "" : "-n " + ns + " ",
                     Lower(others[0]["kind"].string()), job.name);
}

}  // namespace

Json::Items SomeJobs(HubClient& hub, const std::string& ns, const std::string& part) {
  return ItemsAt(hub, WithQuery("/v1/roster", {{"namespace", ns}, {"search", part}}), 500);
}

std::vector<std::string> SomeNamesOf(HubClient& hub, const Target& target,
                                     const std::string& part) {
  const bool in_brief = hub::IsQueued(target.kind->kind);
  const Query filter{
      {"namespace", target.ns}, {"kind", std::string(target.kind->plural)}, {"search", part}};
  const std::string list =
      in_brief ? WithQuery("/v1/roster", filter) : Target{target.kind, target.ns}.ListPath();
  std::vector<std::string> names;
  for (const Json& item : ItemsAt(hub, list, 2000))
    names.push_back((in_brief ? item : item["metadata"])["name"].string());
  return names;
}

Error WithSuggestion(HubClient& hub, const Target& target, Error error) {
  if (!error.message.ends_with(Quote(target.ns.empty() ? target.name : target.ns) +
                               " is not found"))
    return error;
  const std::string elsewhere = hub::IsQueued(target.kind->kind) ? WhereElse(hub, target) : "";
  error.message +=
      elsewhere.empty() ? DidYouMean(target.name, SomeNamesOf(hub, target)) : elsewhere;
  return error;
}

Result<Target> ResolveJob(HubClient& hub, const Options& options,
                          std::span<const std::string> words) {
  Options named = options;
  named.words.assign(words.begin(), words.end());
  const bool is_bare = words.size() == 1 && !words[0].contains("/");
  if (is_bare) named.words.insert(named.words.begin(), "job");
  BERTH_ASSIGN(std::vector<Target> targets, ResolveTargets(hub, named));
  Target& job = targets[0];
  if (targets.size() > 1 || !hub::IsQueued(job.kind->kind))
    return Invalid(
        std::format("{} is not one job; give NAME or KIND/NAME", Quote(Join(words, " "))));
  const Result<Json> found = hub.Call({.target = job.ObjectPath()});
  if (found) return job;
  // One who may not read Jobs may yet read another kind.
  const Code code = found.error().code;
  if (!is_bare || (code != Code::kNotFound && code != Code::kForbidden))
    return WithSuggestion(hub, job, found.error());
  for (const Json& other : JobsNamed(hub, job.ns, job.name)) {
    const hub::KindInfo* const kind = FindKind(hub, other["resource"].string());
    if (kind != nullptr) return Target{kind, job.ns, job.name};
  }
  return WithSuggestion(hub, job, found.error());
}

}  // namespace berth::cli
