#pragma once

#include <string>
#include <variant>
#include <vector>

#include "common/json/json.h"
#include "hub/model/workload.h"

namespace berth::hub {

inline constexpr size_t kManifestBytesMax = size_t{1} << 20;
// Less than a parser takes, so that the object can still be read inside a list or an event.
inline constexpr size_t kManifestDepthMax = kNestingMax - 10;

// An object that has been checked, in the two forms that the hub needs.
struct Manifest {
  ObjectKey key;
  std::string generate_name;  // Set if the name was made up from it.
  Labels labels;

  // For the core. A job's id and uid are still to be filled in.
  std::variant<ConfigObject, WorkloadSpec> model;

  // For the ledger: JSON, less the name, the namespace, and all that a server sets.
  std::string text;
  uint64_t digest = 0;
  // Of the part that cannot be changed: a job's once it is admitted, a LocalQueue's or a
  // JobFlow's ever.
  uint64_t fixed_digest = 0;

  std::vector<std::string> warnings;

  // Fills in the labels, the text and the digests. The key must be set.
  void Store(Json object);
  // The text, with the name and namespace.
  Json Object() const;
  // For a made-up name that turns out to be taken.
  void DrawAnotherName();
};

// Checks one object. An error names the field. `ns` is for an object that names no namespace.
Result<Manifest> DecodeManifest(Json object, const std::string& ns);

// The model of a queue, flavor or the like, from the text that DecodeManifest gave.
Result<ConfigObject> DecodeStoredConfig(const ObjectKey& key, const std::string& text);

}  // namespace berth::hub
