#include "hub/cli/targets.h"

#include <format>

#include "common/base/spelling.h"
#include "common/base/text.h"
#include "common/net/url.h"
#include "hub/cli/hub_client.h"
#include "hub/cli/output.h"
#include "hub/cli/sources.h"

namespace berth::cli {
namespace {

std::string KindsList() {
  std::vector<std::string_view> plurals;
  for (const hub::KindInfo& info : hub::AllKinds()) plurals.push_back(info.plural);
  return Join(plurals, ", ");
}

Result<Target> TargetOf(HubClient& hub, const std::string& kind, const std::string& name,
                        const Options& options) {
  const hub::KindInfo* const info = FindKind(hub, kind);
  if (info == nullptr) {
    std::vector<std::string> spellings;
    for (const hub::KindInfo& one : hub::AllKinds())
      spellings.insert(spellings.end(), {std::string(one.plural), Lower(one.name)});
    const std::string guess = DidYouMean(kind, spellings);
    return Invalid(std::format("there is no kind {}{}", Quote(kind),
                               guess.empty() ? "; the kinds are " + KindsList() : guess));
  }
  if (!name.empty() && (!options.selector.empty() || options.all)) {
    return Invalid("a name cannot be given together with -l or --all");
  }
  if (!name.empty() && info->namespaced && options.all_namespaces) {
    return Invalid("a name cannot be given together with -A; say which namespace with -n");
  }
  const bool one_namespace = info->namespaced && !options.all_namespaces;
  return Target{info, one_namespace ? options.ns_or_default() : "", name, options.selector};
}

Result<std::vector<Target>> TargetsInFiles(HubClient& hub, const Options& options) {
  if (!options.words.empty()) return Invalid("give either -f, or kinds and names");
  BERTH_ASSIGN(const std::vector<Source> sources, ReadSources(options));
  std::vector<Target> targets;
  for (const Source& source : sources) {
    const Json& metadata = source.object["metadata"];
    if (metadata["name"].string().empty()) {
      return source.Blame({Code::kInvalid, "is needed to find the object", "metadata.name"});
    }
    // With its group, so that another project's kind of the same name is not taken for ours.
    const std::vector<std::string> version = Split(source.object["apiVersion"].string(), '/');
    const std::string kind =
        source.object["kind"].string() + (version.size() > 1 ? "." + version[0] : "");
    Result<Target> target = TargetOf(hub, kind, metadata["name"].string(), options);
    if (!target) return source.Blame(target.error());
    const std::string& ns = metadata["namespace"].string();
    if (target->kind->namespaced && !ns.empty()) target->ns = ns;
    targets.push_back(*std::move(target));
  }
  return targets;
}

// Pairs of a kind and a name, which may be empty.
Result<std::vector<std::pair<std::string, std::string>>> PairUp(
    const std::vector<std::string>& words) {
  if (words.empty()) return Invalid("say which kind: " + KindsList());
  std::vector<std::pair<std::string, std::string>> pairs;
  if (words[0].contains("/")) {
    for (const std::string& word : words) {
      const std::vector<std::string> parts = Split(word, '/');
      if (parts.size() != 2 || parts[1].empty()) return Invalid(Quote(word) + " must be KIND/NAME");
      pairs.emplace_back(parts[0], parts[1]);
    }
    return pairs;
  }
  for (const std::string& kind : Split(words[0], ',')) {
    if (words.size() == 1) pairs.emplace_back(kind, "");
    for (size_t i = 1; i < words.size(); ++i) {
      if (words[i].empty()) return Invalid("a name must not be empty");
      pairs.emplace_back(kind, words[i]);
    }
  }
  return pairs;
}

}  // namespace

const hub::KindInfo* FindKind(HubClient& hub, const std::string& word) {
  if (const hub::KindInfo* const known = hub::KindTypedAs(word)) return known;
  const Result<Json> served = hub.Call({.target = "/v1/kinds"});
  for (size_t i = 0; served && i < (*served)["items"].items().size(); ++i) {
    const Json list = Json::Array({(*served)["items"].items()[i]});
    Status is_new_and_sound;
    std::vector<JobKind> kinds = hub::ReadMoreKinds(Field(list, is_new_and_sound));
    if (is_new_and_sound) hub::AddKinds(std::move(kinds));
  }
  return hub::KindTypedAs(word);
}

Target Target::Of(const Json& object) const {
  return {kind, object["metadata"]["namespace"].string(), object["metadata"]["name"].string()};
}

std::string Target::ObjectPath(std::string_view suffix) const {
  return WithQuery(std::format("/v1/{}/{}{}", kind->plural, UrlEscape(name), suffix),
                   {{"namespace", ns}});
}

std::string Target::ListPath() const {
  return WithQuery(std::format("/v1/{}", kind->plural),
                   {{"namespace", ns},
                    {"labelSelector", selector},
                    {"fieldSelector", name.empty() ? "" : "metadata.name=" + name}});
}

std::string Target::Text() const { return kind->QualifiedName() + "/" + name; }

Result<std::vector<Target>> ResolveTargets(HubClient& hub, const Options& options) {
  if (!options.files.empty()) return TargetsInFiles(hub, options);
  BERTH_ASSIGN(const auto pairs, PairUp(options.words));
  std::vector<Target> targets;
  for (const auto& [kind, name] : pairs) {
    BERTH_ASSIGN(targets.emplace_back(), TargetOf(hub, kind, name, options));
  }
  return targets;
}

Result<std::vector<Target>> ResolveDeliberateTargets(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(std::vector<Target> targets, ResolveTargets(hub, options));
  if (targets[0].name.empty() && Trim(options.selector).empty() && !options.all) {
    return Invalid(
        std::format("say which {}: by name, with -l, or with --all", targets[0].kind->plural));
  }
  return targets;
}

Result<std::vector<Target>> ResolveObjects(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(std::vector<Target> targets, ResolveDeliberateTargets(hub, options));
  if (!targets[0].name.empty()) return targets;
  std::vector<Target> objects;
  for (const Target& list : targets) {
    BERTH_TRY(hub.ForEach(list, [&](const Json& object) { objects.push_back(list.Of(object)); }));
  }
  if (objects.empty()) PrintNothingFound(targets[0]);
  return objects;
}

}  // namespace berth::cli
