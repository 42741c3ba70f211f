#include "hub/metrics/monitor.h"

#include "common/system/clock.h"

namespace berth::hub {

Monitor::Monitor(EventLoop& loop, const Engine& engine, Options options)
    : engine_(engine), options_(std::move(options)), sample_timer_(loop) {
  tallies_.by_local_queue = options_.by_local_queue;
  SampleSoon();
}

void Monitor::OnStep(const Effects& effects) {
  tallies_.Count(effects, engine_.core());
  if (!effects.changed.empty() || !effects.removed.empty()) SampleSoon();
}

void Monitor::OnCommit(double seconds, size_t writes) {
  tallies_.commit_time.Observe(Histogram::kQuick, seconds);
  tallies_.writes += writes;
}

void Monitor::SampleSoon() {
  if (sample_timer_.running()) return;
  sample_timer_.Start(std::max(sampled_at_ + kSampleEvery - Now(), Duration()), [this] {
    sampled_at_ = Now();
    trends_.Note(sampled_at_, engine_.core().queues().Survey(/*with_locals=*/false));
  });
}

Scrape Monitor::Read() const {
  const Core& core = engine_.core();
  std::vector<WorkerReading> workers = ReadWorkers();
  for (WorkerReading& worker : workers) worker.attempts = core.CountAttemptsByState(worker.name);
  return {tallies_,
          core.queues().Survey(/*with_locals=*/true),
          engine_.roster().CountByQueue(),
          std::move(workers),
          ReadLedger(),
          options_.has_cluster ? std::optional(!core.IsFrozen(Door::kCluster)) : std::nullopt,
          ReadCertificates()};
}

LedgerReading Monitor::ReadLedger() const {
  LedgerReading reading{.writes_waiting = engine_.writes_waiting()};
  std::error_code error;
  for (const char* suffix : {"", "-wal"}) {
    const uintmax_t bytes =
        std::filesystem::file_size(options_.ledger_file.string() + suffix, error);
    if (!error) reading.bytes += bytes;
  }
  const std::filesystem::space_info disk = std::filesystem::space(options_.ledger_file, error);
  if (!error) reading.disk_free_bytes = disk.available;
  return reading;
}

std::vector<WorkerReading> Monitor::ReadWorkers() const {
  const Core& core = engine_.core();
  std::vector<WorkerReading> readings;
  core.workers().WhileAny([&](const std::string& name, const WorkerState& state) {
    if (name == kHomeWorker) return true;
    WorkerReading& reading =
        readings.emplace_back(WorkerReading{name, state, {}, std::ssize(core.StraysOn(name))});
    const Room& room = core.RoomOf(name);
    if (!room.blind().empty()) return true;
    reading.nodes = room.nodes().usable();
    reading.capacity = room.nodes().Total(NodeTable::Basis::kEmpty);
    reading.free = room.nodes().Total(NodeTable::Basis::kFree);
    return true;
  });
  return readings;
}

}  // namespace berth::hub
