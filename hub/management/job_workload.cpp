#include "hub/management/job_workload.h"

#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/jobs/job_object.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

std::string ShortDigest(const Json& value) { return Hex(Sha256(value.Dump()).substr(0, 6)); }

Json PodSetsOf(const Json& job, const Shape& shape) {
  const std::vector<PodSetSite> sites = PodSetSitesOf(job);
  Json list = Json::Array();
  for (size_t i = 0; i < std::min(sites.size(), shape.size()); ++i) {
    Json pod_template = sites[i].pod_template.In(job);
    for (const char* key : {"controller-uid", "batch.kubernetes.io/controller-uid", "job-name"})
      JsonPath("metadata.labels").Then(key).Erase(pod_template);
    // Taking the hub's labels off may leave it empty, which must not count as a change.
    if (pod_template["metadata"].members().empty()) pod_template.Erase("metadata");
    Json item = Json::Object(
        {{"name", sites[i].name}, {"count", shape[i].count}, {"template", pod_template}});
    if (shape[i].min_count) item.At("minCount") = *shape[i].min_count;
    list.Push(std::move(item));
  }
  return list;
}

void CopyFromJob(const Json& job, const WorkloadSpec& terms, const Priority& priority,
                 Json& workload) {
  const Json pods = Json::Object({{"queueName", terms.queue.empty() ? Json() : Json(terms.queue)},
                                  {"podSets", PodSetsOf(job, *terms.shape)}});
  const Json rank =
      Json::Object({{"priority", priority.value}, {"priorityClassRef", priority.reference}});
  const Json limit =
      Json::Object({{"maximumExecutionTimeSeconds",
                     terms.max_execution_time ? Json(*terms.max_execution_time / 1s) : Json()}});
  const std::string copied = workload["metadata"]["annotations"][kFromJobAnnotation].string();
  const bool is_kueues = !IsTendedByTheHub(workload) && !workload["spec"].is_null();
  std::vector<std::string> digests;
  for (const Json* part : {&pods, &rank, &limit}) {
    if (copied.contains(digests.emplace_back(ShortDigest(*part))) || is_kueues) continue;
    for (const auto& [key, value] : part->members()) {
      value.is_null() ? workload.At("spec").Erase(key)
                      : static_cast<void>(workload.At("spec").At(key) = value);
    }
  }
  workload.At("metadata").At("annotations").At(kFromJobAnnotation) = Join(digests, " ");
}

}  // namespace

const std::string& PrebuiltNameOf(const Json& job) {
  const std::string& annotation = job["metadata"]["annotations"][kPrebuiltKey].string();
  return annotation.empty() ? job["metadata"]["labels"][kPrebuiltKey].string() : annotation;
}

std::string WorkloadNameOf(const Json& job) {
  if (!PrebuiltNameOf(job).empty()) return PrebuiltNameOf(job);
  const JobKind& kind = JobKindOf(job);
  return WorkloadNameFor(kind.name, kind.group(), job);
}

std::string WorkloadNameFor(std::string_view kind, std::string_view group, const Json& owner) {
  const std::string name = Name::Of(owner).name;
  std::string head = std::format("{}-{}", Lower(kind), name).substr(0, 247);
  if (head.ends_with('.')) head.pop_back();
  return std::format("{}-{:.5}", head,
                     Hex(Sha1(std::format("{}\n{}\n{}\n{}", kind, group, name, UidOf(owner)))));
}

Json OwnerReferenceTo(const Json& owner) {
  return Json::Object({{"apiVersion", owner["apiVersion"]},
                       {"kind", owner["kind"]},
                       {"name", Name::Of(owner).name},
                       {"uid", UidOf(owner)},
                       {"controller", true}});
}

bool IsOwnedBy(const Json& workload, const Json& job) {
  return ControllerOf(workload)["uid"].string() == UidOf(job);
}

bool IsTendedByTheHub(const Json& workload) {
  return !workload["metadata"]["annotations"][kFromJobAnnotation].is_null();
}

Json WorkloadFor(const Json& job, const WorkloadSpec& terms, const Priority& priority,
                 Json existing) {
  Json workload = std::move(existing);
  const Name name = Name::Of(job);
  if (workload.is_null()) {
    workload = Json::Object({{"apiVersion", kKueue}, {"kind", "Workload"}});
    workload.At("metadata") = Json::Object({{"name", WorkloadNameOf(job)}, {"namespace", name.ns}});
  }
  if (!IsOwnedBy(workload, job))
    workload.At("metadata").At("ownerReferences").Push(OwnerReferenceTo(job));
  workload.At("metadata").At("labels").At(kJobUidLabel) = UidOf(job);
  if (PrebuiltNameOf(job).empty()) {
    workload.At("metadata").At("labels").At(kPartOfLabel) = kPartOfBerth;
    CopyFromJob(job, terms, priority, workload);
  } else {
    workload.At("metadata").At("annotations").At(kFromJobAnnotation) = "";
  }
  return workload;
}

std::vector<std::string> FollowedBy(const Json& workload) {
  const std::string& text = workload["metadata"]["annotations"][kFollowedAnnotation].string();
  return text.empty() ? std::vector<std::string>() : Split(text, ',');
}

void AddFollowed(const std::vector<std::string>& followed, Json& workload) {
  if (followed.empty()) return;
  std::set<std::string> all(followed.begin(), followed.end());
  for (std::string& one : FollowedBy(workload)) all.insert(std::move(one));
  workload.At("metadata").At("annotations").At(kFollowedAnnotation) = Join(all, ",");
}

Status CheckPrebuiltFits(const Shape& job, const Shape& workload) {
  if (workload.size() != job.size()) {
    return Invalid(std::format("it must have just {}", job.size() == 1
                                                           ? "one pod set"
                                                           : Count(std::ssize(job), "pod set")));
  }
  for (size_t i = 0; i < job.size(); ++i) {
    const PodSet& ours = job[i];
    const PodSet& theirs = workload[i];
    const std::string which = job.size() == 1 ? "" : " in pod set " + Quote(theirs.name);
    if (ours.count != theirs.count) {
      return Invalid(std::format("it has {}{}, and the job {}", Count(theirs.count, "pod"), which,
                                 ours.count));
    }
    if (ours.requests != theirs.requests || ours.claims != theirs.claims)
      return Invalid(std::format("its pods{} request other resources", which));
  }
  return {};
}

}  // namespace berth::hub
