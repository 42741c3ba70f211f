// The metrics that mean what Kueue's do, under its names and labels.

#include <cmath>

#include "hub/metrics/exposition.h"

namespace berth::hub {
namespace {

using enum Milestone::What;

constexpr std::string_view kOfLocals = "kueue_local_queue_";

struct Step {
  Milestone::What what;
  const char* histogram;
  const char* help;
  size_t buckets = 14;
  const char* counter = nullptr;
  const char* counter_help = nullptr;
};

constexpr Step kSteps[] = {
    {kQuotaReserved, "quota_reserved_wait_time_seconds", "From being queued to having quota.", 14,
     "quota_reserved_workloads_total", "Jobs that were given quota."},
    {kAdmitted, "admission_wait_time_seconds", "From being queued to being admitted.", 16,
     "admitted_workloads_total", "Jobs that were admitted."},
    {kChecksPassed, "admission_checks_wait_time_seconds", "From having quota to being admitted."},
    {kReady, "ready_wait_time_seconds", "From being queued to having all pods ready."},
    {kStarted, "admitted_until_ready_wait_time_seconds",
     "From admission to having all pods ready."},
    {kFinished, "execution_time_seconds", "How long finished jobs ran, in all attempts.", 16},
};

void ExposeSteps(std::string_view prefix, const Tags& scope, const StepsByClass& by_class,
                 Exposition& out) {
  const auto named = [&](const char* name) { return std::string(prefix) + name; };
  const bool is_local = prefix == kOfLocals;
  for (const auto& [priority_class, tally] : by_class) {
    const Tags labels = With(scope, {{"priority_class", priority_class}});
    for (const Step& step : kSteps) {
      const auto times = tally.times.find(step.what);
      if (times == tally.times.end()) continue;
      const size_t buckets = is_local && step.what == kAdmitted ? 14 : step.buckets;
      out.Times(named(step.histogram), step.help, labels, times->second,
                std::span(Histogram::kSlow).first(buckets));
      if (step.counter != nullptr)
        out.Counter(named(step.counter), step.counter_help, labels, times->second.count);
    }
    out.Counter(named("finished_workloads_total"), "Jobs that finished.", labels, tally.finished);
    for (const auto& [why, evictions] : tally.evictions) {
      const Tags with_why = With(labels, {{"reason", why.reason}, {"underlying_cause", why.cause}});
      out.Counter(named("evicted_workloads_total"), "Evictions.", with_why, evictions.all);
      if (!is_local) {
        out.Counter("kueue_evicted_workloads_once_total", "Jobs that were evicted at least once.",
                    with_why, evictions.first);
      }
    }
  }
}

void ExposeTally(const std::string& queue, const QueueTally& tally, Exposition& out) {
  const Tags scope{{"cluster_queue", queue}};
  ExposeSteps("kueue_", scope, tally.steps, out);
  for (const auto& [reason, count] : tally.preemptions) {
    out.Counter("kueue_preempted_workloads_total", "Jobs that a queue's jobs preempted.",
                {{"preempting_cluster_queue", queue}, {"reason", reason}}, count);
  }
  for (const auto& [reason, times] : tally.stops) {
    out.Times("kueue_workload_eviction_latency_seconds", "From an eviction to giving quota back.",
              With(scope, {{"reason", reason}}), times, std::span(Histogram::kSlow).first(14));
  }
  // A worker has no quota of its own, so to be made there is to be admitted there.
  for (const auto& [worker, count] : tally.dispatches) {
    for (const char* name :
         {"multikueue_workloads_dispatched_total", "multikueue_workloads_admitted_total"})
      out.Counter(name, "Jobs that were made on a worker.", With(scope, {{"cluster", worker}}),
                  count);
  }
}

// Kueue calls a job inadmissible once it has set it aside, which a StrictFIFO queue never does.
void ExposeHeadcount(std::string_view prefix, const Tags& scope, const Headcount& jobs,
                     const QueueReading& queue, int64_t finished, Exposition& out) {
  const auto named = [&](const char* name) { return std::string(prefix) + name; };
  const int64_t active = queue.strict && queue.inactive_reason.empty() ? jobs.in_line : 0;
  for (const auto& [status, count] :
       {std::pair("active", active), std::pair("inadmissible", jobs.pending - active)})
    out.Gauge(named("pending_workloads"), "Jobs that wait.", With(scope, {{"status", status}}),
              count);
  out.Gauge(named("reserving_active_workloads"), "Jobs that have quota.", scope, jobs.reserving);
  out.Gauge(named("admitted_active_workloads"), "Jobs that are admitted.", scope, jobs.admitted);
  out.Gauge(named("finished_workloads"), "Finished jobs that still exist.", scope, finished);
}

Tags TagsOf(const Tags& scope, const FlavorResource& what) {
  return With(scope, {{"flavor", what.flavor}, {"resource", what.resource}});
}

double ShareOf(const QueueReading& queue) {
  return std::isinf(queue.share.value()) ? NAN : *queue.share;
}

void ExposeLocal(const LocalReading& local, const QueueReading& queue, int64_t finished,
                 Exposition& out) {
  const Tags scope{{"name", local.name}, {"namespace", local.ns}};
  ExposeHeadcount(kOfLocals, scope, local.jobs, queue, finished, out);
  const std::string_view active =
      !local.stopped && queue.inactive_reason.empty() ? "True" : "False";
  for (const char* status : {"True", "False", "Unknown"}) {
    out.Flag("kueue_local_queue_status", "1 for whether it is active.",
             With(scope, {{"active", status}}), active == status);
  }
  for (const auto& [what, quota] : queue.quotas) {
    out.Gauge("kueue_local_queue_resource_reservation", "The quota that its jobs hold.",
              TagsOf(scope, what), AmountOf(local.reserved, what).Approximately());
    out.Gauge("kueue_local_queue_resource_usage", "The quota that its admitted jobs hold.",
              TagsOf(scope, what), AmountOf(local.admitted, what).Approximately());
  }
}

void ExposeClusterQueue(const QueueReading& queue, int64_t finished, Exposition& out) {
  const Tags scope{{"cluster_queue", queue.name}};
  ExposeHeadcount("kueue_", scope, queue.jobs, queue, finished, out);
  out.Flag("kueue_cluster_queue_info", "Its cohorts.",
           With(scope, {{"parent_cohort", queue.parent}, {"root_cohort", queue.root}}), true);
  const std::string_view now = queue.inactive_reason.empty()            ? "active"
                               : queue.inactive_reason == "Terminating" ? "terminating"
                                                                        : "pending";
  for (const char* status : {"pending", "active", "terminating"}) {
    out.Flag("kueue_cluster_queue_status", "1 for the status that it has.",
             With(scope, {{"status", status}}), now == status);
  }
  const Tags in_cohort = With(scope, {{"cohort", queue.parent}});
  if (queue.share)
    out.Gauge("kueue_cluster_queue_weighted_share", "Its fair share.", in_cohort, ShareOf(queue));
  for (const auto& entry : queue.quotas) {
    const auto gauge = [&](const char* name, const char* help, std::optional<Quantity> amount) {
      out.Gauge(std::string("kueue_cluster_queue_") + name, help, TagsOf(in_cohort, entry.first),
                amount ? amount->Approximately() : std::numeric_limits<double>::infinity());
    };
    const QuotaReading& quota = entry.second;
    gauge("nominal_quota", "Its own quota.", quota.nominal);
    gauge("borrowing_limit", "The most that it may borrow.", quota.borrowing_limit);
    gauge("lending_limit", "The most that it lends.", quota.lending_limit);
    gauge("resource_reservation", "The quota that its jobs hold.", quota.reserved);
    gauge("resource_usage", "The quota that its admitted jobs hold.", quota.admitted);
  }
}

void ExposeCohort(const QueueReading& cohort, Exposition& out) {
  const Tags scope{{"cohort", cohort.name}};
  out.Flag("kueue_cohort_info", "Its cohorts.",
           With(scope, {{"parent_cohort", cohort.parent}, {"root_cohort", cohort.root}}), true);
  out.Gauge("kueue_cohort_subtree_admitted_active_workloads", "Admitted jobs within it.", scope,
            cohort.jobs.admitted);
  if (cohort.share)
    out.Gauge("kueue_cohort_weighted_share", "Its fair share.", scope, ShareOf(cohort));
  for (const auto& [what, quota] : cohort.quotas) {
    out.Gauge("kueue_cohort_subtree_quota", "The nominal quota within it.", TagsOf(scope, what),
              quota.nominal.Approximately());
    out.Gauge("kueue_cohort_subtree_resource_reservations", "The quota that is held within it.",
              TagsOf(scope, what), quota.reserved.Approximately());
  }
}

// By the tree as it is now.
void ExposeAdmissionsByCohort(const Scrape& scrape, Exposition& out) {
  std::map<std::pair<std::string, std::string>, uint64_t> counts;  // By cohort and class.
  std::vector<std::string> above;
  for (const QueueReading& queue : scrape.queues) {
    above.resize(queue.depth);
    if (queue.is_cohort) above.push_back(queue.name);
    const auto tally = scrape.tallies.queues.find(queue.name);
    if (queue.is_cohort || tally == scrape.tallies.queues.end()) continue;
    for (const auto& [priority_class, steps] : tally->second.steps) {
      if (!steps.times.contains(kAdmitted)) continue;
      for (const std::string& cohort : above)
        counts[{cohort, priority_class}] += steps.times.at(kAdmitted).count;
    }
  }
  for (const auto& [key, count] : counts) {
    out.Counter("kueue_cohort_subtree_admitted_workloads_total",
                "Jobs that were admitted within it.",
                {{"cohort", key.first}, {"priority_class", key.second}}, count);
  }
}

}  // namespace

void ExposeQueues(const Scrape& scrape, Exposition& out) {
  // By LocalQueue. One of Volcano's queues has no namespace.
  std::map<std::pair<std::string, std::string>, int64_t> finished;
  for (const auto& [queue, counts] : scrape.jobs) {
    for (const JobState state : {JobState::kComplete, JobState::kFailed})
      finished[{queue.is_volcanos ? "" : queue.ns, queue.name}] +=
          counts.at(static_cast<size_t>(state));
  }
  for (const QueueReading& queue : scrape.queues) {
    int64_t in_all = 0;
    for (const LocalReading& local : queue.locals) {
      const int64_t in_local = finished[{local.ns, local.name}];
      in_all += in_local;
      if (scrape.tallies.by_local_queue && !local.ns.empty())
        ExposeLocal(local, queue, in_local, out);
    }
    queue.is_cohort ? ExposeCohort(queue, out) : ExposeClusterQueue(queue, in_all, out);
  }
  ExposeAdmissionsByCohort(scrape, out);
  for (const auto& [queue, tally] : scrape.tallies.queues) ExposeTally(queue, tally, out);
  for (const auto& [key, steps] : scrape.tallies.local_queues)
    ExposeSteps(kOfLocals, {{"name", key.second}, {"namespace", key.first}}, steps, out);
}

}  // namespace berth::hub
