#include "common/json/field.h"

#include <algorithm>
#include <cstring>
#include <format>

#include "common/base/text.h"

namespace berth {
namespace {

std::string Describe(const Json& value) {
  if (value.is_object()) return "a map";
  if (value.is_array()) return "a list";
  if (value.is_string()) return "the text " + Quote(value.string());
  return (value.is_bool() ? "the boolean " : "the number ") + value.Dump();
}

void AppendKey(std::string_view key, std::string& path) {
  if (key.find_first_of("./") != std::string_view::npos) {
    path.append("[").append(key).append("]");
  } else {
    path.append(path.empty() ? "" : ".").append(key);
  }
}

// False, with `path` as it was, if `wanted` is not within `from`.
bool AppendPathTo(const Json* wanted, const Json& from, std::string& path) {
  if (&from == wanted) return true;
  const size_t size = path.size();
  for (const auto& [key, member] : from.members()) {
    AppendKey(key, path);
    if (AppendPathTo(wanted, member, path)) return true;
    path.resize(size);
  }
  for (size_t i = 0; i < from.items().size(); ++i) {
    path.append("[").append(std::to_string(i)).append("]");
    if (AppendPathTo(wanted, from.items()[i], path)) return true;
    path.resize(size);
  }
  return false;
}

}  // namespace

Field Field::Child(const Json& value) const {
  Field child(value, *status_);
  child.root_ = root_;
  return child;
}

std::string Field::Path() const {
  std::string path;
  AppendPathTo(nearest_, *root_, path);
  std::vector<std::string> keys = Split({absent_keys_.data(), absent_size_}, '\0');
  keys.pop_back();
  for (const std::string& key : keys) AppendKey(key, path);
  return path;
}

Field Field::operator[](std::string_view key) const {
  static const Json null;
  if (const Json* const member = value_->Find(key)) return Child(*member);
  if (!value_->is_object()) Is(false, "a map");
  Field absent = *this;
  absent.value_ = &null;
  if (key.size() < absent_keys_.size() - absent_size_) {
    // The compiler's own copy, for a size that it knows to be small, is several times slower.
    std::memmove(&absent.absent_keys_.at(absent_size_), key.data(), key.size());
    absent.absent_size_ += key.size() + 1;
  }
  return absent;
}

std::vector<Field> Field::Items(size_t most) const {
  std::vector<Field> items;
  if (!Is(value_->is_array(), "a list")) return items;
  if (value_->items().size() > most) {
    Fail(std::format("has {} items; the most is {}", value_->items().size(), most));
    return items;
  }
  items.reserve(value_->items().size());
  for (const Json& item : value_->items()) items.push_back(Child(item));
  return items;
}

std::vector<std::pair<std::string, Field>> Field::Members() const {
  std::vector<std::pair<std::string, Field>> members;
  Is(value_->is_object(), "a map");
  members.reserve(value_->members().size());
  for (const auto& [key, member] : value_->members()) members.emplace_back(key, Child(member));
  return members;
}

Field Field::Required() const {
  if (!present() || (value_->is_string() && value_->string().empty()) ||
      (value_->is_array() && value_->items().empty())) {
    Fail("is required");
  }
  return *this;
}

void Field::Only(std::initializer_list<std::string_view> keys) const {
  Is(value_->is_object(), "a map");
  for (const Json::Member& member : value_->members()) {
    if (std::ranges::find(keys, member.key) != keys.end()) continue;
    (*this)[member.key].Fail(keys.size() == 0
                                 ? "unknown field; there are none here"
                                 : "unknown field; those here are " + Join(keys, ", "));
    return;
  }
}

void Field::Fail(std::string message) const {
  if (status_->has_value())
    *status_ = Error{Code::kInvalid, std::move(message), Truncate(Path(), 500)};
}

void Field::Expect(const Status& status) const {
  if (!status) Fail(status.error().message);
}

bool Field::Is(bool right_type, std::string_view wanted) const {
  if (right_type || !present()) return right_type;
  // Text in the place of a map is not quoted: in a kubeconfig it may be a token that lacks its key.
  const bool unquoted = value_->is_string() && (wanted == "a map" || wanted == "a list");
  Fail(std::format("must be {}, not {}", wanted, unquoted ? "text" : Describe(*value_)));
  return false;
}

std::string Field::String(Check check) const {
  const bool scalar = !value_->is_array() && !value_->is_object();
  if (!Is(value_->is_string(), scalar ? "text (put it in quotes)" : "text")) return {};
  if (check != nullptr) Expect(check(value_->string()));
  return value_->string();
}

std::vector<std::string> Field::Strings(Check check) const {
  std::vector<std::string> strings;
  for (const Field& item : Items()) strings.push_back(item.String(check));
  return strings;
}

Labels Field::StringMap(Check check_key, Check check_value) const {
  Labels strings;
  for (const auto& [key, member] : Members()) {
    if (check_key != nullptr) member.Expect(check_key(key));
    strings.emplace(key, member.String(check_value));
  }
  return strings;
}

bool Field::Bool() const { return Is(value_->is_bool(), "true or false") && value_->boolean(); }

int64_t Field::Int(int64_t least, int64_t most, int64_t absent) const {
  if (!Is(value_->is_int(), "a whole number")) return absent;
  const int64_t value = value_->integer();
  if (value >= least && value <= most) return value;
  Fail(std::format("must be from {} to {}, not {}", least, most, value));
  return absent;
}

Quantity Field::Amount() const {
  const bool number = value_->is_int() || value_->is_real();
  if (!Is(number || value_->is_string(), "a quantity")) return {};
  const Result<Quantity> amount = Quantity::Parse(number ? value_->Dump() : value_->string());
  if (amount && !amount->is_negative()) return *amount;
  Fail(amount ? "must not be negative" : amount.error().message);
  return {};
}

Duration Field::Period(Duration absent) const {
  if (value_->is_int() && value_->integer() == 0) return Duration::zero();
  if (!Is(value_->is_string(), "a duration such as 30s or 15m")) return absent;
  const Result<Duration> period = ParseDuration(value_->string());
  if (period) return *period;
  Fail(period.error().message);
  return absent;
}

size_t Field::IndexIn(std::span<const std::string_view> words) const {
  const std::string word = String();
  const auto found = std::ranges::find(words, word);
  if (found != words.end()) return found - words.begin();
  if (!word.empty()) Fail(std::format("must be one of {}, not {}", Join(words, ", "), Quote(word)));
  return 0;
}

std::string Field::OneOf(std::initializer_list<std::string_view> words) const {
  IndexIn(words);
  return value_->string();
}

int LineOf(const Json& document, std::string_view path) {
  const Json* value = &document;
  while (!path.empty()) {
    const bool bracketed = path.starts_with('[');
    if (bracketed || path.starts_with('.')) path.remove_prefix(1);
    const std::string_view step = path.substr(0, path.find_first_of(bracketed ? "]" : ".["));
    path.remove_prefix(std::min(path.size(), step.size() + (bracketed ? 1 : 0)));
    const int64_t index = ParseInt(step).value_or(-1);
    const bool is_item = index >= 0 && index < std::ssize(value->items());
    const Json* const next = is_item ? &value->items()[index] : value->Find(step);
    if (next == nullptr) break;
    value = next;
  }
  return value->line();
}

Error Locate(const Json& document, const Error& error) {
  return error.In(std::format("line {}", std::max(1, LineOf(document, error.field))));
}

}  // namespace berth
