#pragma once

#include "hub/api/services.h"

// The routes that serve the dashboard's files, and sign its users in.
namespace berth::hub {

// With no name, the page itself.
Status ServeDashboardFile(const Call& call);
Status OpenSession(Sessions& sessions, const Call& call);
Status ClaimSession(Sessions& sessions, const Call& call);

}  // namespace berth::hub
