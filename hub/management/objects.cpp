#include "hub/management/objects.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {

Name Name::Of(const Json& object) {
  return {object["metadata"]["namespace"].string(), object["metadata"]["name"].string()};
}

int64_t VersionOf(const Json& object) {
  return ParseInt(object["metadata"]["resourceVersion"].string()).value_or(0);
}

ObjectKey KeyOf(const Json& object) {
  return Name::Of(object).As(KindNamed(KindNameOf(object))->kind);
}

Instant CreationTimeOf(const Json& object) {
  return ParseTime(object["metadata"]["creationTimestamp"].string()).value_or(Instant());
}

bool IsPartOfBerth(const Json& object) {
  return object["metadata"]["labels"][kPartOfLabel].string() == kPartOfBerth;
}

bool HasFinalizer(const Json& object, std::string_view finalizer) {
  return std::ranges::count(object["metadata"]["finalizers"].items(), Json(finalizer)) > 0;
}

Json MergePatchBetween(const Json& from, const Json& to) {
  Json patch;
  for (const auto& [key, value] : from.members()) {
    if (!value.is_null() && to[key].is_null()) patch.At(key) = Json();
  }
  for (const auto& [key, value] : to.members()) {
    if (value.is_null() || value == from[key]) continue;
    Json change =
        value.is_object() && from[key].is_object() ? MergePatchBetween(from[key], value) : value;
    if (!change.is_null()) patch.At(key) = std::move(change);
  }
  return patch;
}

ApiRequest PatchOf(const Json& object, Json patch, std::string_view subresource) {
  patch.At("metadata").At("resourceVersion") = object["metadata"]["resourceVersion"];
  const Name name = Name::Of(object);
  const std::string path = object["kind"].string() == "Pod"
                               ? std::format("/api/v1/namespaces/{}/pods/{}", name.ns, name.name)
                               : ClusterPathOf(KeyOf(object));
  return MergePatch(std::format("{}{}?fieldManager=berth", path, subresource), patch);
}

std::optional<ApiRequest> StatusPatchOf(const Json& object, const Json& status) {
  const Json patch = MergePatchBetween(object["status"], status);
  if (patch.is_null()) return std::nullopt;
  return PatchOf(object, Json::Object({{"status", patch}}), "/status");
}

ApiRequest FinalizerPatchOf(const Json& object, std::string_view finalizer, bool wanted) {
  Json::Items finalizers = object["metadata"]["finalizers"].items();
  std::erase(finalizers, Json(finalizer));
  if (wanted) finalizers.emplace_back(finalizer);
  return PatchOf(object, Json::Object({{"metadata", Json::Object({{"finalizers", finalizers}})}}));
}

ApiRequest CreationOf(Kind kind, const std::string& ns, const Json& object) {
  return {"POST", ClusterPathOf({kind, ns}) + "?fieldManager=berth", object.Dump()};
}

ApiRequest DeletionOf(const ObjectKey& key, const std::string& uid) {
  const Json options = Json::Object(
      {{"propagationPolicy", "Background"}, {"preconditions", Json::Object({{"uid", uid}})}});
  return {"DELETE", ClusterPathOf(key), options.Dump()};
}

}  // namespace berth::hub
