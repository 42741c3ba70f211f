#pragma once

#include "hub/api/sight.h"

// Why a job waits, and what would become of one that is not yet submitted.
namespace berth::hub {

// The route that `berthctl explain` reads.
Status Explain(const Services& services, const Call& call);

inline constexpr size_t kForecastsMax = 100;  // For one request.

Json PresentForecast(const Forecast& forecast, const Core& core, const Sight& sight);

}  // namespace berth::hub
