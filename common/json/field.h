#pragma once

#include <array>
#include <initializer_list>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/enum_names.h"
#include "common/base/quantity.h"
#include "common/base/time.h"
#include "common/json/json.h"

namespace berth {

// Reads input that may be wrong. The first fault is kept in `status`, with the path of its field;
// reading goes on with empty values, so a decoder runs straight through and checks once at the end.
// Null counts as absent, as it does in Kubernetes.
class Field {
 public:
  using Check = Status (*)(std::string_view);

  // Both arguments must outlive this Field and all that are made from it.
  Field(const Json& value, Status& status)
      : root_(&value), nearest_(&value), value_(&value), status_(&status) {}

  Field operator[](std::string_view key) const;
  std::vector<Field> Items(size_t most = std::numeric_limits<size_t>::max()) const;
  std::vector<std::pair<std::string, Field>> Members() const;

  bool present() const { return !value_->is_null(); }
  const Json& json() const { return *value_; }

  // Fails if the value is absent, or is empty text or an empty list.
  Field Required() const;
  // Fails on a key that is not one of these.
  void Only(std::initializer_list<std::string_view> keys) const;
  void Fail(std::string message) const;
  void Expect(const Status& status) const;

  // Each gives its empty value, or `absent`, for a field that is not there.
  std::string String(Check check = nullptr) const;
  std::vector<std::string> Strings(Check check = nullptr) const;
  Labels StringMap(Check check_key = nullptr, Check check_value = nullptr) const;
  bool Bool() const;
  int64_t Int(int64_t least, int64_t most, int64_t absent = 0) const;
  Quantity Amount() const;  // Never negative.
  Duration Period(Duration absent) const;
  std::string OneOf(std::initializer_list<std::string_view> words) const;

  // An absent value gives the enum's first.
  template <typename Enum, size_t N>
  Enum As(const EnumNames<Enum, N>& names) const {
    return static_cast<Enum>(IndexIn(names.names));
  }

 private:
  Field Child(const Json& value) const;
  std::string Path() const;
  bool Is(bool right_type, std::string_view wanted) const;
  size_t IndexIn(std::span<const std::string_view> words) const;

  // A path is needed only for a fault, so it is found then, by a search from the root for the
  // nearest value that exists.
  const Json* root_;
  const Json* nearest_;
  const Json* value_;
  Status* status_;
  // The keys from there on, each ended by a NUL, as far as they fit.
  uint8_t absent_size_ = 0;
  std::array<char, 127> absent_keys_{};
};

// The line of the field that an Error names, or of the nearest one around it that exists.
int LineOf(const Json& document, std::string_view path);

// "line N: field: message", for a fault that a Field found in `document`.
Error Locate(const Json& document, const Error& error);

}  // namespace berth
