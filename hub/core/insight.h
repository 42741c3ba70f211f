#pragma once

#include "hub/admission/readings.h"
#include "hub/placement/room.h"

// What the core can tell a user about one job, beyond a sentence.
namespace berth::hub {

struct WorkerVerdict {
  std::string worker;
  Fit fit = Fit::kNever;
  std::string words;  // They follow its name.
};

// What would become of a job if it were submitted now.
struct Forecast {
  Prospect prospect;
  std::string worker;               // Empty if it would wait, or run in place.
  std::vector<std::string> checks;  // It would have to pass these first.
  Wait wait;
  std::optional<Position> position;
};

}  // namespace berth::hub
