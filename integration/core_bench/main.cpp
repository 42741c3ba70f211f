// How fast the core admits, on one thread. docs/performance.md has the method and the figures.

#include <benchmark/benchmark.h>

#include "integration/core_bench/scenario.h"

namespace berth::hub::bench {
namespace {

void Measure(benchmark::State& state, Figures (*run)(const Scenario&), const Scenario& scenario) {
  while (state.KeepRunning()) {
    const Figures figures = run(scenario);
    state.SetIterationTime(std::chrono::duration<double>(figures.spent).count());
    state.counters["admissions"] = {static_cast<double>(figures.admissions),
                                    benchmark::Counter::kIsRate};
    state.counters["evicted"] = static_cast<double>(figures.evictions);
    state.counters["waiting"] = static_cast<double>(figures.waiting);
  }
}

void Admission(benchmark::State& state, const Scenario& scenario) {
  Measure(state, RunAdmission, scenario);
}

void WholeCore(benchmark::State& state, const Scenario& scenario) {
  Measure(state, RunWholeCore, scenario);
}

void Once(benchmark::internal::Benchmark* run) {
  run->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);
}

constexpr Scenario kTenTimesTheBacklog{.waiting = 1'000'000};
constexpr Scenario kNoCohorts{.queues_in_cohort = 1};
constexpr Scenario kOneEndAStep{.ends_in_step = 1};
constexpr Scenario kOneCohort{.queues_in_cohort = kQueues, .admissions = 50'000};
constexpr Scenario kPreemption{.preempts = true, .admissions = 50'000};
constexpr Scenario kFairSharing{.preempts = true, .fair_sharing = true, .admissions = 20'000};
constexpr Scenario kAllDifferent{.all_different = true, .admissions = 50'000};
constexpr Scenario kHardest{
    .preempts = true, .fair_sharing = true, .all_different = true, .admissions = 10'000};

BENCHMARK_CAPTURE(Admission, cohorts_of_10, Scenario())->Apply(Once);
BENCHMARK_CAPTURE(Admission, ten_times_the_backlog, kTenTimesTheBacklog)->Apply(Once);
BENCHMARK_CAPTURE(Admission, no_cohorts, kNoCohorts)->Apply(Once);
BENCHMARK_CAPTURE(Admission, one_end_a_step, kOneEndAStep)->Apply(Once);
BENCHMARK_CAPTURE(Admission, one_cohort, kOneCohort)->Apply(Once);
BENCHMARK_CAPTURE(Admission, preemption, kPreemption)->Apply(Once);
BENCHMARK_CAPTURE(Admission, fair_sharing, kFairSharing)->Apply(Once);
BENCHMARK_CAPTURE(Admission, all_different, kAllDifferent)->Apply(Once);
BENCHMARK_CAPTURE(Admission, fair_and_all_different, kHardest)->Apply(Once);
BENCHMARK_CAPTURE(WholeCore, cohorts_of_10, Scenario())->Apply(Once);
BENCHMARK_CAPTURE(WholeCore, ten_times_the_backlog, kTenTimesTheBacklog)->Apply(Once);

}  // namespace
}  // namespace berth::hub::bench

BENCHMARK_MAIN();
