#include "hub/manifests/flow_steps.h"

#include <algorithm>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "hub/manifests/manifest.h"

namespace berth::hub {
namespace {

// The key by which the items of a list are matched; empty for a list that is replaced whole.
std::string_view MergeKeyOf(std::string_view list, bool of_job) {
  constexpr std::pair<std::string_view, std::string_view> kKeys[] = {
      {"tasks", "name"},     {"containers", "name"},        {"initContainers", "name"},
      {"env", "name"},       {"volumeMounts", "mountPath"}, {"ports", "containerPort"},
      {"hostAliases", "ip"}, {"tolerations", "key"}};
  if (list == "volumes") return of_job ? "mountPath" : "name";
  for (const auto& [name, key] : kKeys) {
    if (name == list) return key;
  }
  return "";
}

void Merge(const Json& patch, Json& object, bool of_job);

void MergeItems(std::string_view list, std::string_view key, const Json& patch,
                Json::Items& items) {
  const bool goes_deeper = list == "tasks" || list == "containers" || list == "initContainers";
  for (const Json& item : patch.items()) {
    auto match =
        std::ranges::find_if(items, [&](const Json& one) { return one[key] == item[key]; });
    if (list == "tasks" && item[key].is_null() && items.size() == 1) match = items.begin();
    if (match == items.end()) {
      items.push_back(item);
    } else if (goes_deeper && item.is_object()) {
      Merge(item, *match, /*of_job=*/false);
    } else {
      *match = item;
    }
  }
}

void Merge(const Json& patch, Json& object, bool of_job) {
  for (const auto& [name, value] : patch.members()) {
    const std::string_view key = MergeKeyOf(name, of_job);
    const bool is_whole =
        name == "affinity" || name == "securityContext" || name.ends_with("Probe");
    if (value.is_array() && !key.empty()) {
      MergeItems(name, key, value, object.At(name).MutableItems());
    } else if (value.is_object() && !is_whole && object[name].is_object()) {
      Merge(value, object.At(name), /*of_job=*/false);
    } else if (!value.is_null()) {
      object.At(name) = value;
    }
  }
}

// It takes the template's labels and annotations for Kueue and Berth, so that a step can have its
// own workers, LocalQueue or time limit.
Json JobFrom(const Json& job_template, const std::string& name) {
  Json job = Json::Object({{"apiVersion", kVolcanoJobApi},
                           {"kind", "Job"},
                           {"metadata", Json::Object({{"name", name}})},
                           {"spec", job_template["spec"]}});
  for (const char* map : {"labels", "annotations"}) {
    for (const auto& [key, value] : job_template["metadata"][map].members()) {
      if (key.starts_with("kueue.x-k8s.io/") || key.starts_with("berth.dev/"))
        job.At("metadata").At(map).At(key) = value;
    }
  }
  AddDefaults(job);
  return job;
}

Status CheckJob(const Json& job) {
  BERTH_TRY(DecodeManifest(job, "default"));
  return {};
}

}  // namespace

Status CheckJobTemplate(const Json& job_template) { return CheckJob(JobFrom(job_template, "job")); }

Result<Json> JobOfStep(const Json& flow, const Flow& read, size_t step, const FindTemplate& find) {
  const Flow::Step& own = read.steps[step];
  const std::string& ns = flow["metadata"]["namespace"].string();
  const std::string field = std::format("spec.flows[{}]", step);
  const Json job_template = find(own.name);
  if (job_template.is_null()) {
    return Error{
        Code::kNotFound,
        std::format("JobTemplate {} does not exist in namespace {}", Quote(own.name), Quote(ns)),
        field + ".name"};
  }
  Json job = JobFrom(job_template, JobNameOf(flow, own));
  Merge(own.patch, job.At("spec"), /*of_job=*/true);
  Json& metadata = job.At("metadata");
  metadata.At("namespace") = ns;
  for (const auto& [key, maker] :
       {std::pair("volcano.sh/createdByJobFlow", flow["metadata"]["name"].string()),
        std::pair("volcano.sh/createdByJobTemplate", own.name)}) {
    const std::string value = std::format("{}.{}", ns, maker);
    metadata.At("annotations").At(key) = value;
    if (CheckLabelValue(value)) metadata.At("labels").At(key) = value;
  }
  if (const Status sound = CheckJob(job); !sound)
    return Error{Code::kInvalid, "its job would be refused: " + sound.error().Text(), field};
  return job;
}

Status CheckSteps(const Json& flow, const FindTemplate& find) {
  const Flow read = FlowOf(flow);
  for (const size_t step : read.order) BERTH_TRY(JobOfStep(flow, read, step, find));
  return {};
}

}  // namespace berth::hub
