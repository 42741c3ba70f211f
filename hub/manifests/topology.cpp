#include "hub/manifests/topology.h"

#include <algorithm>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"

namespace berth::hub {

Topology ReadTopology(const std::string& name, const Field& spec) {
  spec.Required().Only({"levels"});
  Topology topology{name};
  Levels& levels = topology.levels;
  for (const Field& level : spec["levels"].Required().Items(16)) {
    level.Only({"nodeLabel"});
    std::string label = level["nodeLabel"].Required().String(CheckQualifiedName);
    if (std::ranges::count(levels, label) > 0)
      level["nodeLabel"].Fail(Quote(label) + " is listed twice");
    if (!levels.empty() && levels.back() == "kubernetes.io/hostname")
      level.Fail("cannot be below kubernetes.io/hostname");
    levels.push_back(std::move(label));
  }
  return topology;
}

std::optional<TopologyRequest> ReadTopologyRequest(const Field& annotations) {
  std::optional<TopologyRequest> request;
  for (const std::string_view way : {"required", "preferred", "unconstrained"}) {
    const Field annotation = annotations[std::format("kueue.x-k8s.io/podset-{}-topology", way)];
    if (!annotation.present()) continue;
    if (request) annotation.Fail("cannot be set beside another podset-...-topology annotation");
    request = {way == "unconstrained" ? "" : annotation.Required().String(CheckQualifiedName),
               way == "required"};
    if (way == "unconstrained") annotation.OneOf({"true", "false"});
  }
  return request;
}

}  // namespace berth::hub
