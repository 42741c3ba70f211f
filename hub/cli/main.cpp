#include "common/kube/kubeconfig.h"
#include "hub/cli/command_line.h"
#include "hub/cli/completion.h"
#include "hub/cli/output.h"

namespace berth::cli {
namespace {

Options DefaultsFor(const std::string& program) {
  Options options{.is_plugin = program.starts_with("kubectl")};
  if (!options.is_plugin || DefaultKubeconfigFiles().empty()) return options;
  const Result<ClusterAccess> context = LoadKubeconfig(DefaultKubeconfigFiles(), "");
  if (context && !context->ns.empty()) options.default_ns = context->ns;
  return options;
}

Result<int> Main(const std::string& program, std::vector<std::string> words) {
  Options options = DefaultsFor(program);
  const bool asks_to_complete = !words.empty() && words[0] == "__complete";
  if (asks_to_complete || program.starts_with("kubectl_complete")) {
    options.token = Environment("BERTH_TOKEN").value_or("");
    options.kubeconfig = Environment("BERTH_KUBECONFIG").value_or("");
    PrintCompletions(GrammarOfCommandLine(),
                     {words.begin() + (asks_to_complete ? 1 : 0), words.end()}, options);
    return 0;
  }
  BERTH_ASSIGN(const Command command, ParseCommandLine(std::move(words), options));
  BERTH_ASSIGN(const int exit_code, command(options));
  if (std::ferror(stdout) != 0) return Unavailable("cannot write to standard output");
  return exit_code;
}

}  // namespace
}  // namespace berth::cli

int main(int argc, char** argv) {
  const berth::Result<int> exit_code =
      berth::cli::Main(berth::Path(argv[0]).filename(), {argv + 1, argv + argc});
  if (!exit_code) berth::cli::PrintError(exit_code.error());
  return exit_code ? *exit_code : 1;
}
