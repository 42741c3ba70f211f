#pragma once

#include <compare>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/enum_names.h"
#include "common/base/result.h"

namespace berth {

using Labels = std::map<std::string, std::string, std::less<>>;

// One term of a label selector or node selector.
struct Requirement {
  enum class Operator { kIn, kNotIn, kExists, kDoesNotExist, kGt, kLt };

  std::string key;
  Operator op = Operator::kIn;
  std::vector<std::string> values;

  bool Matches(const Labels& labels) const;
  auto operator<=>(const Requirement&) const = default;
};

inline constexpr auto kOperatorNames =
    NamesOf<Requirement::Operator>("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt");

// Requirements that must all hold. The empty selector matches everything.
struct Selector {
  std::vector<Requirement> requirements;

  // kubectl's notation: "a=b,c!=d,e in (f,g),h notin (i),j,!k,l>1".
  static Result<Selector> Parse(std::string_view text);

  // In the same notation.
  std::string Text() const;

  bool Matches(const Labels& labels) const;
  auto operator<=>(const Selector&) const = default;
};

}  // namespace berth
