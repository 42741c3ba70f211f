#include "common/json/path.h"

#include "common/base/text.h"

namespace berth {
namespace {

std::optional<size_t> IndexIn(const Json& list, const std::string& step) {
  if (!list.is_array()) return std::nullopt;
  const int64_t index = ParseInt(step).value_or(-1);
  return index >= 0 && index < std::ssize(list.items()) ? std::optional<size_t>(index)
                                                        : std::nullopt;
}

const Json& Follow(const Json& root, std::span<const std::string> steps) {
  const Json* at = &root;
  for (const std::string& step : steps) {
    const std::optional<size_t> index = IndexIn(*at, step);
    at = index ? &at->items()[*index] : &(*at)[step];
  }
  return *at;
}

}  // namespace

JsonPath::JsonPath(std::string_view dotted) {
  if (!dotted.empty()) steps_ = Split(dotted, '.');
}

JsonPath JsonPath::operator/(const JsonPath& rest) const {
  JsonPath both = *this;
  both.steps_.insert(both.steps_.end(), rest.steps_.begin(), rest.steps_.end());
  return both;
}

JsonPath JsonPath::Then(std::string step) const {
  JsonPath longer = *this;
  longer.steps_.push_back(std::move(step));
  return longer;
}

const Json& JsonPath::In(const Json& root) const { return Follow(root, steps_); }

Field JsonPath::In(const Field& root) const {
  Field at = root;
  for (const std::string& step : steps_) {
    const std::optional<size_t> index = IndexIn(at.json(), step);
    at = index ? at.Items()[*index] : at[step];
  }
  return at;
}

Json& JsonPath::At(Json& root) const {
  Json* at = &root;
  for (const std::string& step : steps_) {
    const std::optional<size_t> index = IndexIn(*at, step);
    at = index ? &at->MutableItems()[*index] : &at->At(step);
  }
  return *at;
}

void JsonPath::Erase(Json& root) const {
  if (empty()) return;
  const_cast<Json&>(Follow(root, std::span(steps_).first(steps_.size() - 1))).Erase(steps_.back());
}

std::string JsonPath::Text() const { return Join(steps_, "."); }

}  // namespace berth
