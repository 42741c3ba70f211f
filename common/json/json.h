#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/base/result.h"
#include "common/base/selector.h"

namespace berth {

// Parsers refuse anything deeper, so walking a Json recursively is safe.
inline constexpr size_t kNestingMax = 100;

// A template, so that Json can name it while Json is still incomplete.
template <typename Value>
struct KeyAnd {
  std::string key;
  Value value;

  bool operator==(const KeyAnd&) const = default;
};

// A JSON value. RapidJSON reads and writes it; this type adds value semantics, and remembers the
// line that each value came from. An object's keys are sorted, so equal values dump to equal text.
//
// Reading never fails: a missing member is null, and a value of another type reads as empty, zero
// or false. To check a user's input, read it through Field.
class Json {
 public:
  using Member = KeyAnd<Json>;
  using Items = std::vector<Json>;
  using Members = std::vector<Member>;

  Json();
  Json(bool value);
  template <std::integral T>
  Json(T value) : value_(static_cast<int64_t>(value)) {}
  Json(double value);
  Json(std::string value);
  Json(std::string_view value);
  Json(const char* value);
  Json(Items items);
  Json(const Labels& strings);
  Json(const Json&);
  Json(Json&&) noexcept;
  Json& operator=(const Json&);
  Json& operator=(Json&&) noexcept;
  ~Json();

  static Json Object(std::initializer_list<Member> members);
  static Json Object();
  static Json Array(std::initializer_list<Json> items = {});
  // Refuses a repeated key, as "line N: ...".
  static Result<Json> FromMembers(Members members);

  // Exactly one value. Errors start with "line N: ".
  static Result<Json> Parse(std::string_view text);
  static Json ParseOrNull(std::string_view text);
  // Any number of values, one after another.
  static Result<Items> ParseSequence(std::string_view text);
  // Always valid UTF-8, so that what was stored as text can be parsed again.
  std::string Dump() const;
  std::string DumpIndented() const;

  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_bool() const { return std::holds_alternative<bool>(value_); }
  bool is_int() const { return std::holds_alternative<int64_t>(value_); }
  bool is_real() const { return std::holds_alternative<double>(value_); }
  bool is_string() const { return std::holds_alternative<std::string>(value_); }
  bool is_array() const { return std::holds_alternative<Items>(value_); }
  bool is_object() const { return std::holds_alternative<Members>(value_); }

  bool boolean() const;
  int64_t integer() const;
  double real() const;
  const std::string& string() const { return HeldOrEmpty<std::string>(); }
  const Items& items() const { return HeldOrEmpty<Items>(); }
  const Members& members() const { return HeldOrEmpty<Members>(); }
  Labels strings() const;  // An object's members, as text.
  const Json& operator[](std::string_view key) const;
  const Json* Find(std::string_view key) const;

  // The member, added as null if it is absent. Anything but an object first becomes an empty one.
  Json& At(std::string_view key);
  // Does nothing unless this is an object with that key.
  void Erase(std::string_view key);
  // Anything but an array first becomes an empty one.
  Items& MutableItems();
  void Push(Json item) { MutableItems().push_back(std::move(item)); }

  // 0 for a scalar, 1 for a list or object of scalars, and so on.
  size_t Depth() const;

  // Counted from 1. It is 0 for a value that was not parsed.
  int line() const { return line_; }
  void set_line(int line) { line_ = line; }

  bool operator==(const Json& other) const;

 private:
  friend class JsonBuilder;

  template <typename T>
  const T& HeldOrEmpty() const {
    if (const T* const held = std::get_if<T>(&value_)) return *held;
    static const T empty{};
    return empty;
  }

  std::variant<std::monostate, bool, int64_t, double, std::string, Items, Members> value_;
  int line_ = 0;
};

}  // namespace berth
