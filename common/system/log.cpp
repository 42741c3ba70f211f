#include "common/system/log.h"

#include <chrono>
#include <cstdio>
#include <format>

#include "common/base/enum_names.h"
#include "common/base/text.h"
#include "common/json/json.h"
#include "common/system/clock.h"

namespace berth::log {
namespace {

constexpr auto kLevelNames = NamesOf<Level>("info", "warning", "error");

Format output_format = Format::kText;

}  // namespace

void SetFormat(Format format) { output_format = format; }

std::string Render(Format format, Level level, std::string_view message, const Fields& fields) {
  if (format == Format::kJson) {
    std::string line =
        std::format(R"("level":"{}","message":{})", kLevelNames[level], Json(message).Dump());
    for (const auto& [key, value] : fields)
      line += std::format(R"(,"{}":{})", key, Json(value).Dump());
    return line;
  }
  std::string line = std::format("{}: {}", kLevelNames[level], message);
  const char* gap = "  ";
  for (const auto& [key, value] : fields) {
    const bool plain = !value.empty() && value.find_first_of(" \"=\n\t") == std::string::npos;
    line +=
        std::format("{}{}={}", std::exchange(gap, " "), key, plain ? value : Json(value).Dump());
  }
  return Printable(line);
}

void Write(Level level, std::string_view message, const Fields& fields) {
  const std::string time = std::format("{:%FT%TZ}", WallClock());
  const std::string text = Render(output_format, level, message, fields);
  const std::string line = output_format == Format::kJson
                               ? std::format("{{\"time\":\"{}\",{}}}\n", time, text)
                               : std::format("{} {}\n", time, text);
  // Not std::print, which throws if stderr is closed or full. One call keeps the line atomic.
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace berth::log
