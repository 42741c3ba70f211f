#pragma once

#include <string>
#include <vector>

#include "common/json/json.h"
#include "hub/cli/options.h"

namespace berth::cli {

// An object, and the file that it was read from.
struct Source {
  std::string file;
  Json object;

  // FILE: line N: Kind "name": field: cause
  Error Blame(const Error& error) const;
};

// The objects of every -f: a file, a folder's .yaml, .yml and .json files by name, or - for
// standard input. It is an error if there are none, or if one names another namespace than -n does.
Result<std::vector<Source>> ReadSources(const Options& options);

}  // namespace berth::cli
