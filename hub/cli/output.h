#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/json/json.h"
#include "hub/cli/targets.h"

namespace berth::cli {

// Each adds a line break. Text from the hub must first pass through Printable.
void Print(std::string_view text);
void PrintToStderr(std::string_view text);
// "error: ", and then the error, whose own line breaks are kept.
void PrintError(const Error& error);
void PrintNothingFound(const Target& target);

// Gathers the errors of a command that goes on after one.
class Failures {
 public:
  // Prints the one before, if any, so that each is printed once and the last is left for main.
  void Add(const Error& error);
  const Status& last() const { return last_; }

 private:
  Status last_;
};

// Left-aligned columns. They only ever widen, so rows that are printed later stay in line.
class Table {
 public:
  using Row = std::vector<std::string>;

  explicit Table(std::string indent = "") : indent_(std::move(indent)) {}

  void Add(Row row);
  // Prints the rows that were added since the last time.
  void Flush();

 private:
  std::string indent_;
  std::vector<size_t> widths_;
  std::vector<Row> rows_;
};

// A table under a title. Nothing if it has no rows.
void PrintSection(const std::string& title, Table::Row headings, std::vector<Table::Row> rows);

// The time since an RFC 3339 timestamp, as "3m10s".
std::string AgeOf(const Json& timestamp);

// Null if the object has no condition of that type, in any case.
const Json& ConditionOf(const Json& object, std::string_view type);

}  // namespace berth::cli
