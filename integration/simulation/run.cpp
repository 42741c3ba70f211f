#include "integration/simulation/run.h"

#include <format>
#include <print>

#include "common/base/text.h"
#include "common/kube/object.h"
#include "hub/manifests/kinds.h"
#include "integration/simulation/faults.h"
#include "integration/simulation/users.h"
#include "worker-agent/remote_job.h"

namespace berth::sim {
namespace {

constexpr Duration kTroubleLasts = 3min;
constexpr Duration kRestComesWithin = 25min;

void TraceChanges(Cluster& cluster) {
  cluster.store.OnChange([&cluster](const Change& change) {
    if (change.resource.starts_with("leases.")) return;
    const Json& object = *change.after;
    const char* const verb = change.is_deletion   ? "gone"
                             : IsDeleting(object) ? "deleting"
                             : change.before      ? "changed"
                                                  : "made";
    Note("{}: {} {} {} by {}{}", cluster.name, object["kind"].string(), NameOf(object), verb,
         change.writer.name, change.writer.is_late ? ", late" : "");
    if (Sim().traces() && change.resource != kPods)
      std::println("{:22}{} {}", "", object["metadata"]["labels"][agent::kAttemptLabel].string(),
                   Truncate(object["status"].Dump(), 300));
  });
}

void TraceBooks(const hub::Engine& engine) {
  for (const std::string& line : engine.core().Dump()) Note("the hub has: {}", line);
  for (const hub::KindInfo& kind : hub::AllKinds()) {
    for (const hub::ObjectKey& key : engine.KeysOf(kind.kind)) {
      const hub::Workload* const job = engine.FindJob(key);
      const hub::Attempt* const attempt = job != nullptr ? job->charged() : nullptr;
      if (attempt == nullptr) continue;
      Note("the hub charges {} for {} pods", key.name,
           attempt->pods_charged.empty() ? attempt->admission->pods() : attempt->pods_charged[0]);
    }
  }
}

std::string WhatIsLeft(World& world) {
  for (Cluster& cluster : world.clusters) {
    for (const auto& [resource, object] : cluster.store.ListAll()) {
      const Json& labels = (*object)["metadata"]["labels"];
      const bool is_berths = !labels[agent::kHubLabel].is_null() && resource != "namespaces." &&
                             !world.observer.IsForeign(*object);
      // With its job deleted by hand, only a hub that still knows of that can find what it leaves.
      const bool may_be_left =
          is_berths && !labels[agent::kJobUidLabel].is_null() &&
          world.deleted_by_hand.contains(labels[agent::kJobUidLabel].string()) &&
          world.observer.has_met_outdated_ledger() && !IsDeleting(*object) &&
          ControllerOf(*object).is_null() &&
          (*object)["metadata"]["annotations"][agent::kReceiptAnnotation].is_null();
      if (may_be_left) {
        cluster.store.Delete(resource, *object, "", {"the operator"});
        world.observer.Count("leftovers of a deletion by hand that the operator removed");
      }
      if (is_berths || IsDeleting(*object) ||
          (resource == kPods && !labels[kSimJobLabel].is_null() && !HasEnded(*object)))
        return std::format("{} {} is left on {}", resource, NameOf(*object), cluster.name);
    }
  }
  const HubNode* const hub = world.Leader();
  if (hub == nullptr) return "no hub leads";
  const hub::Core& core = hub->engine()->core();
  for (const char* queue : kQueues) {
    for (const auto& [resource, amount] :
         core.StatusOfQueue({hub::Kind::kClusterQueue, "", queue}).usage) {
      if (amount != Quantity())
        return std::format("queue {} still has {} CPUs in use", queue, amount.Decimal());
    }
  }
  for (const Cluster* worker : world.workers) {
    if (core.CountAttemptsOn(worker->name) > 0 || !core.StraysOn(worker->name).empty())
      return std::format("the hub still has an object of {} on record", worker->name);
  }
  return "";
}

}  // namespace

Verdict RunSeed(uint64_t seed, const Path& folder, bool traces) {
  Scheduler scheduler(seed, traces);
  World world(static_cast<Shape>(Roll().Between(0, 3)), folder);
  Note("the hub is {}", kShapeNames[world.shape]);
  for (Cluster& cluster : world.clusters) TraceChanges(cluster);
  Users users(world);
  Faults faults(world);
  for (HubNode& hub : world.hubs) hub.Start();
  for (AgentNode& agent : world.agents) agent.Start();

  const auto run_for = [&](Duration time) {
    const auto is_over = std::make_shared<bool>();
    scheduler.After(time, [is_over] { *is_over = true; });
    constexpr int64_t kStepsMax = 3'000'000;
    while (!*is_over && world.observer.breach().empty()) {
      scheduler.Step();
      faults.AfterStep();
      if (scheduler.steps() > kStepsMax) world.observer.Break(8, "something spins");
    }
  };
  // Gives what was still amiss when time was up.
  const auto run_until_rest = [&](const std::function<std::string()>& amiss) {
    const Instant give_up_at = scheduler.now() + kRestComesWithin;
    std::string what = amiss();
    for (; !what.empty() && scheduler.now() < give_up_at && world.observer.breach().empty();
         what = amiss())
      run_for(20s);
    return what;
  };
  run_for(kTroubleLasts);
  faults.Heal();
  std::string failure = run_until_rest([&] {
    users.WindDown();
    return users.WhatHasNotEnded();
  });
  if (failure.empty()) {
    users.CleanUp();
    // Longer than any call that is still on its way.
    run_for(70s);
    failure = run_until_rest([&] {
      users.WindDown();
      return WhatIsLeft(world);
    });
  }
  if (!world.observer.breach().empty()) failure = world.observer.breach();
  if (const HubNode* const hub = world.Leader(); hub != nullptr && !failure.empty())
    TraceBooks(*hub->engine());
  Verdict verdict{failure, scheduler.digest(), world.observer.counts()};
  verdict.counts["steps"] = scheduler.steps();
  verdict.counts["simulated seconds"] = scheduler.elapsed() / 1s;
  ++verdict.counts[std::format("seeds of a hub that is {}", kShapeNames[world.shape])];
  return verdict;
}

}  // namespace berth::sim
