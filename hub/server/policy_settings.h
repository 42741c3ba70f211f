#pragma once

#include <string>
#include <vector>

#include "common/json/field.h"
#include "hub/model/policy.h"

namespace berth::hub {

bool IsPolicySetting(std::string_view key);

// The sections of Kueue's Configuration that bear on admission, with Kueue's defaults. The feature
// gates that mean nothing here are added to `ignored`.
AdmissionPolicy ReadPolicy(const Field& configuration, std::vector<std::string>& ignored);

}  // namespace berth::hub
