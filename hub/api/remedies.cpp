#include "hub/api/remedies.h"

#include <format>

#include "common/base/spelling.h"
#include "common/base/text.h"
#include "hub/api/present.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {
namespace {

using Remedies = std::vector<Remedy>;
using enum Wait::Cause;

constexpr size_t kWorkersAdvisedOnMax = 3;

// As berthctl takes it.
std::string Argument(const ObjectKey& key) {
  return std::format("{}{}/{}", key.ns.empty() || key.ns == "default" ? "" : "-n " + key.ns + " ",
                     Lower(InfoOf(key.kind).name), key.name);
}

ObjectKey KeyOfQueue(const std::string& name) {
  return IsStandIn(name) ? ObjectKey{Kind::kVolcanoQueue, "", VolcanoQueueOf(name)}
                         : ObjectKey{Kind::kClusterQueue, "", name};
}

// "there are a, b; did you mean "a"?"
std::string Alternatives(const Engine& engine, const ObjectKey& missing) {
  constexpr size_t kNamedMax = 8;
  std::vector<std::string> names;
  for (ObjectKey& key : engine.KeysOf(missing.kind)) {
    if (key.ns == missing.ns) names.push_back(std::move(key.name));
  }
  if (names.empty()) return "there is none yet";
  const std::string guess = DidYouMean(missing.name, names);
  if (names.size() > kNamedMax) return std::format("there are {}{}", names.size(), guess);
  return std::format("there {} {}{}", names.size() == 1 ? "is" : "are", Join(names, ", "), guess);
}

void AdviseOnSetUp(const WorkloadSpec& job, const Engine& engine, Remedies& remedies) {
  const ObjectKey queue{job.in_volcano_queue ? Kind::kVolcanoQueue : Kind::kLocalQueue,
                        job.queue_namespace(), job.queue};
  for (const ObjectKey& named :
       {queue, ObjectKey{Kind::kPriorityClass, "", job.class_to_follow()}}) {
    if ((named.name.empty() && named != queue) || engine.Find(named) != nullptr) continue;
    remedies.push_back({std::format("Name a {} that exists, or have that one made: {}",
                                    InfoOf(named.kind).name, Alternatives(engine, named))});
  }
  if (remedies.empty()) remedies.push_back({"Mend what the reason names. Waiting will not help"});
}

void AdviseOnStoppedQueue(const WorkloadSpec& job, const Core& core, Remedies& remedies) {
  const ObjectKey local{Kind::kLocalQueue, job.object.ns, job.queue};
  const ClusterQueue* const queue = core.queues().ClusterQueueOf(job);
  if (!job.in_volcano_queue && core.StatusOfQueue(local).inactive_reason == "Stopped")
    remedies.push_back({"An admin resumes its LocalQueue", "berthctl resume " + Argument(local)});
  if (queue == nullptr) return;
  const std::string closed = job.in_volcano_queue ? core.queues().ClosedBy(job.queue) : "";
  const ObjectKey key = KeyOfQueue(closed.empty() ? queue->name : StandInFor(closed));
  if (queue->stop != StopPolicy::kNone || !closed.empty()) {
    remedies.push_back({"An admin resumes its queue", "berthctl resume " + Argument(key)});
  } else if (remedies.empty()) {
    remedies.push_back({"An admin mends its queue", "berthctl describe " + Argument(key)});
  }
}

void AdviseOnQuota(const Situation& situation, const std::string& queue, Remedies& remedies) {
  struct Gap {
    std::vector<std::string> shortfalls;
    std::vector<std::string> free;
    std::vector<std::string> beyond_reach;
    std::vector<std::string> reach;
    bool has_none_free = false;
    bool reaches_none = false;
  };
  std::map<std::string, Gap> by_flavor;
  for (const QuotaPicture::Need& need : situation.quota.needs) {
    if (!need.unsuitable.empty() || need.shortfall().is_zero()) continue;
    const auto say = [&](Quantity amount) {
      return FormatAmount(need.what.resource, amount) + " " + need.what.resource;
    };
    Gap& gap = by_flavor[need.what.flavor];
    gap.shortfalls.push_back(say(need.shortfall()));
    gap.free.push_back(say(need.free));
    gap.has_none_free = gap.has_none_free || need.free.is_zero();
    if (need.wanted <= need.reach) continue;
    gap.beyond_reach.push_back(say(need.wanted - need.reach));
    gap.reach.push_back(say(need.reach));
    gap.reaches_none = gap.reaches_none || need.reach.is_zero();
  }
  for (const auto& [flavor, gap] : by_flavor) {
    const std::string of_flavor = flavor == kFleetFlavor ? "" : " of flavor " + Quote(flavor);
    if (gap.beyond_reach.empty()) {
      remedies.push_back({std::format("Wait until running jobs give back {}{}",
                                      Join(gap.shortfalls, " and "), of_flavor)});
      if (gap.has_none_free) continue;
      remedies.push_back({std::format("Ask for at most {} in all, which is what is free{}",
                                      Join(gap.free, " and "), of_flavor)});
    } else if (situation.wait.cause == kExceedsMaxQuota) {
      if (!gap.reaches_none) {
        remedies.push_back({std::format("Ask for at most {} in all, which is the queue's limit{}",
                                        Join(gap.reach, " and "), of_flavor)});
      }
      remedies.push_back({std::format(
          "An admin gives {} another {}{}", DescribeQueue(queue), Join(gap.beyond_reach, " and "),
          IsStandIn(queue) ? ", by its capability or by more nodes" : of_flavor)});
    }
  }
}

void AdviseOnWorkers(const Situation& situation, const Core& core, Remedies& remedies) {
  const auto& verdicts = situation.workers;
  const auto will_do = [](const WorkerVerdict& one) { return one.fit <= Fit::kSoon; };
  if (std::ranges::any_of(verdicts, will_do)) return;
  const size_t before = remedies.size();
  std::vector<std::string> full;
  for (const WorkerVerdict& verdict : verdicts) {
    if (verdict.fit == Fit::kNever ||
        remedies.size() + full.size() == before + kWorkersAdvisedOnMax)
      continue;
    const WorkerState& worker = *core.FindWorker(verdict.worker);
    const std::string name = Quote(verdict.worker);
    if (worker.reach != Reach::kReady) {
      remedies.push_back({std::format("An admin brings worker {} back", name), "berthctl doctor"});
    } else if (worker.settings.cordoned) {
      remedies.push_back({std::format("An admin opens worker {} again", name),
                          "berthctl worker uncordon " + verdict.worker});
    } else if (const Evictions* const past = situation.job.progress->evictions.get();
               past != nullptr && past->lacking.contains(verdict.worker)) {
      remedies.push_back(
          {std::format("Give worker {} the {}", name, past->lacking.at(verdict.worker))});
    } else if (worker.is_free() && !situation.job.progress->refusals.contains(verdict.worker)) {
      full.push_back(name);
    }
  }
  if (!full.empty()) remedies.push_back({"Wait until pods end on worker " + Join(full, " or ")});
  bool has_workers = false;
  core.workers().WhileAny([&](const auto& /*name*/, const auto& /*state*/) {
    has_workers = true;
    return false;
  });
  const bool needs_one = situation.wait.cause == kNoWorker ||
                         (!has_workers && situation.job.spec.venue == Venue::kWorker);
  if (remedies.size() > before || (verdicts.empty() && !needs_one)) return;
  if (!verdicts.empty()) remedies.push_back({"Change what its pods ask for: no worker holds them"});
  remedies.push_back({"An admin adds a worker that can run it", "berthctl worker add NAME"});
}

void AdviseOnTheFirstInLine(const WorkloadSpec& job, const Core& core, Remedies& remedies) {
  const ClusterQueue& queue = *core.queues().ClusterQueueOf(job);
  if (queue.strategy != QueueingStrategy::kStrictFifo) return;
  const auto first = core.queues().PendingIn({Kind::kClusterQueue, "", queue.name}, 0, 1).value();
  if (first.empty() || first[0].job == job.id) return;
  const Wait::Cause its = core.WhyWaiting(first[0].job).cause;
  remedies.push_back({its == kExceedsMaxQuota || its == kNoMatchingFlavor
                          ? "The first in line can never start, and StrictFIFO lets no job pass "
                            "it: its owner or an admin suspends or deletes it"
                          : "Wait until the jobs ahead of it have started"});
}

// The lowest class that would have it admitted now, if any would.
void AdviseOnPriority(const Workload& job, Engine& engine, Remedies& remedies) {
  const Core& core = engine.core();
  std::vector<std::pair<int32_t, std::string>> classes;
  for (ObjectKey& key : engine.KeysOf(Kind::kPriorityClass)) {
    const std::optional<int32_t> value = core.queues().FindPriority(key.name);
    if (value > PriorityOf(job.spec, core)) classes.emplace_back(*value, std::move(key.name));
  }
  std::ranges::sort(classes);
  WorkloadSpec raised = job.spec;
  raised.after = {};
  raised.priority_is_fixed = false;
  const auto foresee = [&](const std::pair<int32_t, std::string>& priority) {
    raised.priority_class = priority.second;
    return engine.Foresee({raised}).at(0).prospect;
  };
  if (classes.empty() || !foresee(classes.back()).admission) return;
  const auto least = std::ranges::partition_point(
      classes.begin(), classes.end() - 1, [&](const auto& one) { return !foresee(one).admission; });
  const size_t victims = foresee(*least).victims.size();
  remedies.push_back(
      {std::format(
           "At priority {} it would start now{}", Quote(least->second),
           victims == 0 ? "" : ", by preempting " + Count(static_cast<int64_t>(victims), "job")),
       std::format("berthctl priority {} {}", Argument(raised.key()), least->second)});
}

}  // namespace

