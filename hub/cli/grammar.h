#pragma once

#include <string>
#include <vector>

namespace berth::cli {

// berthctl's commands and flags as plain data, for completing them and for correcting slips.
struct Grammar {
  struct Flag {
    std::vector<std::string> names;  // With their dashes, and the long one last.
    std::string summary;
    bool takes_value = false;
    std::vector<std::string> choices;
  };

  std::string name;
  std::string summary;
  std::vector<Flag> flags;
  std::string operand;  // What its help calls its other words: JOB, WHAT, WORKER and so on.
  std::vector<std::string> operand_choices;
  std::vector<Grammar> commands;
};

}  // namespace berth::cli
