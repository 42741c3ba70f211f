#pragma once

#include "common/json/json.h"
#include "common/protocol/attempt.h"

// Whether an object that has an attempt's marks is in fact that attempt's.
namespace berth::agent {

enum class Tie {
  kNone,  // It has our labels, but belongs to a copy, or to a stranger that has taken the name.
  kOwn,
  kIndirect,  // Its owner is one that the job's controller has made, and would only make it again.
};

// Of a pod, or a group's Job or Service. `stranger_uid` is that of another object which has the
// job's name, if there is one.
Tie TieOf(std::string_view kind, const Json& part, const ObjectRef& job,
          const std::string& stranger_uid);

}  // namespace berth::agent
