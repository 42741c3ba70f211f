#pragma once

#include <functional>
#include <vector>

#include "common/system/files.h"
#include "hub/api/caller.h"

namespace berth::hub {

// Who changed what through the API: a line of JSON for each object. The caller must record a change
// in the same turn of the loop as it makes it, and then the line is written before the commit
// starts.
class AuditLog {
 public:
  static constexpr uintmax_t kRotatedAtBytes = uintmax_t{64} << 20;
  static constexpr int kOlderFilesKept = 9;

  struct Entry {
    std::string_view verb;
    std::string_view kind;
    std::string ns;
    std::string name;
    std::string result;
  };

  // After `on_failure`, nothing more may be committed.
  AuditLog(Path file, std::function<void(const Error&)> on_failure)
      : file_(std::move(file)), on_failure_(std::move(on_failure)) {}

  Status Open();

  void Record(const Caller& caller, const std::vector<Entry>& entries);

 private:
  Status Append(std::string_view lines);

  Path file_;
  std::function<void(const Error&)> on_failure_;
  Descriptor descriptor_;
};

}  // namespace berth::hub