Remedies RemediesFor(const Situation& situation, Engine& engine) {
  const Workload& job = situation.job;
  const Core& core = engine.core();
  const Wait::Cause cause = situation.wait.cause;
  Remedies remedies;
  if (cause == kDeactivated && job.spec.obstacle->empty())
    return {{"Resume it", "berthctl resume " + Argument(job.spec.key())}};
  if (cause == kMisconfigured) AdviseOnSetUp(job.spec, engine, remedies);
  if (cause == kSuspended) AdviseOnStoppedQueue(job.spec, core, remedies);
  if (cause == kNoMatchingFlavor) {
    remedies.push_back(
        {"Ask only for resources that its queue has quota for, with a node selector "
         "and tolerations that suit one of its flavors; or use another queue"});
  }
  if (cause == kWaitingForQuota || cause == kExceedsMaxQuota)
    AdviseOnQuota(situation, core.queues().ClusterQueueOf(job.spec)->name, remedies);
  if (cause == kWaitingForQuota) AdviseOnTheFirstInLine(job.spec, core, remedies);
  AdviseOnWorkers(situation, core, remedies);
  const bool may_be_raised = !job.spec.is_bare() && !job.progress->has_reservation() &&
                             job.progress->refusals.empty() && job.spec.obstacle->empty();
  if (may_be_raised && (cause == kWaitingForQuota || cause == kNoWorker))
    AdviseOnPriority(job, engine, remedies);
  if (remedies.empty() && cause != kDeactivated)
    remedies.push_back(
        {"Nothing needs doing: it goes on by itself once what it waits for is done"});
  return remedies;
}

}  // namespace berth::hub
