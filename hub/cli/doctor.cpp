#include <format>

#include "common/base/text.h"
#include "common/base/version.h"
#include "common/crypto/certificates.h"
#include "common/system/clock.h"
#include "hub/cli/commands.h"
#include "hub/cli/output.h"

namespace berth::cli {
namespace {

constexpr Duration kSkewMax = 1min;
constexpr Duration kExpiryWarnedOf = 7 * 24h;

// In the form of the hub's own.
Json Finding(const char* check, const char* verdict, const std::string& message,
             const std::string& remedy = "") {
  return Json::Object(
      {{"check", check}, {"verdict", verdict}, {"message", message}, {"remedy", remedy}});
}

Json CheckCredential(const Json& self) {
  std::string who = std::format("you are {}", Quote(self["user"].string()));
  if (!self["role"].is_null()) who += ", with the role " + self["role"].string();
  const std::optional<Instant> expiry = ParseTime(self["expiresAt"].string());
  if (!expiry || *expiry - WallClock() > kExpiryWarnedOf) return Finding("credential", "ok", who);
  return Finding("credential", "warning",
                 std::format("{}, until {} from now", who, FormatAge(*expiry - WallClock())),
                 "ask an admin for a new token");
}

void CheckAgainstHub(const HubClient& hub, const Json& self, Json::Items& findings) {
  const std::string& version = self["version"].string();
  findings.push_back(
      version == Version()
          ? Finding("version", "ok", "berthctl and the hub are both " + version)
          : Finding("version", "warning",
                    std::format("berthctl is {}, and the hub {}", Version(), version),
                    "upgrade the older one"));
  const Duration skew =
      std::chrono::abs(ParseTime(self["time"].string()).value_or(Instant()) - WallClock());
  findings.push_back(skew < kSkewMax
                         ? Finding("clock", "ok", "this machine and the hub agree on the time")
                         : Finding("clock", "warning",
                                   "this machine and the hub are apart by " + FormatAge(skew),
                                   "set both by NTP; ages and expiry dates depend on it"));
  const Result<CertificateFacts> authority = InspectCertificate(hub.authority());
  if (!authority) return;
  const std::string until = "the hub's CA lasts until " + FormatTime(authority->expires_at);
  findings.push_back(
      authority->expires_at - WallClock() > 12 * kExpiryWarnedOf
          ? Finding("certificate", "ok", until)
          : Finding("certificate", "warning", until,
                    "see `berthctl ca status`; after a rotation, get a new config file"));
}

// It stops at a failure that the later checks depend on.
Json::Items Examine(const Options& options) {
  const Result<std::unique_ptr<HubClient>> opened = HubClient::Open(options);
  if (!opened) {
    return {Finding("config", "failed", Split(opened.error().Text(), '\n')[0],
                    "name the hub's admin.conf, or the file that an admin gave you, with --config "
                    "or BERTH_CONFIG")};
  }
  HubClient& hub = **opened;
  Json::Items findings = {Finding("config", "ok", HubClient::ConfigFile(options).string())};
  const std::string url = hub.client().server().Text();
  const Result<ApiResponse> self = hub.Send({.target = "/v1/self", .deadline = 5s});
  if (!self || self->status == 429) {
    const std::vector<std::string> lines =
        Split(self ? "\n" + self->AsError().message : self.error().message, '\n');
    findings.push_back(
        Finding("hub", "failed", std::format("{}: {}", url, Trim(lines.at(1))),
                lines[1].contains("not trusted")
                    ? "this file is for another hub; get the one that this hub wrote"
                    : "start berth-hub, read its log, and check the address in the config"));
    return findings;
  }
  findings.push_back(Finding("hub", "ok", url + " answers, with a certificate that is trusted"));
  if (!self->succeeded()) {
    findings.push_back(Finding("credential", "failed", self->AsError().message,
                               "give --token or --kubeconfig, or ask an admin for a new token"));
    return findings;
  }
  findings.push_back(CheckCredential(self->body));
  CheckAgainstHub(hub, self->body, findings);
  const Result<Json> rest =
      hub.Call({.target = WithQuery("/v1/checkup", {{"namespace", options.ns_or_default()}})});
  if (!rest)
    findings.push_back(Finding("hub", "failed", rest.error().Text(), "read the hub's log"));
  if (rest) std::ranges::copy((*rest)["checks"].items(), std::back_inserter(findings));
  return findings;
}

}  // namespace

Result<int> Doctor(const Options& options) {
  const Json::Items findings = Examine(options);
  const auto count = [&](const char* verdict) {
    return std::ranges::count(findings, verdict,
                              [](const Json& one) { return one["verdict"].string(); });
  };
  const int exit_code = count("failed") > 0 ? 1 : 0;
  if (options.output == "json") {
    Print(Json::Object({{"checks", findings}}).DumpIndented());
    return exit_code;
  }
  Table table;
  for (const Json& finding : findings) {
    const std::string& verdict = finding["verdict"].string();
    table.Add({verdict == "ok"        ? "OK"
               : verdict == "warning" ? "WARNING"
                                      : "FAILED",
               finding["check"].string(), finding["message"].string()});
    if (verdict != "ok") table.Add({"", "", "try: " + finding["remedy"].string()});
  }
  table.Flush();
  Print(count("ok") == std::ssize(findings)
            ? "\nAll is well."
            : std::format("\n{} and {}.", Count(count("failed"), "failure"),
                          Count(count("warning"), "warning")));
  return exit_code;
}

}  // namespace berth::cli
