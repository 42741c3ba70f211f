#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/jobs/job_kind.h"
#include "hub/core/core.h"
#include "hub/management/settings.h"

namespace berth::hub {

struct Settings {
  CoreSettings core{.policy = {.pods_ready = WaitForPodsReady()}};
  ClusterSettings cluster;
  std::vector<JobKind> job_kinds;  // Beside those that are compiled in.
  bool names_namespace = false;
  bool local_queue_metrics = true;
  Duration agent_certificate_lifetime = 90 * 24h;
  Duration certificate_lifetime = 90 * 24h;
  Duration authority_lifetime = 10 * 365 * 24h;
  Json agent_install;  // For `berthctl worker add`: the agent's `chart`, and values to `set`.
  // Kueue's settings that the file gives, and that mean nothing here.
  std::vector<std::string> ignored;

  // Short enough that a silent link is noticed before its worker would be lost, and before another
  // replica takes over.
  Duration heartbeat() const;
};

// Reads Kueue's Configuration, with Berth's own settings under `berth`. Errors name the line and
// field.
Result<Settings> ParseSettings(std::string_view text);
// The same for a file; with none, the defaults. Errors name it.
Result<Settings> LoadSettings(const std::string& file);

}  // namespace berth::hub
