#include "common/json/json.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"

namespace berth {
namespace {

template <typename Members>
auto PlaceOf(Members& members, std::string_view key) {
  return std::ranges::lower_bound(members, key, std::less<>(), &Json::Member::key);
}

}  // namespace

Json::Json() = default;
Json::Json(bool value) : value_(value) {}
Json::Json(double value) : value_(value) {}
Json::Json(std::string value) : value_(std::move(value)) {}
Json::Json(std::string_view value) : value_(std::string(value)) {}
Json::Json(const char* value) : value_(std::string(value)) {}
Json::Json(Items items) : value_(std::move(items)) {}
Json::Json(const Labels& strings) : value_(Members()) {
  for (const auto& [key, value] : strings) At(key) = value;
}
Json::Json(const Json&) = default;
Json::Json(Json&&) noexcept = default;
Json& Json::operator=(const Json&) = default;
Json& Json::operator=(Json&&) noexcept = default;
Json::~Json() = default;

Json Json::Object() {
  Json object;
  object.value_ = Members();
  return object;
}

Json Json::Object(std::initializer_list<Member> members) {
  Json object = Object();
  auto& all = std::get<Members>(object.value_);
  all.reserve(members.size());
  for (const Member& member : members) object.At(member.key) = member.value;
  return object;
}

Json Json::Array(std::initializer_list<Json> items) { return Json(Items(items)); }

Result<Json> Json::FromMembers(Members members) {
  if (!std::ranges::is_sorted(members, {}, &Member::key))
    std::ranges::sort(members, {}, &Member::key);
  const auto repeated = std::ranges::adjacent_find(members, {}, &Member::key);
  if (repeated != members.end()) {
    const int line = std::max(repeated->value.line(), std::next(repeated)->value.line());
    return Invalid(std::format("line {}: the key {} is given twice", line, Quote(repeated->key)));
  }
  Json object;
  object.value_ = std::move(members);
  return object;
}

bool Json::boolean() const { return HeldOrEmpty<bool>(); }
int64_t Json::integer() const { return HeldOrEmpty<int64_t>(); }
// A whole number is written with no point, and so comes back as an integer.
double Json::real() const {
  return is_int() ? static_cast<double>(integer()) : HeldOrEmpty<double>();
}

Labels Json::strings() const {
  Labels labels;
  for (const auto& [key, value] : members()) labels.emplace(key, value.string());
  return labels;
}

const Json* Json::Find(std::string_view key) const {
  // Most keys differ in length, so a short object is quicker read through than searched.
  constexpr size_t kReadThroughMax = 24;
  const Members& all = members();
  if (all.size() > kReadThroughMax) {
    const auto place = PlaceOf(all, key);
    return place != all.end() && place->key == key ? &place->value : nullptr;
  }
  for (const Member& member : all) {
    if (member.key == key) return &member.value;
  }
  return nullptr;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json null;
  const Json* const found = Find(key);
  return found != nullptr ? *found : null;
}

Json& Json::At(std::string_view key) {
  constexpr size_t kFirstRoom = 4;
  if (const Json* const found = Find(key)) return const_cast<Json&>(*found);
  if (!is_object()) value_ = Members();
  auto& all = std::get<Members>(value_);
  if (all.capacity() == 0) all.reserve(kFirstRoom);
  return all.insert(PlaceOf(all, key), {std::string(key), {}})->value;
}

void Json::Erase(std::string_view key) {
  if (Find(key) == nullptr) return;
  auto& all = std::get<Members>(value_);
  all.erase(PlaceOf(all, key));
}

Json::Items& Json::MutableItems() {
  if (!is_array()) value_ = Items();
  return std::get<Items>(value_);
}

size_t Json::Depth() const {
  size_t inner = 0;
  for (const Json& item : items()) inner = std::max(inner, item.Depth());
  for (const Member& member : members()) inner = std::max(inner, member.value.Depth());
  return is_array() || is_object() ? inner + 1 : 0;
}

bool Json::operator==(const Json& other) const { return value_ == other.value_; }

}  // namespace berth
