#pragma once

#include "hub/engine/engine.h"

// What would let a waiting job start.
namespace berth::hub {

struct Situation {
  const Workload& job;
  Wait wait;
  QuotaPicture quota;
  std::vector<WorkerVerdict> workers;
};

struct Remedy {
  std::string text;
  std::string command;  // Empty if no one command does it.
};

// Best first. It changes nothing, though it has the engine try the job at other priorities.
std::vector<Remedy> RemediesFor(const Situation& situation, Engine& engine);

}  // namespace berth::hub
