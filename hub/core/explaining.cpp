// Core: why a job has not started.

#include <format>

#include "common/base/text.h"
#include "hub/core/core.h"

namespace berth::hub {
namespace {

constexpr size_t kOptionsExplainedMax = 4;

// By flavor, unless it is the same for all.
std::string ExcusesFor(const QueueSet::Options& choices,
                       const std::function<std::string(const Admission&)>& explain) {
  const std::vector<Admission>& options = choices.admissions;
  std::set<std::string> distinct;
  std::vector<std::string> each;
  for (size_t i = 0; i < std::min(options.size(), kOptionsExplainedMax); ++i) {
    std::set<std::string> flavors;
    for (const auto& [what, amount] : options[i].usage) flavors.insert(Quote(what.flavor));
    each.push_back(std::format("on flavor {}, {}", Join(flavors, " and "),
                               *distinct.insert(explain(options[i])).first));
  }
  if (choices.others_lack_quota && !distinct.contains(""))
    return Join(each, "; ") + "; its other flavors lack quota";
  return distinct.size() == 1 ? *distinct.begin() : Join(each, "; ");
}

}  // namespace

using enum Wait::Cause;

constexpr std::string_view kNoWorkerHasJoined =
    "no worker has joined{}; add one with `berthctl worker add NAME`";

std::string Core::NameOf(ObjectId job) const {
  const Workload* const known = FindJob(job);
  return known != nullptr ? known->spec.object.ns + "/" + known->spec.object.name : "(unknown)";
}

std::string Core::NameFor(const Job& reader, ObjectId job) const {
  const Workload* const known = FindJob(job);
  const bool is_foreign = known != nullptr && known->spec.object.ns != reader.spec.object.ns;
  return is_foreign ? "a job of another namespace" : "job " + NameOf(job);
}

Wait Core::WhyWaiting(ObjectId job) const {
  if (!jobs_.contains(job)) return {};
  const Job& waiter = jobs_.at(job);
  if (waiter.progress->deactivated) {
    const bool direct = waiter.spec.door == Door::kDirect;
    return {kDeactivated, waiter.progress->evictions->message +
                              (direct ? "; to activate it, apply it with any change" : "")};
  }
  if (!waiter.spec.active) {
    const std::string& obstacle = *waiter.spec.obstacle;
    if (!obstacle.empty()) return {kDeactivated, obstacle};
    std::string message =
        waiter.spec.door == Door::kDirect ? "it is suspended" : "its Workload is deactivated";
    const Evictions* const past = waiter.progress->evictions.get();
    if (past != nullptr && past->last.reason == "Deactivated" && !past->last.cause.empty())
      message += "; its last eviction said: " + past->message;
    return {kDeactivated, message};
  }
  if (waiter.charged() == nullptr && IsLive(waiter) && doubts_.jobs.contains(job))
    return WhyDoubted();
  if (waiter.charged() == nullptr && waiter.progress->has_reservation()) return WhyReserved(waiter);
  if (!IsWaiting(job)) return {};
  if (awaited_.contains(job) && waiter.spec.obstacle->empty()) return WhyAfter(waiter);
  Wait why = queues_.WhyWaiting(job, [&](ObjectId other) { return NameFor(waiter, other); });
  if (why.message.empty()) return WhyUnplaced(waiter, queues_.OptionsOf(job));
  // Volcano's queues have only what the workers bring.
  if (waiter.spec.in_volcano_queue && queues_.ClusterQueueOf(waiter.spec) != nullptr &&
      waiter.spec.venue == Venue::kWorker && !Dispatches(nullptr))
    return {kNoWorker, std::format(kNoWorkerHasJoined, "")};
  if (why.cause == kWaitingForQuota && !DemandOf(waiter).may_preempt)
    why.message += "; it preempts no one, as " + waiter.progress->evictions->message;
  return why;
}

Wait Core::WhyReserved(const Job& job) const {
  std::vector<std::string> open;
  for (const Variant& variant : job.progress->variants) {
    if (variant.cleared()) return WhyUnplaced(job, {{*variant.reservation}});
    for (const CheckState& check : variant.checks) {
      if (!variant.reservation || check.verdict == CheckVerdict::kReady) continue;
      open.push_back(
          std::format("AdmissionCheck {}{}{}{}", Quote(check.name),
                      variant.flavor.empty() ? "" : " on flavor " + Quote(variant.flavor),
                      check.message.empty() ? "" : ": ", check.message));
    }
  }
  return {kNone, "it has quota, and waits for " + Join(open, "; ")};
}

Wait Core::WhyUnplaced(const Job& job, const QueueSet::Options& choices) const {
  const std::vector<Admission>& options = choices.admissions;
  if (IsFrozen(job.spec.door)) return {kNone, "the hub cannot reach its management cluster"};
  if (workers_.awaits_reports()) return {kNone, workers_.WhyAwaiting()};
  const ClusterQueue* const queue = queues_.ClusterQueueOf(job.spec);
  const auto has_room = [&](const Admission& option) {
    return FindSpot(job, queue, option).found();
  };
  if (options.empty() || std::ranges::any_of(options, has_room)) {
    return {kWaitingForQuota,
            "there is room for it, but a job that is before it in line goes first"};
  }
  if (job.spec.venue == Venue::kInPlace && !LimitsOf(job, queue, options[0]).empty()) {
    return {kMisconfigured,
            std::format("{} is limited to some workers, and it runs in the management cluster",
                        LimitsOf(job, queue, options[0]).at(0).owner)};
  }
  const std::string excuses = ExcusesFor(choices, [&](const Admission& option) {
    return placer_.WhyNowhere(WishOf(job, queue, option));
  });
  if (!excuses.empty()) return {kNoWorker, excuses};
  if (const std::string* const route =
          queue != nullptr ? queues_.checks().RouteOf(*queue) : nullptr) {
    return {kNoWorker,
            std::format("none of the workers of AdmissionCheck {} exists", Quote(*route))};
  }
  return {
      kNoWorker,
      std::format(kNoWorkerHasJoined,
                  Dispatches(nullptr) ? " that a queue without a MultiKueue check may use" : "")};
}

std::vector<WorkerVerdict> Core::VerdictsOn(ObjectId id) const {
  std::vector<WorkerVerdict> verdicts;
  if (!jobs_.contains(id) || jobs_.at(id).spec.venue != Venue::kWorker) return verdicts;
  const Job& job = jobs_.at(id);
  std::vector<Admission> ways;
  for (const Variant& variant : job.progress->variants) {
    if (variant.reservation) ways.push_back(*variant.reservation);
  }
  if (ways.empty() && IsWaiting(id) &&
      queues_.WhyWaiting(id, [](ObjectId) { return ""; }) == Wait())
    ways = queues_.OptionsOf(id).admissions;
  if (ways.empty()) ways = queues_.WaysOf(id, kOptionsExplainedMax);
  std::vector<Wish> wishes;
  for (size_t i = 0; i < std::min(ways.size(), kOptionsExplainedMax); ++i)
    wishes.push_back(WishOf(job, queues_.ClusterQueueOf(job.spec), ways[i]));
  if (wishes.empty()) return verdicts;

  workers_.WhileAny([&](const std::string& name, const WorkerState& worker) {
    if (name == kHomeWorker) return true;
    std::optional<std::pair<Fit, std::string>> best;
    for (const Wish& wish : wishes) {
      std::pair<Fit, std::string> one =
          wish.eligible(name, worker)   ? placer_.WhyNot(name, worker, wish)
          : wish.provisioned_on.empty() ? std::pair(Fit::kNever, "is not one that its queue uses")
                                        : std::pair(Fit::kNever, "is not where its nodes come");
      if (!best || one.first < best->first) best = std::move(one);
    }
    if (best->first == Fit::kNow) best->second = "has room for it";
    if (best->first == Fit::kByGrowing) best->second = "takes jobs without known room for them";
    verdicts.push_back({name, best->first, std::move(best->second)});
    return true;
  });
  return verdicts;
}

std::vector<std::string> Core::Dump() const {
  std::vector<std::string> lines = queues_.Dump(std::bind_front(&Core::NameOf, this));
  for (const auto& [name, berths] : berths_) {
    const WorkerState& worker = *workers_.Find(name);
    lines.push_back(std::format("Worker {}: {}; {} with {}, {} being created, {} unknown", name,
                                kReachNames[worker.reach], Count(worker.load.jobs, "job"),
                                Count(worker.load.pods, "pod"), worker.load.creating,
                                berths.strays.size()));
  }
  lines.push_back(std::format("{} known, {} with a deadline", Count(std::ssize(jobs_), "job"),
                              deadlines_.size()));
  return lines;
}

}  // namespace berth::hub
