#include "hub/cli/output.h"

#include <algorithm>
#include <cstdio>
#include <format>

#include "common/base/text.h"
#include "common/system/clock.h"
#include "hub/cli/terminal.h"

namespace berth::cli {
namespace {

void WriteLine(std::FILE* stream, std::string_view text) {
  Progress::Erase();
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fputc('\n', stream);
  std::fflush(stream);
}

size_t WidthOf(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void Print(std::string_view text) { WriteLine(stdout, text); }
void PrintToStderr(std::string_view text) { WriteLine(stderr, text); }

void PrintError(const Error& error) {
  std::vector<std::string> lines = Split(error.Text(), '\n');
  for (std::string& line : lines) line = Printable(line);
  PrintToStderr(Tinted("error:", Tint::kBad, stderr) + " " + Join(lines, "\n"));
}

void PrintNothingFound(const Target& target) {
  PrintToStderr(target.ns.empty() ? "No resources found"
                                  : std::format("No resources found in {} namespace.", target.ns));
}

void Failures::Add(const Error& error) {
  if (!last_) PrintError(last_.error());
  last_ = error;
}

void Table::Add(Row row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (size_t i = 0; i < row.size(); ++i) {
    row[i] = Printable(row[i]);
    widths_[i] = std::max(widths_[i], WidthOf(row[i]));
  }
  rows_.push_back(std::move(row));
}

void Table::Flush() {
  for (const Row& row : std::exchange(rows_, {})) {
    std::string line = indent_;
    for (size_t i = 0; i < row.size(); ++i) {
      line += Tinted(row[i], TintOfStatus(row[i]));
      line.append(widths_[i] + 3 - WidthOf(row[i]), ' ');
    }
    Print(line.erase(line.find_last_not_of(' ') + 1));
  }
}

void PrintSection(const std::string& title, Table::Row headings, std::vector<Table::Row> rows) {
  if (rows.empty()) return;
  Print(Tinted(title + ":", Tint::kBold));
  Table table("  ");
  table.Add(std::move(headings));
  for (Table::Row& row : rows) table.Add(std::move(row));
  table.Flush();
}

std::string AgeOf(const Json& timestamp) {
  const std::optional<Instant> then = ParseTime(timestamp.string());
  return then ? FormatAge(WallClock() - *then) : "";
}

const Json& ConditionOf(const Json& object, std::string_view type) {
  static const Json none;
  for (const Json& condition : object["status"]["conditions"].items()) {
    if (Lower(condition["type"].string()) == Lower(type)) return condition;
  }
  return none;
}

}  // namespace berth::cli
