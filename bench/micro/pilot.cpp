// Algorithm 1 against a fixed size for each task, by simulation, in the setting of ComPat's deliverable D2.3.
#include <benchmark/benchmark.h>

#include <random>

#include "ecos/broker/pilot/schedule/schedule.hpp"

namespace ecos::bench {
namespace {

using namespace broker;

constexpr std::int64_t degrees_of_freedom = 48818;
constexpr std::int64_t micro_cores = 206;
constexpr std::int64_t most_cores_each = 16;

/// The report names 142, 54 and 12 micro models for three of its steps. The other counts are ours.
std::vector<std::int64_t> models_by_step(bool whole_first_step) {
  return {whole_first_step ? degrees_of_freedom : 2 * micro_cores, 142, 90, 54, 25, 12};
}

/// The first argument is a task's cores, or zero for Algorithm 1. A model's work varies by a half either way, and a
/// twentieth of it is serial.
void multiscale_run(benchmark::State& state) {
  const CountRange cores =
      state.range(0) == 0 ? CountRange{1, most_cores_each} : CountRange{state.range(0), state.range(0)};
  Seconds makespan{};
  Seconds core_time{};
  std::int64_t seed = 0;
  for ([[maybe_unused]] auto iteration : state) {
    std::mt19937 random(static_cast<unsigned>(++seed));
    for (const std::int64_t count : models_by_step(state.range(1) != 0)) {
      std::vector<double> work(static_cast<std::size_t>(count));
      for (double& each : work) each = std::uniform_real_distribution(0.5, 1.5)(random);
      Schedule schedule({{"pool", micro_cores}});
      schedule.add({{.name = "micro", .iterates = true, .count = count, .shape = {cores}}}).value();
      const SimulatedRun run = simulate(schedule, [&](TaskIndex task, std::int64_t given) {
        return Seconds(work[task] * (0.05 + 0.95 / static_cast<double>(given)));
      });
      makespan += run.makespan;
      core_time += run.core_time;
    }
  }
  state.counters["simulated_time"] = {makespan.count(), benchmark::Counter::kAvgIterations};
  state.counters["simulated_utilisation"] = core_time / (makespan * static_cast<double>(micro_cores));
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): Google Benchmark registers this way.
BENCHMARK(multiscale_run)
    ->ArgNames({"cores", "whole_first_step"})
    ->ArgsProduct({{0, 1, 2, 4, 8, 16}, {1, 0}})
    ->Iterations(10)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace ecos::bench
