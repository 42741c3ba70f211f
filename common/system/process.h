#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/base/time.h"

namespace berth {

struct Program {
  std::string command;  // Looked up on PATH unless it has a slash.
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  // Set on top of this process's own.
};

// Runs `program` with no input, and returns its standard output. Its standard error, where it may
// ask someone to sign in, is passed on to ours. Blocks the calling thread. Kills the program at the
// deadline, when `stop` is requested, or if it prints more than 1 MiB. A program that cannot be
// found gives kNotFound; one that fails is quoted from its standard error.
Result<std::string> RunProgram(const Program& program, Duration deadline,
                               const std::stop_token& stop);

}  // namespace berth
