#pragma once

#include <string>
#include <vector>

#include "common/protocol/attempt.h"

// The names of a job's ProvisioningRequests. Objects in clusters bear them, so every later release
// must make the same.
namespace berth::hub {

// In a check's message, from when its request exists until it has an answer.
inline constexpr std::string_view kRequestIsCreated = "is created";

// One for each check of each reservation.
AttemptId RequestIdOf(const std::string& job_uid, const std::string& flavor,
                      const std::string& check, int32_t round);
std::string JobUidOfRequest(const AttemptId& request);
ObjectRef RequestObjectOf(const ObjectRef& job, const AttemptId& request);
// The PodTemplate for each pod set.
std::vector<Reference> TemplatesOf(const ObjectRef& request, size_t pod_sets);

}  // namespace berth::hub
