#pragma once

#include <string>
#include <vector>

#include "common/json/field.h"

namespace berth::hub {

inline constexpr size_t kFlowStepsMax = 256;

// The spec of Volcano's JobFlow.
struct Flow {
  struct Step {
    std::string name;  // Its JobTemplate's too.
    std::vector<size_t> needs;
    Json patch;  // For the template's spec.
  };

  std::vector<Step> steps;
  std::vector<size_t> order;  // Each after those that it needs.
  bool deletes_jobs = false;  // Once it has succeeded.
};

Flow ReadFlow(const Field& spec);
// Of an object that has been checked. It has no order if it would not pass.
Flow FlowOf(const Json& flow);

std::string JobNameOf(const Json& flow, const Flow::Step& step);
// What the flow's status records of a job of its; null if that has not been made.
const Json& RecordOfStep(const Json& flow, const std::string& job);
// By the `state` of such a record.
bool StepHasEnded(const Json& record);

}  // namespace berth::hub
