#pragma once

#include <functional>

#include "common/base/result.h"
#include "hub/cli/grammar.h"
#include "hub/cli/options.h"

namespace berth::cli {

// It gives the exit code.
using Command = std::function<Result<int>(const Options&)>;

// Fills in `options` from the words that follow the program's name. If they ask for help or the
// version, that is printed, and the command does nothing.
Result<Command> ParseCommandLine(std::vector<std::string> words, Options& options);

Grammar GrammarOfCommandLine();

}  // namespace berth::cli
