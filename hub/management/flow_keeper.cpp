#include "hub/management/flow_keeper.h"

#include <format>

#include "common/system/clock.h"
#include "hub/management/bare_keeper.h"
#include "hub/management/job_workload.h"
#include "hub/manifests/flow_progress.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

std::optional<Name> FlowNamedBy(const Json& job) {
  const Json& owner = ControllerOf(job);
  if (owner["apiVersion"].string() != kVolcanoFlowApi) return std::nullopt;
  return Name{Name::Of(job).ns, owner["name"].string()};
}

Sighting Sight(const Json& job, const Json& flow) {
  using enum Sighting::Presence;
  if (!IsOwnedBy(job, flow)) return {job.is_null() ? kNone : kAnothers};
  return {IsDeleting(job) ? kOwnAndDeleting : kOwn, UidOf(job), job["status"],
          job["metadata"]["annotations"][kWorkerAnnotation].string(), CreationTimeOf(job)};
}

}  // namespace

bool IsAwaitedByItsFlow(const Json& job, const ClusterView& view) {
  const std::optional<Name> name = FlowNamedBy(job);
  const Json flow = name ? view.Get(name->As(Kind::kJobFlow)) : Json();
  return !flow.is_null() && IsOwnedBy(job, flow) &&
         !StepHasEnded(RecordOfStep(flow, Name::Of(job).name));
}

void FlowKeeper::Revisit(const Name& flow) {
  keeping_.agenda.Add({Lane::kMirror, flow.As(Kind::kJobFlow)});
}

void FlowKeeper::Import(const ObjectKey& key) {
  const Name name = Name::Of(key);
  if (key.kind == Kind::kJobFlow) return Revisit(name);
  const Json object = keeping_.view.Get(key);
  if (key.kind == Kind::kJobTemplate || object.is_null()) {
    for (const Name& flow : std::exchange(held_up_, {})) Revisit(flow);
  }
  if (key.kind != Kind::kVolcanoJob) return;
  if (const auto former = flow_of_job_.extract(name)) Revisit(former.mapped());
  if (const std::optional<Name> flow = FlowNamedBy(object)) Revisit(flow_of_job_[name] = *flow);
}

// The status comes first, so that nothing follows from an end which is not on record.
std::optional<Step> FlowKeeper::Plan(const Name& name) {
  const ClusterView& view = keeping_.view;
  const Json flow = view.Get(name.As(Kind::kJobFlow));
  if (flow.is_null() || IsDeleting(flow) || !view.InScope(name.ns)) {
    troubles_.erase(name);
    return std::nullopt;
  }
  const auto job_named = [&](const std::string& job) {
    return view.Get({Kind::kVolcanoJob, name.ns, job});
  };
  const FlowMove move = NextOfFlow(
      flow, [&](const std::string& job) { return Sight(job_named(job), flow); },
      [&](const std::string& step) { return view.Get({Kind::kJobTemplate, name.ns, step}); },
      troubles_.contains(name) ? troubles_.at(name) : "", WallClock());
  if (move.is_held_up) held_up_.insert(name);
  if (std::optional<ApiRequest> patch = StatusPatchOf(flow, move.status))
    return WriteStatus(flow, *std::move(patch));
  if (!move.create.empty()) return Create(flow, move.create[0]);
  if (move.remove.empty()) return std::nullopt;
  return Deletion(job_named(move.remove[0]));
}

Step FlowKeeper::WriteStatus(const Json& flow, ApiRequest patch) {
  return keeping_.Write(Kind::kJobFlow, std::move(patch), [this, flow](const Json& written) {
    for (const Json& record : written["status"]["jobStatusList"].items()) {
      const std::string& job = record["name"].string();
      // Its TTL may have been waiting for this.
      if (StepHasEnded(record) && !StepHasEnded(RecordOfStep(flow, job)))
        keeping_.view.Of(Kind::kVolcanoJob).MarkChanged({Name::Of(flow).ns, job});
    }
  });
}

Step FlowKeeper::Create(const Json& flow, Json job) {
  job.At("metadata").At("ownerReferences").Push(OwnerReferenceTo(flow));
  return {
      CreationOf(Kind::kVolcanoJob, Name::Of(flow).ns, job),
      [this, name = Name::Of(flow), job = Name::Of(job).name](const Result<Json>& made) -> Status {
        troubles_.erase(name);
        if (made) {
          keeping_.view.Of(Kind::kVolcanoJob).Wrote(*made);
          return {};
        }
        troubles_[name] = std::format("job {} cannot be made: {}", job, made.error().message);
        // Not a conflict to be tried again at once: the name may be a direct job's.
        return Error{Code::kBusy, made.error().message};
      }};
}

}  // namespace berth::hub
