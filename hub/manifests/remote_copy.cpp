#include "hub/manifests/remote_copy.h"

#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "common/jobs/volcano_job.h"
#include "hub/manifests/job.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/pod.h"

namespace berth::hub {
namespace {

// A Job exported from a cluster carries that cluster's identity for it.
void DropGeneratedSelector(Json& job) {
  Json& spec = job.At("spec");
  if (spec["manualSelector"].boolean()) return;
  spec.Erase("selector");
  for (Json* holder : {&job, &spec.At("template")}) {
    for (const std::string_view key : kJobControllersLabels)
      holder->At("metadata").At("labels").Erase(key);
  }
}

// Or a Kueue on the worker would queue it again.
void DropQueueLabels(Json& holder) {
  Json& labels = holder.At("metadata").At("labels");
  if (labels.is_null()) labels = Json::Object();
  labels.Erase(kQueueLabel);
  labels.Erase(kPrebuiltKey);
}

}  // namespace

void FitToAdmission(const std::vector<PodSetAssignment>& pod_sets, Json& job) {
  const std::vector<PodSetSite> sites = PodSetSitesOf(job);
  for (size_t i = 0; i < std::min(sites.size(), pod_sets.size()); ++i)
    InjectIntoPods(pod_sets[i], sites[i].pod_template.At(job));
  if (JobKindOf(job).is_volcano()) {
    std::vector<std::string> counts;
    counts.reserve(pod_sets.size());
    for (const PodSetAssignment& pods : pod_sets) counts.push_back(std::to_string(pods.count));
    job.At("metadata").At("annotations").At(kPodsAtOnceAnnotation) = Join(counts, ",");
  }
  if (!JobKindOf(job).is_job() || !pod_sets.at(0).shrunk) return;
  // Cutting completions to fewer than the indexes already done would end it with work undone.
  if (CompletionsFollow(job) && job["status"]["succeeded"].integer() == 0)
    job.At("spec").At("completions") = pod_sets[0].count;
  job.At("spec").At("parallelism") = pod_sets[0].count;
}

Json RemoteCopyOfJob(Json stored, const ObjectRef& object, const Admission& admission) {
  Json job = std::move(stored);
  const JobKind& kind = JobKindOf(job);
  FitToAdmission(admission.pod_sets, job);
  Json& metadata = job.At("metadata");
  metadata.Erase("generateName");
  // A Kueue on the worker would refuse a minimum that is no longer below the job's size.
  if (metadata["annotations"].is_object()) {
    for (const std::string_view key :
         {kMinParallelismAnnotation, kCompletionsFollowAnnotation, kAfterAnnotation})
      metadata.At("annotations").Erase(key);
  }
  metadata.At("name") = object.name;
  metadata.At("namespace") = object.ns;
  kind.ttl.Erase(job);
  kind.managed_by.Erase(job);

  DropQueueLabels(job);
  for (const PodSetSite& site : PodSetSitesOf(job)) DropQueueLabels(site.pod_template.At(job));
  if (kind.is_job_set()) {
    for (Json& part : job.At("spec").At("replicatedJobs").MutableItems())
      DropQueueLabels(part.At("template"));
  }
  if (kind.is_job()) DropGeneratedSelector(job);
  return job;
}

}  // namespace berth::hub
