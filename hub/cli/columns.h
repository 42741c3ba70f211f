#pragma once

#include <string>
#include <utility>
#include <vector>

#include "common/json/json.h"
#include "hub/model/objects.h"

namespace berth::cli {

// A heading and a value for each of an object's columns between NAME and AGE, and for those after
// AGE.
struct Columns {
  using List = std::vector<std::pair<std::string, std::string>>;

  List narrow;
  List last;  // Long text, which is best placed at the end of the line.
};

Columns ColumnsOf(hub::Kind kind, const Json& object, bool wide);

// "a=b,c=d"
std::string PairsOf(const Json& map);

}  // namespace berth::cli
