#pragma once

#include <string>
#include <string_view>

#include "common/json/json.h"

namespace berth {

// The documents of a YAML or JSON file, as kubectl reads them: anchors and merge keys are
// resolved, and empty documents are skipped. The text is UTF-8, or UTF-16 with a byte-order mark.
// Errors start with "line N: ".
Result<Json::Items> ParseDocuments(std::string_view bytes);

// The same for a file that holds one document. An empty file gives null.
Result<Json> ParseDocument(std::string_view bytes);

// Block-style YAML that ParseDocuments reads back as the same value.
std::string DumpYaml(const Json& value);

}  // namespace berth
