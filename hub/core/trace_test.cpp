// Holds the core to the decisions that Kueue made. traces/README.md has the format.

#include <filesystem>
#include <format>

#include "common/system/files.h"
#include "hub/core/test_site.h"
#include "hub/manifests/manifest.h"
#include "hub/manifests/pod.h"
#include "hub/server/settings.h"

namespace berth::hub {
namespace {

std::vector<Json> AllTraces() {
  std::set<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator("hub/core/traces")) {
    if (entry.path().extension() == ".jsonl") files.insert(entry.path());
  }
  std::vector<Json> traces;
  for (const Path& file : files) {
    const Json::Items some = Must(Json::ParseSequence(Must(ReadFile(file))));
    traces.insert(traces.end(), some.begin(), some.end());
  }
  return traces;
}

ShapePtr ShapeOf(const Json& pod_sets) {
  Shape shape;
  for (const Json& set : pod_sets.items()) {
    Json pod =
        Json::Object({{"nodeSelector", set["nodeSelector"]}, {"tolerations", set["tolerations"]}});
    pod.At("containers")
        .Push(Json::Object({{"resources", Json::Object({{"requests", set["requests"]}})}}));
    Status status;
    shape.push_back(ReadPodSet(set["name"].string(), static_cast<int32_t>(set["count"].integer()),
                               Field(pod, status)));
    EXPECT_TRUE(status.has_value());
    if (set["minCount"].is_int()) shape.back().min_count = set["minCount"].integer();
  }
  return std::make_shared<const Shape>(std::move(shape));
}

class Player {
 public:
  explicit Player(const Json& trace)
      : ns_(trace["name"].string()),
        site_(Must(ParseSettings(trace["config"].Dump())).core.policy) {
    for (const Json& object : trace["objects"].items()) Apply(object);
  }

  // False if the core never comes to rest.
  bool Act(const Json& step) {
    if (const Json& job = step["submit"]; !job.is_null()) {
      WorkloadSpec spec = site_.Spec(job["name"].string(), job["queue"].string(), {},
                                     static_cast<int32_t>(job["priority"].integer()));
      spec.object.ns = ns_;
      spec.shape = ShapeOf(job["podSets"]);
      return site_.Submit(spec);
    }
    if (const Json& update = step["update"]; !update.is_null()) {
      return Apply(Json::Object({{"apiVersion", "kueue.x-k8s.io/v1beta2"},
                                 {"kind", "ClusterQueue"},
                                 {"metadata", Json::Object({{"name", update["name"]}})},
                                 {"spec", update["spec"]}}));
    }
    if (!step["reclaim"].is_null()) return Reclaim(step["reclaim"]);
    if (!step["finish"].is_null()) return site_.Finish(step["finish"].string());
    if (!step["deactivate"].is_null()) return site_.SetActive(step["deactivate"].string(), false);
    return site_.SetActive(step["reactivate"].string(), true);
  }

  Json Observed() {
    Json observed = Json::Object({{"admitted", Json::Object()}, {"evicted", Json::Array()}});
    for (const std::string& name : Split(site_.TakeEvicted(), ' ')) {
      if (!name.empty()) observed.At("evicted").Push(name);
    }
    for (const auto& [name, id] : site_.ids()) {
      const Attempt* const attempt = site_.Job(name).charged();
      if (attempt == nullptr) continue;
      for (const PodSetAssignment& pods : attempt->admission->pod_sets) {
        observed.At("admitted").At(name).At(pods.name) = Json::Object(
            {{"count", pods.count}, {"flavors", Labels(pods.flavors.begin(), pods.flavors.end())}});
      }
    }
    return observed;
  }

 private:
  bool Apply(const Json& object) {
    return site_.Step({ConfigSet{std::get<ConfigObject>(Must(DecodeManifest(object, ns_)).model)}});
  }

  bool Reclaim(const Json& reclaim) {
    WorkloadSpec spec = site_.Job(reclaim["name"].string()).spec;
    Shape shape = *spec.shape;
    for (PodSet& pods : shape) {
      pods.reclaimable = 0;
      for (const Json& done : reclaim["pods"].items()) {
        if (done["name"].string() == pods.name)
          pods.reclaimable = static_cast<int32_t>(done["count"].integer());
      }
    }
    spec.shape = std::make_shared<const Shape>(std::move(shape));
    return site_.Submit(spec);
  }

  std::string ns_;
  TestSite site_;
};

void Play(const Json& trace) {
  Player player(trace);
  int number = 0;
  for (Json step : trace["steps"].items()) {
    const Json expected = step["expect"];
    step.Erase("expect");
    ++number;
    SCOPED_TRACE(std::format("{}, step {}: {}", trace["name"].string(), number, step.Dump()));
    ASSERT_TRUE(player.Act(step));
    ASSERT_EQ(player.Observed().Dump(), expected.Dump());
  }
}

TEST(Traces, GetKueuesDecisions) {
  const std::vector<Json> traces = AllTraces();
  ASSERT_GE(traces.size(), 90);
  for (const Json& trace : traces) Play(trace);
}

}  // namespace
}  // namespace berth::hub
