#pragma once

#include "common/base/result.h"
#include "hub/cli/grammar.h"
#include "hub/cli/options.h"

namespace berth::cli {

// For bash, zsh or fish. It has the shell ask `berthctl __complete`.
std::string_view CompletionScript(std::string_view shell);

// `words` follow the program's name, and the last is being typed. It prints in the form that
// kubectl takes from a plugin: a line for each candidate, and then ":0" if files will do, or else
// ":4".
void PrintCompletions(const Grammar& grammar, std::vector<std::string> words, Options options);

}  // namespace berth::cli
