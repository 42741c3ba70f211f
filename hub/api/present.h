#pragma once

#include "common/json/json.h"
#include "hub/core/core.h"
#include "hub/ledger/reader.h"

// Objects as users see them.
namespace berth::hub {

// The stored manifest, with its metadata and status. What is never stored comes from `core`: why a
// job waits, a queue's usage, whether a worker is ready.
Json Present(const StoredObject& object, const Core& core);

int32_t PriorityOf(const WorkloadSpec& job, const Core& core);

// Amounts by flavor, and then by resource.
Json PresentUsage(const Usage& usage);
// Its kind and name, as its user knows it.
Json PresentQueueName(std::string_view name, bool is_cohort = false);
// Empty for the one that stands for the whole fleet.
Json PresentFlavor(std::string_view flavor);
// Its kind, that kind's plural in the hub's URLs, its namespace and its name.
Json PresentJobName(const WorkloadSpec& job);

Json PresentHistory(const LedgerReader::History& history);

}  // namespace berth::hub
