#pragma once

#include "hub/api/call.h"
#include "hub/management/webhooks.h"

// The routes that the management cluster's API server calls. Every replica serves them.
namespace berth::hub {

// An update brings two objects, and the API server takes 3 MiB for one.
inline constexpr size_t kReviewBytesMax = size_t{7} << 20;

// An answer may wait for the management cluster, with its object parsed. Anyone may call, so the
// memory that large ones take together is limited.
Status ServeMutation(Webhooks& webhooks, const Call& call);
Status ServeValidation(Webhooks& webhooks, const Call& call);
Status ServeConversion(const Call& call);

}  // namespace berth::hub
