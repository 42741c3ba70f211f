#include "integration/simulation/users.h"

#include <format>

#include "common/jobs/job_object.h"
#include "common/kube/object.h"
#include "hub/manifests/kinds.h"
#include "worker-agent/remote_job.h"

namespace berth::sim {
namespace {

constexpr const char* kWorkloads = "workloads.kueue.x-k8s.io";

Writer User() { return {"user"}; }

std::string KindOf(const JobPlan& plan) { return plan.kind != nullptr ? plan.kind->name : "Pod"; }

}  // namespace

hub::ObjectKey Users::Job::key() const {
  return {hub::KindNamed(KindOf(plan))->kind, kNamespace, plan.name};
}

Users::Users(World& world) : world_(world) {
  for (const char* name : kQueues) {
    queues_.push_back({.name = name,
                       .is_strict = Roll().OneIn(4),
                       .preempts = Roll().OneIn(2),
                       .provisions = Roll().OneIn(6)});
  }
  for (const AgentNode& agent : world.agents) worker_specs_[agent.worker()] = Json::Object();
  world.shared.on_serving = [this](HubNode& hub) { OnServing(hub); };
  Configure();
  ActLater();
}

// An operator sees to it that a hub without a management cluster has its queues and workers again.
void Users::OnServing(HubNode& hub) {
  if (world_.home == nullptr) Sim().After(Roll().Between(0s, 3s), [this] { Configure(); });
  for (const Job& job : jobs_) {
    if (MustBeInLedger(job) && !job.plan.has_ttl && hub.engine()->FindJob(job.key()) == nullptr)
      world_.observer.Break(2, job.plan.id + " was acknowledged, and is not in the ledger");
  }
}

bool Users::MustBeInLedger(const Job& job) const {
  return !job.is_deleted && world_.observer.MustBeInLedger(job.plan.id);
}

// A group waits for its owner to replace a pod that is gone; once evicted, also one that failed.
bool Users::LacksPods(const Job& job) const {
  if (job.plan.kind != nullptr) return false;
  const std::vector<ObjectPtr> pods = ObjectsOf(job);
  const ObjectPtr workload = WorkloadOf(job);
  const auto has_failed = [](const ObjectPtr& pod) {
    return (*pod)["status"]["phase"].string() == "Failed";
  };
  return std::ssize(pods) < job.plan.pods ||
         (workload && (*workload)["status"]["admission"].is_null() &&
          !IsTrue((*workload)["status"], "Finished") && std::ranges::any_of(pods, has_failed));
}

// For a job that was deleted, or was lost with a ledger.
bool Users::WaitsInVain(const Job& job) const {
  const HubNode* const hub = world_.Leader();
  if (job.plan.after.empty() || hub == nullptr) return false;
  const hub::Workload* const known = hub->engine()->FindJob(job.key());
  return known != nullptr &&
         hub->engine()->core().WhyWaiting(known->spec.id).message.contains("which does not exist");
}

void Users::Apply(const std::vector<Json>& objects, const std::function<void(hub::Engine&)>& then) {
  HubNode* const hub = world_.Leader();
  if (hub == nullptr) return;
  std::vector<hub::Manifest> manifests;
  for (const Json& object : objects) {
    Result<hub::Manifest> manifest = hub::DecodeManifest(object, kNamespace);
    if (!manifest) return world_.observer.Break(0, manifest.error().Text());
    manifests.push_back(*std::move(manifest));
  }
  hub->Do([manifests, then](hub::Engine& engine) mutable {
    for (hub::Manifest& manifest : manifests) {
      auto* const job = std::get_if<hub::WorkloadSpec>(&manifest.model);
      if (job == nullptr) continue;
      if (engine.Find(manifest.key) != nullptr) return;  // It would change another's job.
      if (engine.has_cluster() && !engine.core().Dispatches(*job)) job->venue = hub::Venue::kHome;
    }
    if (!std::holds_alternative<hub::Rejection>(engine.Apply(manifests, false))) then(engine);
  });
}

void Users::Configure() {
  std::vector<Json> objects = CommonConfig();
  for (const QueuePlan& queue : queues_)
    std::ranges::copy(ManifestsOf(queue), std::back_inserter(objects));
  for (const auto& [name, spec] : worker_specs_) objects.push_back(WorkerManifest(name, spec));
  if (world_.home == nullptr) {
    return Apply(objects, [this](hub::Engine& engine) {
      for (const auto& [name, spec] : worker_specs_) {
        if (engine.CredentialOf(name) != nullptr) continue;
        engine.SaveCredential(name, {"token", Sim().now(), true, KeyDigestOf(name)});
        engine.Handle(hub::WorkerOutOfReach{name});
      }
    });
  }
  Store& store = world_.home->store;
  for (Json& object : objects) {
    const std::string resource = ResourceOf(object);
    const std::string name = NameOf(object);
    if (const ObjectPtr stored =
            store.Find(resource, object["metadata"]["namespace"].string(), name)) {
      const Json spec = object["spec"];
      object = *stored;
      if (!spec.is_null()) object.At("spec") = spec;
    } else if (worker_specs_.contains(name)) {
      object.At("status").At("enrollment") = Json::Object(
          {{"tokenDigest", "token"}, {"tokenSpent", true}, {"keyDigest", KeyDigestOf(name)}});
    }
    store.Put(resource, std::move(object), User());
  }
}

void Users::ActLater() {
  Sim().After(Roll().OneIn(3) ? Roll().Between(0s, 100ms) : Roll().Between(0s, 12s), [this] {
    if (winds_down_) return;
    Act();
    ActLater();
  });
}

void Users::Act() {
  const int action = jobs_.empty() ? 0 : Roll().Between(0, 19);
  if (action < 12) return Submit();
  Job& job = Roll().Pick(jobs_);
  if (action < 14) return Delete(job);
  if (action < 16) return SetActive(job, !job.plan.is_active);
  if (action == 16) return DeleteWorkload(job);
  QueuePlan& queue = Roll().Pick(queues_);
  constexpr const char* kStopPolicies[] = {"None", "None", "None", "Hold", "HoldAndDrain"};
  constexpr const char* kWorkerSettings[] = {"unschedulable", "drain"};
  if (action == 17) queue.quota = Roll().Between(2, kQuotaMax);
  if (action == 18) queue.stop_policy = Roll().Pick(kStopPolicies);
  if (action == 19 && !worker_specs_.empty()) {
    Json& spec = Roll().Pick(worker_specs_).second;
    const bool was_empty = spec.members().empty();
    spec = Json::Object();
    if (was_empty) spec.At(Roll().Pick(kWorkerSettings)) = true;
  }
  Note("queue {} has a quota of {} and the stop policy {}; the workers' specs are {}", queue.name,
       queue.quota, queue.stop_policy,
       Json::FromMembers([&] {
         Json::Members specs;
         for (const auto& [name, spec] : worker_specs_) specs.push_back({name, spec});
         return specs;
       }())
           ->Dump());
  Configure();
}

JobPlan Users::PlanJob() {
  const Shape shape = world_.shape;
  const bool is_direct =
      shape == Shape::kEmbedded || (shape != Shape::kReplicated && Roll().OneIn(3));
  JobPlan job{.id = std::format("j{}", jobs_.size()),
              .name = std::format("job-{}", jobs_.size()),
              .kind = &JobKinds()[Roll().OneIn(2)   ? 0
                                  : Roll().OneIn(2) ? Roll().Between(1, 2)
                                                    : Roll().Next() % JobKinds().size()],
              .door = is_direct ? Door::kDirect : Door::kCluster,
              .queue = Roll().Pick(kQueues),
              .on_loss = static_cast<hub::LossPolicy>(Roll().Between(0, 2)),
              .pods = Roll().Between(1, 3),
              .seconds = Roll().Between(1, Roll().OneIn(4) ? 260 : 20),
              .fails = Roll().OneIn(6),
              .is_urgent = Roll().OneIn(4),
              .has_settings = Roll().OneIn(5)};
  if (job.kind->is_job()) {
    job.has_ttl = Roll().OneIn(5);
    job.shrinks = job.pods > 1 && Roll().OneIn(4);
  }
  if (job.kind->name.starts_with("Ray")) job.pods = std::max(job.pods, 2);
  if (shape == Shape::kStandalone && !is_direct && job.kind->is_job_set()) job.kind = nullptr;
  if (!jobs_.empty() && Roll().OneIn(3)) {
    const Job& earlier = Roll().Pick(jobs_);
    if (earlier.is_deleted && earlier.plan.door == job.door) job.name = earlier.plan.name;
  } else if (!jobs_.empty() && job.kind != nullptr && Roll().OneIn(8)) {
    job.after = Roll().Pick(jobs_).plan.name;
  }
  return job;
}

void Users::Submit() {
  Job& job = jobs_.emplace_back(Job{PlanJob()});
  const JobPlan& plan = job.plan;
  Note("{} is submitted: {} {} by the {} door to {}, {} pods for {} s, {}{}", plan.id, KindOf(plan),
       plan.name, kDoorNames[plan.door], plan.queue, plan.pods, plan.seconds,
       hub::kLossPolicyNames[plan.on_loss], plan.fails ? ", to fail" : "");
  const std::vector<Json> manifests = ManifestsOf(plan, !world_.workers.empty());
  if (plan.door == Door::kDirect) {
    const HubNode* const hub = world_.Leader();
    if (hub == nullptr || hub->engine()->Find(job.key()) != nullptr) return;
    return Apply(manifests, [this, &job](hub::Engine& engine) {
      job.uid = engine.Find(job.key())->uid();
      world_.observer.NoteSubmitted(job.plan, job.uid);
      engine.AfterCommit([this, &job] { world_.observer.NoteAcknowledged(job.plan.id); });
    });
  }
  for (const Json& manifest : manifests) {
    const ObjectPtr made = world_.home->store.Create(ResourceOf(manifest), manifest, User());
    if (!made) return;
    job.uid = UidOf(*made);
    world_.observer.NoteSubmitted(plan, job.uid);
  }
}

std::vector<ObjectPtr> Users::ObjectsOf(const Job& job) const {
  const JobKind* const kind = job.plan.kind;
  std::vector<ObjectPtr> objects = world_.home->store.List(
      kind == nullptr ? kPods : std::format("{}.{}", kind->plural, kind->group()));
  std::erase_if(objects, [&](const ObjectPtr& one) {
    return kind != nullptr ? UidOf(*one) != job.uid
                           : (*one)["metadata"]["labels"][kSimJobLabel].string() != job.plan.id;
  });
  return objects;
}

ObjectPtr Users::WorkloadOf(const Job& job) const {
  if (job.plan.door == Door::kDirect) return nullptr;
  for (const ObjectPtr& workload : world_.home->store.List(kWorkloads)) {
    if (NameOf(*workload) == job.plan.id ||
        (!job.uid.empty() && ControllerOf(*workload)["uid"].string() == job.uid))
      return workload;
  }
  return nullptr;
}

void Users::Delete(Job& job) {
  if (job.uid.empty()) return;
  if (!std::exchange(job.is_deleted, true)) Note("{} is deleted", job.plan.id);
  world_.observer.NoteDeleted(job.plan.id);
  if (job.plan.door == Door::kCluster) {
    for (const ObjectPtr& object : ObjectsOf(job)) {
      world_.home->store.Delete(ResourceOf(*object), *object,
                                Roll().OneIn(4) && job.plan.kind != nullptr ? "Foreground" : "",
                                User());
    }
  } else if (HubNode* const hub = world_.Leader()) {
    hub->Do([&job](hub::Engine& engine) {
      const hub::CatalogEntry* const entry = engine.Find(job.key());
      if (entry != nullptr && entry->uid() == job.uid)
        std::ignore = engine.Delete(job.key(), false);
    });
  }
}

void Users::SetActive(Job& job, bool is_active) {
  if (job.uid.empty()) return;
  if (std::exchange(job.plan.is_active, is_active) != is_active)
    Note("{} is {}", job.plan.id, is_active ? "resumed" : "suspended");
  if (const ObjectPtr workload = WorkloadOf(job)) {
    Json changed = *workload;
    changed.At("spec").At("active") = is_active;
    world_.home->store.Put(kWorkloads, std::move(changed), User());
  }
  HubNode* const hub = world_.Leader();
  if (job.plan.door == Door::kCluster || hub == nullptr) return;
  hub->Do([&job](hub::Engine& engine) {
    const hub::CatalogEntry* const entry = engine.Find(job.key());
    if (entry != nullptr && entry->uid() == job.uid)
      engine.Apply({*hub::DecodeManifest(ManifestsOf(job.plan, true)[0], kNamespace)}, false);
  });
}

void Users::DeleteWorkload(const Job& job) {
  const ObjectPtr workload = WorkloadOf(job);
  if (!workload) return;
  Note("the Workload of {} is deleted", job.plan.id);
  // It is the only record of plain pods' quota, and they go with it.
  if (job.plan.kind == nullptr && !(*workload)["status"]["admission"].is_null())
    world_.observer.NoteDeleted(job.plan.id);
  world_.home->store.Delete(kWorkloads, *workload, "", User());
}

void Users::WindDown() {
  winds_down_ = true;
  for (QueuePlan& queue : queues_) {
    queue.quota = kQuotaMax;
    queue.stop_policy = "None";
  }
  for (auto& [name, spec] : worker_specs_) spec = Json::Object();
  Configure();
  for (Job& job : jobs_) {
    job.is_deleted || !job.plan.ever_ends() || LacksPods(job) || WaitsInVain(job)
        ? Delete(job)
        : SetActive(job, true);
  }
  const HubNode* const hub = world_.Leader();
  // The operator removes the direct jobs that the ledger does not know.
  for (Cluster& cluster : world_.clusters) {
    if (hub == nullptr || !world_.has_lost_a_ledger) break;
    const std::string worker(&cluster == world_.home ? hub::kHomeWorker : cluster.name);
    for (const hub::Stray& stray : hub->engine()->core().StraysOn(worker)) {
      for (const auto& [resource, object] : cluster.store.ListAll()) {
        if (stray.admission->door == Door::kDirect && ControllerOf(*object).is_null() &&
            (*object)["metadata"]["labels"][agent::kJobUidLabel].string() == stray.id.job_uid)
          cluster.store.Delete(resource, *object, "", User());
      }
    }
  }
}

std::string Users::WhatHasNotEnded() {
  const HubNode* const hub = world_.Leader();
  if (hub == nullptr) return "no hub leads";
  for (const Job& job : jobs_) {
    const hub::Workload* const known =
        job.plan.kind != nullptr ? hub->engine()->FindJob(job.key()) : nullptr;
    const bool is_known = known != nullptr && known->spec.uid == job.uid;
    bool has_ended = !is_known || known->progress->finished();
    if (job.plan.door == Door::kCluster) {
      has_ended = std::ranges::all_of(ObjectsOf(job), [&](const ObjectPtr& one) {
        return job.plan.kind == nullptr ? HasEnded(*one) : OutcomeOfJob(*one) != Outcome::kNone;
      });
    }
    if (MustBeInLedger(job) && !is_known && !world_.observer.IsFinished(job.plan.id))
      return job.plan.id + " is lost";
    if (has_ended) continue;
    return std::format("{} has not ended: {} {}", job.plan.id,
                       is_known ? hub::kJobStateNames[StateOf(*known)] : "unknown to the hub",
                       is_known ? hub->engine()->core().WhyWaiting(known->spec.id).message : "");
  }
  return "";
}

void Users::CleanUp() {
  for (Job& job : jobs_) {
    job.is_left = job.is_left || (!job.is_deleted && job.plan.kind != nullptr && Roll().OneIn(2));
    if (!job.is_left) Delete(job);
  }
}

}  // namespace berth::sim
