#include "hub/cli/csv.h"

#include <format>

#include "common/base/text.h"

namespace berth::cli {

std::string CsvRecord(const std::vector<std::string>& cells) {
  std::vector<std::string> written;
  for (const std::string& cell : cells) {
    std::string& text = written.emplace_back(Printable(cell));
    if (Trim(text).find_first_of("=+-@") == 0) text.insert(0, "'");
    if (text.find_first_of(",;\"") != std::string::npos)
      text = std::format("\"{}\"", Join(Split(text, '"'), "\"\""));
  }
  return Join(written, ",");
}

}  // namespace berth::cli
