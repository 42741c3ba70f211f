// berthctl ca

#include "common/base/text.h"
#include "hub/cli/commands.h"
#include "hub/cli/output.h"

namespace berth::cli {
namespace {

void PrintAuthorities(const Json& shown) {
  Table table;
  table.Add({"CA", "NAME", "EXPIRES", "SHA-256"});
  for (const char* which : {"current", "next"}) {
    const Json& one = shown[which];
    if (one.is_null()) continue;
    table.Add({which, Printable(one["name"].string()), one["expiresAt"].string(),
               one["fingerprint"].string()});
  }
  table.Flush();
}

}  // namespace

Status ShowAuthority(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const Json shown, hub.Call({.target = "/v1/ca"}));
  if (options.output == "json") {
    Print(shown.DumpIndented());
    return {};
  }
  PrintAuthorities(shown);
  if (shown["next"].is_null()) return {};
  const Json::Items& laggards = shown["waitingFor"].items();
  Print(laggards.empty()
            ? "\nEvery agent has the next one. `berthctl ca finish` drops the current one."
            : "\nThe rotation waits for:");
  for (const Json& one : laggards) Print("  " + Printable(one.string()));
  return {};
}

Status RotateAuthority(HubClient& hub, const Options& options) {
  ApiRequest request{
      .method = "POST", .target = "/v1/ca/rotate", .content_type = "application/x-pem-file"};
  if (!options.certificate_file.empty()) {
    BERTH_ASSIGN(const std::string certificate, ReadFile(options.certificate_file));
    BERTH_ASSIGN(const std::string key, ReadFile(options.key_file));
    request.body = certificate + "\n" + key;
  }
  BERTH_ASSIGN(const Json shown, hub.Call(std::move(request)));
  PrintAuthorities(shown);
  Print(
      "\nBoth are trusted now, and the agents move to the next one by themselves. Replace every "
      "copy "
      "of admin.conf, user.conf and ca.crt with the hub's new one, and then run `berthctl ca "
      "finish`.");
  return {};
}

Status FinishRotation(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(
      const Json shown,
      hub.Call({"POST", WithQuery("/v1/ca/finish", {{"force", options.force ? "true" : ""}})}));
  PrintAuthorities(shown);
  Print("\nThe old one is trusted no more. Take a new backup, as earlier ones hold only that.");
  return {};
}

}  // namespace berth::cli
