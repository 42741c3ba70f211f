#include "hub/management/variant_keeper.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "hub/management/bare_keeper.h"
#include "hub/management/job_workload.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

bool IsShown(const Workload& job, const Variant& variant) {
  return !variant.flavor.empty() && !variant.checks.empty() && job.HoldsQuotaBy(variant);
}

// A name may not have a dot beside a dash, which cutting one could bring about.
std::string Shortened(std::string name) {
  std::ranges::replace(name, '.', '-');
  return name.substr(0, 100);
}

Name NameOf(const Workload& job, const Variant& variant) {
  const std::string digest =
      Hex(Sha256(std::format("{} {} {}", job.spec.uid, variant.flavor, variant.round)));
  return {job.spec.object.ns, std::format("{}-variant-{}-{:.8}", Shortened(job.spec.object.name),
                                          Shortened(variant.flavor), digest)};
}

Json VariantOf(const Json& parent, const Name& name, const std::string& flavor) {
  Json metadata = Json::Object({{"name", name.name}, {"namespace", name.ns}});
  metadata.At("labels").At(kPartOfLabel) = kPartOfBerth;
  metadata.At("annotations").At(kVariantFlavorAnnotation) = flavor;
  metadata.At("ownerReferences").Push(OwnerReferenceTo(parent));
  return Json::Object({{"apiVersion", kKueue},
                       {"kind", "Workload"},
                       {"metadata", metadata},
                       {"spec", parent["spec"]}});
}

}  // namespace

// Its owner is taken off if that is deleted with its dependents orphaned.
bool IsVariant(const Json& workload) {
  return !workload["metadata"]["annotations"][kVariantFlavorAnnotation].is_null() &&
         (IsPartOfBerth(workload) || ControllerOf(workload)["kind"].string() == "Workload");
}

bool VariantKeeper::Has(const Name& name) const {
  return jobs_.contains(name) || IsVariant(keeping_.view.Get(name.As(Kind::kWorkload)));
}

void VariantKeeper::Revisit(const Workload& job) {
  const ObjectId id = job.spec.id;
  if (const auto earlier = names_.extract(id)) {
    for (const Name& name : earlier.mapped()) {
      jobs_.erase(name);
      keeping_.agenda.Add({Lane::kBooks, name.As(Kind::kWorkload)});
    }
  }
  for (const Variant& variant : job.progress->variants) {
    if (!IsShown(job, variant)) continue;
    const Name name = NameOf(job, variant);
    jobs_[name] = id;
    names_[id].insert(name);
    keeping_.agenda.Add({Lane::kBooks, name.As(Kind::kWorkload)});
  }
}

Json VariantKeeper::ParentOf(const Workload& job) const {
  Json own = keeping_.view.Get(job.spec.key());
  if (job.spec.is_bare() || own.is_null()) return own;
  return keeping_.view.Get({Kind::kWorkload, job.spec.object.ns, WorkloadNameOf(own)});
}

std::optional<Step> VariantKeeper::Plan(const Name& name) {
  const Workload* const job =
      jobs_.contains(name) ? keeping_.engine.core().FindJob(jobs_.at(name)) : nullptr;
  for (size_t i = 0; job != nullptr && i < job->progress->variants.size(); ++i) {
    const Variant& variant = job->progress->variants[i];
    if (IsShown(*job, variant) && NameOf(*job, variant) == name)
      return PlanWanted(name, *job, variant);
  }
  const Json workload = keeping_.view.Get(name.As(Kind::kWorkload));
  if (!IsPartOfBerth(workload) || !IsVariant(workload) || IsDeleting(workload)) return std::nullopt;
  return Deletion(workload);
}

std::optional<Step> VariantKeeper::PlanWanted(const Name& name, const Workload& job,
                                              const Variant& variant) {
  const Json workload = keeping_.view.Get(name.As(Kind::kWorkload));
  if (workload.is_null()) {
    const Json parent = ParentOf(job);
    if (parent.is_null() || IsDeleting(parent)) return std::nullopt;
    return keeping_.Write(Kind::kWorkload, CreationOf(Kind::kWorkload, name.ns,
                                                      VariantOf(parent, name, variant.flavor)));
  }
  if (!IsPartOfBerth(workload) || IsDeleting(workload)) return std::nullopt;
  const std::set<std::string> own =
      keeping_.engine.core().queues().checks().ThoseThatProvision(variant.checks);
  for (CheckState& answer : ChecksOfWorkload(workload)) {
    const auto known = std::ranges::find(variant.checks, answer.name, &CheckState::name);
    if (known == variant.checks.end() || own.contains(answer.name)) continue;
    answer.retries = known->retries;
    if (answer == *known) continue;
    // Its commit brings this task round again.
    keeping_.engine.Handle(
        CheckAnswered{job.spec.id, variant.flavor, variant.round, std::move(answer)});
    return std::nullopt;
  }
  return PlanWorkloadStatus(
      keeping_, workload,
      {.admission = variant.reservation ? variant.reservation : job.wanted()->admission,
       .reserved_only = variant.reservation != nullptr,
       .checks = variant.checks,
       .own_checks = own});
}

}  // namespace berth::hub
