#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <format>

#include "common/base/text.h"
#include "hub/cli/commands.h"
#include "hub/cli/output.h"
#include "hub/cli/suggestions.h"

namespace berth::cli {
namespace {

// It is not waited for, as a browser that was not yet running stays for as long as it is open.
bool StartBrowser(std::string url) {
  const bool has_display = Environment("DISPLAY") || Environment("WAYLAND_DISPLAY");
  std::string program = Environment("BROWSER").value_or(has_display ? "xdg-open" : "");
  if (program.empty()) return false;
  posix_spawn_file_actions_t quiet;
  ::posix_spawn_file_actions_init(&quiet);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_addopen(&quiet, stream, "/dev/null", O_RDWR, 0);
  const std::array<char*, 3> arguments = {program.data(), url.data(), nullptr};
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, program.c_str(), &quiet, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&quiet);
  return error == 0;
}

}  // namespace

Status OpenDashboard(HubClient& hub, const Options& options) {
  std::string page = options.ns.empty() && options.default_ns == "default"
                         ? "/"
                         : WithQuery("/jobs", {{"namespace", options.ns_or_default()}});
  if (!options.words.empty()) {
    BERTH_ASSIGN(const Target job, ResolveJob(hub, options, options.words));
    page = std::format("/jobs/{}/{}/{}", job.ns, job.kind->plural, job.name);
  }
  BERTH_ASSIGN(const Json answer, hub.Call({"POST", "/v1/sessions?code=true"}));
  const std::string url = std::format("{}/#{}", hub.client().server().Text(),
                                      WithQuery(page, {{"code", answer["code"].string()}}));
  Print(Printable(url));
  if (options.print_only) return {};
  PrintToStderr(std::format(
      "{} It signs you in once, within 5 minutes.\nThe hub signs its own certificate, so a browser "
      "warns of it until it trusts the hub's ca.crt.",
      StartBrowser(url) ? "This link is opening in your browser."
                        : "Open this link in a browser."));
  return {};
}

}  // namespace berth::cli
