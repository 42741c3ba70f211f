#pragma once

#include <optional>
#include <string>

#include "common/protocol/attempt.h"
#include "worker-agent/group.h"

namespace berth::agent {

// The next step of a group, as of this version of its record.
struct Advance {
  std::string record_version;
  GroupStep step;
};

// One piece of work on the cluster, which may take a few API calls. Each can be repeated safely.
struct Operation {
  enum class Kind {
    kCreate,     // Done: the object exists.
    kConfirm,    // Done: the object does not exist.
    kAdvance,    // Done: the step has been taken, or is out of date.
    kAwaitPods,  // Done: none of its pods still runs.
    kRemove,     // Done: neither the object, its pods, nor the order's companions exist.
  };

  Kind kind = Kind::kCreate;
  Order order;
  std::string seen_as;  // The kind of object that a watch has shown it as, if any has.
  std::shared_ptr<const Advance> advance;
};

struct OperationResult {
  enum class Verdict {
    kDone,
    kNotYet,
    kRefusedForNow,  // It may be an accident of timing. It is a refusal if it goes on.
    kRefused,
    kLacking,  // The cluster does not have a companion that is required.
  };

  Verdict verdict = Verdict::kDone;
  std::string message;
  // For a refused create: another attempt, whose object has the name.
  std::optional<AttemptId> occupant;
};

}  // namespace berth::agent
