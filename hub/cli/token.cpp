#include <algorithm>
#include <format>
#include "common/base/text.h"
#include "hub/cli/commands.h"
#include "hub/cli/output.h"

namespace berth::cli {
namespace {

std::string PathOf(const Options& options) {
  return "/v1/tokens/" + UrlEscape(options.words.at(0));
}

}  // namespace

Status CreateToken(HubClient& hub, const Options& options) {
  // A -n that was passed over, or an empty name, would give more than was meant.
  std::vector<std::string> namespaces = options.namespaces;
  if (!options.ns.empty()) namespaces.push_back(options.ns);
  if (std::ranges::count(namespaces, "") > 0)
    return Invalid("--namespaces: a name must not be empty");
  const Query query{
      {"role", options.role}, {"namespaces", Join(namespaces, ",")}, {"ttl", options.ttl}};
  BERTH_ASSIGN(const Json made, hub.Call({"POST", WithQuery(PathOf(options), query)}));
  if (options.output == "token") {
    Print(made["token"].string());
    return {};
  }
  Print("# For berthctl --config, or BERTH_CONFIG. The hub cannot show this token again.");
  Print(Trim(KubeconfigText(hub.client().server(), hub.authority(),
                            Json::Object({{"token", made["token"]}}))));
  return {};
}

Status ListTokens(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const Json list, hub.Call({.target = "/v1/tokens"}));
  if (options.output == "json") {
    Print(list.DumpIndented());
    return {};
  }
  Table table;
  table.Add({"NAME", "ROLE", "NAMESPACES", "AGE", "EXPIRES"});
  for (const Json& token : list["items"].items()) {
    std::vector<std::string> namespaces;
    for (const Json& ns : token["namespaces"].items()) namespaces.push_back(ns.string());
    table.Add({token["name"].string(), token["role"].string(),
               namespaces.empty() ? "<all>" : Join(namespaces, ","), AgeOf(token["createdAt"]),
               token["expiresAt"].is_null() ? "<never>" : token["expiresAt"].string()});
  }
  table.Flush();
  return {};
}

Status RevokeToken(HubClient& hub, const Options& options) {
  BERTH_TRY(hub.Call({"DELETE", PathOf(options)}));
  Print(std::format("token {} revoked", Quote(options.words.at(0))));
  return {};
}

}  // namespace berth::cli
