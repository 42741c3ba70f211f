#include "integration/simulation/store.h"

#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/json/merge.h"
#include "common/kube/object.h"

namespace berth::sim {
namespace {

std::string KeyIn(const Json& object) {
  return object["metadata"]["namespace"].string() + "/" + NameOf(object);
}

void AddDefaultsOfJob(Json& job) {
  Json spec = Json::Object({{"backoffLimit", 6}, {"parallelism", 1}, {"suspend", false}});
  if (job["spec"]["parallelism"].is_null()) spec.At("completions") = 1;
  MergeInto(spec, job["spec"]);
  Json& labels = spec.At("template").At("metadata").At("labels");
  labels.At("batch.kubernetes.io/controller-uid") = UidOf(job);
  labels.At("batch.kubernetes.io/job-name") = NameOf(job);
  spec.At("selector").At("matchLabels").At("batch.kubernetes.io/controller-uid") = UidOf(job);
  job.At("spec") = std::move(spec);
  job.At("status") = Json::Object();
}

}  // namespace

std::string ResourceOf(const Json& object) {
  std::string plural = Lower(object["kind"].string());
  if (plural.ends_with('y')) plural.replace(plural.size() - 1, 1, "ie");
  plural += plural.ends_with('s') ? "es" : "s";
  const std::string& api_version = object["apiVersion"].string();
  return plural + "." + (api_version == "v1" ? "" : api_version.substr(0, api_version.find('/')));
}

const std::string& NameOf(const Json& object) { return object["metadata"]["name"].string(); }

bool HasEnded(const Json& pod) {
  const std::string& phase = pod["status"]["phase"].string();
  return phase == "Succeeded" || phase == "Failed";
}

bool IsLive(const Json& pod) {
  return !HasEnded(pod) && pod["spec"]["schedulingGates"].items().empty();
}

void Store::OnChange(std::function<void(const Change&)> listener) {
  listeners_.push_back(std::move(listener));
}

ObjectPtr Store::Create(const std::string& resource, Json object, const Writer& writer) {
  Json& metadata = object.At("metadata");
  if (metadata["name"].is_null())
    metadata.At("name") = std::format("{}{}", metadata["generateName"].string(), version_);
  if (resources_[resource].contains(KeyIn(object))) return nullptr;
  metadata.At("uid") = RandomUuid();
  metadata.At("creationTimestamp") = FormatTime(Sim().now());
  metadata.At("generation") = 1;
  if (resource == "namespaces.")
    metadata.At("labels").At("kubernetes.io/metadata.name") = metadata["name"].string();
  if (resource == kJobs) AddDefaultsOfJob(object);
  if (resource == kPods) object.At("status") = Json::Object({{"phase", "Pending"}});
  return Write(resource, nullptr, std::move(object), writer);
}

ObjectPtr Store::Put(const std::string& resource, Json object, const Writer& writer) {
  ObjectPtr before = Find(resource, object["metadata"]["namespace"].string(), NameOf(object));
  if (!before) return Create(resource, std::move(object), writer);
  const Json& known = (*before)["metadata"];
  for (const char* key : {"uid", "creationTimestamp", "generation", "resourceVersion"})
    object.At("metadata").At(key) = known[key];
  if (object == *before) return before;
  if (object["spec"] != (*before)["spec"])
    object.At("metadata").At("generation") = known["generation"].integer() + 1;
  return Write(resource, std::move(before), std::move(object), writer);
}

void Store::Delete(const std::string& resource, const Json& object, std::string_view policy,
                   const Writer& writer) {
  if (IsDeleting(object)) return;
  Json marked = object;
  marked.At("metadata").At("deletionTimestamp") = FormatTime(Sim().now());
  if (resource == kPods && !object["spec"]["nodeName"].is_null() && !HasEnded(object))
    marked.At("metadata").At("deletionGracePeriodSeconds") = 30;
  if (policy == "Foreground") marked.At("metadata").At("finalizers").Push("foregroundDeletion");
  if (policy == "Orphan") marked.At("metadata").At("finalizers").Push("orphan");
  Put(resource, std::move(marked), writer);
}

ObjectPtr Store::Write(const std::string& resource, ObjectPtr before, Json object,
                       const Writer& writer) {
  object.At("metadata").At("resourceVersion") = std::to_string(++version_);
  const bool awaits_kubelet =
      resource == kPods && !object["spec"]["nodeName"].is_null() && !HasEnded(object);
  const bool goes =
      IsDeleting(object) && object["metadata"]["finalizers"].items().empty() && !awaits_kubelet;
  const Change change{resource, std::move(before), std::make_shared<const Json>(std::move(object)),
                      goes, writer};
  resources_[resource][KeyIn(*change.after)] = change.after;
  if (goes) resources_[resource].erase(KeyIn(*change.after));
  for (const auto& listener : listeners_) listener(change);
  return change.after;
}

ObjectPtr Store::Find(const std::string& resource, const std::string& ns,
                      const std::string& name) const {
  const auto objects = resources_.find(resource);
  if (objects == resources_.end()) return nullptr;
  const auto found = objects->second.find(ns + "/" + name);
  return found == objects->second.end() ? nullptr : found->second;
}

std::vector<ObjectPtr> Store::List(const std::string& resource) const {
  std::vector<ObjectPtr> list;
  if (!resources_.contains(resource)) return list;
  for (const auto& [key, object] : resources_.at(resource)) list.push_back(object);
  return list;
}

std::vector<std::pair<std::string, ObjectPtr>> Store::ListAll() const {
  std::vector<std::pair<std::string, ObjectPtr>> list;
  for (const auto& [resource, objects] : resources_) {
    for (const auto& [key, object] : objects) list.emplace_back(resource, object);
  }
  return list;
}

}  // namespace berth::sim
