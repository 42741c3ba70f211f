#include "hub/api/audit_log.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <format>
#include <system_error>
#include <utility>

#include "common/base/text.h"
#include "common/system/clock.h"

namespace berth::hub {
namespace {

Error CannotWrite(const Path& file) {
  return {Code::kInternal, std::format("cannot write {}: {}", file.string(),
                                       std::generic_category().message(errno))};
}

}  // namespace

Status AuditLog::Open() {
  descriptor_ = Descriptor(::open(file_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  return descriptor_.valid() ? Status() : CannotWrite(file_);
}

void AuditLog::Record(const Caller& caller, const std::vector<Entry>& entries) {
  if (entries.empty()) return;
  Json line = Json::Object({{"time", FormatTime(WallClock())},
                            {"user", caller.name},
                            {"credential", kCallerKindNames[caller.kind]}});
  std::string lines;
  for (const Entry& entry : entries) {
    line.At("verb") = entry.verb;
    line.At("kind") = entry.kind;
    line.At("namespace") = Truncate(entry.ns, 253);
    line.At("name") = Truncate(entry.name, 253);
    line.At("result") = Truncate(entry.result, 1000);
    lines.append(line.Dump()).append("\n");
  }
  if (const Status written = Append(lines); !written) on_failure_(written.error());
}

Status AuditLog::Append(std::string_view lines) {
  struct stat facts{};
  if (::fstat(descriptor_.get(), &facts) != 0) return CannotWrite(file_);
  if (std::cmp_greater_equal(facts.st_size, kRotatedAtBytes)) {
    const auto older = [&](int age) {
      return age == 0 ? file_ : Path(std::format("{}.{}", file_.string(), age));
    };
    std::error_code absent;
    for (int age = kOlderFilesKept; age > 0; --age)
      std::filesystem::rename(older(age - 1), older(age), absent);
    BERTH_TRY(Open());
  } else if (facts.st_nlink == 0) {
    BERTH_TRY(Open());
  }
  while (!lines.empty()) {
    const ssize_t count = ::write(descriptor_.get(), lines.data(), lines.size());
    if (count < 0 && errno != EINTR) return CannotWrite(file_);
    if (count > 0) lines.remove_prefix(count);
  }
  return {};
}

}  // namespace berth::hub
