#include "hub/api/guessing.h"

#include <format>
#include <utility>

namespace berth::hub {

constexpr size_t kEntriesMax = 20'000;

Status GuessLimit::BeginTry(const std::string& address, const std::string& digest, Instant now) {
  if (now >= minute_ends_at_ || failures_.size() >= kEntriesMax) {
    minute_ends_at_ = now + 1min;
    failures_.clear();
  }
  int& failures = failures_[address];
  if (failures >= kFailuresAMinuteMax && !good_.contains(digest) &&
      !good_earlier_.contains(digest)) {
    return Error{
        Code::kBusy,
        std::format("{} wrong tokens have come from your address in a minute; try again shortly",
                    kFailuresAMinuteMax)};
  }
  ++failures;
  return {};
}

void GuessLimit::EndTry(const std::string& address, const std::string& digest,
                        const Status& verdict) {
  if (!verdict && verdict.error().code == Code::kUnauthorized) {
    good_.erase(digest);
    good_earlier_.erase(digest);
    return;
  }
  if (const auto found = failures_.find(address); found != failures_.end() && found->second > 0)
    --found->second;
  if (!verdict) return;
  if (good_.size() >= kEntriesMax) good_earlier_ = std::exchange(good_, {});
  good_.insert(digest);
}

}  // namespace berth::hub
