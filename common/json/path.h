#pragma once

#include <string>
#include <vector>

#include "common/json/field.h"

namespace berth {

// A place in a JSON value. A step into a list is an index. With no steps it is the value itself.
class JsonPath {
 public:
  JsonPath() = default;
  // As in "spec.containers.0.image".
  explicit JsonPath(std::string_view dotted);

  JsonPath operator/(const JsonPath& rest) const;
  JsonPath Then(std::string step) const;

  // Null if nothing is there.
  const Json& In(const Json& root) const;
  Field In(const Field& root) const;
  // It makes the objects that lead there. An index must be in its list.
  Json& At(Json& root) const;
  void Erase(Json& root) const;

  bool empty() const { return steps_.empty(); }
  std::string Text() const;

 private:
  std::vector<std::string> steps_;
};

}  // namespace berth
