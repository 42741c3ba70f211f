// The metrics that Kueue has no match for: workers, dispatch, the ledger and garbage collection.

#include "common/base/version.h"
#include "hub/metrics/exposition.h"

namespace berth::hub {
namespace {

void ExposeWorker(const WorkerReading& worker, const WorkerTally& tally, Exposition& out) {
  const Tags scope{{"worker", worker.name}};
  const WorkerState& state = worker.state;
  for (const std::string_view status : kReachNames.names) {
    out.Flag("berth_worker_status", "1 for the status that a worker has.",
             With(scope, {{"status", std::string(status)}}), kReachNames[state.reach] == status);
  }
  out.Flag("berth_worker_cordoned", "1 if it is sent no new job.", scope, state.settings.cordoned);
  out.Gauge("berth_worker_jobs", "Jobs that hold quota there.", scope, state.load.jobs);
  out.Gauge("berth_worker_pods", "Those jobs' pods.", scope, state.load.pods);
  out.Gauge("berth_worker_jobs_being_created", "Jobs that it was sent, and has yet to show.", scope,
            state.load.creating);
  out.Gauge("berth_worker_unknown_jobs", "Jobs there that the ledger does not know.", scope,
            worker.strays);
  if (worker.nodes) out.Gauge("berth_worker_nodes", "Its usable nodes.", scope, *worker.nodes);
  for (const auto& [resource, total] : worker.capacity) {
    if (total.is_zero()) continue;
    const Tags tags = With(scope, {{"resource", resource}});
    out.Gauge("berth_worker_capacity", "What its nodes have.", tags, total.Approximately());
    out.Gauge("berth_worker_usage", "What all pods on them request.", tags,
              (total - AmountOf(worker.free, resource)).Approximately());
  }
  out.Times("berth_worker_dispatch_duration_seconds", "From sending it a job to seeing that there.",
            scope, tally.dispatch_time, Histogram::kQuick);

  using enum AttemptState;
  for (const AttemptState each : {kKept, kStopping, kRemoving, kAbandoned}) {
    out.Gauge("berth_gc_objects", "Jobs on a worker that are to be removed, now or later.",
              With(scope, {{"state", std::string(kAttemptStateNames[each])}}),
              worker.attempts.contains(each) ? worker.attempts.at(each) : 0);
  }
  out.Times("berth_gc_removal_duration_seconds", "From ordering a job's removal to seeing it gone.",
            scope, tally.removal_time, Histogram::kQuick);
}

void ExposeLedger(const Scrape& scrape, Exposition& out) {
  const LedgerReading& ledger = scrape.ledger;
  out.Times("berth_ledger_commit_duration_seconds", "How long commits took.", {},
            scrape.tallies.commit_time, Histogram::kQuick);
  out.Counter("berth_ledger_writes_total", "Changes that were committed.", {},
              scrape.tallies.writes);
  out.Gauge("berth_ledger_writes_waiting", "Changes that wait for the next commit.", {},
            static_cast<double>(ledger.writes_waiting));
  out.Gauge("berth_ledger_size_bytes", "The ledger with its write-ahead log.", {},
            static_cast<double>(ledger.bytes));
  if (!ledger.disk_free_bytes) return;
  out.Gauge("berth_ledger_disk_free_bytes", "The room that is left on its disk.", {},
            static_cast<double>(*ledger.disk_free_bytes));
}

void ExposeReplica(bool leads, const CertificatesInUse& certificates, Exposition& out) {
  out.Flag("berth_build_info", "The hub's version.", {{"version", std::string(Version())}}, true);
  out.Flag("berth_leader", "1 for the replica that decides.", {}, leads);
  for (const auto& [which, facts] : certificates) {
    out.Gauge("berth_certificate_expiry_timestamp_seconds", "When a certificate of the hub's ends.",
              {{"certificate", which}}, facts.expires_at.time_since_epoch() / 1s);
  }
}

}  // namespace

std::string MetricsOfStandby(const CertificatesInUse& certificates) {
  Exposition out;
  ExposeReplica(/*leads=*/false, certificates, out);
  return std::move(out).Text();
}

void ExposeFleet(const Scrape& scrape, Exposition& out) {
  const Tallies& tallies = scrape.tallies;
  ExposeReplica(/*leads=*/true, scrape.certificates, out);
  if (scrape.cluster_in_reach) {
    out.Flag("berth_management_cluster_up", "1 while the hub can reach it.", {},
             *scrape.cluster_in_reach);
  }
  for (size_t state = 0; state < static_cast<size_t>(JobState::kDeleted); ++state) {
    int64_t count = 0;
    for (const auto& [queue, counts] : scrape.jobs) count += counts.at(state);
    out.Gauge("berth_jobs", "Jobs, whether or not their queues exist.",
              {{"state", std::string(kJobStateNames.names.at(state))}}, count);
  }
  for (const WorkerReading& worker : scrape.workers) {
    const auto tally = tallies.workers.find(worker.name);
    ExposeWorker(worker, tally != tallies.workers.end() ? tally->second : WorkerTally(), out);
  }
  for (const auto& [queue, tally] : tallies.queues) {
    out.Times("berth_dispatch_duration_seconds", "From sending a job to seeing it on its worker.",
              {{"cluster_queue", queue}}, tally.dispatch_time, Histogram::kQuick);
  }
  out.Counter("berth_gc_expired_jobs_total", "Finished direct jobs that the hub deleted by itself.",
              {}, tallies.jobs_expired);
  ExposeLedger(scrape, out);
}

}  // namespace berth::hub
