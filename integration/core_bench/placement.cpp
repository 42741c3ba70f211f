// How long one placement takes on a large fleet. docs/performance.md has the method and the
// figures.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <format>
#include <random>

#include "common/base/text.h"
#include "hub/placement/placer.h"

namespace berth::hub::bench {
namespace {

constexpr int kWorkers = 100;
constexpr int kNodes = 1000;
constexpr int kPlacements = 20'000;
constexpr int kUnboundJobs = 50;  // Across the fleet, at any time.
constexpr int kNodesChanged = 8;  // On a worker, as a job there is bound.

struct Fleet {
  int percent_free = 0;  // Of the nodes. The rest have from none to 7 of their 8 GPUs free.
  int percent_with_topology = 0;
  int pods_max = 0;
};

NodeAmounts WithGpus(int64_t gpus, int64_t pods) {
  return {{"nvidia.com/gpu", gpus}, {"cpu", gpus * 12'000}, {"memory", gpus << 37}, {"pods", pods}};
}

const Levels& AllLevels() {
  static const Levels levels{"block", "rack", "kubernetes.io/hostname"};
  return levels;
}

NodeAmounts SomeUse(const Fleet& fleet, std::mt19937& random) {
  const auto used = static_cast<int64_t>(
      std::cmp_less(random() % 100, fleet.percent_free) ? 0 : 1 + random() % 8);
  return WithGpus(used, 10 + used);
}

CapacityReport ChangesOf(const Fleet& fleet, std::mt19937& random) {
  CapacityReport report;
  for (int i = 0; i < kNodesChanged; ++i) {
    report.nodes.push_back(
        {.name = std::format("node-{}", random() % kNodes), .used = SomeUse(fleet, random)});
  }
  return report;
}

CapacityReport NodesOf(const Fleet& fleet, std::mt19937& random) {
  CapacityReport report{.afresh = true};
  for (int i = 0; i < kNodes; ++i) {
    const std::string name = std::format("node-{}", i);
    const Labels labels{{"block", std::to_string(i / 256)},
                        {"rack", std::to_string(i / 16)},
                        {"kubernetes.io/hostname", name},
                        {"pool", "gpu"}};
    report.nodes.push_back(
        {name, false,
         NodeFacts{labels, {{"nvidia.com/gpu", "", "NoSchedule"}}, true, WithGpus(8, 110)},
         SomeUse(fleet, random)});
  }
  return report;
}

// Each asks for its own amount of memory, so that no two are alike.
std::pair<Shape, Admission> NextJob(const Fleet& fleet, std::mt19937& random) {
  const int64_t gpus = random() % 2 == 0 ? 8 : int64_t{1} << random() % 3;
  PodSet pods{.name = "main",
              .count = static_cast<int32_t>(1 + random() % fleet.pods_max),
              .requests = {{"nvidia.com/gpu", Quantity::Units(gpus)},
                           {"cpu", Quantity::Units(gpus * 10)},
                           {"memory", Quantity::Units((gpus << 36) +
                                                      static_cast<int64_t>(random() % 1'000'000))}},
              .tolerations = {{.key = "nvidia.com/gpu", .any_value = true}}};
  PodSetAssignment granted{.name = "main", .count = pods.count, .node_labels = {{"pool", "gpu"}}};
  if (std::cmp_less(random() % 100, fleet.percent_with_topology)) {
    pods.topology = {"rack", random() % 2 == 0};
    granted.levels = AllLevels();
  }
  return {{pods}, {.pod_sets = {granted}}};
}

void Placement(benchmark::State& state, const Fleet& fleet) {
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run is to be the same.
  WorkerPool workers(15min, /*packs=*/false);
  Placer placer(workers, [](ObjectId /*job*/) { return false; });
  for (int i = 0; i < kWorkers; ++i) {
    const std::string name = std::format("worker-{}", i);
    workers.Set({name}, {});
    workers.SetReady(name, {}, 1, "");
    placer.Apply(name, NodesOf(fleet, random));
  }
  std::vector<double> micros;
  std::deque<std::pair<std::string, AttemptId>> unbound;
  int64_t placed = 0;
  while (state.KeepRunning()) {
    auto [shape, admission] = NextJob(fleet, random);
    const AttemptId id{std::to_string(micros.size()), 1};
    const auto start = std::chrono::steady_clock::now();
    const Placer::Choice choice = placer.Choose({.gang = GangOf(shape, admission)}, {});
    if (!choice.worker.empty()) {
      if (!choice.domains.empty()) admission.pod_sets[0].domains = choice.domains[0];
      placer.SetAttempt(choice.worker, id, GangOf(shape, admission));
      workers.AddLoad(choice.worker, {1, shape[0].count, 0});
    }
    micros.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
            .count());
    if (choice.worker.empty()) continue;
    ++placed;
    unbound.emplace_back(choice.worker, id);
    if (unbound.size() <= kUnboundJobs) continue;
    placer.SetAttempt(unbound.front().first, unbound.front().second, {});
    placer.Apply(unbound.front().first, ChangesOf(fleet, random));
    unbound.pop_front();
  }
  std::ranges::sort(micros);
  state.counters["p50_us"] = micros[micros.size() / 2];
  state.counters["p99_us"] = micros[micros.size() * 99 / 100];
  state.counters["placed"] = static_cast<double>(placed) / static_cast<double>(micros.size());
}

constexpr Fleet kRoomy{.percent_free = 30, .pods_max = 64};
constexpr Fleet kFull{.percent_free = 1, .pods_max = 64};
constexpr Fleet kRoomyRacks{.percent_free = 30, .percent_with_topology = 100, .pods_max = 16};
constexpr Fleet kFullRacks{.percent_free = 1, .percent_with_topology = 100, .pods_max = 16};

BENCHMARK_CAPTURE(Placement, roomy, kRoomy)->Iterations(kPlacements);
BENCHMARK_CAPTURE(Placement, full, kFull)->Iterations(kPlacements);
BENCHMARK_CAPTURE(Placement, roomy_by_rack, kRoomyRacks)->Iterations(kPlacements);
BENCHMARK_CAPTURE(Placement, full_by_rack, kFullRacks)->Iterations(kPlacements);

}  // namespace
}  // namespace berth::hub::bench
