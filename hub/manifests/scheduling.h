#pragma once

#include <vector>

#include "common/json/field.h"
#include "hub/model/scheduling.h"

// Selectors and tolerations, to and from Kubernetes' form.
namespace berth::hub {

// A list of {key, operator, values}, as under matchExpressions.
Selector ReadRequirements(const Field& list);
Json RequirementsToJson(const Selector& selector);

// {matchLabels, matchExpressions}.
Selector ReadLabelSelector(const Field& field);

// Leaves out a toleration whose operator is newer than Equal and Exists.
std::vector<Toleration> ReadTolerations(const Field& list);
Json TolerationsToJson(const std::vector<Toleration>& tolerations);

}  // namespace berth::hub
