#pragma once

namespace berth {

// Prints `condition` and its location to stderr, and aborts.
[[noreturn]] void FailCheck(const char* condition, const char* file, int line);

}  // namespace berth

// Aborts, in every build, when one of our own invariants is broken. Never use it on input.
#define BERTH_CHECK(condition) \
  ((condition) ? static_cast<void>(0) : ::berth::FailCheck(#condition, __FILE__, __LINE__))
