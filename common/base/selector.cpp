#include "common/base/selector.h"

#include <algorithm>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"

namespace berth {
namespace {

using Operator = Requirement::Operator;

// Splits at the commas that are outside parentheses.
std::vector<std::string_view> SplitTerms(std::string_view text) {
  std::vector<std::string_view> terms;
  size_t start = 0;
  bool in_set = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '(' || text[i] == ')') in_set = text[i] == '(';
    if (text[i] == ',' && !in_set) {
      terms.push_back(text.substr(start, i - start));
      start = i + 1;
    }
  }
  terms.push_back(text.substr(start));
  return terms;
}

Result<Requirement> ParseTerm(std::string_view term) {
  if (term.starts_with('!')) {
    return Requirement{std::string(Trim(term.substr(1))), Operator::kDoesNotExist};
  }
  const std::string key(term.substr(0, term.find_first_of(" \t=!<>(")));
  const std::string_view rest = Trim(term.substr(key.size()));
  if (rest.empty()) return Requirement{key, Operator::kExists};

  const std::pair<std::string_view, Operator> signs[] = {{"==", Operator::kIn},
                                                         {"=", Operator::kIn},
                                                         {"!=", Operator::kNotIn},
                                                         {">", Operator::kGt},
                                                         {"<", Operator::kLt}};
  for (const auto& [sign, op] : signs) {
    if (!rest.starts_with(sign)) continue;
    return Requirement{key, op, {std::string(Trim(rest.substr(sign.size())))}};
  }

  const size_t open = rest.find('(');
  const std::string_view word = Trim(rest.substr(0, open));
  if (open == std::string_view::npos || !rest.ends_with(')') || (word != "in" && word != "notin")) {
    return Invalid(std::format("expected =, !=, in (...) or notin (...) after {}", Quote(key)));
  }
  Requirement requirement{key, word == "in" ? Operator::kIn : Operator::kNotIn};
  for (const std::string& value : Split(rest.substr(open + 1, rest.size() - open - 2), ',')) {
    requirement.values.emplace_back(Trim(value));
  }
  return requirement;
}

Result<Requirement> ParseCheckedTerm(std::string_view term) {
  BERTH_ASSIGN(Requirement requirement, ParseTerm(term));
  BERTH_TRY(CheckQualifiedName(requirement.key));
  const bool numeric = requirement.op == Operator::kGt || requirement.op == Operator::kLt;
  for (const std::string& value : requirement.values) {
    BERTH_TRY(CheckLabelValue(value));
    if (numeric && !ParseInt(value)) return Invalid(Quote(value) + " is not an integer");
  }
  return requirement;
}

}  // namespace

bool Requirement::Matches(const Labels& labels) const {
  const auto label = labels.find(key);
  if (label == labels.end()) return op == Operator::kNotIn || op == Operator::kDoesNotExist;
  const bool listed = std::ranges::find(values, label->second) != values.end();
  switch (op) {
    case Operator::kIn:
      return listed;
    case Operator::kNotIn:
      return !listed;
    case Operator::kExists:
      return true;
    case Operator::kDoesNotExist:
      return false;
    case Operator::kGt:
    case Operator::kLt:
      break;
  }
  const auto have = ParseInt(label->second);
  const auto bound = values.size() == 1 ? ParseInt(values[0]) : std::nullopt;
  return have && bound && (op == Operator::kGt ? *have > *bound : *have < *bound);
}

Result<Selector> Selector::Parse(std::string_view text) {
  Selector selector;
  if (Trim(text).empty()) return selector;
  for (const std::string_view term : SplitTerms(text)) {
    Result<Requirement> requirement = ParseCheckedTerm(Trim(term));
    if (!requirement) return requirement.error().In("selector " + Quote(text));
    selector.requirements.push_back(*std::move(requirement));
  }
  return selector;
}

std::string Selector::Text() const {
  // By operator.
  constexpr std::string_view kForms[] = {"{0} in ({1})", "{0} notin ({1})", "{0}",
                                         "!{0}",         "{0}>{1}",         "{0}<{1}"};
  std::vector<std::string> parts;
  parts.reserve(requirements.size());
  for (const Requirement& one : requirements) {
    const std::string values = Join(one.values, ",");
    parts.push_back(
        std::vformat(kForms[static_cast<size_t>(one.op)], std::make_format_args(one.key, values)));
  }
  return Join(parts, ",");
}

bool Selector::Matches(const Labels& labels) const {
  return std::ranges::all_of(requirements, [&](const Requirement& r) { return r.Matches(labels); });
}

}  // namespace berth
