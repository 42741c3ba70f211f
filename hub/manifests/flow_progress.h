#pragma once

#include "common/base/time.h"
#include "hub/manifests/flow_steps.h"

// What a flow does next. Its status is its only memory: once that records how a step ended, the
// step's job may be deleted, and is never made again.
namespace berth::hub {

// The job that has a step's name.
struct Sighting {
  enum class Presence { kNone, kAnothers, kOwn, kOwnAndDeleting };

  Presence presence = Presence::kNone;
  std::string uid;
  Json status;  // As Volcano's; null if there is no news of it.
  std::string worker;
  Instant created_at;
};

struct FlowMove {
  Json status;
  Json::Items create;
  std::vector<std::string> remove;  // By name. The status that was given already has their end.
  bool is_held_up = false;          // By a template, or a name that is taken.
};

// `flow` has its namespace and its last status. `trouble` is why its last job could not be made.
FlowMove NextOfFlow(const Json& flow, const std::function<Sighting(const std::string& job)>& sight,
                    const FindTemplate& find, const std::string& trouble, Instant now);

}  // namespace berth::hub
