#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

#include "common/base/result.h"

namespace berth {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

// "ok", or the error's text. One assertion then checks both that a call failed, and why.
template <typename Outcome>
std::string Verdict(const Outcome& outcome) {
  return outcome ? "ok" : outcome.error().Text();
}

// The value of a call that the test takes for granted. An error fails the test, in its own words.
template <typename T>
T Must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().Text());
  return *std::move(result);
}

inline void Must(const Status& status) {
  if (!status) throw std::runtime_error(status.error().Text());
}

}  // namespace berth
