#pragma once

#include <optional>
#include <string>

#include "common/base/time.h"
#include "common/json/json.h"
#include "common/kube/api.h"
#include "common/kube/object.h"
#include "common/protocol/attempt.h"
#include "hub/model/objects.h"

// Reading and changing any Kubernetes object, as JSON.
namespace berth::hub {

// On everything that the hub installs or makes in the management cluster.
inline constexpr std::string_view kPartOfLabel = "app.kubernetes.io/part-of";
inline constexpr std::string_view kPartOfBerth = "berth";

struct Name {
  std::string ns;
  std::string name;

  static Name Of(const Json& object);
  static Name Of(const ObjectKey& key) { return {key.ns, key.name}; }
  ObjectKey As(Kind kind) const { return {kind, ns, name}; }
  auto operator<=>(const Name&) const = default;
};

// 0 if the text is not a number.
int64_t VersionOf(const Json& object);
// It must be of a kind that the hub knows.
ObjectKey KeyOf(const Json& object);
Instant CreationTimeOf(const Json& object);

bool IsPartOfBerth(const Json& object);
bool HasFinalizer(const Json& object, std::string_view finalizer);

// The merge patch that turns one object into the other; null if they are equal.
Json MergePatchBetween(const Json& from, const Json& to);

// Each of these applies only to this very version of `object`, which must have its kind.
ApiRequest PatchOf(const Json& object, Json patch, std::string_view subresource = "");
// Nothing if the status is that already.
std::optional<ApiRequest> StatusPatchOf(const Json& object, const Json& status);
ApiRequest FinalizerPatchOf(const Json& object, std::string_view finalizer, bool wanted);

ApiRequest CreationOf(Kind kind, const std::string& ns, const Json& object);
ApiRequest DeletionOf(const ObjectKey& key, const std::string& uid);

}  // namespace berth::hub
