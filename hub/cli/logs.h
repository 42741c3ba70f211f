#pragma once

#include "hub/cli/hub_client.h"

namespace berth::cli {

// Prints a job's logs. One that follows them waits for the job to start, goes on with the pods that
// replace its own, and carries on across a restart of the hub or the agent. It ends early, with no
// error, at `deadline`.
Status PrintLogs(HubClient& hub, const Target& job, const LogFlags& flags,
                 std::optional<Instant> deadline = std::nullopt);

}  // namespace berth::cli
