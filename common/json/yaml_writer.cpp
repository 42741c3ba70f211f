#include <absl/strings/ascii.h>

#include <yaml-cpp/emitter.h>

#include "common/base/text.h"
#include "common/json/yaml.h"
#include "common/json/yaml_scalar.h"

namespace berth {
namespace {

void EmitText(const std::string& text, YAML::Emitter& out) {
  const std::optional<Json> meaning = ResolvePlainScalar(text);
  // Other readers take "2026-01-01" for a date and "1:30" for a number.
  const bool datelike =
      !text.empty() && absl::ascii_isdigit(text[0]) && text.find_first_of("-:") < 5;
  if (!meaning || !meaning->is_string() || datelike || text == "<<" || text.starts_with("---") ||
      text.starts_with("...") || Printable(text) != text) {
    out << YAML::DoubleQuoted;
  }
  out << text;
}

void Emit(const Json& value, YAML::Emitter& out) {
  if (value.is_object()) {
    if (value.members().empty()) out << YAML::Flow;
    out << YAML::BeginMap;
    for (const auto& [key, member] : value.members()) {
      EmitText(key, out << YAML::Key);
      Emit(member, out << YAML::Value);
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    if (value.items().empty()) out << YAML::Flow;
    out << YAML::BeginSeq;
    for (const Json& item : value.items()) Emit(item, out);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    EmitText(value.string(), out);
  } else if (value.is_null()) {
    out << YAML::LowerNull << YAML::Null;
  } else {
    out << value.Dump();
  }
}

}  // namespace

std::string DumpYaml(const Json& value) {
  YAML::Emitter out;
  Emit(value, out);
  return std::string(out.c_str(), out.size()) + "\n";
}

}  // namespace berth
