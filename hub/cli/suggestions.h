#pragma once

#include <span>

#include "hub/cli/hub_client.h"

// Helping a user who has mistyped a name, or left out a kind or a namespace.
namespace berth::cli {

// The names of the target's kind in its namespace, or the first 2,000. Jobs' contain `part`.
std::vector<std::string> SomeNamesOf(HubClient& hub, const Target& target,
                                     const std::string& part = "");
// The same for jobs of every kind, newest first, whose names contain `part`.
Json::Items SomeJobs(HubClient& hub, const std::string& ns, const std::string& part);

// If the error is that the target's object is not found, with what the user may have meant.
Error WithSuggestion(HubClient& hub, const Target& target, Error error);

// From NAME, KIND/NAME or KIND NAME. A bare name is a Job's, or else that of any kind of job.
Result<Target> ResolveJob(HubClient& hub, const Options& options,
                          std::span<const std::string> words);

}  // namespace berth::cli
