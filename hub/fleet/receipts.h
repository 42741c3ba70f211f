#pragma once

#include <string>

#include "hub/model/workload.h"

namespace berth::hub {

// A receipt says that this hub sent this attempt to this worker, with this quota. It is kept on the
// remote object, so that a hub whose ledger was lost can charge what runs, and it is signed, so
// that an agent cannot make one up.
std::string SignReceipt(const std::string& key, const std::string& worker, const AttemptId& id,
                        const ObjectRef& object, const Admission& admission);

// Null unless the report's receipt was signed for just this worker, attempt and object.
AdmissionPtr OpenReceipt(const std::string& key, const std::string& worker, const Report& report);

}  // namespace berth::hub
