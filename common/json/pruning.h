#pragma once

#include "common/json/json.h"

namespace berth {

// As Json::Parse, for what an API server sends. It leaves out metadata.managedFields, which is
// often half of an object. What is nested deeper than kNestingMax becomes null: any user may have
// stored such an object, and it must not spoil a whole list.
Result<Json> ParsePruned(std::string_view text);

}  // namespace berth
