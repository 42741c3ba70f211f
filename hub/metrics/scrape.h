#pragma once

#include "common/crypto/certificates.h"
#include "hub/engine/roster.h"
#include "hub/metrics/tallies.h"

namespace berth::hub {

struct WorkerReading {
  std::string name;
  WorkerState state;
  std::map<AttemptState, int64_t> attempts;  // Only in a scrape, as counting them is slow.
  int64_t strays = 0;
  std::optional<int64_t> nodes;  // None if its agent cannot see them.
  Resources capacity;
  Resources free;
};

struct LedgerReading {
  uintmax_t bytes = 0;
  std::optional<uintmax_t> disk_free_bytes;
  size_t writes_waiting = 0;
};

// By what each is for: "ca", "serving" or "public".
using CertificatesInUse = std::map<std::string, CertificateFacts>;

// All that the metrics say of one moment. It refers to nothing, so another thread can write it out.
struct Scrape {
  Tallies tallies;
  std::vector<QueueReading> queues;
  std::vector<std::pair<Roster::Queue, Roster::Counts>> jobs;
  std::vector<WorkerReading> workers;
  LedgerReading ledger;
  std::optional<bool> cluster_in_reach;  // None without a management cluster.
  CertificatesInUse certificates;

  // In Prometheus' text format. docs/monitoring.md lists the metrics.
  std::string Text() const;
};

// Only about the replica itself, so that sums over all replicas count nothing twice.
std::string MetricsOfStandby(const CertificatesInUse& certificates);

}  // namespace berth::hub
