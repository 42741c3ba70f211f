#pragma once

#include <string>
#include <vector>

#include "common/json/json.h"
#include "hub/cli/options.h"
#include "hub/manifests/kinds.h"

namespace berth::cli {

class HubClient;

// Any spelling that kubectl takes; null if there is none. It asks the hub about a kind that it does
// not know, as the hub's config may have added that.
const hub::KindInfo* FindKind(HubClient& hub, const std::string& word);

// One object, or all those of a kind that a selector picks.
struct Target {
  const hub::KindInfo* kind = nullptr;
  std::string ns;    // Empty for every namespace, or for a kind that has none.
  std::string name;  // Empty for a list.
  std::string selector;

  // The target that is just this object of the same kind.
  Target Of(const Json& object) const;

  std::string ObjectPath(std::string_view suffix = "") const;
  std::string ListPath() const;
  // "job.batch/train"
  std::string Text() const;
};

// From KIND, KIND,KIND, KIND NAME..., KIND/NAME... or -f, with -n, -A and -l.
Result<std::vector<Target>> ResolveTargets(HubClient& hub, const Options& options);

// For a command that must not take a whole kind by accident: each target has a name or a selector,
// or --all was given.
Result<std::vector<Target>> ResolveDeliberateTargets(HubClient& hub, const Options& options);

// The same, with each list replaced by the objects that it has now. It says so if there are none.
Result<std::vector<Target>> ResolveObjects(HubClient& hub, const Options& options);

}  // namespace berth::cli
