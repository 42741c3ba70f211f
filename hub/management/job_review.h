#pragma once

#include "hub/fleet/identity.h"
#include "hub/management/review.h"

// What the webhooks make of a job. They only spare users a surprise: a job that gets past them
// unsuspended, or changed, is suspended by the hub.
namespace berth::hub {

// What is known of the LocalQueue that a job names; or, if it names none, of the one named default.
struct QueueFacts {
  bool exists = false;
  bool dispatches = false;
};

// The LocalQueue to look up for this job.
Result<std::string> QueueToLookUp(const Json& job);

Result<Consent> ReviewNewJob(const Json& job, const QueueFacts& queue, bool manage_without_queue);
Result<Consent> ReviewChangedJob(const Json& before, const Json& after, const QueueFacts& queue,
                                 bool manage_without_queue, const HubIdentity& hub);

}  // namespace berth::hub
