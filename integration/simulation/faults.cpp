#include "integration/simulation/faults.h"

#include <format>

#include "common/json/yaml.h"
#include "common/kube/object.h"
#include "hub/manifests/kinds.h"
#include "worker-agent/remote_job.h"

namespace berth::sim {
namespace {

// Each job's worker, or nothing if it is on none.
using Places = std::map<hub::ObjectId, std::string>;

Places PlacesOfJobs(const HubNode& hub) {
  Places places;
  if (hub.engine() == nullptr) return places;
  for (const hub::KindInfo& kind : hub::AllKinds()) {
    for (const hub::ObjectKey& key : hub.engine()->KeysOf(kind.kind)) {
      const hub::Workload* const job = hub.engine()->FindJob(key);
      if (job == nullptr || job->spec.venue != hub::Venue::kWorker) continue;
      places[job->spec.id] = job->charged() != nullptr ? job->charged()->worker : "";
    }
  }
  return places;
}

}  // namespace

Faults::Faults(World& world) : world_(world) {
  const Kind all[] = {{"a hub crashes", &Faults::CrashHub},
                      {"an agent crashes", &Faults::CrashAgent},
                      {"a hub is paused", &Faults::PauseHub},
                      {"an agent is paused", &Faults::PauseAgent},
                      {"a ledger is lost", &Faults::LoseLedger},
                      {"a ledger is restored", &Faults::RestoreLedger},
                      {"a disk is slow", &Faults::SlowDisk},
                      {"a hub is parted from a worker", &Faults::PartHubFromWorker},
                      {"an agent is parted from its cluster", &Faults::PartAgentFromCluster},
                      {"a hub is parted from its cluster", &Faults::PartHubFromHome},
                      {"a network is rough", &Faults::RoughenNetwork},
                      {"an API server is down", &Faults::StopApiServer},
                      {"watches expire", &Faults::ExpireWatches},
                      {"a watch falls behind", &Faults::StallWatch},
                      {"controllers fall behind", &Faults::StallControllers},
                      {"a clock is set", &Faults::SkewClock},
                      {"a remote object is deleted by hand", &Faults::DeleteByHand},
                      {"someone else makes a Job", &Faults::PlantForeignJob}};
  for (const Kind& kind : all) {
    if (Roll().OneIn(3)) kinds_.push_back(kind);
  }
  if (!kinds_.empty()) InjectLater();
}

void Faults::InjectLater() {
  Sim().After(Roll().Between(1s, 20s), [this] {
    if (is_healed_) return;
    const Kind& kind = Roll().Pick(kinds_);
    const Duration time = Roll().Between(0s, Roll().OneIn(2) ? 10s : 120s);
    Note("fault: {}, for {}", kind.name, FormatDuration(time));
    world_.observer.Count(std::format("fault: {}", kind.name));
    (this->*kind.inject)(time);
    InjectLater();
  });
}

void Faults::AfterStep() {
  if (crash_ && --steps_to_crash_ <= 0) std::exchange(crash_, nullptr)();
}

void Faults::Heal() {
  Note("all is healed");
  is_healed_ = true;
  crash_ = nullptr;
  Net().Heal();
  for (const auto& [worker, until] : std::exchange(cut_off_until_, {})) {
    if (until > Sim().now()) CutOff(worker, until - Sim().now());
  }
  for (HubNode& hub : world_.hubs) hub.Start();
  for (AgentNode& agent : world_.agents) agent.Start();
}

std::string Faults::AnyMachine() {
  if (world_.agents.empty() || Roll().OneIn(2)) return Roll().Pick(world_.hubs).machine().name;
  return Roll().Pick(world_.agents).machine().name;
}

void Faults::Restart(HubNode& hub, Duration time) {
  Note("{} is killed", hub.machine().name);
  hub.Kill();
  Sim().After(time, [&hub] { hub.Start(); });
}

// By steps and not by time, since most time passes with nothing under way.
void Faults::CrashHub(Duration time) {
  steps_to_crash_ = Roll().Between(1, 400);
  crash_ = [this, time] { Restart(Roll().Pick(world_.hubs), time / 2); };
}

void Faults::CrashAgent(Duration time) {
  if (world_.agents.empty()) return;
  steps_to_crash_ = Roll().Between(1, 400);
  crash_ = [this, time] {
    AgentNode& agent = Roll().Pick(world_.agents);
    Note("{} is killed", agent.machine().name);
    world_.observer.NoteAgentImpaired(agent.worker(), time);
    agent.Kill();
    Sim().After(time, [&agent] { agent.Start(); });
  };
}

void Faults::PauseHub(Duration time) {
  steps_to_crash_ = Roll().Between(1, 400);
  crash_ = [this, time] {
    HubNode& hub = Roll().Pick(world_.hubs);
    Note("{} is paused", hub.machine().name);
    if (hub.process()) hub.process()->paused_until = Sim().now() + time / 2;
  };
}

void Faults::PauseAgent(Duration time) {
  if (world_.agents.empty()) return;
  steps_to_crash_ = Roll().Between(1, 400);
  crash_ = [this, time] {
    AgentNode& agent = Roll().Pick(world_.agents);
    Note("{} is paused", agent.machine().name);
    world_.observer.NoteAgentImpaired(agent.worker(), time);
    if (agent.process()) agent.process()->paused_until = Sim().now() + time;
  };
}

void Faults::LoseLedger(Duration time) {
  if (!Roll().OneIn(3)) return;
  HubNode& hub = Roll().Pick(world_.hubs);
  Restart(hub, time / 4);
  hub.LoseLedger();
  world_.has_lost_a_ledger = true;
}

void Faults::RestoreLedger(Duration time) {
  HubNode& hub = Roll().Pick(world_.hubs);
  hub.BackUp();
  Sim().After(Roll().Between(1s, 60s), [this, &hub, time, before = PlacesOfJobs(hub)] {
    if (is_healed_) return;
    const Places places = PlacesOfJobs(hub);
    Restart(hub, time / 4);
    if (hub.Restore()) world_.has_lost_a_ledger = true;
    // At worst, a job that waits in the backup runs on a worker that is late to return.
    for (const auto& [job, worker] : places) {
      if (worker.empty() || !before.contains(job) || !before.at(job).empty()) continue;
      return CutOff(worker, time / 4 + Roll().Between(10s, 35s));
    }
  });
}

void Faults::SlowDisk(Duration time) { Roll().Pick(world_.hubs).SlowDiskFor(time); }

// Often for long enough that a fenced job is started elsewhere.
void Faults::PartHubFromWorker(Duration time) {
  if (!world_.workers.empty()) CutOff(Roll().Pick(world_.workers)->name, time * 2);
}

void Faults::CutOff(const std::string& worker, Duration time) {
  Note("{} is cut off for {}", worker, FormatDuration(time));
  cut_off_until_[worker] = std::max(cut_off_until_[worker], Sim().now() + time);
  for (HubNode& hub : world_.hubs)
    Net().Partition(hub.machine().name, world_.IsByKubeconfig(worker) ? worker : worker + "-agent",
                    time);
}

void Faults::PartAgentFromCluster(Duration time) {
  if (world_.agents.empty()) return;
  AgentNode& agent = Roll().Pick(world_.agents);
  Note("{} is cut off", agent.machine().name);
  world_.observer.NoteAgentImpaired(agent.worker(), time);
  Net().Partition(agent.machine().name, agent.worker(), time);
}

void Faults::PartHubFromHome(Duration time) {
  Net().Partition(Roll().Pick(world_.hubs).machine().name, kHome, time / 2);
}

void Faults::RoughenNetwork(Duration time) {
  const std::string machine = AnyMachine();
  Note("the network of {} is rough", machine);
  if (machine.ends_with("-agent"))
    world_.observer.NoteAgentImpaired(machine.substr(0, machine.find('-')), time);
  Net().Roughen(machine, time);
}

void Faults::StopApiServer(Duration time) {
  Cluster& cluster = Roll().Pick(world_.clusters);
  Note("the API server of {} is down", cluster.name);
  world_.observer.NoteAgentImpaired(cluster.name, time);
  cluster.api.GoDownFor(time);
  if (Roll().OneIn(2)) cluster.api.ExpireWatches();
}

void Faults::ExpireWatches(Duration /*time*/) { Roll().Pick(world_.clusters).api.ExpireWatches(); }

void Faults::StallWatch(Duration time) {
  Cluster& cluster = Roll().Pick(world_.clusters);
  world_.observer.NoteAgentImpaired(cluster.name, time / 2);
  cluster.api.StallAWatch(time / 2);
}

void Faults::StallControllers(Duration time) {
  Cluster& cluster = Roll().Pick(world_.clusters);
  world_.observer.NoteAgentImpaired(cluster.name, time / 4);
  cluster.controllers.StallFor(time / 4);
}

void Faults::SkewClock(Duration /*time*/) {
  Machine& machine = world_.agents.empty() || Roll().OneIn(2)
                         ? Roll().Pick(world_.hubs).machine()
                         : Roll().Pick(world_.agents).machine();
  machine.skew = Roll().Between(-3min, 3min);
  Note("the clock of {} is off by {} s", machine.name, machine.skew / 1s);
}

void Faults::DeleteByHand(Duration /*time*/) {
  Cluster& cluster = Roll().Pick(world_.clusters);
  auto ours = cluster.store.ListAll();
  std::erase_if(ours, [this](const auto& entry) {
    return world_.observer.IsForeign(*entry.second) || entry.first == "namespaces." ||
           (*entry.second)["metadata"]["labels"][agent::kHubLabel].is_null();
  });
  if (ours.empty()) return;
  const auto& [resource, object] = Roll().Pick(ours);
  constexpr const char* kPolicies[] = {"Background", "Foreground", "Orphan"};
  const char* const policy = resource == kPods ? "" : Roll().Pick(kPolicies);
  Note("{} {} on {} is deleted by hand {}", resource, NameOf(*object), cluster.name, policy);
  world_.deleted_by_hand.insert((*object)["metadata"]["labels"][agent::kJobUidLabel].string());
  cluster.store.Delete(resource, *object, policy, {"someone"});
}

// A user's renamed copy of one of Berth's, or one with a name that a job may come to want.
void Faults::PlantForeignJob(Duration /*time*/) {
  if (world_.workers.empty()) return;
  Store& store = Roll().Pick(world_.workers)->store;
  if (const ObjectPtr settings = store.Find("configmaps.", kNamespace, "settings")) {
    Json saved = *settings;
    saved.At("metadata").At("name") = "saved-settings";
    if (const ObjectPtr made = store.Create("configmaps.", std::move(saved), {"someone"}))
      world_.observer.NoteForeign(*made);
  }
  const std::vector<ObjectPtr> jobs = store.List(kJobs);
  Json job = *ParseDocument(R"({apiVersion: batch/v1, kind: Job,
      spec: {template: {metadata: {labels: {sim/seconds: "100"}}, spec: {}}}})");
  std::string name = std::format("job-{}", Roll().Between(0, 30));
  if (!jobs.empty() && Roll().OneIn(2)) {
    const Json& model = *Roll().Pick(jobs);
    for (const char* key : {"labels", "annotations"})
      job.At("metadata").At(key) = model["metadata"][key];
    Json& labels = job.At("spec").At("template").At("metadata").At("labels");
    labels = model["spec"]["template"]["metadata"]["labels"];
    labels.Erase(kSimJobLabel);
    name = NameOf(model) + "-copy";
  }
  job.At("metadata").At("name") = name;
  job.At("metadata").At("namespace") = kNamespace;
  if (const ObjectPtr made = store.Create(kJobs, std::move(job), {"someone"}))
    world_.observer.NoteForeign(*made);
}

}  // namespace berth::sim
