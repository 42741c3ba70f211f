#pragma once

#include <functional>

#include "common/json/field.h"
#include "common/protocol/attempt.h"

// The ConfigMaps, Secrets, volume claims and ResourceClaimTemplates that a job's pods need.
namespace berth::hub {

inline constexpr size_t kCompanionsMax = 256;

void CheckConfigMap(const Field& object);
bool IsToPropagate(const Json& object);

// Those that its pods name, each once, and with no manifest.
std::vector<Companion> CompanionsOfJob(const Json& job);

using Copy = std::shared_ptr<const std::string>;

// Null unless the object is a ResourceClaimTemplate, or is labelled to be propagated.
Copy CopyToPropagate(Json object);

// The same as CompanionsOfJob, with the copy that `find` gives for each.
std::vector<Companion> CompanionsWithCopies(const Json& job,
                                            const std::function<Copy(const Reference&)>& find);

}  // namespace berth::hub
