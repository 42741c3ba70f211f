#pragma once

#include <functional>
#include <optional>

#include "hub/cli/hub_client.h"

namespace berth::cli {

struct Follower {
  // For each object that exists, and then for each change. After a gap in the watch, an object that
  // went in the meantime is given as it was last seen.
  std::function<void(const Json& object, bool deleted)> on_object;
  // After the first list, and after each later change. A status ends the following.
  std::function<std::optional<Status>()> on_caught_up;
};

// Follows a target across restarts of the hub, once it has first answered. Gives nothing if
// `deadline` passes first; or an error, if the hub has not answered by then.
std::optional<Status> Follow(HubClient& hub, const Target& target, std::optional<Instant> deadline,
                             const Follower& follower);

// The deadline for a --timeout: none if it is empty or negative.
Result<std::optional<Instant>> DeadlineFor(const std::string& timeout);
// For --since, which also takes days.
Result<Duration> ParseAge(const std::string& text);

}  // namespace berth::cli
