#include "hub/manifests/documents.h"

#include <format>

#include "common/base/text.h"
#include "common/json/yaml.h"

namespace berth::hub {
namespace {

Status Flatten(Json document, Json::Items& objects) {
  if (!document.is_object()) {
    return Invalid(
        std::format("line {}: expected an object with apiVersion and kind", document.line()));
  }
  const std::string kind = document["kind"].string();
  if (!kind.ends_with("List")) {
    objects.push_back(std::move(document));
    return {};
  }
  if (!document["items"].is_array() && !document["items"].is_null()) {
    return Invalid(std::format("line {}: items: must be a list", document["items"].line()));
  }
  const Json api_version = document["apiVersion"];
  for (Json& item : document.At("items").MutableItems()) {
    // An API server leaves the type off the items of a JobList and the like.
    if (kind != "List" && item.is_object() && item["kind"].is_null()) {
      item.At("kind") = kind.substr(0, kind.size() - 4);
      item.At("apiVersion") = api_version;
    }
    BERTH_TRY(Flatten(std::move(item), objects));
  }
  return {};
}

}  // namespace

Result<Json::Items> ReadObjects(std::string_view bytes) {
  BERTH_ASSIGN(Json::Items documents, ParseDocuments(bytes));
  Json::Items objects;
  for (Json& document : documents) BERTH_TRY(Flatten(std::move(document), objects));
  return objects;
}

std::string DescribeManifest(const Json& object) {
  const std::string& kind = object["kind"].string();
  std::string name = object["metadata"]["name"].string();
  if (name.empty()) name = object["metadata"]["generateName"].string();
  return (kind.empty() ? "object" : Printable(Truncate(kind, 63))) +
         (name.empty() ? "" : " " + Quote(name));
}

}  // namespace berth::hub
