#include "hub/manifests/conversion.h"

#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

void Rename(Json& map, std::string_view from, std::string_view to) {
  if (map[from].is_null()) return;
  Json value = std::move(map.At(from));
  map.Erase(from);
  map.At(to) = std::move(value);
}

// One object on its way up to v1beta2, or down from it.
class Converter {
 public:
  Converter(Json& spec, Json& status, bool up, size_t& expansion)
      : spec_(spec), status_(status), up_(up), expansion_(expansion) {}

  void ClusterQueue() {
    Respell(spec_, "cohort", "cohortName");
    if (!up_) return;
    // Applying the same manifest again brings both, as the list reads back as a strategy.
    if (!spec_["admissionChecks"].items().empty()) spec_.Erase("admissionChecksStrategy");
    for (const Json& check : Json::Items(spec_["admissionChecks"].items())) {
      spec_.At("admissionChecksStrategy")
          .At("admissionChecks")
          .Push(Json::Object({{"name", check}}));
    }
    spec_.Erase("admissionChecks");
    for (const char* key : {"whenCanBorrow", "whenCanPreempt"}) {
      const std::string policy = spec_["flavorFungibility"][key].string();
      if (policy == "Borrow" || policy == "Preempt") {
        spec_.At("flavorFungibility").At(key) = "MayStopSearch";
      }
    }
    status_.Erase("pendingWorkloadsStatus");
  }

  void LocalQueue() {
    Respell(status_, "flavorUsage", "flavorsUsage");
    status_.Erase("flavors");
  }

  void MultiKueueCluster() {
    if (!spec_.is_object()) return;
    if (up_) {
      spec_ = Json::Object({{"clusterSource", spec_}});
    } else {
      spec_ = Json(spec_["clusterSource"]);
    }
  }

  void Workload() {
    // The older spelling is Kueue's own.
    Respell(status_, "accumulatedPastExexcutionTimeSeconds", "accumulatedPastExecutionTimeSeconds");
    up_ ? PriorityClassUp() : PriorityClassDown();
    if (!status_["admission"]["podSetAssignments"].is_array()) return;
    for (Json& pod_set : status_.At("admission").At("podSetAssignments").MutableItems()) {
      if (!pod_set["topologyAssignment"].is_object()) continue;
      Json& topology = pod_set.At("topologyAssignment");
      topology = Json::Object(
          {{"levels", topology["levels"]},
           {up_ ? "slices" : "domains", up_ ? SlicesOf(topology) : DomainsOf(topology)}});
    }
  }

 private:
  static constexpr std::string_view kKueueSource = "kueue.x-k8s.io/workloadpriorityclass";
  static constexpr std::string_view kPodSource = "scheduling.k8s.io/priorityclass";

  void Respell(Json& map, std::string_view older, std::string_view newer) const {
    up_ ? Rename(map, older, newer) : Rename(map, newer, older);
  }

  void PriorityClassUp() {
    const std::string source = spec_["priorityClassSource"].string();
    const std::string name = spec_["priorityClassName"].string();
    spec_.Erase("priorityClassSource");
    spec_.Erase("priorityClassName");
    if (source.empty() || name.empty()) return;
    const bool kueue = source == kKueueSource;
    spec_.At("priorityClassRef") =
        Json::Object({{"group", kueue ? "kueue.x-k8s.io" : "scheduling.k8s.io"},
                      {"kind", kueue ? "WorkloadPriorityClass" : "PriorityClass"},
                      {"name", name}});
  }

  void PriorityClassDown() {
    const Json reference = spec_["priorityClassRef"];
    if (reference.is_null()) return;
    spec_.Erase("priorityClassRef");
    spec_.At("priorityClassName") = reference["name"];
    spec_.At("priorityClassSource") =
        reference["kind"].string() == "PriorityClass" ? kPodSource : kKueueSource;
  }

  // One slice holds every domain, with each value written out.
  static Json SlicesOf(const Json& topology) {
    const Json::Items& domains = topology["domains"].items();
    if (domains.empty()) return Json::Array();
    Json slice = Json::Object({{"domainCount", domains.size()}});
    Json::Items levels(topology["levels"].items().size());
    for (const Json& domain : domains) {
      slice.At("podCounts").At("individual").Push(domain["count"]);
      const Json::Items& values = domain["values"].items();
      for (size_t i = 0; i < std::min(levels.size(), values.size()); ++i) {
        levels[i].At("individual").At("roots").Push(values[i]);
      }
    }
    slice.At("valuesPerLevel") = std::move(levels);
    return Json::Array({slice});
  }

  bool MayGrowBy(size_t text_bytes) {
    return (expansion_ += 2 * sizeof(Json) + text_bytes) <= kExpansionBytesMax;
  }

  Json DomainsOf(const Json& topology) {
    const auto nth = [](const Json& list, size_t i) -> const Json& {
      static const Json none;
      return i < list.items().size() ? list.items()[i] : none;
    };
    Json::Items domains;
    for (const Json& slice : topology["slices"].items()) {
      const Json& counts = slice["podCounts"];
      for (int64_t i = 0; i < slice["domainCount"].integer() && MayGrowBy(sizeof(Json::Member));
           ++i) {
        Json& domain = domains.emplace_back();
        domain.At("count") =
            (counts["universal"].is_null() ? nth(counts["individual"], i) : counts["universal"])
                .integer();
        for (const Json& level : slice["valuesPerLevel"].items()) {
          const Json& parts = level["individual"];
          std::string value = parts.is_null()
                                  ? level["universal"].string()
                                  : parts["prefix"].string() + nth(parts["roots"], i).string() +
                                        parts["suffix"].string();
          if (!MayGrowBy(value.size())) break;
          domain.At("values").Push(std::move(value));
        }
      }
    }
    return domains;
  }

  Json& spec_;
  Json& status_;
  bool up_;
  size_t& expansion_;  // In bytes.
};

void Convert(Json& object, std::string_view api_version, size_t& expansion) {
  if (object["apiVersion"].string() == api_version) return;
  object.At("apiVersion") = api_version;
  Json spec = object["spec"];
  Json status = object["status"];
  Converter converter(spec, status, /*up=*/api_version == kKueue, expansion);
  const std::string& kind = object["kind"].string();
  if (kind == "ClusterQueue") converter.ClusterQueue();
  if (kind == "LocalQueue") converter.LocalQueue();
  if (kind == "MultiKueueCluster") converter.MultiKueueCluster();
  if (kind == "Workload") converter.Workload();
  if (kind == "AdmissionCheck") spec.Erase("retryDelayMinutes");
  if (!spec.is_null()) object.At("spec") = std::move(spec);
  if (!status.is_null()) object.At("status") = std::move(status);
}

}  // namespace

Status ConvertKueueObjects(std::span<Json> objects, std::string_view api_version) {
  size_t expansion = 0;
  for (Json& object : objects) Convert(object, api_version, expansion);
  if (expansion <= kExpansionBytesMax) return {};
  return Error{Code::kTooLarge, "a topologyAssignment is too large for v1beta1; use v1beta2"};
}

}  // namespace berth::hub
