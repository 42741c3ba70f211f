#include "hub/management/pod_keeper.h"

#include <format>

#include "common/base/text.h"
#include "common/jobs/job_object.h"
#include "common/system/clock.h"
#include "hub/management/adoption.h"
#include "hub/management/bare_keeper.h"
#include "hub/management/job_workload.h"
#include "hub/manifests/keys.h"
#include "hub/manifests/kinds.h"
#include "hub/manifests/pod.h"
#include "worker-agent/remote_job.h"

namespace berth::hub {
namespace {

void TakeGateOff(Json& pod_spec) {
  Json::Items& gates = pod_spec.At("schedulingGates").MutableItems();
  std::erase_if(gates, [](const Json& gate) { return gate["name"].string() == kSchedulingGate; });
  if (gates.empty()) pod_spec.Erase("schedulingGates");
}

}  // namespace

Name WorkloadOfPod(const Json& pod) {
  const std::string& group = GroupOfPod(pod["metadata"]);
  return {Name::Of(pod).ns, group.empty() ? WorkloadNameFor("Pod", "", pod) : group};
}

// The label may have been copied to a pod that the webhook never saw.
bool PodKeeper::IsQueued(const Json& pod) const {
  if (pod.is_null() || IsPartOfAnotherJob(pod)) return false;
  const Json& labels = pod["metadata"]["labels"];
  if (labels[kQueueLabel].string().empty()) return false;
  return IsGated(pod) || !labels[agent::kJobUidLabel].is_null() ||
         keeping_.view.InScope(Name::Of(pod).ns);
}

void PodKeeper::Import(const Name& pod) {
  const Json object = keeping_.view.pods.Get(pod);
  std::optional<QueuedPod> before;
  if (const auto known = workloads_.extract(pod)) {
    const Name& name = known.mapped();
    before = std::move(groups_.at(name).pods.extract(pod.name).mapped());
    keeping_.view.Of(Kind::kWorkload).MarkChanged(name);
    if (groups_.at(name).pods.empty()) groups_.erase(name);
  }
  if (!IsQueued(object)) return;
  const Name& name = workloads_[pod] = WorkloadOfPod(object);
  QueuedPod& read = groups_[name].pods[pod.name] =
      QueuedPod::Read(object, before ? &*before : nullptr);
  if (read.in_group && read.gated)
    read.role = PodSetFor(read.role, keeping_.view.Of(Kind::kWorkload).Get(name));
  keeping_.view.Of(Kind::kWorkload).MarkChanged(name);
}

void PodKeeper::Revisit(const Name& name) {
  const ObjectKey key = name.As(Kind::kWorkload);
  if (groups_.contains(name) || keeping_.engine.Find(key) != nullptr)
    keeping_.agenda.Add({Lane::kGates, key});
}

void PodKeeper::RevisitAll(const std::optional<std::string>& ns) {
  for (const auto& [name, group] : groups_) {
    if (!ns || name.ns == *ns) Revisit(name);
  }
}

const QueuedPods& PodKeeper::PodsOf(const Name& name) const {
  static const QueuedPods none;
  const auto found = groups_.find(name);
  return found == groups_.end() ? none : found->second.pods;
}

bool PodKeeper::HasLivePods(const Name& name) const {
  return std::ranges::any_of(PodsOf(name), [](const auto& entry) { return !entry.second.ended; });
}

std::string PodKeeper::WhyNotWhole(const Json& workload) const {
  return IsWorkloadOfPods(workload) ? WhyGroupIsNotWhole(PodsOf(Name::Of(workload)), workload) : "";
}

std::optional<Step> PodKeeper::Plan(const Name& name) {
  const ObjectKey key = name.As(Kind::kWorkload);
  const Json workload = keeping_.view.Get(key);
  const Workload* const known = keeping_.engine.FindJob(key);
  if (const auto group = groups_.find(name);
      group != groups_.end() && !group->second.refused_under.empty()) {
    if (group->second.refused_under == UidOf(workload) && workload["spec"]["active"] != Json(false))
      return keeping_.Write(
          Kind::kWorkload,
          PatchOf(workload, Json::Object({{"spec", Json::Object({{"active", false}})}})));
    group->second.refused_under.clear();
  }
  if (std::optional<Step> adoption = PlanAdoption(name, workload)) return adoption;
  const bool may_start = known != nullptr && known->wanted() != nullptr &&
                         IsUnderWay(known->wanted()->state) &&
                         workload["spec"]["active"] != Json(false);
  const PodMove move = NextPodMove(PodsOf(name), workload, may_start, WallClock());
  switch (move.kind) {
    case PodMove::Kind::kNone:
      if (move.pod != nullptr) Complain(name, *move.pod, move.notice);
      return std::nullopt;
    case PodMove::Kind::kMakeWorkload:
      return MakeWorkload(name, move);
    case PodMove::Kind::kDeleteWorkload:
      return Deletion(workload);
    case PodMove::Kind::kAnnotateWorkload:
      return keeping_.Write(
          Kind::kWorkload,
          PatchOf(workload,
                  Json::Object({{"metadata", Json::Object({{"annotations", move.change}})}})));
    case PodMove::Kind::kWriteStatus:
      return keeping_.Write(Kind::kWorkload, StatusPatchOf(workload, move.change).value());
    case PodMove::Kind::kStart:
      return Start(name, move, workload);
    case PodMove::Kind::kDelete:
      return Delete(name, move);
    case PodMove::Kind::kDropFinalizer:
      break;
  }
  const Json pod = keeping_.view.pods.Get({name.ns, move.pod->name});
  // The answer for a pod that this lets go still shows the finalizer, so only the watch can tell.
  return Step{FinalizerPatchOf(pod, kPodFinalizer, false),
              [](const Result<Json>& answer) -> Status {
                BERTH_TRY(answer);
                return Error{Code::kConflict, "the watch has yet to show it"};
              }};
}

// The pods first, as only the Workload's owners show which of them Kueue had started under it.
std::optional<Step> PodKeeper::PlanAdoption(const Name& name, const Json& workload) const {
  bool is_theirs = false;
  for (const auto& [pod_name, known] : PodsOf(name)) {
    is_theirs = is_theirs || (!IsPartOfBerth(workload) && HasOwner(workload, known.uid));
    if (!known.is_kueues || (known.ended && !known.has_finalizer)) continue;
    const Json pod = keeping_.view.pods.Get({name.ns, pod_name});
    return Step{AdoptionOfPod(pod, workload), [this](const Result<Json>& answer) -> Status {
                  BERTH_TRY(answer);
                  keeping_.view.pods.Wrote(*answer);
                  return {};
                }};
  }
  if (!is_theirs || IsTrue(workload["status"], "Finished")) return std::nullopt;
  return keeping_.Write(Kind::kWorkload, AdoptionOfPodsWorkload(workload));
}

void PodKeeper::Complain(const Name& name, const QueuedPod& pod, const Notice& notice) {
  if (std::exchange(groups_.at(name).last_complaint, notice.message) == notice.message) return;
  keeping_.events.Record(keeping_.view.pods.Get({name.ns, pod.name}), notice);
}

std::optional<Step> PodKeeper::MakeWorkload(const Name& name, const PodMove& move) {
  const Json first = keeping_.view.pods.Get({name.ns, move.pod->name});
  const Json& labels = first["metadata"]["labels"];
  const Result<Priority> priority =
      keeping_.view.PriorityOf(labels[kPriorityLabel].string(), first["spec"]);
  if (!priority) {
    Complain(name, *move.pod,
             {Notice::Weight::kWarning, "ErrWorkloadCompose", priority.error().message});
    return std::nullopt;
  }
  Json metadata = Json::Object({{"name", name.name}, {"namespace", name.ns}});
  metadata.At("labels").At(kPartOfLabel) = kPartOfBerth;
  // A group's outlives each of its pods, so the hub deletes it.
  if (move.pod->in_group) metadata.At("annotations").At(kGroupWorkloadAnnotation) = "true";
  if (const Json& after = first["metadata"]["annotations"][kAfterAnnotation]; !after.is_null())
    metadata.At("annotations").At(kAfterAnnotation) = after;
  if (!move.pod->in_group) metadata.At("ownerReferences").Push(OwnerReferenceTo(first));
  Json spec = Json::Object({{"queueName", move.pod->queue}, {"priority", priority->value}});
  if (!priority->reference.is_null()) spec.At("priorityClassRef") = priority->reference;
  if (const std::optional<int64_t> seconds = ParseInt(labels[kMaxExecutionTimeLabel].string()))
    spec.At("maximumExecutionTimeSeconds") = *seconds;
  for (const auto& [role, pods] : move.roles) {
    Json pod_spec = keeping_.view.pods.Get({name.ns, pods.model->name})["spec"];
    TakeGateOff(pod_spec);
    spec.At("podSets").Push(Json::Object(
        {{"name", role}, {"count", pods.count}, {"template", Json::Object({{"spec", pod_spec}})}}));
  }
  const Json workload = Json::Object(
      {{"apiVersion", kKueue}, {"kind", "Workload"}, {"metadata", metadata}, {"spec", spec}});
  return keeping_.Write(Kind::kWorkload, CreationOf(Kind::kWorkload, name.ns, workload));
}

std::optional<Step> PodKeeper::Start(const Name& name, const PodMove& move, const Json& workload) {
  const Workload& known = *keeping_.engine.FindJob(name.As(Kind::kWorkload));
  const AdmissionPtr admission = WithAdditions(*known.wanted()->admission, *known.spec.shape,
                                               workload, keeping_.engine.core().queues());
  if (!admission) {
    Complain(name, *move.pod,
             {Notice::Weight::kWarning, "FailedToStart",
              "its flavor has changed since it was admitted"});
    return std::nullopt;
  }
  const auto granted =
      std::ranges::find(admission->pod_sets, move.pod->role, &PodSetAssignment::name);
  if (granted == admission->pod_sets.end()) return std::nullopt;
  const Json pod = keeping_.view.pods.Get({name.ns, move.pod->name});
  Json started = pod;
  InjectIntoPods(WithoutAffinity(*granted), started);
  TakeGateOff(started.At("spec"));
  Json& metadata = started.At("metadata");
  metadata.At("labels").At(agent::kJobUidLabel) = UidOf(workload);
  metadata.At("labels").At(agent::kPodSetLabel) = move.pod->role;
  if (move.pod->in_group && !move.pod->serves && !move.pod->has_finalizer)
    metadata.At("finalizers").Push(kPodFinalizer);
  return Step{PatchOf(pod, MergePatchBetween(pod, started)),
              [this, name, started, notice = move.notice](const Result<Json>& answer) -> Status {
                if (!answer) NoteRefusal(name, started, answer.error());
                BERTH_TRY(answer);
                keeping_.view.pods.Wrote(*answer);
                keeping_.events.Record(*answer, notice);
                return {};
              }};
}

// Or the Workload would sit on its quota, with part of its group running.
void PodKeeper::NoteRefusal(const Name& name, const Json& started, const Error& error) {
  const bool is_policy = error.code == Code::kInvalid ||
                         (error.code == Code::kForbidden && error.message.contains("denied"));
  if (!is_policy || !groups_.contains(name)) return;
  groups_.at(name).refused_under = started["metadata"]["labels"][agent::kJobUidLabel].string();
  keeping_.events.Record(
      started,
      {Notice::Weight::kWarning, "FailedToStart",
       "its Workload is deactivated, as the cluster would not let it start: " + error.message});
}

Step PodKeeper::Delete(const Name& name, const PodMove& move) {
  const Json pod = keeping_.view.pods.Get({name.ns, move.pod->name});
  const Json options = Json::Object({{"preconditions", Json::Object({{"uid", UidOf(pod)}})}});
  return {{"DELETE", std::format("/api/v1/namespaces/{}/pods/{}", name.ns, move.pod->name),
           options.Dump()},
          [this, name, pod, notice = move.notice](const Result<Json>& answer) -> Status {
            BERTH_TRY(answer);
            keeping_.events.Record(pod, notice);
            // Now, so that the next step need not wait for the watch.
            const auto known = PodsOf(name).find(Name::Of(pod).name);
            if (known != PodsOf(name).end() && known->second.uid == UidOf(pod))
              groups_.at(name).pods.at(known->first).deleting = true;
            return {};
          }};
}

}  // namespace berth::hub
