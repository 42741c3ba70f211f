#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/check.h"

namespace berth {

enum class Code {
  kInvalid,       // The input is wrong, and sending it again will not help.
  kUnauthorized,  // The caller is not known.
  kForbidden,     // The caller is known, and may not do this.
  kNotFound,
  kConflict,
  kExpired,  // A resourceVersion is older than the history that is kept.
  kTooLarge,
  kBusy,
  kUnavailable,  // The peer failed or was out of reach. A write may still have happened.
  kInternal,
};

struct Error {
  Code code = Code::kInternal;
  std::string message;
  std::string field;  // Where in a document the fault is, such as "spec.flavors[0].name".

  // "field: message", or the message alone.
  std::string Text() const { return field.empty() ? message : field + ": " + message; }

  // The same error, told as "context: field: message".
  Error In(std::string_view context) const { return {code, std::string(context) + ": " + Text()}; }

  // Lets a function that returns a Result or a Status write `return error;`.
  template <typename T>
  operator std::expected<T, Error>() const {
    return std::unexpected(*this);
  }
};

inline Error Invalid(std::string message) { return {Code::kInvalid, std::move(message)}; }
inline Error Unavailable(std::string message) { return {Code::kUnavailable, std::move(message)}; }

// A value or an Error. Accessing the absent one aborts: every build defines _GLIBCXX_ASSERTIONS.
template <typename T>
using Result = std::expected<T, Error>;

// Success or an Error.
using Status = Result<void>;

}  // namespace berth

// Returns the error of a Status or Result from the enclosing function.
#define BERTH_TRY(expression)                                                                   \
  do {                                                                                          \
    if (const auto& berth_outcome = (expression); !berth_outcome) return berth_outcome.error(); \
  } while (false)

// BERTH_ASSIGN(auto text, ReadFile(path)) takes a Result's value, or returns its error.
#define BERTH_ASSIGN(target, expression) \
  BERTH_ASSIGN_VIA(BERTH_JOIN(berth_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` is a declaration.
#define BERTH_ASSIGN_VIA(result, target, expression) \
  auto result = (expression);                        \
  if (!result) return result.error();                \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define BERTH_JOIN(a, b) BERTH_JOIN_EXPANDED(a, b)
#define BERTH_JOIN_EXPANDED(a, b) a##b
