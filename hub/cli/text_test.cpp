
#include <format>

#include "common/testing/results.h"
#include "hub/cli/csv.h"
#include "hub/cli/log_lines.h"

namespace berth::cli {
namespace {

std::string At(int nanosecond, const std::string& text) {
  return std::format("2026-01-01T00:00:00.{:09}Z {}", nanosecond, text);
}

TEST(LogLines, GivesEachLineOnceWhereverTheStreamBreaks) {
  const std::string log = At(1, "a\n") + At(2, "b\n") + At(2, "b\n") + At(2, "\n") + At(3, "c");
  for (size_t cut = 0; cut <= log.size(); ++cut) {
    LogLines lines({});
    std::string printed = lines.Take(log.substr(0, cut));
    lines.Resume();
    for (const char byte : log) printed += lines.Take({&byte, 1});
    EXPECT_EQ(printed + lines.TakeRest(), "a\nb\nb\n\nc") << cut;
  }
}

TEST(LogLines, LetsNothingSteerATerminal) {
  LogLines lines({.prefix = "[p] ", .for_terminal = true});
  EXPECT_EQ(lines.Take(At(1, "\x1b[31mred\x1b[0m\tok\r\n")), "[p] red\tok\n");
  EXPECT_EQ(lines.Take(At(2, "10%\r99%\n")), "[p] 10%\n[p] 99%\n");
  const std::string shown = lines.Take(At(3, "\x1b]0;x\x07\x1b[2J\x9b\xc2\x9b\b\n"));
  EXPECT_EQ(shown.find_first_of("\x1b\x07\x9b\b"), std::string::npos) << shown;
}

TEST(LogLines, PassesOnALineThatNeverEnds) {
  LogLines lines({});
  const std::string many(LogLines::kLineBytesMax, 'x');
  EXPECT_EQ(lines.Take(At(1, many)).size(), many.size());
  EXPECT_EQ(lines.Take("end\n"), "end\n");
}

TEST(Csv, KeepsTextAsText) {
  EXPECT_EQ(CsvRecord({"plain", "", "1.5", "a,b", "say \"hi\""}),
            R"(plain,,1.5,"a,b","say ""hi""")");
  for (const std::string formula : {"=1+1", "+1", "-1+1", "@SUM(A1)"})
    EXPECT_EQ(CsvRecord({formula}), "'" + formula);
}

}  // namespace
}  // namespace berth::cli
