#pragma once

#include <map>
#include <set>
#include <string>

#include "common/base/result.h"
#include "common/base/time.h"

namespace berth::hub {

// Slows down whoever tries many wrong tokens, and keeps that from the management cluster. A token
// that has lately been found good is always tried, even from a guesser's address.
class GuessLimit {
 public:
  static constexpr int kFailuresAMinuteMax = 100;  // From one address.

  // The try counts as a failure from the start, or a burst would pass before any answer.
  Status BeginTry(const std::string& address, const std::string& digest, Instant now);
  // `verdict` is an error of any other code than kUnauthorized if the token could not be checked.
  void EndTry(const std::string& address, const std::string& digest, const Status& verdict);

 private:
  Instant minute_ends_at_;
  std::map<std::string, int> failures_;  // By address.
  // Digests. When the first is full it becomes the second.
  std::set<std::string> good_;
  std::set<std::string> good_earlier_;
};

}  // namespace berth::hub
