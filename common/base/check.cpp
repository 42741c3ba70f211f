#include "common/base/check.h"

#include <cstdlib>
#include <print>

namespace berth {

void FailCheck(const char* condition, const char* file, int line) {
  std::println(stderr, "{}:{}: broken invariant: {}", file, line, condition);
  std::abort();
}

}  // namespace berth
