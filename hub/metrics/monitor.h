#pragma once

#include "common/net/event_loop.h"
#include "common/system/files.h"
#include "hub/engine/engine.h"
#include "hub/metrics/scrape.h"
#include "hub/metrics/trends.h"

namespace berth::hub {

// Keeps the counts and the recent history that the metrics and the dashboard show, in memory only.
// It costs an idle hub nothing.
class Monitor {
 public:
  static constexpr Duration kSampleEvery = 2s;

  struct Options {
    Path ledger_file;
    bool has_cluster = false;
    bool by_local_queue = true;
    std::function<CertificatesInUse()> certificates;
  };

  Monitor(EventLoop& loop, const Engine& engine, Options options);

  void OnStep(const Effects& effects);
  void OnCommit(double seconds, size_t writes);

  Scrape Read() const;
  LedgerReading ReadLedger() const;
  CertificatesInUse ReadCertificates() const { return options_.certificates(); }
  // Without the management cluster, which is no user's worker.
  std::vector<WorkerReading> ReadWorkers() const;
  const Trends& trends() const { return trends_; }

 private:
  void SampleSoon();

  const Engine& engine_;
  Options options_;
  Tallies tallies_;
  Trends trends_;
  Timer sample_timer_;
  Instant sampled_at_;
};

}  // namespace berth::hub
