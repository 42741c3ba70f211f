#include "hub/ledger/high_water.h"

#include <fcntl.h>

#include <format>

#include "common/base/text.h"

namespace berth::hub {

int64_t HighWater::Read() const {
  const Result<std::string> text = ReadFile(file_);
  return text ? ParseInt(Trim(*text)).value_or(0) : 0;
}

void HighWater::Write(int64_t revision) {
  if (!descriptor_.valid())
    descriptor_ = Descriptor(::open(file_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const std::string text = std::format("{:020}\n", revision);
  std::ignore = ::pwrite(descriptor_.get(), text.data(), text.size(), 0);
}

void HighWater::Remove() const {
  std::error_code absent;
  std::filesystem::remove(file_, absent);
}

}  // namespace berth::hub
