#include <absl/strings/ascii.h>

#include <algorithm>
#include <cctype>
#include <format>

#include "common/base/text.h"
#include "common/protocol/join_token.h"
#include "hub/cli/commands.h"
#include "hub/cli/output.h"

namespace berth::cli {
namespace {

bool IsLoopback(const std::string& token) {
  const Result<JoinToken> decoded = JoinToken::Decode(token);
  const Result<Url> url = Url::Parse(decoded ? decoded->hub_url : "");
  return url && (url->host.starts_with("127.") || url->host == "localhost" || url->host == "::1");
}

std::string ForShell(const std::string& word) {
  constexpr std::string_view kPlain = "@%+=:,./_-";
  const auto is_plain = [&](char c) { return absl::ascii_isalnum(c) || kPlain.contains(c); };
  return std::ranges::all_of(word, is_plain)
             ? word
             : "'" + Join(Split(Printable(word), '\''), "'\\''") + "'";
}

// Where an install has it, or else a checkout.
std::string ChartBesideProgram() {
  std::error_code ignored;
  const Path prefix =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  for (const Path& charts : {prefix / "share/berth/charts", prefix.parent_path() / "charts"}) {
    if (Exists(charts / "berth-agent")) return charts / "berth-agent";
  }
  return "./charts/berth-agent";
}

std::string HelmCommand(const Json& answer, bool rejoin) {
  const std::string& named = answer["helm"]["chart"].string();
  std::string command =
      std::format("helm {} berth-agent {} --namespace berth-system --create-namespace",
                  rejoin ? "upgrade --install --reuse-values" : "install",
                  ForShell(named.empty() ? ChartBesideProgram() : named));
  for (const auto& [key, value] : answer["helm"]["set"].strings())
    command += " --set-string " + ForShell(std::format("{}={}", key, value));
  return command + " --set-string joinToken=" + answer["token"].string();
}

}  // namespace

Status AddWorker(HubClient& hub, const Options& options) {
  const Target worker{.kind = &hub::InfoOf(hub::Kind::kWorker), .name = options.words.at(0)};
  const Query query{{"ttl", options.ttl}, {"rejoin", options.rejoin ? "true" : ""}};
  BERTH_ASSIGN(const Json answer,
               hub.Call({"POST", WithQuery(worker.ObjectPath("/token"), query)}));
  const std::string& token = answer["token"].string();
  if (!options.output.empty()) {
    Print(options.output == "token" ? token : HelmCommand(answer, options.rejoin));
    return {};
  }
  Print(std::format(
      "{} is waiting for its agent. Install it in that cluster:\n\n  {}\n\n"
      "Or start it anywhere that reaches both the hub and that cluster:\n\n"
      "  berth-agent --data-dir ~/.local/share/berth/agent-{} --kubeconfig KUBECONFIG --join {}\n\n"
      "The token works once, until {}.",
      worker.Text(), HelmCommand(answer, options.rejoin), worker.name, token,
      answer["expiresAt"].string()));
  if (IsLoopback(token)) {
    Print(
        "It leads to the hub's loopback address. For an agent on another machine, start the hub "
        "with --listen and --advertise-url.");
  }
  return {};
}

Status RemoveWorker(HubClient& hub, const Options& options) {
  Options deletion = options;
  deletion.words.insert(deletion.words.begin(), "worker");
  return Delete(hub, deletion);
}

}  // namespace berth::cli
