#pragma once

#include <string>
#include <vector>

namespace berth::cli {

// One record of RFC 4180, without its line break. A cell that a spreadsheet would run as a formula
// gets an apostrophe in front.
std::string CsvRecord(const std::vector<std::string>& cells);

}  // namespace berth::cli
