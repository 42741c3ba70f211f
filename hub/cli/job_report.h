#pragma once

#include "hub/cli/hub_client.h"

// What several commands say about a job.
namespace berth::cli {

// Its attempts and events.
void PrintHistory(const Json& history);
// Its pods and its worker's warnings about them; or why they cannot be shown.
void PrintPods(HubClient& hub, const Target& job);
// What a dry run says would become of it.
void PrintForecast(const Json& forecast);

// "standard: cpu=2,memory=4Gi; spot: cpu=1"
std::string UsageText(const Json& by_flavor);
// The `job` of such an entry is missing if the caller may not see it.
std::string JobText(const Json& entry);
std::string WorkerText(const std::string& worker);

}  // namespace berth::cli
